"""Board and disk swaps, on simulated nodes whose hardware is changed."""

import pytest

from dcsuite.burn_in.retest import start_due_retests
from dcsuite.core import secrets
from dcsuite.core.database import now
from dcsuite.events.models import Event
from dcsuite.fleet.history import HistoryLine
from dcsuite.fleet.models import Machine, Node
from dcsuite_lab.certificates import Certificates
from support import windows
from support.new_hardware import rack_up
from support.simulated import simulated_site
from support.site import PASSWORD
from support.stand_in import replace_playbooks
from support.swaps import FACTORY_PASSWORD, swap_board, swap_disk

DISK = {"part": "disk", "erase_disks": True}
BOARD = {"part": "board", "erase_disks": True}
FACTORY = {"bmc_username": "root", "bmc_password": FACTORY_PASSWORD}


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


@pytest.fixture(scope="module")
def factory(tmp_path_factory):
    """Certificates that the site does not trust."""
    return Certificates(tmp_path_factory.mktemp("factory"))


@pytest.fixture
def quickly(site, monkeypatch):
    replace_playbooks(site, monkeypatch)


def nodes(site, count=1, **values):
    """Return nodes whose BMCs have been read, as at an onboarding."""
    _, names = site.pool(count, site.profile(required_checks=["gpu", "scheduler"]), **values)
    for name in names:
        spec = site[name].spec
        seen = {"manufacturer": "DC Suite lab", "model": "Emulated server", "uuid": spec.uuid, "macs": spec.macs}
        baseline = {"BMC accounts": ["admin (Administrator)"]}
        Machine.get(name=name).change(serial=spec.serial, hardware={"bmc": seen}, baseline=baseline)
    return names


def path(name):
    return f"/v1/machines/{name}/swap"


def history(name):
    return list(HistoryLine.filter(machine=Machine.get(name=name), kind="part").order_by(HistoryLine.id))


def full_checks(site, name):
    return [run for run in site.api.get(f"/v1/nodes/{name}/checks") if run["level"] == "full"]


def leave_with_a_tenants_data(site, name):
    """Its cluster is deleted while its BMC is away, so it is never erased. Return the cluster's path."""
    cluster = site.cluster(Machine.get(name=name).profile.name, 1)
    site.bmcs[name].stop()
    site.do(cluster, method="DELETE")
    site.bring_bmc_back(name)
    assert site[name].second_disk
    return cluster


def test_a_new_board_and_disk_are_inspected_and_erased_by_the_real_playbooks(site, factory, monkeypatch):
    (name,) = nodes(site)
    system = site[name]
    old = system.spec
    system.plug(0, "leaf", "swp1")
    system.plug(1, "leaf", "swp2")
    system.plug_infiniband(0, "0x0002c90300000001")
    cables = [f"{old.mac(1)}=leaf:swp2"]
    Machine.get(name=name).change(wiring=system.wiring, cluster_mac=old.mac(1), cables=cables)
    with pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        leave_with_a_tenants_data(site, name)
    site.api.patch(f"/v1/machines/{name}", {"maintenance": True})
    new = swap_board(site, name, factory)
    old_disk, _ = swap_disk(site, name, 0)
    del system.wiring["0x0002c90300000001"]
    system.plug_infiniband(0, "0x0002c90300000002")
    request = BOARD | FACTORY | {"bmc_pin_on_first_contact": True, "ticket": "RMA-7", "old_disks": [old_disk]}

    plan = site.api.post(f"{path(name)}?dry_run=true", request)["plan"]
    shown = {change["what"]: (change["old"], change["new"]) for change in plan["changes"]}
    assert shown["serial"] == (old.serial, new.serial)
    assert (shown["mac"], shown["bmc_fingerprint"]) == ((old.mac(0), new.mac(0)), (None, factory.fingerprint))
    assert shown["BMC accounts"] == ("admin (Administrator)", "root (Administrator)")
    assert "maintenance ends" in plan["warning"]
    assert (Machine.get(name=name).serial, bool(system.second_disk)) == (old.serial, True)

    reply = site.api.send("POST", path(name), request, headers={"If-Match": f'"{plan["version"]}"'})
    operation_id = reply.json()["operation_id"]
    site.run_until(operation_id, "Reserve nodes")
    assert (site.states(name), system.second_disk) == (["QUARANTINE"], set())
    erased = site.api.get(f"/v1/machines/{name}")["last_erasure"]["disks"]
    assert {disk["serial"]: disk["result"] for disk in erased} == {one["serial"]: "erased" for one in system.disks}
    assert (Machine.get(name=name).wiring, Machine.get(name=name).drift) == (system.wiring, [])

    replace_playbooks(site, monkeypatch)  # the burn-in is a retest like any other
    while site.step(operation_id):
        assert full_checks(site, name) or site.states(name) != ["AVAILABLE"]
    operation = site.finish(operation_id)
    machine = site.api.get(f"/v1/machines/{name}")
    assert (machine["serial"], machine["mac"], machine["cluster_mac"]) == (new.serial, new.mac(0), new.mac(1))
    assert (machine["cables"], site.states(name), system.is_on) == ([f"{new.mac(1)}=leaf:swp2"], ["AVAILABLE"], False)
    assert full_checks(site, name)[0]["checks"]["gpu"]["verdict"] == "pass"
    line, _ = history(name)
    assert (line.ticket, line.operation_id) == ("RMA-7", operation_id)
    assert all(word in line.text for word in (old.serial, new.serial, "0x0002c90300000002"))
    everything = [
        operation,
        site.api.get(f"/v1/operations/{operation_id}/log?per_page=1000"),
        site.api.get("/v1/audit"),
    ]
    assert FACTORY_PASSWORD not in str(everything)


def test_a_boot_disk_that_leaves_unerased_is_said_so(site, quickly):
    (name,) = nodes(site)
    Machine.get(name=name).change(boot_disk_serial=site[name].disks[0]["serial"])
    cluster = leave_with_a_tenants_data(site, name)
    old, new = swap_disk(site, name, 0)
    assert "NOT erased" in site.api.post(f"{path(name)}?dry_run=true", DISK)["plan"]["warning"]

    result = site.do(path(name), DISK | {"ticket": "RMA-8"})["result"]
    cluster_id = cluster.rpartition("/")[2]
    assert f"{old} was NOT erased, and may hold the data of the cluster {cluster_id}" in result["not_erased"][old]
    assert [(line.ticket, "NOT erased" in line.text) for line in history(name)] == [("RMA-8", False), ("RMA-8", True)]
    assert "NOT erased" in Event.get(kind="machine.part_swapped", machine=name).summary
    machine = site.api.get(f"/v1/machines/{name}")
    assert machine["boot_disk_serial"] == new
    assert (site.states(name), site[name].second_disk, len(full_checks(site, name))) == (["AVAILABLE"], set(), 1)
    assert site.api.get(f"{cluster}/report")["nodes"][0]["release_erasure_state"] == "disk_removed"


def test_a_disk_of_a_clean_node_is_said_to_be_erased_and_a_repeat_starts_nothing(site, quickly):
    (name,) = nodes(site)
    old, _ = swap_disk(site, name, 1)
    request, key = DISK | {"old_disks": [old]}, {"Idempotency-Key": "swap"}
    first, again = (site.api.send("POST", path(name), request, headers=key).json() for _ in range(2))
    assert first == again
    assert "is using" in site.refusal("POST", path(name), request, 409)
    result = site.finish(first["operation_id"])["result"]
    assert (list(result["removed"]), result["not_erased"]) == ([old], {})


def test_the_stored_password_never_goes_to_a_new_certificate(site, factory):
    (name,) = nodes(site)
    swap_board(site, name, factory)
    assert "not trusted" in site.refusal("POST", path(name), BOARD | FACTORY, 409)
    for trust in ({"bmc_pin_on_first_contact": True}, {"bmc_fingerprint": factory.fingerprint}):
        assert site.refusal("POST", path(name), BOARD | trust).startswith("bmc_password: is needed")
    assert not site.bmcs[name].service.requests


def test_a_bmc_that_is_not_as_said_is_refused_before_anything_is_touched(site):
    name, other, same, unread = nodes(site, 4)
    swap_board(site, name, number=site[other].spec.number)
    assert f"of the machine {other}" in site.refusal("POST", path(name), BOARD, 409)
    new = swap_board(site, name)
    assert "has changed than a disk: its serial was" in site.refusal("POST", path(name), DISK, 409)
    assert f"serial {new.serial}, not X1" in site.refusal("POST", path(name), BOARD | {"serial": "X1"}, 409)
    theirs = FACTORY | {"bmc_address": site.bmcs[other].address}
    assert f"the machine {other} has that already" in site.refusal("POST", path(name), BOARD | theirs, 409)
    assert not site.bmcs[other].service.requests
    stale = site.api.send("POST", path(name), BOARD, headers={"If-Match": '"another plan"'})
    assert stale.status_code == 412
    site.bmcs[name].service.system["Model"] = "Toaster"
    assert "and is Toaster" in site.refusal("POST", path(name), BOARD, 409)

    assert "its board seems the same" in site.refusal("POST", path(same), BOARD, 409)
    assert site.api.post(f"{path(same)}?dry_run=true", BOARD | {"serial": site[same].spec.serial})["dry_run"]
    assert site.refusal("POST", path(same), DISK | {"old_disks": ["typo"]}).startswith("old_disks: must be one of")
    assert "only with the board" in site.refusal("POST", path(same), DISK | {"mac": new.mac(0)})
    assert "erases every local disk" in site.refusal("POST", path(same), DISK | {"erase_disks": False})

    Machine.get(name=unread).change(hardware=None)
    swap_board(site, unread)
    assert site.refusal("POST", path(unread), BOARD).startswith("mac: is needed")
    assert set(site.states(name, other, same, unread)) == {"AVAILABLE"}
    assert not any(site.bmcs[one].service.boots for one in (name, other, same, unread))


def test_a_running_machine_at_another_address_is_left_alone(site):
    (name,) = nodes(site)
    address = rack_up(site, "stranger")
    site["stranger"].is_on = True
    request = BOARD | {"bmc_address": address, "bmc_password": PASSWORD}
    assert "is running" in site.refusal("POST", path(name), request, 409)
    assert site["stranger"].is_on


def test_onboarding_again_hides_no_disk_that_left_unerased(site, quickly):
    (name,) = nodes(site)
    cluster = leave_with_a_tenants_data(site, name)
    old, _ = swap_disk(site, name, 1, serial="")
    site.do(f"/v1/machines/{name}/onboard", {"erase_disks": True})
    assert f"{old} was NOT erased" in history(name)[0].text
    assert site.api.get(f"{cluster}/report")["nodes"][0]["release_erasure_state"] == "disk_removed"


def test_a_node_of_a_cluster_is_refused(site, quickly):
    (name,) = nodes(site)
    site.cluster(Machine.get(name=name).profile.name, 1)
    assert "Replace it in that cluster first" in site.refusal("POST", path(name), DISK, 409)


@pytest.mark.parametrize(
    ("bays", "complaint"),
    [
        ({}, "the same disks as before"),
        ({0: None, 1: None}, "have not changed as was said"),
        ({1: ""}, "has not got one new disk for each"),
        ({1: "another's"}, "on record as a disk of the machine"),
    ],
)
def test_disks_that_are_not_as_said_are_neither_erased_nor_recorded(site, quickly, bays, complaint):
    name, other = nodes(site, 2)
    recorded = site[name].disks
    for bay, serial in bays.items():
        swap_disk(site, name, bay, site[other].disks[1]["serial"] if serial == "another's" else serial)
    site[name].files = {"somebody's": "data"}
    assert complaint in site.do(path(name), DISK, status="FAILED")["reason"]
    assert (site[name].files, site[name].is_on) == ({"somebody's": "data"}, False)
    assert (Machine.get(name=name).disks, history(name), site.states(name)) == (recorded, [], ["QUARANTINE"])


def test_a_refused_board_leaves_the_settings_as_they_were_and_can_be_said_again(site, factory, quickly):
    (name,) = nodes(site)
    before = site.api.patch(f"/v1/machines/{name}", {"maintenance": True})
    swap_board(site, name, factory)
    old_disk, _ = swap_disk(site, name, 1)
    request = BOARD | FACTORY | {"bmc_fingerprint": factory.fingerprint}
    assert f"gone: {old_disk}" in site.do(path(name), request, status="FAILED")["reason"]
    after = site.api.get(f"/v1/machines/{name}")
    assert (after["version"], secrets.get(after["id"], "bmc_password")) == (before["version"], PASSWORD)

    site.do(path(name), request | {"old_disks": [old_disk]})
    assert (site.states(name), secrets.get(after["id"], "bmc_password")) == (["AVAILABLE"], FACTORY_PASSWORD)


def test_a_new_board_is_burned_in_with_a_partner_and_must_pass(site, quickly):
    name, partner = nodes(site, 2)
    swap_board(site, name)
    site[name].faults.add("gpu")
    site.do(path(name), BOARD, status="FAILED")
    assert site.states(name, partner) == ["QUARANTINE", "AVAILABLE"]
    assert site.api.get(f"/v1/nodes/{partner}/holds")
    site[name].faults.clear()
    assert site.do(f"/v1/nodes/{name}/sanitize")["kind"] == "retest"
    assert site.states(name) == ["AVAILABLE"]


def test_a_node_whose_partner_is_busy_waits_for_its_burn_in_outside_the_pool(site, quickly):
    name, partner = nodes(site, 2)
    Node.get(machine=Machine.get(name=name)).change(needs_partner=True)
    site.api.post(f"/v1/nodes/{partner}/quarantine", {"reason": "dust"})
    swap_disk(site, name, 1)
    assert "partner" in site.do(path(name), DISK)["result"]["burn_in_owed"][name]
    assert (site.states(name), full_checks(site, name)) == (["QUARANTINE"], [])
    site.do(f"/v1/nodes/{partner}/sanitize")
    Node.get(machine=Machine.get(name=name)).change(retest_at=now())
    start_due_retests()
    site.settle()
    assert (site.states(name), len(full_checks(site, name))) == (["AVAILABLE"], 1)


def test_in_an_open_window_the_burn_in_waits_for_its_end(site, quickly):
    (name,) = nodes(site)
    window = windows.plan(site, [name])
    windows.tend(site)
    _, new = swap_disk(site, name, 1)
    assert "maintenance is over" in site.do(path(name), DISK)["result"]["burn_in_owed"][name]
    assert (new in str(Machine.get(name=name).disks), site.states(name) == ["AVAILABLE"]) == (True, False)

    windows.let_time_pass(3)
    windows.tend(site)
    assert (site.states(name), full_checks(site, name)) == (["QUARANTINE"], []), site.api.get(window)
    Node.get(machine=Machine.get(name=name)).change(retest_at=now())
    start_due_retests()
    site.settle()
    assert (site.states(name), len(full_checks(site, name))) == (["AVAILABLE"], 1)

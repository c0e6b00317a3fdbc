"""A release begins with power-off and detach, what could not be done stays owed, and disks are dirty unless proved."""

from dataclasses import replace
from datetime import timedelta

import pytest

from dcsuite import worker
from dcsuite.core import site as core_site
from dcsuite.core.database import now
from dcsuite.fleet.drivers import fleet
from dcsuite.fleet.models import Allocation, Erasure, Machine, Node
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.work.models import Work
from dcsuite.images.service_image import service_image_dir
from dcsuite.operations import runner
from dcsuite.operations.models import Pause
from support.simulated import simulated_site
from support.stand_in import replace_playbooks


@pytest.fixture
def site(tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates, switch=True) as opened:
        replace_playbooks(opened, monkeypatch)
        yield opened


def let_time_pass(site):
    sweep()
    Node.update(erase_due_at=now()).where(Node.erase_due_at.is_null(False)).execute()
    worker.do_chores(worker.DUE_WORK)
    site.settle()


def metered():
    return Allocation.select().where(Allocation.released_at.is_null()).count()


def test_a_delete_powers_off_and_detaches_without_a_service_image(site):
    profile, names = site.pool(2)
    path = site.cluster(profile, 2)
    (service_image_dir() / "manifest.json").unlink()
    site.mirror_is_down = True
    quarantined = site.do(path, method="DELETE")["result"]["quarantined"]
    assert quarantined == dict.fromkeys(names, "Prepare the service image: the mirror is down")
    assert ([site[name].is_on for name in names], list(site.switch.iterdir()), metered()) == ([False, False], [], 0)

    site.mirror_is_down = False
    let_time_pass(site)
    assert (site.states(*names), [site[name].second_disk for name in names]) == (["AVAILABLE"] * 2, [set(), set()])


def test_an_erase_that_a_bmc_outage_prevents_is_owed_and_starts_by_itself(site):
    profile, names = site.pool(3)
    path = site.cluster(profile, 3)
    for name in names:
        site.bmcs[name].stop()
    site.do(path, method="DELETE")
    let_time_pass(site)
    assert (site.states(*names), metered()) == (["QUARANTINE"] * 3, 3)
    assert all(node["may_return"] and node["erase_due_at"] for node in site.api.get("/v1/nodes"))

    for name in names:
        site.bring_bmc_back(name)
    sweep()
    worker.do_chores(worker.DUE_WORK)
    site.settle()
    assert (site.states(*names), metered()) == (["AVAILABLE"] * 3, 0)


def test_a_node_counts_against_the_quota_until_it_is_off(site):
    profile, _ = site.pool(4)
    site.api.put("/v1/orgs/org/tenants/team/quota", {"nodes": 2})
    site.start(site.cluster(profile, 2), method="DELETE")
    again = {"name": "again", "profile": profile, "node_count": 2}
    assert site.api.send("POST", "/v1/clusters", again).json()["code"] == "over_quota"

    site.work_on_nodes()
    assert not any(node.is_on for node in site.nodes.values())
    assert [node["state"] for node in site.api.get("/v1/nodes")].count("SANITIZING") == 2
    site.do("/v1/clusters", again)


def test_a_node_that_is_in_maintenance_at_the_delete_is_metered_until_it_is_off(site):
    profile, (name,) = site.pool(1)
    path = site.cluster(profile, 1)
    site.api.patch(f"/v1/machines/{name}", {"maintenance": True})
    site.do(path, method="DELETE")
    assert (site[name].is_serving, metered()) == (True, 1)
    site.do("/v1/machines/power", {"machines": [name], "action": "stop"})
    assert (site[name].is_on, metered()) == (False, 0)
    site.api.patch(f"/v1/machines/{name}", {"maintenance": False})
    let_time_pass(site)
    assert (site.states(name), site[name].second_disk) == (["AVAILABLE"], set())


def test_a_released_node_that_starts_again_before_its_erase_is_reported(site):
    profile, (name,) = site.pool(1)
    path = site.cluster(profile, 1)
    site[name].faults.add("boot")
    site.do(path, method="DELETE")
    site[name].is_on = True
    let_time_pass(site)
    assert "it runs again, and still has its last cluster's system" in site.api.get(f"/v1/nodes/{name}")["reason"]
    assert (
        "Unplug it first"
        in site.api.post(f"/v1/machines/{name}/decommission?dry_run=true", {"erase_disks": False})["plan"]["warning"]
    )


def test_an_owed_erase_in_a_backup_does_not_hit_the_nodes_next_tenant(site):
    profile, (name,) = site.pool(1)
    path = site.cluster(profile, 1)
    fleet().report_fault(path.rpartition("/")[2], name, "it smokes")
    site.bmcs[name].stop()
    site.do(path, method="DELETE")
    site.bring_bmc_back(name)
    Pause.create(reason="a restore", follows_a_restore=True)
    comparison = site.do("/v1/pause/compare")
    site.api.post("/v1/pause/lift", {"comparison_id": comparison["id"]})
    site[name].is_serving = False  # for all that the records know, it is another cluster's by now
    let_time_pass(site)
    assert (site[name].is_on, Erasure.select().count()) == (True, 0)


def test_machines_that_wait_to_be_erased_use_up_no_boot_of_a_create(site, monkeypatch):
    monkeypatch.setattr(core_site, "settings", replace(core_site.settings, parallel_service_boots=1))
    profile, (erasing, _) = site.pool(2)
    site.start(f"/v1/nodes/{erasing}/sanitize")
    site.work_on_nodes()
    Work.update(due_at=now() + timedelta(days=2)).execute()
    _, operation_id = site.create(profile, 1)
    site.run_until(operation_id, "Write and boot the image")
    site.advance(operation_id)
    assert site.due_shards()


def test_a_detach_undoes_the_ports_that_were_attached(site, monkeypatch):
    profile, (name,) = site.pool(1, switch_ports=["swp1"])
    path = site.cluster(profile, 1)
    site.api.send("PATCH", f"/v1/machines/{name}", {"switch_ports": ["swp2"]}).raise_for_status()
    detached = []
    stand_in = runner.launch

    def launch(run, listener):
        if run.is_the_operators:
            detached.append(run.hosts[name]["machine_switch_ports"])
        return stand_in(run, listener)

    monkeypatch.setattr(runner, "launch", launch)
    site.do(path, method="DELETE")
    assert detached == [["swp1"]]


@pytest.mark.parametrize("is_used", [True, False])
def test_a_node_returns_from_maintenance_erased_unless_nothing_has_run(site, is_used):
    _, (name,) = site.pool(1)
    site.do(f"/v1/nodes/{name}/sanitize")
    site.api.send("PATCH", f"/v1/machines/{name}", {"maintenance": True})
    if is_used:
        site.use_by_hand(name)
    site.api.send("PATCH", f"/v1/machines/{name}", {"maintenance": False})
    assert site.states(name) == ["QUARANTINE"]
    let_time_pass(site)
    assert (site.states(name), site[name].second_disk, Erasure.select().count()) == (["AVAILABLE"], set(), 1 + is_used)


def test_a_bmc_that_cannot_show_that_nothing_has_run_means_an_erase_after_maintenance(site):
    _, (name,) = site.pool(1)
    site.bmcs[name].service.system.pop("LastResetTime", None)
    Node.update(last_reset_time=None).execute()
    for maintenance in (True, False):
        site.api.send("PATCH", f"/v1/machines/{name}", {"maintenance": maintenance})
    let_time_pass(site)
    assert (site.states(name), Erasure.select().count()) == (["AVAILABLE"], 1)


@pytest.mark.parametrize("is_swept", [True, False])
def test_a_node_that_was_started_between_two_sweeps_is_never_handed_out_unerased(site, is_swept):
    profile, (name,) = site.pool(1)
    site.note_a_start(name)
    Node.update(last_reset_time=site.last_reset_time(name)).execute()
    site.use_by_hand(name)
    if is_swept:
        sweep()
    failed = site.finish(site.create(profile, 1)[1], "FAILED")
    assert [failure["code"] for failure in failed["failures"]] == ([] if is_swept else ["has_run"])
    let_time_pass(site)
    assert (site.states(name), site[name].second_disk) == (["AVAILABLE"], set())


def test_each_erase_of_a_retest_has_its_record(site):
    _, (name,) = site.pool(1)
    operation = site.do(f"/v1/nodes/{name}/sanitize", {"retest": True})
    first, second = Erasure.select().order_by(Erasure.created_at)
    assert first.operation_id == second.operation_id == operation["id"]
    assert Machine.get(name=name).last_erasure == second


def test_a_machine_and_its_node_agree_after_a_cancelled_decommission(site):
    _, (name,) = site.pool(1)
    operation_id = site.start(f"/v1/machines/{name}/decommission")
    site.api.post(f"/v1/operations/{operation_id}/cancel")
    site.finish(operation_id, "FAILED")
    assert (site.api.get(f"/v1/machines/{name}")["state"], site.states(name)) == ("ERROR", ["QUARANTINE"])
    site.do(f"/v1/nodes/{name}/sanitize")
    assert (site.api.get(f"/v1/machines/{name}")["state"], site.states(name)) == ("READY", ["AVAILABLE"])


def test_decommissioning_a_machine_that_was_never_onboarded_says_that_nothing_is_erased(site):
    name = site.registered(site.profile())
    path, advice = f"/v1/machines/{name}/decommission", "To erase it, onboard it with erase_disks first"
    plan = site.api.post(f"{path}?dry_run=true", {"erase_disks": True})["plan"]
    assert (plan["erases"], advice in plan["warning"]) == ([], True)
    operation = site.do(path, {"erase_disks": True})
    assert "Erase the machine" not in [*plan["steps"], *(step["name"] for step in operation["steps"])]
    assert advice in operation["result"]["not_erased"][name]

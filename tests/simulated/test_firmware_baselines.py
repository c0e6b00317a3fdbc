"""Firmware baselines, against the lab's BMCs. What is asserted is read from those."""

import json
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from unittest import mock

import pytest
import requests

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines as records
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import bios as bios_client
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import following, sending
from dcsuite.care import backup, pruning
from dcsuite.core import secrets
from dcsuite.core import site as open_site
from dcsuite.core.database import db, now
from dcsuite.events.models import Event
from dcsuite.fleet import bmcs
from dcsuite.fleet.drivers import fleet
from dcsuite.fleet.firmware import compliance, files, updating
from dcsuite.fleet.firmware.models import Flash, find_baseline
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.work.models import Work
from dcsuite.operations import runner
from dcsuite.operations.failures import NodesFailed
from dcsuite.operations.workflows import WORKFLOWS, StepKind, Workflow
from dcsuite_lab.redfish.exchange import Response
from dcsuite_lab.redfish.faults import switches
from dcsuite_lab.redfish.trees import SYSTEM
from dcsuite_lab.redfish.vendors import UPDATE_SERVICE
from support import vendor_trees
from support.baselines import add, bios, make_stable, offer, skip_the_canary, updates
from support.captures import capture
from support.firmware import CAPTURED
from support.simulated import Crash, simulated_site
from support.site import start_bmc
from support.stand_in import replace_playbooks

UPLOAD = "POST .*/upload$"
REAL_LAUNCH = runner.launch


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    directory = tmp_path_factory.mktemp("site")
    with (
        simulated_site(directory, certificates, boot_timeout_seconds=60, requests_per_minute=10**6) as opened,
        pytest.MonkeyPatch.context() as patch,
    ):
        replace_playbooks(opened, patch)
        yield opened


def pool(site, size, **values):
    """Return a profile and its nodes, each with a NIC and with the drift record that onboarding leaves."""
    profile, names = site.pool(size, site.profile(**{"required_checks": ["gpu", "scheduler"]} | values))
    for name in names:
        updates(site, name).add_component("NIC0")
        updates(site, name).flash_seconds = 0
        Machine.get(name=name).change(baseline=as_recorded(name))
    return profile, names


def as_recorded(name):
    (found,) = bmcs.read([Machine.get(name=name)], lambda bmc: bmc.describe(["firmware", "security"]))
    return records.baseline(found)


def drift(name):
    return records.drift(Machine.get(name=name).baseline, as_recorded(name))


def versions(site, names, component="BIOS"):
    return [updates(site, name).version(component) for name in names]


def with_a_stable_one(site, size):
    """Return a pool whose STABLE firmware baseline is what its machines have, with a file for the BIOS."""
    profile, names = pool(site, size)
    path = add(site, profile, "1", offer("BIOS", "1.0"), capture_from=names[0])
    make_stable(site, path)
    return profile, names, path


def declare_stable(path):
    """Spare the canary and the rollout."""
    find_baseline(*path.split("/")[-2:]).change(state="STABLE", was_stable=True)


def replace_bmc(site, name, tree):
    site.bmcs[name].stop()
    site.bmcs[name] = start_bmc(site.certificates, tree, chassis=site.nodes[name])
    Machine.get(name=name).change(bmc_address=site.bmcs[name].address)
    Machine.get(name=name).change(baseline=as_recorded(name))


def hide_the_nic_while_off(site, name):
    @switches.on(site.bmcs[name].service, "GET .*/FirmwareInventory/NIC0$")
    def _(request, answer):
        return answer(request) if site[name].is_on else Response(404)


def in_a_cluster_with_two_flashes_to_come(site):
    profile, (name,) = pool(site, 1)
    cluster = site.cluster(profile, 1)
    declare_stable(add(site, profile, "2", offer("BIOS", "2.0"), offer("NIC0", "2.0")))
    return name, cluster


def work_once(site):
    for operation_id in site.runnable():
        site.advance(operation_id)
    site.work_on_nodes()


def work_until(site, condition):
    for _ in range(200):
        if condition():
            return
        work_once(site)
    raise AssertionError("it never came to that")


def hold_the_second_flash(site, name):
    """By then the host is on, since the first was activated by a boot."""

    @switches.on(site.bmcs[name].service, UPLOAD)
    def _(request, answer):
        updates(site, name).is_held = len(updates(site, name).flashes) == 1
        return answer(request)

    work_until(site, lambda: updates(site, name).is_held)
    assert site[name].is_on


@contextmanager
def updating_in_its_cluster(cluster, name):
    """Yield an operation that does with the fleet's driver what a maintenance window does."""

    def update(context):
        NodesFailed.raise_for(fleet().update_firmware(context, context.operation.subject, [name]))

    workflow = Workflow("update", [StepKind("update", "Update", update)], [StepKind("end", "End", fleet().call_off)])
    try:
        yield workflow.start(cluster.rpartition("/")[2]).id
    finally:
        del WORKFLOWS[workflow.kind]


def test_a_capture_has_what_machines_share_and_no_secret(site):
    profile, (name,) = pool(site, 1)
    entry = offer("BIOS", "2.0")
    signed = entry | {"component": "bios", "url": f"{entry['url']}?signature=hush"}
    path = add(site, profile, "1", signed, capture_from=name, bios_settings={"Iommu": "Disabled", "QuietBoot": None})

    found = site.api.get(path)
    assert [(one["component"], one["version"], one["file_name"]) for one in found["firmware"]] == [
        ("bios", "2.0", "BIOS-2.0.bin"),
        ("BMC", "1.0", None),
        ("NIC0", "1.0", None),
    ]
    assert found["bios_settings"] == {
        "HyperThreading": "Enabled",
        "Iommu": "Disabled",
        "NumaNodesPerSocket": 1,
        "PowerProfile": "Performance",
    }
    assert "hush" not in "\n".join(db.connection().iterdump())
    assert not secrets.Secret.filter(owner=found["id"]).exists()

    later = site.api.get(add(site, profile, "2", offer("NIC0", "3"), based_on="1"))
    assert [one["file_name"] for one in later["firmware"]] == ["BIOS-2.0.bin", None, "NIC0-3.bin"]
    assert later["bios_settings"] == found["bios_settings"]


def test_what_is_wrong_with_a_firmware_baseline_is_named_and_nothing_is_kept(site):
    profile, (name,) = pool(site, 1)
    site.cluster(profile, 1)
    entry = offer("BIOS", "9") | {"sha256": "1" * 64}
    base = {"profile": profile, "version": "1"}
    for body, words in [
        ({}, "give firmware"),
        ({"firmware": [entry | {"sha256": None}]}, "firmware.0.sha256: is needed"),
        ({"firmware": [entry, entry]}, "names a component twice"),
        ({"bios_settings": {"SetupPassword": "x"}}, "is a password"),
        ({"bios_settings": {"Iommu": ["x"]}}, "must be a whole number"),
        ({"capture_from": name}, "has not been sanitized"),
        ({"based_on": "0"}, "based_on: there is no"),
    ]:
        assert words in site.refusal("POST", "/v1/baselines", base | body)
    for wrong, words in [({}, "has the SHA-256"), ({"url": "http://127.0.0.1:1/a.bin?hush"}, "cannot be fetched")]:
        reason = site.do("/v1/baselines", base | {"firmware": [entry | wrong]}, status="FAILED")["reason"]
        assert words in reason and "hush" not in reason
    assert not site.api.get(f"/v1/baselines?profile={profile}")
    assert not files.kept("1" * 64)


def test_a_canary_goes_first_and_then_the_pool_a_few_at_a_time(site):
    profile, names = pool(site, 5)
    tenants = site.cluster(profile, 1)
    path = add(site, profile, "2", offer("BMC", "2.0"), offer("BIOS", "2.0"), bios_settings={"Iommu": "Disabled"})
    assert "only a STABLE one" in site.refusal("POST", f"{path}/rollout", status=409)
    assert "its next step is CANARY" in site.refusal("POST", f"{path}/promote", {"to": "STABLE"}, 409)

    site.do(f"{path}/promote", {"machine": names[2]})
    assert versions(site, names) == ["1.0", "1.0", "2.0", "1.0", "1.0"]
    assert (site.api.get(path)["state"], site.api.get(path)["canary"]) == ("CANARY", names[2])

    rollout = site.start(f"{path}/promote", {"nodes_at_once": 2})
    work_until(site, lambda: Flash.select().exists())
    assert site.states(*names) == ["IN_CLUSTER", "SANITIZING", "AVAILABLE", "SANITIZING", "AVAILABLE"]
    assert set(site.finish(rollout)["result"]["updated"]) == {names[1], names[3], names[4]}
    assert versions(site, names) == versions(site, names, "BMC") == ["1.0", *["2.0"] * 4]

    compliance.read_what_is_due()
    (lagging,) = site.api.get(f"/v1/baselines/compliance?profile={profile}&status=differs")
    assert (lagging["name"], lagging["node_state"]) == (names[0], "IN_CLUSTER")
    assert [(one["name"], one["found"]) for one in lagging["differences"]] == [
        ("BMC", "1.0"),
        ("BIOS", "1.0"),
        ("Iommu", "Enabled"),
    ]

    site.do(tenants, method="DELETE")
    assert site.api.get(path)["nodes"] == {"compliant": 5, "differs": 0, "unknown": 0}
    for name in names:
        assert updates(site, name).flashes == [("BMC", "2.0"), ("BIOS", "2.0")]
        assert bios(site, name).attributes["Iommu"] == "Disabled"
        assert not drift(name) and not site[name].is_on
    assert not Event.filter(kind="baseline.restored", machine=names[0]).exists()


def test_a_failure_stops_the_rollout_until_it_is_resumed_or_rolled_back(site):
    profile, names, old = with_a_stable_one(site, 4)
    tenants = site.cluster(profile, 1)
    new = add(site, profile, "2", offer("BIOS", "2.0"), based_on="1")
    skip_the_canary(new)
    switches.reply(site.bmcs[names[1]].service, UPLOAD, Response(404), times=1)
    site[names[2]].faults.add("boot")

    failed = site.do(f"{new}/promote", {"nodes_at_once": 2}, status="FAILED")
    assert set(failed["result"]["failed"]) == {names[1], names[2]}
    assert site.states(*names[1:]) == ["QUARANTINE", "QUARANTINE", "AVAILABLE"]
    (problem,) = [one for one in site.api.get("/v1/problems") if one["kind"] == "rollout_stopped"]
    assert problem["command"] == f"dcs baseline rollout {profile}/2"
    assert Event.filter(kind="rollout.stopped", operation_id=failed["id"]).count() == 1
    site.do(tenants, method="DELETE")
    assert versions(site, names) == ["1.0", "1.0", "2.0", "1.0"]

    site.do(f"{new}/rollout")
    assert versions(site, names) == ["2.0", "1.0", "2.0", "2.0"]
    assert site.api.get(new)["stopped_at"] is None

    site[names[2]].faults.clear()
    site.do(f"{old}/promote")
    site.do(f"/v1/nodes/{names[2]}/sanitize")
    assert versions(site, names) == ["1.0"] * 4
    assert [site.api.get(path)["state"] for path in (old, new)] == ["STABLE", "DEPRECATED"]
    assert not any(map(drift, names))


def test_a_canary_that_fails_goes_back_or_is_kept_from_the_pool(site):
    profile, (name,), _ = with_a_stable_one(site, 1)
    for version, entry, state in (("2", offer("BIOS", "2.0"), "AVAILABLE"), ("3", offer("NIC0", "2.0"), "QUARANTINE")):
        path = add(site, profile, version, entry)
        site[name].faults.add("disk_image")
        site.do(f"{path}/promote", status="FAILED")
        assert (site.api.get(path)["state"], site.states(name)) == ("DRAFT", [state])
    assert updates(site, name).flashes == [("BIOS", "2.0"), ("BIOS", "1.0"), ("NIC0", "2.0")]
    assert "no STABLE one can undo that" in site.api.get(f"/v1/nodes/{name}")["reason"]


def test_a_failed_canary_is_kept_from_the_pool_if_a_stopped_rollout_leaves_it_nothing_to_go_back_to(site):
    profile, (name,) = pool(site, 1)
    declare_stable(add(site, profile, "1", offer("BIOS", "1.0")))
    find_baseline(profile, "1").change(stopped_at=now())
    site[name].faults.add("disk_image")
    site.do(f"{add(site, profile, '2', offer('BIOS', '2.0'))}/promote", status="FAILED")
    assert (versions(site, [name]), site.states(name)) == (["2.0"], ["QUARANTINE"])
    find_baseline(profile, "1").change(stopped_at=None)


@pytest.mark.parametrize("needs", [{"required_checks": ["gpu", "interconnect"]}, {"allocation_unit": 2}])
def test_a_canary_has_a_partner_that_is_not_updated(site, needs):
    profile, names = pool(site, 2, **needs)
    Machine.update(unit_id="pair").where(Machine.name.in_(names)).execute()
    path = add(site, profile, "1", offer("BIOS", "2.0"))
    operation_id = site.start(f"{path}/promote", {"machine": names[1]})
    assert site.states(*names) == ["RESERVED"] * 2
    site.finish(operation_id)
    assert (versions(site, names), site.states(*names)) == (["1.0", "2.0"], ["AVAILABLE"] * 2)


def test_no_canary_is_flashed_while_its_partner_is_in_use(site):
    profile, (_, other) = pool(site, 2, required_checks=["interconnect"])
    site.api.post(f"/v1/nodes/{other}/quarantine", {"reason": "a cable is loose"})
    path = add(site, profile, "1", bios_settings={"Iommu": "Disabled"})
    assert "takes a second available node" in site.refusal("POST", f"{path}/promote", status=409)


@pytest.mark.parametrize(
    ("settings", "words"), [({"Iomu": "Enabled"}, "Iomu is not shown"), ({"Iommu": "Perhaps"}, "cannot be 'Perhaps'")]
)
def test_the_canary_finds_a_setting_that_cannot_be_had(site, settings, words):
    profile, names = pool(site, 1)
    path = add(site, profile, "1", bios_settings=settings)
    assert words in site.do(f"{path}/promote", status="FAILED")["reason"]
    assert site.states(*names) == ["AVAILABLE"]


def test_a_tenants_changes_are_undone_before_the_erase_boots_and_its_disk_never_does(site, monkeypatch):
    profile, (name,), _ = with_a_stable_one(site, 1)
    cluster = site.cluster(profile, 1)
    updates(site, name).set_version("BIOS", "6.6")
    bios(site, name).attributes["Iommu"] = "Disabled"
    bios(site, name).pending["HyperThreading"] = "Disabled"
    boot_targets = []
    power_on = site.nodes[name].power_on

    def note_the_target(target, url):
        boot_targets.append(target)
        power_on(target, url)

    monkeypatch.setattr(site.nodes[name], "power_on", note_the_target)

    deletion = site.start(cluster, method="DELETE")
    work_until(site, lambda: Work.filter(phase="start").exists())
    assert updates(site, name).version("BIOS") == "1.0"
    assert (bios(site, name).attributes["Iommu"], bios(site, name).attributes["HyperThreading"]) == ("Enabled",) * 2
    assert set(boot_targets) == {"BiosSetup"}

    site.finish(deletion)
    assert site.states(name) == ["AVAILABLE"]
    assert "BIOS is 6.6 instead of 1.0" in Event.get(kind="baseline.restored", machine=name).details["differences"]
    assert "BIOS 1.0 reads back." in [line["text"] for line in site.api.get(f"/v1/machines/{name}/history")]


def test_a_change_that_only_the_erases_boot_shows_is_undone_and_the_erase_repeated(site):
    profile, (name,), _ = with_a_stable_one(site, 1)
    deletion = site.start(site.cluster(profile, 1), method="DELETE")
    work_until(site, lambda: Work.filter(phase="await_service_image").exists())
    bios(site, name).attributes["Iommu"] = "Disabled"
    work_until(site, lambda: Work.filter(phase="start").exists())
    assert (bios(site, name).attributes["Iommu"], Node.get(machine=Machine.get(name=name)).disks) == (
        "Enabled",
        "dirty",
    )
    site.finish(deletion)
    assert site.states(name) == ["AVAILABLE"]


def test_a_component_that_is_hidden_while_the_host_is_off_is_put_back_too(site):
    profile, (name,) = pool(site, 1)
    make_stable(site, add(site, profile, "1", offer("NIC0", "1.0")))
    hide_the_nic_while_off(site, name)
    updates(site, name).set_version("NIC0", "6.6")
    site.do(f"/v1/nodes/{name}/sanitize")
    assert (versions(site, [name], "NIC0"), site.states(name)) == (["1.0"], ["AVAILABLE"])


def test_a_job_that_a_tenant_left_on_a_dell_is_run_and_then_undone(site):
    profile, (name,) = site.pool(1)
    replace_bmc(site, name, vendor_trees.dell())
    declare_stable(add(site, profile, "1", bios_settings={"Iommu": "Enabled"}))
    bmcs.read([Machine.get(name=name)], lambda bmc: bios_client.stage(bmc.host, {"Iommu": "Disabled"}))
    assert bios(site, name).pending
    site.do(f"/v1/nodes/{name}/sanitize")
    assert (bios(site, name).attributes["Iommu"], bios(site, name).pending) == ("Enabled", {})
    assert (site.bmcs[name].service.boots, site.bmcs[name].service.boot_target) == (2, "BiosSetup")


@pytest.mark.parametrize(
    ("setting", "off", "on"),
    [("SecureBootEnable_0122", False, True), ("SecureBootConfiguration_SecureBootSetting", "Disabled", "Enabled")],
)
def test_secure_boot_that_the_firmware_baseline_switches_is_no_drift(site, setting, off, on):
    profile, (name,) = pool(site, 1)
    secure_boot = site.bmcs[name].service.tree[f"{SYSTEM}/SecureBoot"]
    assert secure_boot["SecureBootEnable"] is False
    bios(site, name).attributes[setting] = off
    declare_stable(add(site, profile, "1", bios_settings={setting: on}))
    site.do(f"/v1/nodes/{name}/sanitize")
    secure_boot["SecureBootEnable"] = bios(site, name).attributes[setting] == on
    assert secure_boot["SecureBootEnable"] and not drift(name)


@pytest.mark.long
def test_our_change_is_no_drift_and_hides_none_through_the_real_playbook(site, monkeypatch):
    profile, (honest, changed) = pool(site, 2)
    cluster = site.cluster(profile, 2)
    make_stable(site, add(site, profile, "2", offer("BIOS", "2.0"), {"component": "NIC0", "version": "1.0"}))
    updates(site, changed).set_version("NIC0", "6.6")

    monkeypatch.setattr(runner, "launch", REAL_LAUNCH)
    site.do(cluster, method="DELETE")
    assert versions(site, [honest, changed]) == ["2.0", "2.0"]
    assert site.states(honest, changed) == ["AVAILABLE", "QUARANTINE"]
    assert site.api.get(f"/v1/machines/{changed}")["drift"] == ["firmware gained NIC0 6.6, lost NIC0 1.0"]


@pytest.mark.parametrize("intrusion", ["cancel", "forced stop", "release", "sweep"])
def test_nothing_cuts_a_flash_short(site, intrusion):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    with updating_in_its_cluster(cluster, name) as operation_id:
        hold_the_second_flash(site, name)
        boots = site.bmcs[name].service.boots
        if intrusion == "cancel":
            site.api.post(f"/v1/operations/{operation_id}/cancel")
        elif intrusion == "forced stop":
            site.start("/v1/machines/power", {"machines": [name], "action": "stop", "graceful": False})
        elif intrusion == "release":
            site.start(cluster, method="DELETE")
        else:
            site.bmcs[name].stop()
            sweep()
            work_once(site)
            assert Machine.get(name=name).bmc_error is None
            site.bring_bmc_back(name)
        for _ in range(4):
            work_once(site)
        assert site[name].is_on and site.bmcs[name].service.boots == boots and Work.get().is_flashing

        updates(site, name).is_held = False
        site.settle()
    assert site[name].is_on == (intrusion in ("cancel", "sweep"))
    if intrusion != "release":
        site.do(cluster, method="DELETE")
    assert updates(site, name).flashes == [("BIOS", "2.0"), ("NIC0", "2.0")]
    assert (versions(site, [name], "NIC0"), site.states(name), drift(name)) == (["2.0"], ["AVAILABLE"], [])


def test_a_clusters_node_is_updated_and_runs_from_its_disk_again(site):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    data = site[name].files["/etc/munge/munge.key"]
    with updating_in_its_cluster(cluster, name) as operation_id:
        site.finish(operation_id)
    assert (versions(site, [name]), site[name].is_on, site[name].files["/etc/munge/munge.key"]) == (["2.0"], True, data)
    assert not drift(name)

    started_at = site.last_reset_time(name)
    with updating_in_its_cluster(cluster, name) as operation_id:
        site.finish(operation_id)
    assert (site.last_reset_time(name), site[name].is_on) == (started_at, True)


def test_a_crash_or_a_lost_reply_flashes_once(site, monkeypatch):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    send = sending.Parcel.send

    def send_and_crash(parcel, host):
        monkeypatch.undo()
        send(parcel, host)
        switches.lose_reply(site.bmcs[name].service, UPLOAD)
        raise Crash

    monkeypatch.setattr(sending.Parcel, "send", send_and_crash)
    deletion = site.start(cluster, method="DELETE")
    with pytest.raises(Crash):
        site.settle()
    site.finish(deletion)
    assert updates(site, name).flashes == [("BIOS", "2.0"), ("NIC0", "2.0")]
    assert site.states(name) == ["AVAILABLE"]


def test_a_flash_of_unknown_fate_waits_for_an_operator_and_stops_the_rollout(site):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    switches.drop_request(site.bmcs[name].service, UPLOAD, times=1)
    deletion = site.start(cluster, method="DELETE")
    work_until(site, lambda: Flash.select().exists())
    Flash.update(deadline=now() - timedelta(seconds=1)).execute()
    site.finish(deletion)
    Node.update(erase_due_at=now()).where(Node.machine == Machine.get(name=name)).execute()
    start_owed_erases()
    site.settle()
    assert "it has not been erased: the flash of BIOS 2.0 has failed" in site.api.get(f"/v1/nodes/{name}")["reason"]
    assert not updates(site, name).flashes

    path = f"/v1/baselines/{Machine.get(name=name).profile.name}/2"
    assert name in site.api.get(path)["stopped_reason"]
    site.do(f"{path}/rollout")
    site.do(f"/v1/nodes/{name}/sanitize")
    assert (versions(site, [name]), site.states(name)) == (["2.0"], ["AVAILABLE"])


def test_a_staged_file_is_activated_after_a_pause_of_any_length(site):
    profile, (name,) = pool(site, 1)
    declare_stable(add(site, profile, "2", offer("BIOS", "2.0")))
    operation_id = site.start(f"/v1/nodes/{name}/sanitize")
    work_until(site, lambda: updates(site, name).flashes)
    Flash.update(deadline=now() - timedelta(days=1)).execute()
    site.finish(operation_id)
    assert versions(site, [name]) == ["2.0"]


def test_a_release_waits_for_a_flash_that_cannot_be_followed_only_until_its_deadline(site, monkeypatch):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    with updating_in_its_cluster(cluster, name):
        hold_the_second_flash(site, name)
        monkeypatch.setattr(updating, "carry_out", mock.Mock(side_effect=OSError))
        site.start(cluster, method="DELETE")
        work_until(site, lambda: Work.filter(job="release").exists())
        work_once(site)
        assert site[name].is_on and Work.get().is_flashing

        Flash.update(deadline=now() - timedelta(seconds=1)).execute()
        work_until(site, lambda: not Work.select().exists())
        site.settle()
    node = Node.get(machine=Machine.get(name=name))
    assert (site[name].is_on, node.network) == (False, "detached")
    assert node.reason.startswith("it has not been erased")


def test_a_bmc_that_fetches_its_file_and_errs_after_its_own_update_is_no_fault(site, monkeypatch):
    monkeypatch.setattr(following, "LOOK_BUSY_SECONDS", 0)
    profile, (name,) = pool(site, 1)
    service = site.bmcs[name].service
    del service.tree[UPDATE_SERVICE]["MultipartHttpPushUri"]
    updates(site, name).after_bmc_restart = lambda: switches.reply(service, switches.HOST, Response(500), times=3)
    declare_stable(add(site, profile, "2", offer("BMC", "2.0")))
    site.do(f"/v1/nodes/{name}/sanitize")
    assert (updates(site, name).flashes, site.states(name)) == ([("BMC", "2.0")], ["AVAILABLE"])
    (url,) = [request.body["ImageURI"] for request in service.requests if request.path.endswith("SimpleUpdate")]
    assert requests.get(url, timeout=60).status_code == 404


def test_a_flash_that_a_forced_stop_left_staged_is_activated_and_not_sent_again(site):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    with updating_in_its_cluster(cluster, name) as operation_id:
        work_until(site, lambda: updates(site, name).flashes)
        site.do("/v1/machines/power", {"machines": [name], "action": "stop", "graceful": False})
        site.finish(operation_id, "FAILED")
    assert (site[name].is_on, versions(site, [name])) == (False, ["1.0"])
    site.do(cluster, method="DELETE")
    assert updates(site, name).flashes == [("BIOS", "2.0"), ("NIC0", "2.0")]


def test_a_clusters_node_runs_again_after_its_update_has_failed(site):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    switches.reply(site.bmcs[name].service, UPLOAD, Response(404), times=1)
    with updating_in_its_cluster(cluster, name) as operation_id:
        assert "BIOS 2.0 was not flashed" in site.finish(operation_id, "FAILED")["reason"]
    assert site[name].is_on


@pytest.mark.long
@pytest.mark.parametrize("model", CAPTURED.values())
def test_each_captured_vendors_machine_is_brought_to_its_firmware_baseline_without_drift(site, model):
    tree = json.loads(capture(f"redfish/{model}.json"))
    profile, (name,) = site.pool(1)
    replace_bmc(site, name, tree)
    lab = updates(site, name)
    lab.flash_seconds = 0
    ids = [next(one.id for one in lab.components.values() if one.kind == kind) for kind in ("bmc", "bios")]
    entries = [offer(key, "2.0") | {"component": kind} for key, kind in zip(ids, ("bmc", "bios"), strict=True)]
    path = add(site, profile, "1", *entries, capture_from=name)
    declare_stable(path)
    setting, value = next(pair for pair in site.api.get(path)["bios_settings"].items() if pair[1] in ("Enabled", True))
    bios(site, name).attributes[setting] = "Disabled" if value == "Enabled" else False

    site.do(f"/v1/nodes/{name}/sanitize")
    assert (lab.flashes, lab.ruined) == ([(key, "2.0") for key in ids], set())
    assert (bios(site, name).attributes[setting], drift(name)) == (value, [])
    assert site.api.get(path)["nodes"]["compliant"] == 1


def test_a_rollout_leaves_a_running_or_silent_machine_and_a_cancel_finishes_the_node_in_progress(site):
    profile, (running, silent, in_progress, last) = pool(site, 4)
    path = add(site, profile, "2", offer("BIOS", "2.0"))
    skip_the_canary(path)
    site[running].is_on = True
    site.bmcs[silent].stop()
    rollout = site.start(f"{path}/promote", {"nodes_at_once": 1})
    work_until(site, lambda: updates(site, in_progress).flashes)
    assert site[running].is_on
    site[running].halt()
    site.api.post(f"/v1/operations/{rollout}/cancel")

    assert set(site.finish(rollout, "FAILED")["result"]["skipped"]) == {running, silent}
    assert versions(site, [running, in_progress, last]) == ["1.0", "2.0", "1.0"]
    assert (site.states(in_progress), site.api.get(path)["stopped_reason"]) == (["AVAILABLE"], "cancelled on request")
    site.api.post(f"{path}/deprecate")
    site.bring_bmc_back(silent)


def test_a_profile_without_one_has_nothing_asked_of_its_bmcs(site):
    profile, (name,) = pool(site, 1)
    service = site.bmcs[name].service
    service.requests.clear()
    site.do(site.cluster(profile, 1), method="DELETE")
    compliance.read_what_is_due()
    assert not [request.path for request in service.requests if "Update" in request.path or "Bios" in request.path]


def test_files_go_through_a_backup_and_are_pruned_with_their_last_baseline(site, tmp_path):
    profile = site.profile()
    entry = offer("BIOS", "7.7")
    path = add(site, profile, "1", entry)
    content = files.kept(entry["sha256"]).read_bytes()
    own_settings = open_site.settings
    try:
        backup.back_up(tmp_path / "backup.zip", with_key=True)
        elsewhere = replace(own_settings, data_dir=tmp_path / "restored")
        with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
            backup.restore(elsewhere, archive)
        assert files.kept(entry["sha256"]).read_bytes() == content
    finally:
        open_site.open_site(own_settings)

    pruning.prune()
    assert files.kept(entry["sha256"])
    site.api.delete(path)
    pruning.prune()
    assert not files.kept(entry["sha256"])


def test_the_drift_record_tells_alike_names_apart():
    def part(key, name, version):
        return {"id": key, "name": name, "version": version}

    before = [part("Installed-1-1.0", "Backplane", "1.0"), part("Installed-2-3.0", "Backplane 1", "3.0")]
    after = [part("Installed-1-2.0", "Backplane", "2.0"), part("Installed-2-6.6", "Backplane 1", "6.6")]
    moved = records.with_firmware(records.baseline({"firmware": before}), after, {"Installed-1-2.0"})
    assert moved["firmware"] == ["Backplane 1 3.0", "Backplane 2.0"]


def test_a_forced_stop_can_be_told_to_interrupt_a_flash(site, monkeypatch):
    name, cluster = in_a_cluster_with_two_flashes_to_come(site)
    stop = {"machines": [name], "action": "stop", "interrupt_flash": True}
    with updating_in_its_cluster(cluster, name):
        hold_the_second_flash(site, name)
        site.refusal("POST", "/v1/machines/power", stop | {"graceful": True})
        with monkeypatch.context() as patch:
            patch.setattr(runner, "launch", REAL_LAUNCH)
            site.do("/v1/machines/power", stop)
        site.settle()
    assert (site[name].is_on, updates(site, name).ruined) == (False, {"NIC0"})

    site.do(cluster, method="DELETE")
    assert (site.states(name), len(updates(site, name).flashes)) == (["QUARANTINE"], 2)

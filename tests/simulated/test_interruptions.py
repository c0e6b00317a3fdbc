"""Forced stops, refusals, and work that dies or cannot be done. None of it may leave the records wrong."""

import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcsuite import worker
from dcsuite.clusters.changing import replacing
from dcsuite.clusters.models import Cluster
from dcsuite.core import secrets
from dcsuite.core.database import db, now
from dcsuite.operations.models import Operation
from dcsuite_lab.redfish.service import Response
from support.care import dcs
from support.every_step import KEY
from support.processes import playbook_pids
from support.simulated import simulated_site
from support.site import wait_until
from support.stand_in import replace_playbooks


@pytest.fixture
def site(tmp_path, certificates):
    with simulated_site(tmp_path, certificates, shutdown_timeout_seconds=1) as opened:
        yield opened


@pytest.fixture
def quick_site(site, monkeypatch):
    replace_playbooks(site, monkeypatch)
    return site


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_forced_stop_goes_through_and_reports_each_machine(quick_site, is_paused):
    site = quick_site
    profile, names = site.pool(3)
    working, dead, _ = names
    path = site.cluster(profile, 2)
    site.start(f"{path}/power", {"action": "reboot"})
    site.api.send("PATCH", f"/v1/machines/{names[2]}", {"maintenance": True})
    site[names[2]].is_on = True
    site.bmcs[dead].stop()
    if is_paused:
        site.api.post("/v1/pause")
    operation_id = site.start("/v1/machines/power", {"machines": names, "action": "stop"})
    while site.step(operation_id):
        pass
    (step, *_) = site.api.get(f"/v1/operations/{operation_id}")["steps"]
    outcomes = {node["name"]: node["status"] for node in step["nodes"]}
    assert outcomes == {working: "COMPLETED", dead: "FAILED", names[2]: "COMPLETED"}
    assert [site[name].is_on for name in names] == [False, True, False]


def test_a_node_that_refuses_a_stop_is_not_shown_as_stopped_and_gets_new_keys(site):
    profile, (_, stubborn) = site.pool(2)
    path = site.cluster(profile, 2)
    service = site.bmcs[stubborn].service
    service.faults.append(lambda request, answer: Response(400) if "Reset" in request.path else answer(request))
    site.do(f"{path}/nodes/{stubborn}/power", {"action": "stop"}, status="FAILED")
    shown = site.api.get(f"{path}/nodes")[1]
    assert (shown["intended_power_state"], shown["power_state"]) == ("Off", "On")
    assert site.do(f"{path}/ssh-keys", {"ssh_keys": [KEY]}, "PUT")["result"]["confirmed"][stubborn]
    assert site[stubborn].files["/etc/ssh/authorized_keys/cluster"] == f"{KEY}\n"


def test_one_clusters_error_stops_the_checks_of_no_other(quick_site, monkeypatch):
    site = quick_site
    profile, (_, faulty, other, _) = site.pool(4)
    broken, sound = site.cluster(profile, 2, auto_repair=True), site.cluster(profile, 1)
    site[faulty].faults.add("gpu")
    site.do(f"{broken}/check")
    monkeypatch.setattr(replacing, "request_replacement", lambda *_, **__: 1 / 0)
    site[other].faults.add("gpu")
    Cluster.update(checked_at=now().replace(year=2000)).execute()
    worker.do_chores(worker.DUE_WORK)
    site.settle()
    assert site.api.get(sound)["state"] == "READY_DEGRADED"


def test_a_faulty_node_under_a_power_command_is_repaired_afterwards(quick_site):
    site = quick_site
    profile, (head, faulty, spare) = site.pool(3)
    path = site.cluster(profile, 2, auto_repair=True)
    site[faulty].faults.add("gpu")
    site.do(f"{path}/check")
    operation_id = site.start("/v1/machines/power", {"machines": [faulty], "action": "reboot"})
    replacing.start_due_repairs()
    site.finish(operation_id)
    assert site.members(path).keys() == {head, faulty}
    replacing.start_due_repairs()
    site.settle()
    assert site.members(path).keys() == {head, spare}


def test_nodes_that_a_dead_playbook_left_unfinished_do_not_count_as_imaged(site):
    def kill_the_playbook_after_a_failure():
        with db.connection_context():
            wait_until(lambda: "disk_image" in site.nodes[unfinished].calls)
            log = f"/v1/operations/{operation_id}/log"
            wait_until(lambda: any("a simulated fault" in line["text"] for line in site.api.get(log)))
            os.kill(max(playbook_pids()), signal.SIGKILL)

    profile, (failing, unfinished, spare) = site.pool(3)
    site[failing].faults.add("disk_image")
    site.nodes[unfinished].held = {"disk_image"}
    cluster, operation_id = site.create(profile, 2, failure_policy="best_effort")
    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_the_playbook_after_a_failure)
        dropped = site.finish(operation_id)["result"]["dropped"]
        killing.result()
    assert (dropped.keys(), site.members(f"/v1/clusters/{cluster}").keys()) == ({failing, unfinished}, {spare})


def test_a_bmc_address_that_names_another_machine_gets_no_command(site):
    profile, (name,) = site.pool(1)
    _, (live,) = site.pool(1, profile)
    site.api.send("PATCH", f"/v1/machines/{live}", {"maintenance": True})
    site[live].is_on = True
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a new BMC"})
    mistake = {"bmc_address": site.bmcs[live].address.replace("127.0.0.1", "localhost")}
    mistake |= {"serial": site[name].spec.serial, "bmc_validate_certs": False}
    site.api.send("PATCH", f"/v1/machines/{name}", mistake).raise_for_status()
    operation = site.do(f"/v1/nodes/{name}/sanitize", status="FAILED")
    assert [failure["code"] for failure in operation["failures"]] == ["wrong_machine"]
    assert site[live].is_on
    assert not [request for request in site.bmcs[live].service.requests if "Actions" in request.path]


def test_an_operation_of_an_unknown_kind_fails(site):
    operation = Operation.create(kind="of_a_later_release", subject="something")
    assert "does not know operations of the kind" in site.finish(operation.id, "FAILED")["reason"]


def test_a_recipe_is_stored_encrypted(quick_site, tmp_path):
    site = quick_site
    recipe = {"files": [{"path": "/etc/token", "content": "hush-hush"}]}
    operation = site.do("/v1/images", {"name": "base", "version": "2", "recipe": recipe})
    assert "hush-hush" in secrets.get(operation["id"], "recipe")
    dcs(site.control_plane, "backup", "--no-key", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert not [name for name in backup.namelist() if b"hush-hush" in backup.read(name)]
    assert not [path for path in site.control_plane.data_dir.glob("*.db*") if b"hush-hush" in path.read_bytes()]

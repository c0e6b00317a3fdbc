"""Replacing the head node and rolling an image through a cluster, with a stand-in for the playbooks."""

import pytest

from dcsuite.clusters.changing.replacing import start_due_repairs
from dcsuite.clusters.health.condition import repairs_per_day, update_all_states
from dcsuite.clusters.health.reviving import revive_lost_heads
from dcsuite.fleet.sweep import sweep
from dcsuite.images.models import Image
from dcsuite.operations.models import Operation
from support.every_step import KEY
from support.rules import reachable_volumes
from support.simulated import simulated_site
from support.stand_in import replace_playbooks

IDENTITY = ("hostname", "address", "host_public_key")


@pytest.fixture(scope="module")
def formed(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        _, site.names = site.pool(7, site.profile(name="gpu", required_checks=["gpu"]))
        site.add_storage()
        Image.update(packages={"slurmctld": "24.05.4-1"}).execute()
        for version, slurm in {"2": "24.05.8-2", "newer": "24.11.5-4", "far": "26.05.1-1", "older": "23.11.4"}.items():
            site.image("base", version, "CANARY").change(packages={"slurmctld": slurm})
        site.path = site.cluster("gpu", 4, auto_repair=True)
        yield site, site.snapshot()


@pytest.fixture
def site(formed):
    formed[0].restore(formed[1])
    return formed[0]


def versions(site, path=None):
    return [node["image_version"] for node in site.api.get(f"{path or site.path}/nodes")]


def reimage(site, **body):
    """Return the nodes in the order of their turns, which only the record keeps: the API sorts an object's keys."""
    return list(Operation.get_by_id(site.do(f"{site.path}/reimage", body)["id"]).result["reimaged"])


def let_the_worker_look(site, sweeps=1):
    for _ in range(sweeps):
        sweep()
    update_all_states()
    for chore in (revive_lost_heads, start_due_repairs):
        chore()
        site.settle()


def test_a_head_node_that_is_gone_for_good_is_replaced_by_itself(site):
    old, before = site.names[0], site.api.get(site.path)["head"]
    site.volume("disk", kind="block")
    site.do(f"{site.path}/volumes", {"volume": "disk", "node": "gpu-1"})
    had = reachable_volumes(site, old).keys()
    site[old].halt()
    site.bmcs[old].stop()
    let_the_worker_look(site, sweeps=3)

    cluster = site.api.get(site.path)
    assert (cluster["state"], cluster["head"]["name"]) == ("READY", site.names[4])
    assert [cluster["head"][field] for field in IDENTITY] == [before[field] for field in IDENTITY]
    assert (reachable_volumes(site, site.names[4]).keys(), reachable_volumes(site, old)) == (had, {})
    (fault,) = site.api.get(f"{site.path}/faults")
    assert (fault["name"], fault["cause"], fault["outcome"]) == (old, "its BMC does not answer", "left")


def test_a_head_node_that_has_only_lost_its_power_is_started(site):
    site[site.names[0]].halt()
    let_the_worker_look(site)
    let_the_worker_look(site)
    assert (site.api.get(site.path)["state"], site[site.names[0]].is_on) == ("READY", True)
    assert [fault["outcome"] for fault in site.api.get(f"{site.path}/faults")] == ["recovered"]


def test_a_head_node_that_runs_without_its_bmc_is_not_replaced(site):
    site.bmcs[site.names[0]].stop()
    let_the_worker_look(site, sweeps=3)
    assert not Operation.filter(kind="replace_head").exists()
    operation = site.do(f"{site.path}/nodes/gpu-1/replace", status="FAILED")
    assert "still runs and cannot be powered off" in operation["reason"]
    assert site.api.get(site.path)["head"]["name"] == site.names[0]


def test_the_old_head_node_is_back_if_its_successor_fails(site):
    site[site.names[4]].faults.add("gpu")
    site.do(f"{site.path}/nodes/gpu-1/replace", status="FAILED")
    assert (site.api.get(site.path)["head"]["name"], site[site.names[0]].is_on) == (site.names[0], True)
    assert len(reachable_volumes(site, site.names[0])) == 2


def test_the_limit_on_repairs_grows_with_the_cluster(site):
    assert [repairs_per_day(node_count) for node_count in (2, 60, 61, 1000)] == [3, 3, 4, 50]


@pytest.mark.parametrize(("version", "head_is_first"), [("2", False), ("newer", True)])
def test_the_head_node_goes_first_only_for_a_later_slurm(site, version, head_is_first):
    order = reimage(site, image_version=version)
    assert order == (site.names[:4] if head_is_first else [*site.names[1:4], site.names[0]])
    assert (versions(site), site.api.get(site.path)["node_groups"][0]["image_version"]) == ([version] * 4, version)
    assert "no node is left" in site.refusal("POST", f"{site.path}/reimage", {"image_version": version}, 409)

    rolled_back = site.do(f"{site.path}/reimage", {"rollback": True})
    assert versions(site) == [version if head_is_first else "1", "1", "1", "1"]
    assert ("could not read its state" in str(rolled_back["result"].get("skipped"))) == head_is_first


def test_slurms_that_do_not_work_together_are_refused(site):
    refusal = site.refusal("POST", f"{site.path}/reimage", {"image_version": "far"}, 409)
    assert "Slurm 26.05 on the head node does not work with 24.05" in refusal
    assert "nothing to roll back" in site.refusal("POST", f"{site.path}/reimage", {"rollback": True}, 409)


def test_a_head_node_that_holds_the_data_keeps_its_image(site):
    path = site.cluster("gpu", 2, storage="head_node")
    assert "holds the shared storage" in site.refusal("POST", f"{path}/reimage", {"image_version": "newer"}, 409)
    assert list(site.do(f"{path}/reimage", {"image_version": "2"})["result"]["skipped"]) == [site.names[4]]
    assert versions(site, path) == ["1", "2"]
    site.do(f"{path}/resize", {"node_count": 3})  # which must not take the head node for one that lacks its image
    assert versions(site, path) == ["1", "2", "2"]


def run_beside(site, operation_id):
    """Run the operation to its end, while the re-imaging stays where it is."""
    assert operation_id in site.runnable()
    while site.step(operation_id):
        pass
    assert Operation.get_by_id(operation_id).status == "COMPLETED"


def test_it_waits_for_jobs_and_holds_up_neither_a_repair_nor_a_keys_withdrawal(site):
    site.do(f"{site.path}/ssh-keys", {"ssh_keys": [KEY]}, "PUT")
    for name in site.names[1:4]:
        site[name].has_job = True
    operation_id = site.start(f"{site.path}/reimage", {"image_version": "2", "nodes_at_once": 1})
    site.run_until(operation_id, "Wait for jobs to end")
    for _ in range(3):
        assert not site.advance(operation_id)
    assert (versions(site), site[site.names[1]].has_job) == (["1"] * 4, True)
    assert operation_id in site.refusal("POST", f"{site.path}/resize", {"node_count": 5}, 409)

    site[site.names[1]].has_job = False
    site.run_until(operation_id, "Configure the nodes")
    repair = site.start(f"{site.path}/nodes/gpu-3/replace")
    assert not site.advance(operation_id)  # it may not configure beside the repair
    run_beside(site, repair)
    site.run_until(operation_id, "Check the nodes")
    run_beside(site, site.start(f"{site.path}/ssh-keys", {"ssh_keys": []}, "PUT"))
    assert [site[name].files["keys"] for name in site.members(site.path)] == [""] * 4

    site[site.names[3]].has_job = False
    site.finish(operation_id)
    assert versions(site) == ["2"] * 4


def test_jobs_are_ended_only_if_a_deadline_is_given(site):
    site[site.names[1]].has_job = True
    site.do(f"{site.path}/reimage", {"image_version": "2", "drain_timeout_seconds": 0})
    assert versions(site) == ["2"] * 4


def test_it_stops_at_the_first_failure_and_can_be_rolled_back(site):
    site[site.names[2]].faults.add("disk_image")
    operation = site.do(f"{site.path}/reimage", {"image_version": "2", "nodes_at_once": 1}, status="FAILED")
    assert (operation["reason"].startswith(site.names[2]), versions(site)) == (True, ["1", "2", None, "1"])
    assert "its re-imaging did not finish" in site.api.get(site.path)["reason"]
    site.do(f"{site.path}/reconcile")  # which leaves that node out

    site[site.names[2]].faults.clear()
    assert reimage(site, rollback=True) == site.names[2:0:-1]
    assert (site.api.get(site.path)["state"], versions(site)) == ("READY", ["1"] * 4)


def test_a_cancel_lets_the_rounds_nodes_finish(site):
    operation_id = site.start(f"{site.path}/reimage", {"image_version": "2"})
    site.run_until(operation_id, "Write and boot the image")
    site.api.post(f"/v1/operations/{operation_id}/cancel")
    assert site.finish(operation_id, "FAILED")["reason"] == "cancelled on request"
    assert (site.api.get(site.path)["state"], versions(site)) == ("READY", ["1", "2", "2", "1"])


@pytest.mark.parametrize("step", ["Take the nodes out", "Write and boot the image", "Check the nodes"])
def test_a_delete_ends_it(site, step):
    operation_id = site.start(f"{site.path}/reimage", {"image_version": "2"})
    site.run_until(operation_id, step)
    site.do(site.path, method="DELETE")
    assert site.finish(operation_id, "FAILED")["reason"] == "cancelled on request"
    assert set(site.states(*site.names)) == {"AVAILABLE"}

"""Forming clusters on simulated nodes: failure policies, init scripts, retry and the switch."""

import pytest

from dcsuite.images.models import Image
from support.rules import admitted
from support.simulated import simulated_site

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def log(site, operation_id):
    return [line["text"] for line in site.api.get(f"/v1/operations/{operation_id}/log?per_page=1000")]


def test_a_failed_init_script_fails_the_cluster_and_a_retry_takes_another_image(site):
    profile, (good, bad) = site.pool(2)
    site[bad].faults.add("init_script")
    cluster, operation_id = site.create(profile, 2, init_script="echo {{ 7*7 }} token-123")
    path, failed = f"/v1/clusters/{cluster}", site.finish(operation_id, "FAILED")
    assert (
        failed["reason"] == f"{bad}: Require the init script to succeed: it exited with 3: one line ran on {profile}-2"
    )
    assert f"{bad} | ran on {profile}-2" in log(site, operation_id)
    assert site.states(good, bad) == ["AVAILABLE"] * 2
    assert not [path for path in site.control_plane.data_dir.glob("*.db*") if b"token-123" in path.read_bytes()]

    site[bad].faults.clear()
    assert site.refusal("POST", f"{path}/retry", {"image_version": "2"}).startswith("image_version: ")
    newer = site.image("base", "2", "CANARY")
    retried = site.do(f"{path}/retry", {"image_version": "2"})
    assert (site.api.get(path)["state"], site[good].files["image"]) == ("READY", newer.sha256)
    assert f"{good} | one line" in log(site, retried["id"])
    assert "is READY" in site.refusal("POST", f"{path}/retry", status=409)
    Image.get(version="2").change(state="DEPRECATED")


def test_best_effort_replaces_a_head_node_that_fails_its_check(site):
    profile, (head, worker, spare) = site.pool(3)
    site[head].faults.add("gpu")
    cluster, operation_id = site.create(profile, 2, failure_policy="best_effort")
    path, operation = f"/v1/clusters/{cluster}", site.finish(operation_id)
    assert "the gpu check says hardware_fault" in operation["result"]["dropped"][head]
    assert (site.api.get(path)["state"], site.api.get(path)["head"]["name"]) == ("READY", worker)
    assert site.members(path).keys() == {worker, spare}
    assert "/etc/systemd/system/shared-server.service" not in site[worker].files  # it no longer mounts the old head's
    assert admitted(site, worker) == admitted(site, spare) == [f"{profile}-1", f"{profile}-2"]
    assert (site.states(head), site[head].files) == (["QUARANTINE"], {})


def test_best_effort_without_spares_forms_a_degraded_cluster_that_can_grow_back(site):
    profile, (dead, stuck, good) = site.pool(3)
    site.bmcs[dead].stop()
    site[stuck].faults.add("disk_image")
    path = site.cluster(profile, 3, failure_policy="best_effort")
    cluster = site.api.get(path)
    assert (cluster["state"], cluster["reason"]) == ("READY_DEGRADED", f"{profile} has 1 of its 3 nodes")
    assert site.states(dead, stuck, good) == ["QUARANTINE", "AVAILABLE", "IN_CLUSTER"]
    site[stuck].faults.clear()
    site.do(f"{path}/resize", {"node_count": 2})
    assert (site.api.get(path)["state"], len(admitted(site, good))) == ("READY", 2)


def test_best_effort_fails_below_min_nodes(site):
    profile, (bad, good) = site.pool(2)
    site[bad].faults.add("boot")
    _, operation_id = site.create(profile, 2, failure_policy="best_effort", min_nodes=2)
    reason = site.finish(operation_id, "FAILED")["reason"]
    assert reason.startswith(f"{bad}: Wait for the host to answer: the service image did not boot")
    assert reason.endswith("too few nodes and spares are left")
    assert site.states(bad, good) == ["QUARANTINE", "AVAILABLE"]


def test_a_node_that_slurm_drains_for_its_gpu_fails_no_other_nodes_check(site):
    profile, (head, faulty) = site.pool(2)
    site[faulty].faults.add("gpu")
    failed = site.finish(site.create(profile, 2)[1], "FAILED")
    assert [failure["node"] for failure in failed["failures"]] == [faulty]
    assert site.states(head, faulty) == ["AVAILABLE", "QUARANTINE"]

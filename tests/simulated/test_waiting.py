"""Who may wait for whom, with a real worker that has few slots."""

import pytest

from dcsuite_lab.control_plane import ControlPlane
from support.simulated import simulated_site
from support.site import wait_until


@pytest.fixture
def site(tmp_path, certificates):
    settings = {"parallel_operations": 2, "parallel_nodes": 3, "boot_timeout_seconds": 600}
    with simulated_site(tmp_path, certificates, ControlPlane, **settings) as opened:
        yield opened


def test_a_release_overtakes_onboarding_and_each_node_returns_when_it_is_clean(site):
    def task_of(operation_id):
        return site.api.get(f"/v1/operations/{operation_id}")["steps"][-1]["nodes"][0]["task"]

    profile, (slow, *others) = site.pool(3)
    path = site.cluster(profile, 3)
    new = [site.registered(profile) for _ in range(7)]
    for name in [slow, *new]:
        site.nodes[name].held = {"disk_erase"}
    onboardings = [site.start(f"/v1/machines/{name}/onboard", {"erase_disks": True}) for name in new]
    wait_until(lambda: any("disk_erase" in site.nodes[name].calls for name in new))

    deletion = site.start(path, method="DELETE")
    wait_until(lambda: site.states(*others) == ["AVAILABLE"] * 2)
    assert (site.states(slow), site[slow].is_serving) == (["SANITIZING"], False)
    wait_until(lambda: "Wait for its turn" in map(task_of, onboardings))

    for node in site.nodes.values():
        node.held = set()
    for operation_id in [deletion, *onboardings]:
        site.finish(operation_id)


def test_clusters_that_stall_hold_up_no_other_clusters_power_or_delete(site):
    profile, (*stalling, _) = site.pool(3)
    paths = [f"/v1/clusters/{site.create(profile, 1)[0]}" for _ in range(3)]
    wait_until(lambda: all(site.api.get(path)["state"] == "READY" for path in paths), timeout=300)
    *stalled, other = sorted(paths, key=lambda path: list(site.members(path)))
    for name in stalling:
        site.nodes[name].calls.clear()
        site.nodes[name].held = {"node_config"}
    reconciles = [site.start(f"{path}/reconcile") for path in stalled]
    wait_until(lambda: all("node_config" in site.nodes[name].calls for name in stalling))

    for operation_id in (site.start(f"{other}/power", {"action": "stop"}), site.start(stalled[0], method="DELETE")):
        assert site.api.wait(operation_id)["status"] == "COMPLETED"
    assert [site.api.get(f"/v1/operations/{key}")["status"] for key in reconciles] == ["FAILED", "RUNNING"]

"""Operations in flight: racing, cancelling and crashing. The hosts here boot for ever."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from dcsuite.fleet.models import Allocation
from support.processes import part_pid, playbook_pids
from support.site import wait_until

SETTINGS = {"boot_timeout_seconds": 3600, "network_mode": "vlan"}


def is_waiting(site, operation_id):
    steps = site.api.get(f"/v1/operations/{operation_id}")["steps"]
    return any(node["task"] == "Wait for the host to answer" for step in steps[-1:] for node in step["nodes"])


def test_a_crash_ends_the_playbook_and_a_restart_carries_on_at_its_step(site):
    name = site.machine(site.profile())
    service = site.bmcs[name].service
    has_restarted = threading.Event()
    real_power_on = service.chassis.power_on
    service.chassis.power_on = lambda *arguments: (real_power_on(*arguments), has_restarted.wait(120))
    operation_id = site.api.post(f"/v1/machines/{name}/onboard", {"erase_disks": True})["operation_id"]
    wait_until(lambda: service.chassis.is_on)  # and its BMC has not answered yet
    before, running = site.api.get(f"/v1/operations/{operation_id}")["steps"], playbook_pids()
    assert running
    os.kill(part_pid(site.control_plane, "worker"), signal.SIGKILL)
    assert site.control_plane.process.wait(60) == 1
    wait_until(lambda: not playbook_pids())

    has_restarted.set()
    site.control_plane.start()
    wait_until(lambda: service.boots == 2)
    after = site.api.get(f"/v1/operations/{operation_id}")
    assert after["status"] == "RUNNING"
    assert after["steps"][:2] == before[:2]
    assert "Only a new, failed" in site.refusal("POST", f"/v1/machines/{name}/onboard", {"erase_disks": True}, 409)


def test_a_machine_that_is_booting_holds_no_process(site):
    name = site.machine(site.profile())
    operation_id = site.api.post(f"/v1/machines/{name}/onboard", {"erase_disks": True})["operation_id"]
    wait_until(lambda: is_waiting(site, operation_id))
    wait_until(lambda: not playbook_pids())
    operation = site.api.get(f"/v1/operations/{operation_id}")
    assert (operation["status"], operation["waiting_for"]) == ("RUNNING", "the work on 1 node")


def test_racing_creates_never_share_a_node_a_subnet_or_a_vlan(site):
    profile = site.profile()
    nodes = [site.node(profile) for _ in range(2)]
    with ThreadPoolExecutor(8) as pool:
        accepted = list(pool.map(lambda _: site.create(profile, 1)[0], range(8)))

    def clusters(state):
        return [
            cluster
            for cluster in site.api.get("/v1/clusters")
            if cluster["id"] in accepted and cluster["state"] == state
        ]

    wait_until(lambda: (len(clusters("PROVISIONING")), len(clusters("FAILED"))) == (2, 6))
    winners = clusters("PROVISIONING")
    assert {cluster["head"]["name"] for cluster in winners} == set(nodes)
    assert {(cluster["subnet"], cluster["vlan_id"]) for cluster in winners} == {
        ("10.128.0.0/22", 1000),
        ("10.128.4.0/22", 1001),
    }
    assert Allocation.select().where(Allocation.holder.in_(accepted)).count() == 2


def test_a_delete_cancels_the_create_and_erases_its_nodes(site):
    gpu, cpu = site.profile(), site.profile(gpu_count=0)
    small, large, worker = site.node(cpu, size_gib=200), site.node(cpu), site.node(gpu)
    groups = [{"profile": gpu, "node_count": 1}, {"name": "login", "profile": cpu, "node_count": 1}]
    accepted = site.api.post("/v1/clusters", {"name": "c", "node_groups": groups, "shared_storage_quota_gib": 512})
    path = f"/v1/clusters/{accepted['cluster']['id']}"
    wait_until(lambda: is_waiting(site, accepted["operation_id"]))
    members = [(node["name"], node["hostname"], node["is_head"]) for node in site.api.get(f"{path}/nodes")]
    assert members == [(large, "login-1", True), (worker, f"{gpu}-1", False)]
    assert "held by" in site.refusal("POST", f"/v1/nodes/{worker}/sanitize", status=409)

    assert site.api.delete(path)["operation_id"] == site.api.delete(path)["operation_id"]
    wait_until(lambda: site.states(small, large, worker) == ["AVAILABLE", "SANITIZING", "SANITIZING"])
    assert "cancelled on request" in site.api.wait(accepted["operation_id"])["reason"]
    assert site.api.get(path)["state"] == "DELETING"

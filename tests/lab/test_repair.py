"""Faults injected into virtual machines, with the images in object storage. The tests run in order, on one site."""

import time
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from dcsuite_lab import recipes
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import Spec
from dcsuite_lab.login import Login
from dcsuite_lab.object_store import object_store
from dcsuite_lab.rack import Rack
from dcsuite_lab.story import TRAINING_1, Story
from dcsuite_lab.virtual_machine import GUEST_S3_URL
from support.disk_images import served
from support.site import wait_until
from support.static_site import built

LOSE_A_GPU = "echo 1 | sudo tee $(dirname $(grep -l 0x038000 /sys/bus/pci/devices/*/class | tail -1))/remove"
JOB = "sbatch --exclude=gpu-l40s-1 --gres=gpu:1 --wrap 'hostname >>/shared/runs; sleep 3000'"
PROFILE = "/v1/profiles/gpu-l40s"


class Lab:
    def __init__(self, rack, control_plane):
        self.rack, self.api = rack, control_plane.client()
        self.story = Story(self.api)

    def states(self):
        return [node["state"] for node in self.api.get("/v1/nodes")]

    def login(self, index):
        return Login("cluster", self.api.get(f"{self.path}/nodes")[index], self.rack.directory / "ssh/key")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab")
    with (
        Rack(directory, [Spec(f"gpu-{number:02}", number, gpu_count=4) for number in (1, 2, 3)]) as rack,
        object_store(directory / "s3", rack.s3_port) as settings,
    ):
        settings |= {"s3_node_url": GUEST_S3_URL, "health_interval_seconds": 60, "retest_delay_seconds": 3600}
        with ControlPlane(directory, rack.memory, bmc_ca_path=str(rack.certificates.ca_path), **settings) as plane:
            lab = Lab(rack, plane)
            lab.story.set_up_site(directory / "ssh/key")
            lab.story.finish(*map(lab.story.start_onboarding, rack.machines.values()))
            yield lab


def test_an_imported_qcow2_image_passes_its_burn_in(lab, tmp_path):
    raw, qcow2 = tmp_path / "disk.raw", tmp_path / "disk.qcow2"
    run("zstd", "-d", str(Path(built(recipes.lean()), "disk.raw.zst")), "-o", str(raw))
    swapped = run("sfdisk", "--dump", str(raw)).replace("raw1 ", "raw15 ").replace("raw2 ", "raw1 ")
    run("sfdisk", "--quiet", "--wipe=never", str(raw), stdin=swapped)  # numbered as cloud images are
    run("qemu-img", "convert", "-O", "qcow2", str(raw), str(qcow2))
    with served(qcow2) as source:
        lab.story.finish(lab.api.post("/v1/images", {"name": "lab", "version": "1", "source": source})["operation_id"])
    summary = lab.story.burn_in_and_promote("1")["summary"]
    print({name: check["measured"] for name, check in summary.items()})
    assert {name: check["nodes"] for name, check in summary.items()} == {
        name: {"pass": 2} for name in ("gpu", "dcgm", "nccl", "interconnect", "exchange", "scheduler")
    }
    assert "slurmd" in lab.api.get("/v1/images/lab/1")["packages"]


def test_a_lost_gpu_ends_in_a_warm_spare_that_runs_the_requeued_job(lab):
    lab.path = f"/v1/clusters/{lab.story.cluster(TRAINING_1)['id']}"
    head, vm = lab.login(0), lab.rack.machines["gpu-02"].vm
    lab.api.send("PATCH", PROFILE, {"staging": True, "warm_spares": 1}).raise_for_status()
    wait_until(lambda: lab.api.get(PROFILE)["warm"], timeout=1200)
    spare_boots = lab.rack.machines["gpu-03"].bmc.service.boots
    head.run(f"echo precious >/shared/data; touch /shared/runs; {JOB}")
    wait_until(lambda: head.run("cat /shared/runs") == "gpu-l40s-2\n")
    vm.spec = replace(vm.spec, gpu_count=3)  # for every later boot
    began = time.monotonic()
    lab.login(1).run(LOSE_A_GPU)
    cluster = wait_until(lambda: (found := lab.api.get(lab.path))["state"] == "READY_DEGRADED" and found, timeout=600)
    print(f"found after {time.monotonic() - began:.0f} s: {cluster['reason']}")
    assert "gpu-02: the gpu check says hardware_fault (the driver sees 3 GPUs" in cluster["reason"]
    assert head.run("sinfo -h -n gpu-l40s-2 -o %T") == "draining\n"  # by us, or by Slurm's own health check

    began = time.monotonic()
    lab.api.send("PATCH", lab.path, {"auto_repair": True})
    lab.story.finish(wait_until(lambda: lab.story.running(cluster["id"])))
    print(f"replaced after {time.monotonic() - began:.0f} s")
    assert lab.api.get(lab.path)["state"] == "READY"
    wait_until(lambda: head.run("cat /shared/runs") == "gpu-l40s-2\ngpu-l40s-3\n")
    print(f"the job runs again after {time.monotonic() - began:.0f} s")
    assert lab.rack.machines["gpu-03"].bmc.service.boots == spare_boots
    lab.api.send("PATCH", PROFILE, {"warm_spares": 0}).raise_for_status()
    head.run("scancel --me")
    ran = head.run("srun -N2 --gres=gpu:4 sh -c 'echo $(hostname) $(cat /shared/data)'")
    assert sorted(ran.splitlines()) == ["gpu-l40s-1 precious", "gpu-l40s-3 precious"]
    wait_until(lambda: lab.states()[1] == "QUARANTINE", timeout=900)
    assert "3 GPUs are on the PCI bus, not 4" in lab.api.get("/v1/nodes/gpu-02")["reason"]


def test_the_head_node_is_drained_for_an_xid_and_rejoins_after_a_reboot(lab):
    lab.login(0).run("echo 'NVRM: Xid (PCI:0000:00:03): 79, GPU has fallen off the bus.' | sudo tee /dev/kmsg")
    reason = wait_until(lambda: lab.api.get(lab.path)["reason"], timeout=600)
    assert ("Xid 79" in reason, "it is the head node" in reason) == (True, True)
    lab.story.finish(lab.api.post(f"{lab.path}/nodes/gpu-01/power", {"action": "reboot"})["operation_id"])
    wait_until(lambda: lab.api.get(lab.path)["state"] == "READY", timeout=600)
    assert lab.login(0).run("srun -N2 cat /shared/data") == "precious\n" * 2


def test_mended_hardware_returns_through_the_full_checks(lab):
    lab.story.finish(lab.api.delete(lab.path)["operation_id"])
    assert lab.states() == ["QUARANTINE", "QUARANTINE", "AVAILABLE"]
    vm = lab.rack.machines["gpu-02"].vm
    vm.spec = replace(vm.spec, gpu_count=4)
    lab.story.finish(lab.api.post("/v1/nodes/gpu-02/sanitize")["operation_id"])
    latest = lab.api.get("/v1/nodes/gpu-02/checks")[0]
    assert (lab.states()[1], latest["level"], latest["checks"]["dcgm"]["verdict"]) == ("AVAILABLE", "full", "pass")


def test_an_image_without_a_working_scheduler_fails_and_quarantines_nothing(lab):
    recipe, before = recipes.lean(), lab.states()
    recipe["hooks"].append("ln -sf /bin/false /usr/bin/srun; echo srun is gone")
    lab.story.finish(build := lab.story.start_build("2", recipe))
    assert "localhost | srun is gone" in lab.api.send("GET", f"/v1/operations/{build}/log/follow").text
    assert lab.api.wait(lab.api.post("/v1/images/lab/2/burnin")["operation_id"])["status"] == "FAILED"
    (burn_in,) = lab.api.get("/v1/images/lab/2/burnin")
    assert burn_in["summary"]["scheduler"]["nodes"] == {"image_fault": 2}
    assert burn_in["stable"]["summary"]["scheduler"]["nodes"] == {"pass": 2}
    assert lab.api.send("POST", "/v1/images/lab/2/promote").status_code == 409
    assert lab.states() == before

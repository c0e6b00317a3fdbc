"""Creates that fail on virtual machines that are not staged, through the API. The tests run in order, on one site."""

import time
from dataclasses import replace

import pytest

from dcsuite_lab import recipes
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import Spec
from dcsuite_lab.rack import Rack
from dcsuite_lab.story import GPU_PROFILE, TRAINING_1, Story


class Lab:
    def __init__(self, rack, control_plane):
        self.rack, self.control_plane, self.api = rack, control_plane, control_plane.client()
        self.story = Story(self.api)

    def failing_create(self):
        began, accepted = time.monotonic(), self.api.post("/v1/clusters", TRAINING_1)
        operation = self.api.wait(accepted["operation_id"])
        print(f"after {time.monotonic() - began:.0f} s: {operation['reason']}")
        cluster = self.api.get(f"/v1/clusters/{accepted['cluster']['id']}")
        assert (operation["status"], cluster["state"], cluster["reason"]) == ("FAILED", "FAILED", operation["reason"])
        assert not any(machine.vm.is_on for machine in self.rack.machines.values())
        return operation["reason"]

    def states(self):
        return [node["state"] for node in self.api.get("/v1/nodes")]

    def sanitize(self, name):
        return self.api.wait(self.api.post(f"/v1/nodes/{name}/sanitize")["operation_id"])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab")
    with Rack(directory, [Spec("gpu-01", 1, gpu_count=4), Spec("gpu-02", 2, gpu_count=4)]) as rack:
        settings = {"bmc_ca_path": str(rack.certificates.ca_path), "boot_timeout_seconds": 120, "record_consoles": True}
        with ControlPlane(directory, rack.memory, **settings) as control_plane:
            lab = Lab(rack, control_plane)
            lab.story.set_up_site(directory / "ssh/key")
            lab.api.post("/v1/profiles", GPU_PROFILE | {"staging": False})
            lab.story.finish(
                lab.story.start_build("1", recipes.lean()), *map(lab.story.start_onboarding, rack.machines.values())
            )
            lab.story.burn_in_and_promote("1")
            yield lab


def test_a_recipe_that_cannot_be_built_names_the_package(lab):
    operation = lab.api.wait(lab.story.start_build("2", {"packages": ["no-such-package"]}))
    assert "no-such-package" in operation["reason"]
    assert not list(lab.control_plane.data_dir.glob("images/*.work-*"))


def test_a_corrupt_image_fails_the_cluster_and_not_the_nodes(lab):
    (path,) = lab.control_plane.data_dir.glob("images/*/disk.raw.zst")
    good = path.read_bytes()
    path.write_bytes(good[:50_000_000] + b"damage" + good[50_000_006:])
    reason = lab.failing_create()
    path.write_bytes(good)
    assert reason.startswith("gpu-0")
    assert "the image is corrupt" in reason
    assert lab.states() == ["AVAILABLE", "AVAILABLE"]


def test_a_machine_that_never_boots_is_quarantined(lab, monkeypatch):
    vm = lab.rack.machines["gpu-02"].vm
    monkeypatch.setattr(vm, "insert", lambda url: None)  # its BMC claims a disc, and the drive stays empty
    reason = lab.failing_create()
    assert reason.startswith("gpu-02: Wait for the host to answer: the service image did not boot within 120 s")
    assert 'The boot medium was never fetched. Its console ends with "' in reason
    assert any(one["job"] == "provision" and one["text"] for one in lab.api.get("/v1/machines/gpu-02/console-log"))
    assert lab.states() == ["AVAILABLE", "QUARANTINE"]
    assert "insufficient capacity: gpu-l40s has 1 available, 2 needed" in lab.failing_create()


def test_a_locked_disk_keeps_a_node_in_quarantine_until_it_is_mended(lab):
    vm = lab.rack.machines["gpu-02"].vm
    sound = vm.spec
    vm.spec = replace(sound, disks=(replace(sound.disks[0], bus="virtio", read_only=True),))
    assert "the disk LAB00002D0 was not erased: it is locked" in lab.sanitize("gpu-02")["reason"]
    node = lab.api.get("/v1/nodes/gpu-02")
    assert (node["state"], node["last_erasure"]["disks"][0]["result"]) == ("QUARANTINE", "failed")
    vm.spec = sound
    assert lab.sanitize("gpu-02")["status"] == "COMPLETED"
    node = lab.api.get("/v1/nodes/gpu-02")
    assert (node["state"], node["last_erasure"]["disks"][0]["method"]) == ("AVAILABLE", "nvme_format")


def test_a_wrong_password_or_a_closed_port_frees_the_other_node(lab):
    lab.rack.machines["gpu-02"].bmc.service.password = "changed"
    assert lab.failing_create().startswith("gpu-02: BMC refused the user 'admin'")  # a tenant sees no BMC's address
    assert lab.states() == ["AVAILABLE", "QUARANTINE"]
    lab.rack.machines["gpu-01"].bmc.stop()
    assert "cannot be reached" in lab.sanitize("gpu-01")["reason"]
    assert lab.states() == ["QUARANTINE", "QUARANTINE"]

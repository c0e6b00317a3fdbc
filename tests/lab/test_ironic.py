"""A real Ironic cleans and deploys two virtual machines through their BMCs, for a cluster that is asked for by API.

The tests run in order, on one site.
"""

import secrets
from contextlib import contextmanager

import pytest

from dcsuite.core import settings, site
from dcsuite.images.service_image import service_image_dir
from dcsuite_lab import recipes
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import GIB, Disk, Spec
from dcsuite_lab.ironic import CLOUD
from dcsuite_lab.ironic_rack import MEMORY_GIB, enrol, ironic_for, move
from dcsuite_lab.login import Login
from dcsuite_lab.rack import Rack
from dcsuite_lab.story import GPU_PROFILE, IMAGE, TRAINING_1, Story
from support.segment_site import make_stable
from support.site import wait_until
from support.static_site import built, holds

NAMES = ["gpu-01", "gpu-02"]
DISKS = (Disk(), Disk(size_gib=64))
SPECS = [Spec(name, n, gpu_count=4, memory_gib=MEMORY_GIB, disks=DISKS) for n, name in enumerate(NAMES, 1)]
HOSTNAMES = ["gpu-l40s-1", "gpu-l40s-2"]
RESOURCE_CLASS = "l40s"
MARKER = secrets.token_hex(16)
CONFIG_DRIVE_BYTES = 64 << 20


class Lab:
    def __init__(self, rack, ironic, control_plane):
        self.rack, self.ironic, self.control_plane = rack, ironic, control_plane
        self.api = control_plane.client()
        self.story = Story(self.api)
        self.key = rack.directory / "ssh/key"
        self.story.set_up_site(self.key)
        self.disks = [machine.vm.disk_path(index) for machine in rack.machines.values() for index in range(len(DISKS))]
        self.path = None  # of the cluster

    def do(self, action, body):
        self.story.finish(self.api.post(f"{self.path}/{action}", body)["operation_id"])

    def logins(self):
        return [Login("cluster", node, self.key) for node in self.api.get(f"{self.path}/nodes")]

    def output_of_job(self, script):
        """It gets both nodes, and all their GPUs."""
        submitted = self.api.post(f"{self.path}/jobs", {"script": f"#SBATCH --nodes=2 --gres=gpu:4\n{script}"})
        path = f"{self.path}/jobs/{submitted['id']}"
        job = wait_until(lambda: (found := self.api.get(path))["exit_code"] is not None and found, timeout=600)
        assert job["state"] == "COMPLETED", job
        return job["output"]

    def our_states(self):
        return [node["state"] for node in self.api.get("/v1/nodes")]

    def in_ironic(self, field):
        return [self.ironic.ask("GET", f"/v1/nodes/{name}")[field] for name in NAMES]

    def are_on(self):
        return [machine.vm.is_on for machine in self.rack.machines.values()]

    def disks_that_hold(self, text):
        return [disk for disk in self.disks if holds(disk, text.encode())]


@contextmanager
def ironic_site(directory):
    golden = built(recipes.lean())
    with Rack(directory, SPECS) as rack, ironic_for(rack) as ironic:
        own = {"ironic_cloud": CLOUD, "ironic_clouds_file": str(ironic.clouds_file), "sweep_interval_seconds": 5}
        with ControlPlane(directory, rack.memory, network_mode="vlan", **own) as control_plane:
            site.open_site(settings.load(control_plane.config))
            make_stable(IMAGE, golden)
            yield Lab(rack, ironic, control_plane)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with ironic_site(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


def test_nodes_enter_the_pool_only_once_ironic_has_cleaned_them(lab):
    for disk in lab.disks:
        with disk.open("r+b") as file:
            file.seek(40 * GIB)
            file.write(b"an earlier owner's data")
    for machine in lab.rack.machines.values():
        enrol(lab.ironic, machine, lab.rack.certificates.ca_path, resource_class=RESOURCE_CLASS)
    move(lab.ironic, NAMES, "manage")
    lab.api.post("/v1/profiles", GPU_PROFILE | {"driver": "ironic", "resource_class": RESOURCE_CLASS})
    wait_until(lambda: lab.our_states() == ["QUARANTINE"] * 2)
    for name, machine in lab.rack.machines.items():
        known = machine.registration()
        addresses = {field: known.get(field) for field in ("ssh_host", "ssh_port", "cluster_mac", "address")}
        assert lab.api.patch(f"/v1/machines/{name}", addresses)["mac"] == known["mac"]
    assert lab.disks_that_hold("an earlier owner's data") == lab.disks

    move(lab.ironic, NAMES, "provide")
    wait_until(lambda: lab.our_states() == ["AVAILABLE"] * 2)
    assert lab.disks_that_hold("an earlier owner's data") == []


def test_ironic_deploys_a_cluster_that_runs_a_job(lab):
    cluster = lab.story.cluster(TRAINING_1)
    lab.path = f"/v1/clusters/{cluster['id']}"
    assert (cluster["state"], lab.in_ironic("provision_state")) == ("READY", ["active"] * 2)
    assert all(lab.in_ironic("instance_uuid"))
    assert not (service_image_dir() / "manifest.json").exists()
    job = "srun sh -c 'hostname >/shared/ran-on-$SLURM_NODEID'; cat /shared/ran-on-*"
    assert lab.output_of_job(job).split() == HOSTNAMES


def test_each_node_is_as_imaging_would_have_made_it(lab):
    logins = lab.logins()  # they trust only the host keys that the API shows
    assert [login.run("hostname").strip() for login in logins] == HOSTNAMES
    assert len({login.run("cat /etc/machine-id") for login in logins}) == 2
    for login in logins:
        assert 30 * GIB < int(login.run("df -B1 --output=size / | tail -1")) <= 32 * GIB
    assert int(logins[0].run("lsblk -bno SIZE /dev/disk/by-partlabel/dcs-shared")) == 512 * GIB


def test_the_private_host_key_has_left_the_config_drive_and_ironic(lab):
    assert not any("configdrive" in info for info in lab.in_ironic("instance_info"))
    for machine in lab.rack.machines.values():
        with machine.vm.disk_path().open("rb") as disk:
            disk.seek(-2 * CONFIG_DRIVE_BYTES, 2)
            assert b"PRIVATE KEY" not in disk.read()


def test_ironic_stops_and_starts_the_cluster(lab):
    lab.logins()[0].run("echo unsynced >/shared/data")
    lab.do("power", {"action": "stop"})
    assert (lab.are_on(), lab.in_ironic("power_state")) == ([False] * 2, ["power off"] * 2)
    lab.do("power", {"action": "start"})
    assert lab.output_of_job("srun cat /shared/data") == "unsynced\n" * 2


def test_ironic_writes_a_new_image_to_the_node_that_is_not_the_head(lab):
    make_stable(IMAGE, built(recipes.lean()), version="2")
    lab.logins()[1].run("touch /var/tmp/of-the-old-system")
    lab.do("reimage", {"image_version": "2"})
    lab.logins()[1].run("test ! -e /var/tmp/of-the-old-system")
    assert lab.output_of_job("srun cat /shared/data") == "unsynced\n" * 2


def test_after_a_delete_ironic_erases_the_disks_and_the_nodes_return(lab):
    spare_disk = "/dev/disk/by-id/nvme-*D1"
    for login in lab.logins():
        login.run(f"echo {MARKER} | tee /var/tmp/marker /shared/marker")
        login.run(f"echo {MARKER} | sudo dd of=$(ls {spare_disk}) bs=1M seek=40960 && sync")
    assert lab.disks_that_hold(MARKER) == lab.disks

    lab.story.finish(lab.api.delete(lab.path)["operation_id"])
    assert lab.our_states() == ["AVAILABLE"] * 2
    assert lab.disks_that_hold(MARKER) == []
    assert (lab.in_ironic("provision_state"), lab.in_ironic("instance_uuid")) == (["available"] * 2, [None] * 2)
    assert lab.are_on() == [False] * 2
    report = lab.api.get(f"{lab.path}/report")
    erasures = [(node["release_erasure_state"], node["release_erasure"]["erased_by"]) for node in report["nodes"]]
    assert erasures == [("erased", "ironic")] * 2

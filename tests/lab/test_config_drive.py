"""Config drives that a node must not trust. tests/lab/test_ironic.py has the one that it must."""

import json
from pathlib import Path

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import partitions
from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from ansible_collections.dcsuite.metal.plugins.module_utils.identity import Identity
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite_lab import recipes
from dcsuite_lab.hardware import Disk, Spec
from dcsuite_lab.login import Login
from dcsuite_lab.rack import Rack
from support.installed_disk import install
from support.site import wait_until
from support.static_site import built, holds

SPEC = Spec("node", 1, disks=(Disk(), Disk(size_gib=1)))


@pytest.fixture
def vm(tmp_path):
    with Rack(tmp_path, [SPEC]) as rack:
        yield rack.machines[SPEC.name].vm


def identity(hostname, key):
    return Identity(hostname, key["private"], key["public"], key["public"], {"mac": SPEC.mac(0)})


def add_config_drive(disk, given, work):
    """As the last partition, and in the form that Ironic gives it."""
    user_data = work / "drive/openstack/latest/user_data"
    user_data.parent.mkdir(parents=True)
    user_data.write_text(json.dumps(given.config_drive(root_size_gib=32)["user_data"]))
    run("xorriso", "-as", "mkisofs", "-r", "-V", "config-2", "-o", str(work / "drive.iso"), str(work / "drive"))
    run("sfdisk", "--no-tell-kernel", "--append", str(disk), stdin=",64M\n")
    with disk.open("r+b") as file:
        file.seek(partitions.table(str(disk))["partitions"][-1]["start"] * 512)
        file.write((work / "drive.iso").read_bytes())


def test_a_node_that_has_its_identity_leaves_a_config_drive_on_its_boot_disk_alone(vm, tmp_path):
    key = stored_ssh_key(tmp_path / "own")
    install(Path(built(recipes.lean())), vm.disk_path(), identity("own", key).files())
    add_config_drive(vm.disk_path(), identity("stray", stored_ssh_key(tmp_path / "stray")), tmp_path)
    vm.power_on(None)
    node = {"ssh_host": "127.0.0.1", "ssh_port": vm.ssh_port, "host_public_key": key["public"]}
    login = Login("root", node, tmp_path / "own")
    wait_until(lambda: login.attempt("true").returncode == 0, timeout=600)
    assert login.run("hostname") == "own\n"
    assert login.run("blkid --label config-2").strip().endswith("p3")


def test_a_node_without_an_identity_takes_none_from_another_disk(vm, tmp_path):
    key = stored_ssh_key(tmp_path / "stray")
    install(Path(built(recipes.lean())), vm.disk_path(), [])
    run("sfdisk", "--no-tell-kernel", str(vm.disk_path(1)), stdin="label: gpt\n")
    add_config_drive(vm.disk_path(1), identity("stray", key), tmp_path)
    vm.power_on(None)
    console = vm.directory / "console.log"
    wait_until(lambda: console.exists() and b"does not end with a config drive" in console.read_bytes(), timeout=600)
    assert [holds(vm.disk_path(index), key["public"].encode()) for index in (0, 1)] == [False, True]

"""A node's identity as files and as a config drive. tests/lab/test_ironic.py boots from one."""

import json

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run
from ansible_collections.dcsuite.metal.plugins.module_utils.foreign_image import import_image
from ansible_collections.dcsuite.metal.plugins.module_utils.identity import (
    CONFIG_DRIVE_UNIT,
    Identity,
    takes_config_drive,
)
from support.disk_images import cloud_style_disk, served

MAC = "52:54:00:00:00:01"
PROVISIONING = "/etc/systemd/network/10-provisioning.network"


def identity(**network):
    return Identity("gpu-1", "the private key\n", "the public key", "the admin's key", {"mac": MAC} | network)


def contents(files):
    return {file["path"]: file["content"] for file in files}


def imported_manifest(disk, dest):
    with served(disk) as source:
        import_image(**source, dest=dest)
    return json.loads((dest / "manifest.json").read_text())


def test_without_an_address_the_nic_of_that_mac_asks_dhcp():
    text = contents(identity(address="", gateway=None).files())[PROVISIONING]
    assert text.startswith(f"[Match]\nPermanentMACAddress={MAC}\nType=ether\n\n[Network]\nDHCP=ipv4\nDNS=\n")


def test_a_bond_gets_the_address_in_place_of_the_nic():
    network = {"address": "192.0.2.11/24", "gateway": "192.0.2.1", "dns_servers": ["192.0.2.2", "192.0.2.3"]}
    files = contents(identity(**network, bond_pci_addresses=["0000:01:00.0", "0000:01:00.1"]).files())
    assert files[PROVISIONING].startswith(
        "[Match]\nName=front\n\n[Network]\nAddress=192.0.2.11/24\nGateway=192.0.2.1\nDNS=192.0.2.2 192.0.2.3\n"
    )
    assert "Path=pci-0000:01:00.0\nPath=pci-0000:01:00.1\n" in files["/etc/systemd/network/05-front-ports.network"]
    assert f"MACAddress={MAC}\n" in files["/etc/systemd/network/05-front.netdev"]


def test_a_config_drive_holds_the_private_key_once_and_for_root_alone():
    drive = identity().config_drive(root_size_gib=32)
    assert json.dumps(drive).count("the private key") == 1
    (key,) = [file for file in drive["user_data"]["dcsuite"]["files"] if file["content"] == "the private key\n"]
    assert (key["path"], key["mode"]) == ("/etc/ssh/ssh_host_ed25519_key", "0600")


def test_an_image_of_the_first_release_takes_no_config_drive():
    assert not takes_config_drive({"file": "disk.raw.zst", "sha256": "0" * 64, "size_bytes": 1})


def test_an_imported_image_takes_a_config_drive_only_if_it_has_our_unit_enabled(tmp_path):
    disk = cloud_style_disk(tmp_path)
    assert not takes_config_drive(imported_manifest(disk, tmp_path / "without"))

    directories = ["/etc/systemd", "/etc/systemd/system", "/etc/systemd/system/sysinit.target.wants"]
    script = [f"mkdir {directory}" for directory in directories] + [f"symlink {CONFIG_DRIVE_UNIT} ../the.service"]
    run("debugfs", "-w", "-f", "-", f"{disk}?offset={5 << 20}", stdin="\n".join(script))
    assert takes_config_drive(imported_manifest(disk, tmp_path / "with"))

"""Drift from the baseline, the identity of a host that booted from the network, and dnsmasq's configuration."""

import json
import os
import subprocess
import time

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines
from ansible_collections.dcsuite.metal.plugins.module_utils.network_boot import identity_mismatch
from dcsuite import media
from dcsuite_lab.redfish.components import INVENTORY
from dcsuite_lab.redfish.trees import ACCOUNTS, MANAGER, ROOT, SYSTEM
from support.ansible import ansible_playbook

UUID = "4c4c4544-0035-3410-8050-c6c04f314733"


@pytest.mark.parametrize(
    ("uri", "change", "said"),
    [
        (SYSTEM, {"Status": {"Health": "Warning"}}, None),
        (f"{ACCOUNTS}/1", {"RoleId": "ReadOnly"}, "BMC accounts gained admin (ReadOnly), lost admin (Administrator)"),
        (f"{ROOT}/AccountService", {"Accounts": None}, "BMC accounts can no longer be read"),
        (f"{INVENTORY}/BIOS", {"Version": "0.9"}, "firmware gained BIOS 0.9, lost BIOS 1.0"),
        (f"{SYSTEM}/SecureBoot", {"SecureBootEnable": True}, "Secure Boot was turned on"),
        (f"{MANAGER}/HostInterfaces/1", {"InterfaceEnabled": True}, "the host interface was turned on"),
    ],
)
def test_drift_says_what_changed(driver, uri, change, said):
    recorded = baselines.baseline(driver.describe("firmware", "security"))
    driver.service.tree[uri].update(change)
    found = baselines.baseline(driver.describe("firmware", "security"))
    assert baselines.drift(recorded, found) == ([said] if said else [])


@pytest.mark.parametrize(
    ("bmc", "host", "proved"),
    [
        ((UUID, None), (UUID.upper(), ""), True),
        ((UUID, None), ("44454c4c-3500-1034-8050-c6c04f314733", ""), True),  # SMBIOS byte order
        ((UUID, "S1"), (UUID.replace("733", "734"), "S1"), False),
        ((None, "S1"), (UUID, "s1\r\n"), True),
        ((None, "S1"), (UUID, "S2"), False),
        ((None, None), ("", ""), False),
        (("03000200-0400-0500-0006-000700080009", None), ("03000200-0400-0500-0006-000700080009", ""), False),
    ],
)
def test_a_host_is_proved_by_uuid_or_else_by_serial(bmc, host, proved):
    assert (identity_mismatch({"uuid": bmc[0], "serial": bmc[1]}, *host) == "") == proved


def test_dnsmasq_takes_the_configuration_which_boots_only_machines_that_opted_in(tmp_path):
    path = tmp_path / "dnsmasq.conf"
    hosts = {
        "a": {"machine_mac": "3CECEF123456", "machine_address": "192.0.2.11/24", "machine_allow_network_boot": True},
        "b": {"machine_mac": "3c:ec:ef:12:34:57", "machine_address": "192.0.2.12/24", "machine_gateway": "192.0.2.1"},
        "c": {"machine_mac": "3c:ec:ef:12:34:58"},
    }
    hosts["b"]["machine_dns_servers"] = ["192.0.2.2"]
    variables = {"dcs_media_url": "http://192.0.2.1:8701", "dnsmasq_config_file": str(path)}
    (tmp_path / "hosts.json").write_text(json.dumps({"nodes": {"hosts": hosts, "vars": variables}}))
    done = ansible_playbook("-i", tmp_path / "hosts.json", "dcsuite.metal.dnsmasq_config")
    assert done.returncode == 0, done.stdout
    assert path.read_text().split("dhcp-range=")[1].splitlines() == [
        "192.0.2.0,static,255.255.255.0",
        "",
        "dhcp-host=3c:ec:ef:12:34:56,set:3cecef123456,192.0.2.11",
        "dhcp-option=tag:3cecef123456,option:router",
        "dhcp-option=tag:3cecef123456,option:dns-server",
        "dhcp-boot=tag:3cecef123456,tag:!http,tag:!ipxe,snponly.efi",
        "dhcp-boot=tag:3cecef123456,tag:ipxe,http://192.0.2.1:8701/netboot/3c-ec-ef-12-34-56/boot.ipxe",
        "dhcp-boot=tag:3cecef123456,tag:http,http://192.0.2.1:8701/netboot/3c-ec-ef-12-34-56/service.iso",
        "dhcp-option-force=tag:3cecef123456,tag:http,60,HTTPClient",
        "",
        "dhcp-host=3c:ec:ef:12:34:57,set:3cecef123457,192.0.2.12",
        "dhcp-option=tag:3cecef123457,option:router,192.0.2.1",
        "dhcp-option=tag:3cecef123457,option:dns-server,192.0.2.2",
    ]
    subprocess.run(["/usr/sbin/dnsmasq", "--test", f"--conf-file={path}"], check=True)


def test_a_machines_known_path_ends_after_its_window_even_if_nothing_withdraws_it(tmp_path):
    (tmp_path / "slot").mkdir()
    (tmp_path / "slot/boot.ipxe").write_text("#!ipxe")
    known = tmp_path / "boot/52-54-00-00-00-01"
    known.parent.mkdir()
    known.symlink_to(tmp_path / "slot")
    server = media.create_app(tmp_path).test_client()
    assert server.get("/boot/52-54-00-00-00-01/boot.ipxe").status_code == 200
    os.utime(known, (0, time.time() - media.NETWORK_BOOT_SECONDS - 1), follow_symlinks=False)
    assert [server.get(f"/{path}/boot.ipxe").status_code for path in ("boot/52-54-00-00-00-01", "slot")] == [404, 200]

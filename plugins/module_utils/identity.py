"""What makes a golden image into one node: its name, its keys and its provisioning network.

Imaging writes these files to the disk. Where Ironic writes the image, they go by config drive, and the image's
take_identity.py writes them at the first boot.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# A golden image that can take its identity from a config drive has this unit enabled, and says so in its manifest.
CONFIG_DRIVE_UNIT = "/etc/systemd/system/sysinit.target.wants/dcsuite-identity.service"
TAKES_CONFIG_DRIVE = "takes_config_drive"
FIRST_BOOT_FILE = "/var/lib/dcsuite/first-boot"

_SSHD_CONFIG = """\
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/authorized_keys/%u /etc/ssh/authorized_keys/%u.members .ssh/authorized_keys
PasswordAuthentication no
"""
_PROVISIONING_NETWORK = """\
[Match]
{match}

[Network]
{addresses}
DNS={dns_servers}
NTP={time_servers}
IPv6AcceptRA=no

[DHCPv4]
# The same lease as the service image had, and our own host name.
ClientIdentifier=mac
UseHostname=no
"""
_BOND = """\
[NetDev]
Name=front
Kind=bond
MACAddress={mac}

[Bond]
Mode=802.3ad
LACPTransmitRate=fast
MIIMonitorSec=100ms
TransmitHashPolicy=layer3+4
"""
_BOND_PORTS = """\
[Match]
{paths}
Type=ether

[Link]
RequiredForOnline=no

[Network]
Bond=front
"""


@dataclass(frozen=True)
class Identity:
    hostname: str
    host_private_key: str
    host_public_key: str
    admin_public_key: str
    network: Mapping[str, Any]  # as the role imaging takes it in imaging_network

    def files(self) -> list[Json]:
        """Return the files as the module node_config takes them."""
        return [
            {"path": "/etc/hostname", "content": f"{self.hostname}\n"},
            {"path": "/etc/hosts", "content": f"127.0.0.1 localhost {self.hostname}\n"},
            {"path": "/etc/ssh/ssh_host_ed25519_key", "content": self.host_private_key, "mode": "0600"},
            {"path": "/etc/ssh/ssh_host_ed25519_key.pub", "content": f"{self.host_public_key}\n"},
            {"path": "/etc/ssh/authorized_keys/root", "content": f"{self.admin_public_key}\n"},
            {"path": "/etc/cloud/cloud-init.disabled", "content": "The system has its identity already.\n"},
            {"path": "/etc/ssh/sshd_config.d/10-dcsuite.conf", "content": _SSHD_CONFIG},
            {"path": "/etc/systemd/network/10-provisioning.network", "content": self._provisioning_network()},
            *self._bond_files(),
        ]

    def files_until_first_boot(self) -> list[Json]:
        """Return the files that can only be written to a system that has never run."""
        machine_id = hashlib.sha256(self.host_private_key.encode()).hexdigest()[:32]
        return [
            {"path": "/etc/machine-id", "content": f"{machine_id}\n", "mode": "0444"},
            # systemd writes the boot's id into that file if there is none.
            {"path": "/etc/tmpfiles.d/dcsuite-first-boot.conf", "content": f"f {FIRST_BOOT_FILE} - - - - %b\n"},
        ]

    def config_drive(self, root_size_gib: int) -> Json:
        """Return what Ironic builds a config drive from. It holds the private host key."""
        return {
            "meta_data": {"hostname": self.hostname},
            "user_data": {"dcsuite": {"root_size_gib": root_size_gib, "files": self.files()}},
        }

    def _provisioning_network(self) -> str:
        network = self.network
        addresses = [f"Address={network['address']}" if network.get("address") else "DHCP=ipv4"]
        if network.get("gateway"):
            addresses.append(f"Gateway={network['gateway']}")
        has_bond = network.get("bond_pci_addresses")
        return _PROVISIONING_NETWORK.format(
            match="Name=front" if has_bond else f"PermanentMACAddress={network['mac']}\nType=ether",
            addresses="\n".join(addresses),
            dns_servers=" ".join(network.get("dns_servers") or []),
            time_servers=" ".join(network.get("time_servers") or []),
        )

    def _bond_files(self) -> list[Json]:
        paths = "\n".join(f"Path=pci-{address}" for address in self.network.get("bond_pci_addresses") or [])
        if not paths:
            return []
        return [
            {"path": "/etc/systemd/network/05-front.netdev", "content": _BOND.format(mac=self.network["mac"])},
            {"path": "/etc/systemd/network/05-front-ports.network", "content": _BOND_PORTS.format(paths=paths)},
        ]


def takes_config_drive(manifest: Mapping[str, Any]) -> bool:
    """Say whether the golden image of this manifest can get its identity from a config drive."""
    return manifest.get(TAKES_CONFIG_DRIVE) is True

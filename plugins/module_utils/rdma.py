"""RDMA ports and the adapters that they belong to, from sysfs. Nothing goes by a device's name, since udev renames."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from . import sysfs
from .fabrics import Rail

INFINIBAND_LAYER = "InfiniBand"
ETHERNET_LAYER = "Ethernet"


@dataclass(frozen=True)
class Port:
    sys: Path
    device: str
    number: str

    def __str__(self) -> str:
        return f"{self.device}/{self.number}"

    @property
    def _device_path(self) -> Path:
        return self.sys / "class/infiniband" / self.device

    @property
    def _path(self) -> Path:
        return self._device_path / "ports" / self.number

    def read(self, name: str) -> str:
        return sysfs.read(self._path / name)

    @property
    def is_active(self) -> bool:
        return self.read("state").endswith("ACTIVE")

    @property
    def has_link(self) -> bool:
        return self.read("phys_state").endswith("LinkUp")

    @property
    def awaits_subnet_manager(self) -> bool:
        return self.read("state").endswith(("INIT", "ARMED"))

    @property
    def gbit_per_second(self) -> float:
        """The rate means nothing unless the port is active."""
        return float(self.read("rate").partition(" ")[0] or 0)

    @property
    def pci_address(self) -> str:
        """A software device, such as soft-RoCE, has the address of the link that it runs on."""
        link = self.sys / "class/net" / self.read("gid_attrs/ndevs/0")
        return sysfs.pci_address_of(self._device_path) or sysfs.pci_address_of(link)

    @property
    def is_for_management(self) -> bool:
        """An HGX B200 manages its NVSwitches through four InfiniBand functions, which say so in their product data."""
        return "SW_MNG" in sysfs.read(self._device_path / "device/vpd")

    @property
    def guid(self) -> str:
        """The port GUID, as ibstat spells it."""
        return "0x" + self.read("gids/0")[-19:].replace(":", "")

    @property
    def guids(self) -> set[str]:
        """The node GUID and the port GUID."""
        found = {"0x" + sysfs.read(self._device_path / "node_guid").replace(":", ""), self.guid}
        # A RoCE port shows no GID while its link is down, which it is until it has been configured.
        found |= {guid_of_mac(sysfs.permanent_mac(link)) for link in sysfs.links_at(self.pci_address, self.sys)}
        return found

    def has_roce_v2_gid(self, address: IPv4Address) -> bool:
        wanted = IPv6Address(f"::ffff:{address}")
        for path in self._path.glob("gids/*"):
            is_version_2 = self.read(f"gid_attrs/types/{path.name}") == "RoCE v2"
            if is_version_2 and IPv6Address(sysfs.read(path) or "::") == wanted:
                return True
        return False


def guid_of_mac(mac: str) -> str:
    """Return the modified EUI-64 of an Ethernet address, or nothing for another kind of address."""
    octets = mac.split(":")
    if len(octets) != 6:
        return ""
    first = int(octets[0], 16) ^ 0x02
    return "".join([f"0x{first:02x}", *octets[1:3], "fffe", *octets[3:]])


def ports(sys: Path = sysfs.SYS) -> list[Port]:
    paths = sorted(sys.glob("class/infiniband/*/ports/*"))
    return [Port(sys, device=path.parent.parent.name, number=path.name) for path in paths]


def infiniband_ports(sys: Path = sysfs.SYS) -> list[Port]:
    return [port for port in ports(sys) if port.read("link_layer") == INFINIBAND_LAYER and not port.is_for_management]


def port_of(rail: Rail, among: list[Port]) -> Port | None:
    if rail.guid:
        return next((port for port in among if rail.guid in port.guids), None)
    return next((port for port in among if port.pci_address == rail.pci_address), None)

"""What a lab machine is made of, and what its BMC can do to it."""

import urllib.request
import uuid
from dataclasses import dataclass
from typing import IO
from urllib.parse import urlsplit

GIB = 1 << 30
_FIRST_NIC_SLOT = 0x14
_FIRST_RAIL_SLOT = 0x16


@dataclass(frozen=True)
class Disk:
    bus: str = "nvme"  # or virtio, sata, or usb: the writable medium that BMCs offer
    size_gib: float = 1024
    discard: bool = True  # without it, a discard succeeds and erases nothing
    read_only: bool = False
    sector_bytes: int = 512


@dataclass(frozen=True)
class Spec:
    name: str
    number: int
    gpu_count: int = 0
    gpu_model: str = "NVIDIA L40S"
    memory_gib: int = 1
    disks: tuple[Disk, ...] = (Disk(), Disk("usb", 0.0625))
    nic: str = "virtio-net-pci"
    nic_count: int = 2  # with one, the provisioning NIC carries the cluster network too
    has_lacp: bool = False  # the switch then bundles its NICs, and carries nothing until the machine speaks LACP
    rail_count: int = 0  # more NICs, each on the segment that the same rail of all machines shares
    secure_boot: bool = False
    boot_targets: tuple[str, ...] = ("Cd", "Hdd", "Pxe")  # without Cd, its BMC has no media slot
    takes_boot_url: bool = False

    @property
    def serial(self) -> str:
        return f"LAB{self.number:05}"

    @property
    def uuid(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, self.serial))

    def gpu_serial(self, index: int) -> str:
        return f"165{self.number:08}{index:02}"

    def mac(self, port: int) -> str:
        """Port 0 is on the provisioning network, port 1 on the cluster network."""
        return f"52:54:00:{port:02x}:{self.number >> 8:02x}:{self.number & 255:02x}"

    @property
    def macs(self) -> list[str]:
        """Those of the NICs that are not rails."""
        return [self.mac(port) for port in range(self.nic_count)]

    def nic_pci_address(self, port: int) -> str:
        return f"0000:00:{_FIRST_NIC_SLOT + port:02x}.0"

    def rail_mac(self, rail: int) -> str:
        return self.mac(_FIRST_RAIL_SLOT + rail)

    def rail_pci_address(self, rail: int) -> str:
        return f"0000:00:{_FIRST_RAIL_SLOT + rail:02x}.0"


def open_loopback(url: str, data: bytes | None = None) -> IO[bytes]:
    if urlsplit(url).hostname != "127.0.0.1":
        raise OSError("lab machines reach loopback only")
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data, timeout=60)


class Chassis:
    """A machine that has a power switch and a CD drive, and runs nothing."""

    def __init__(self) -> None:
        self._on = False

    @property
    def is_on(self) -> bool:
        return self._on

    def power_on(self, boot_target: str | None, boot_url: str | None = None) -> None:
        self._on = True

    def power_off(self) -> None:
        self._on = False

    def shut_down(self) -> None:
        self.power_off()

    def insert(self, url: str) -> None:
        """May raise OSError."""

    def eject(self) -> None:
        pass

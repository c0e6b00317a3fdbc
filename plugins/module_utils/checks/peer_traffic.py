"""Finds the settings that slow or break traffic from a GPU to another GPU or an RDMA adapter over PCIe.

Access Control Services (ACS) on a PCIe switch send that traffic up to the CPU, and an IOMMU without pass-through
translates it there. Both are settings of the firmware and the kernel, and say nothing against the hardware.
"""

import struct
from pathlib import Path

from .. import sysfs

_NVIDIA = "0x10de"
_GPU_CLASSES = ("0x0300", "0x0302")
_FIRST_EXTENDED_CAPABILITY = 0x100
_ACS_CAPABILITY = 0x000D
_ACS_REDIRECTS = 0b1100  # requests and completions, in its control register


def _is_gpu(device: Path) -> bool:
    return sysfs.read(device / "vendor") == _NVIDIA and sysfs.read(device / "class").startswith(_GPU_CLASSES)


def _switch_ports_above(device: Path) -> list[Path]:
    """The root port is left out, since what reaches it goes through the CPU anyway."""
    bridges = [parent for parent in device.resolve().parents if (parent / "config").exists()]
    return bridges[:-1]


def _redirects(port: Path) -> bool:
    """Walk the list of extended capabilities in the port's configuration space, which only root can read."""
    try:
        config = (port / "config").read_bytes()
    except OSError:
        return False
    offset = _FIRST_EXTENDED_CAPABILITY
    seen = set()
    while offset and offset not in seen and offset + 8 <= len(config):
        seen.add(offset)
        capability, version_and_next, _, control = struct.unpack_from("<4H", config, offset)
        if capability == _ACS_CAPABILITY:
            return bool(control & _ACS_REDIRECTS)
        offset = version_and_next >> 4
    return False


def obstacles(sys: Path = sysfs.SYS) -> dict[str, str]:
    """Return what stands in the way and how to remove it, under the topics `iommu` and `acs`."""
    devices = list((sys / "bus/pci/devices").glob("*"))
    gpus = [device for device in devices if _is_gpu(device)]
    if not gpus:
        return {}
    found = {}
    if any(sysfs.read(gpu / "iommu_group/type").startswith("DMA") for gpu in gpus):
        found["iommu"] = "the IOMMU translates the GPUs' traffic; add iommu=pt to the image's kernel arguments"
    adapters = [device for device in devices if (device / "infiniband").exists()]
    ports = {port for device in gpus + adapters for port in _switch_ports_above(device)}
    redirecting = sorted(port.name for port in ports if _redirects(port))
    if redirecting:
        found["acs"] = (
            f"ACS sends peer traffic through the CPU at {len(redirecting)} of the PCIe switch ports, "
            f"such as {redirecting[0]}; turn ACS off in the BIOS"
        )
    return found

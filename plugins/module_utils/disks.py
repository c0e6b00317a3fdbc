"""Which disks are the machine's own, and how the boot disk is chosen and divided.

Disks are known by serial, because names change between boots. Only local disks are ever written:
a BMC's virtual media are USB devices, so nothing on USB counts, and neither does anything remote.
"""

import re
from pathlib import Path
from typing import Any

from .errors import MetalError
from .sysfs import SYS, read
from .waiting import attempts

Disk = dict[str, Any]

GIB = 1 << 30
SMALLEST_BOOT_DISK_GIB = 8
BOOT_SECTOR_BYTES = (512, 4096)


def _not_local(block: Path) -> str | None:
    path = str(block.resolve())
    transports = {read(file) for file in (block / "device/transport", *block.glob("device/nvme*/transport"))}
    if re.search(r"/usb\d+/", path):
        return "USB, like a BMC's virtual media"
    if re.search(r"/session\d+/|/rport-|/nvme-fabrics/", path) or transports - {"", "pcie"}:
        return "remote"
    if block.name.startswith(("sr", "fd")) or read(block / "size") in ("", "0"):
        return "a drive for removable media"
    return None


def _describe(block: Path) -> Disk:
    try:
        unit_serial = (block / "device/vpd_pg80").read_bytes()[4:].decode(errors="replace").strip("\0 \n")
    except OSError:
        unit_serial = ""
    wwid = read(block / "wwid") or read(block / "device/wwid")
    scsi = "ata" if read(block / "device/vendor") == "ATA" else "scsi"
    return {
        "path": f"/dev/{block.name}",
        "serial": read(block / "device/serial") or read(block / "serial") or unit_serial or wwid,
        "wwid": wwid,
        "model": read(block / "device/model"),
        "size_bytes": int(read(block / "size")) * 512,
        "sector_bytes": int(read(block / "queue/logical_block_size") or 512),
        "protocol": "nvme" if block.name.startswith("nvme") else scsi if block.name.startswith("sd") else "other",
        "rotational": read(block / "queue/rotational") == "1",
    }


def discover(sys: Path = SYS) -> tuple[list[Disk], list[Disk]]:
    """The local disks, and the devices that were passed over, each with the reason."""
    local: dict[tuple[str, str], Disk] = {}  # two paths to one disk count once
    ignored = []
    for block in sorted((sys / "block").glob("*")):
        if not (block / "device").exists() or read(block / "hidden") == "1":
            continue
        reason = _not_local(block)
        if reason:
            ignored.append({"path": f"/dev/{block.name}", "reason": reason})
            continue
        disk = _describe(block)
        if not disk["serial"]:
            raise MetalError(f"the disk {disk['path']} reports no serial, so it cannot be told from others")
        local.setdefault((disk["serial"], disk["wwid"] or block.name), disk)
    serials = [serial for serial, _ in local]
    for (serial, wwid), disk in local.items():
        if serials.count(serial) > 1:  # NVMe namespaces and some RAID volumes share their controller's serial
            disk["serial"] = f"{serial}/{wwid}"
    return list(local.values()), ignored


def drive_serial(serial: str) -> str:
    """Return the serial on a drive's label, without the suffix that tells its namespaces apart."""
    return serial.partition("/")[0]


def settle(expected: list[Disk], timeout_seconds: float = 60, sys: Path = SYS) -> tuple[list[Disk], list[Disk]]:
    """Discover once controllers have started and the expected disks are there, or the time is up."""
    found: tuple[list[Disk], list[Disk]] = ([], [])
    for _ in attempts(timeout_seconds, longest_pause=1):
        before = found
        found = discover(sys)
        starting = any(read(state) in ("new", "connecting", "resetting") for state in sys.glob("class/nvme/*/state"))
        missing = {disk["serial"] for disk in expected} - {disk["serial"] for disk in found[0]}
        if found[0] and found[0] == before[0] and not starting and not missing:
            break
    return found


def _was_barred_from_booting(disk: Disk) -> bool:
    """Whether the disk was recorded by version 0.1, which booted from 512-byte sectors only and kept no LBA format."""
    return "lba_format" not in disk and disk["sector_bytes"] != 512


def _difference(recorded: Disk, found: Disk) -> str | None:
    # Version 0.1 could reset such a disk's format itself, by erasing it.
    if found["sector_bytes"] != recorded["sector_bytes"] and not _was_barred_from_booting(recorded):
        return f"has sectors of {found['sector_bytes']} bytes, not {recorded['sector_bytes']}"
    if found["size_bytes"] != recorded["size_bytes"]:
        return f"has {found['size_bytes']} bytes, not {recorded['size_bytes']}"
    if found.get("lba_format") and recorded.get("lba_format") and found["lba_format"] != recorded["lba_format"]:
        return f"has the LBA format {found['lba_format']}, not {recorded['lba_format']}"
    return None


def differences(recorded: list[Disk], found: list[Disk]) -> dict[str, str]:
    """By serial. A new, resized or reformatted disk matters as much as a missing one: it can hide a tenant's data."""
    was, now = ({disk["serial"]: disk for disk in side} for side in (recorded, found))
    reasons = {}
    for serial in sorted(was.keys() | now.keys()):
        if serial not in now:
            reasons[serial] = "is missing"
        elif serial not in was:
            reasons[serial] = "was not there at onboarding"
        elif reason := _difference(was[serial], now[serial]):
            reasons[serial] = reason
    return reasons


def boot_disk(disks: list[Disk], serial: str | None = None) -> Disk:
    """The named disk; else solid state before spinning, then the smallest, then the lowest serial.

    Give it the recorded disks, so that nothing a tenant does to a disk can move the choice.
    """
    usable = [
        disk
        for disk in disks
        if disk["size_bytes"] >= SMALLEST_BOOT_DISK_GIB * GIB
        and disk["sector_bytes"] in BOOT_SECTOR_BYTES
        and (not serial or disk["serial"] == serial)
    ]
    if not usable:
        named = f" with the serial {serial}" if serial else ""
        raise MetalError(f"there is no local disk of at least {SMALLEST_BOOT_DISK_GIB} GiB to boot from{named}")

    def preference(disk: Disk) -> tuple[bool, bool, int, str]:
        return _was_barred_from_booting(disk), disk["rotational"], disk["size_bytes"], disk["serial"]

    return min(usable, key=preference)


def scratch_disks(spare: list[Disk]) -> list[Disk]:
    """Choose disks of one kind and size, since a stripe is as slow as its slowest disk.

    Solid state goes before spinning, then NVMe before other buses, then the set that holds the most.
    """
    kinds: dict[tuple[bool, str, str], list[Disk]] = {}
    for disk in spare:
        nominal_size = f"{disk['size_bytes']:.1e}"  # two makers' disks of 3.84 TB differ by a little
        kinds.setdefault((disk["rotational"], disk["protocol"], nominal_size), []).append(disk)

    def merit(alike: list[Disk]) -> tuple[bool, bool, int]:
        return not alike[0]["rotational"], alike[0]["protocol"] == "nvme", sum(disk["size_bytes"] for disk in alike)

    return max(kinds.values(), key=merit, default=[])


def root_gib(disk: Disk, wanted_gib: int) -> int:
    """The root filesystem takes at most half of the disk."""
    return int(min(wanted_gib, disk["size_bytes"] // GIB // 2))


def spare_gib(disk: Disk, wanted_root_gib: int) -> int:
    """What is left for shared storage, less 1 GiB for the EFI partition and the tables."""
    return int(disk["size_bytes"] // GIB - root_gib(disk, wanted_root_gib) - 1)

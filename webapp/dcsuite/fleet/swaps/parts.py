"""Compares a machine's record with what it shows after a swap. It reads and writes nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils import disks
from ansible_collections.dcsuite.metal.plugins.module_utils.disks import Disk
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.wiring import Wiring

from ...core.errors import Conflict

Json = dict[str, Any]
_OF_A_DRIVE = re.compile(r"(?i)disk|drive|ssd|hdd|nvme")  # in the name under which a BMC lists a part's firmware


class Part(StrEnum):
    BOARD = "board"
    DISK = "disk"


class Change(NamedTuple):
    what: str
    old: str | None
    new: str | None

    @property
    def worded(self) -> str:
        return f"was {self.old or 'none'}, is {self.new or 'none'}"


class NotAsSaid(Conflict):
    """The machine is not the one that was meant, or more of it has changed than was said."""


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "on" if value else "off"
    return (", ".join(map(str, value)) or None) if isinstance(value, list) else value


def changes_between(old: Json, new: Json) -> Iterator[Change]:
    """Yield each of the new values that differs. Of two lists, only what is gone and what has come is shown."""
    for what, value in new.items():
        before = old.get(what)
        if isinstance(before, list) and isinstance(value, list):
            before, value = [one for one in before if one not in value], [one for one in value if one not in before]
        if before != value:
            yield Change(what, _text(before), _text(value))


def are_known_to_differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.lower() != other.lower())


def successor_of(mac: str, old_hardware: Json, new_macs: Sequence[str]) -> str | None:
    """Return the address that the port with this one has now, or None if the BMC's lists do not tell.

    A maker numbers a board's ports in order. The boot proves the provisioning NIC, and the PCI bus the others.
    """
    old_macs = old_hardware.get("bmc", {}).get("macs") or []
    is_on_an_unlisted_card = old_macs and mac not in old_macs and mac in old_hardware.get("host", {}).get("macs", [])
    if mac in new_macs or is_on_an_unlisted_card:
        return mac
    gone = sorted(set(old_macs) - set(new_macs))
    come = sorted(set(new_macs) - set(old_macs))
    return come[gone.index(mac)] if mac in gone and len(gone) == len(come) else None


def renamed_nics(recorded: Wiring, heard: Wiring) -> dict[str, str]:
    """Return the new MAC or GUID for each old one that has changed, going by the adapters' places on the PCI bus."""

    def names_at(wiring: Wiring, other: Wiring, pci_address: str) -> list[str]:
        return sorted(nic for nic in wiring.keys() - other.keys() if wiring[nic]["pci_address"] == pci_address)

    renamed: dict[str, str] = {}
    for pci_address in {found["pci_address"] for found in recorded.values()}:
        gone, come = names_at(recorded, heard, pci_address), names_at(heard, recorded, pci_address)
        for old, new in zip(gone, come, strict=True) if len(gone) == len(come) else ():
            renamed |= dict(zip(recorded[old]["guids"], heard[new]["guids"], strict=False)) | {old: new}
    return {old: new for old, new in renamed.items() if old != new}


def wiring_renamed(recorded: Wiring, renamed: dict[str, str]) -> Wiring:
    """Each cable is still expected at its old switch port, so the validation notices one that is in another."""
    return {
        renamed.get(nic, nic): found | {"guids": [renamed.get(guid, guid) for guid in found["guids"]]}
        for nic, found in recorded.items()
    }


def cable_renamed(cable: str, renamed: dict[str, str]) -> str:
    nic, _, place = cable.partition("=")
    return f"{renamed.get(nic, nic)}={place}"


def drive_of(disk: Disk) -> str:
    return disks.drive_serial(disk["serial"])


def drives_in(some: Iterable[Disk]) -> list[str]:
    return sorted(set(map(drive_of, some)))


def described(some: Iterable[Disk]) -> str:
    def one(disk: Disk) -> str:
        facts = filter(None, (disk.get("model"), f"{disk['size_bytes'] // disks.GIB} GiB"))
        return f"{disk['serial']} ({', '.join(facts)})"

    return ", ".join(map(one, some))


class DiskSwap(NamedTuple):
    kept: list[Disk]  # as they are recorded, so that the erase still notices a changed size or format
    removed: list[Disk]
    added: list[Disk]

    @property
    def present(self) -> list[Disk]:
        return [*self.kept, *self.added]


def judge_disks(recorded: list[Disk], found: list[Disk], part: Part, said: Sequence[str]) -> DiskSwap:
    """Refuse unless just the drives that were said have left, or for a disk swap one, and as many have come."""
    old_drives, new_drives = drives_in(recorded), drives_in(found)
    swap = DiskSwap(
        kept=[disk for disk in recorded if drive_of(disk) in new_drives],
        removed=[disk for disk in recorded if drive_of(disk) not in new_drives],
        added=[disk for disk in found if drive_of(disk) not in old_drives],
    )
    gone, come = drives_in(swap.removed), drives_in(swap.added)
    seen = f"gone: {', '.join(gone) or 'none'}; new: {', '.join(come) or 'none'}"
    if part == Part.DISK and not (gone or come):
        raise NotAsSaid("it has the same disks as before, so none was swapped. Is it the machine that you meant?")
    is_as_said = gone == sorted(said) if said or part == Part.BOARD else len(gone) == 1
    if not is_as_said and part == Part.BOARD and not swap.kept:
        raise NotAsSaid(f"it has none of its old disks, so it may be another machine ({seen})")
    if not is_as_said:
        raise NotAsSaid(f"its disks have not changed as was said ({seen}). Name each disk that was taken out")
    if len(come) != len(gone):
        advice = "See that each disk is seated. To change the number of disks, onboard the machine again"
        raise NotAsSaid(f"it has not got one new disk for each old one ({seen}). {advice}")
    return swap


def boot_disk_serial_after(swap: DiskSwap, named: str | None) -> str | None:
    """Return the setting `boot_disk_serial`, which passes from a disk that has left to a new one."""
    has_left = named in [disk["serial"] for disk in swap.removed]
    try:
        chosen = disks.boot_disk(swap.added) if has_left else disks.boot_disk(swap.present, named)
    except MetalError as error:
        raise NotAsSaid(f"the new disk cannot take the boot disk's place: {error}") from None
    return chosen["serial"] if has_left else named


def with_drives_firmware(recorded: Json | None, found: Json) -> Json | None:
    """Return the record with the drives' present firmware, which some BMCs list. Any other change stays a drift."""
    if not (recorded and recorded.get("firmware") and found["firmware"]):
        return recorded
    kept = [line for line in recorded["firmware"] if not _OF_A_DRIVE.search(line)]
    return recorded | {"firmware": sorted(kept + [line for line in found["firmware"] if _OF_A_DRIVE.search(line)])}

"""Judges what the service image has found after a swap, and makes it the machine's record."""

from dataclasses import dataclass

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines, disks

from ...core.database import tuples
from ...events import recording as events
from ...events.kinds import Kind
from .. import history
from ..bmc_security import locks
from ..firmware.models import forget_firmware
from ..lifecycle import DECOMMISSIONED
from ..models import Machine
from . import parts, removed_disks
from .parts import Change, DiskSwap, Json, NotAsSaid, Part
from .sighting import require_own


@dataclass(frozen=True)
class Said:
    """What is kept of an accepted request."""

    machine_id: str
    part: str
    ticket: str | None
    actor: str
    old_disks: list[str]
    was_clean: bool  # its disks, before the request
    former_settings: Json  # those that the request has changed, as they were
    changes: list[list[str | None]]  # each a `Change` that the BMC has shown


def _require_no_other_machines(machine: Machine, swap: DiskSwap) -> None:
    added = set(parts.drives_in(swap.added))
    others = Machine.select(Machine.name, Machine.disks).where(
        Machine.id != machine.id, Machine.state != DECOMMISSIONED
    )
    for name, theirs in tuples(others) if added else ():
        for serial in added.intersection(parts.drives_in(theirs or [])):
            advice = f"If it really came from there, record the swap of {name} first, or decommission it"
            raise NotAsSaid(f"its new disk {serial} is on record as a disk of the machine {name}. {advice}")


def _new_disks(machine: Machine, swap: DiskSwap) -> tuple[Json, list[Change]]:
    named = parts.boot_disk_serial_after(swap, machine.boot_disk_serial)
    old_boot_disk = disks.boot_disk(machine.disks, machine.boot_disk_serial)["serial"]
    new_boot_disk = disks.boot_disk(swap.present, named)["serial"]
    changes = [Change("disk", parts.described(swap.removed), parts.described(swap.added))] if swap.removed else []
    changes += parts.changes_between({"boot disk": old_boot_disk}, {"boot disk": new_boot_disk})
    return {"disks": swap.present, "boot_disk_serial": named}, changes


def _new_nics(machine: Machine, said: Said, inspection: Json) -> tuple[Json, list[Change]]:
    recorded = machine.wiring or {}
    on_the_bus = parts.renamed_nics(recorded, inspection["wiring"])
    if on_the_bus and said.part == Part.DISK:
        old, new = min(on_the_bus.items())
        raise NotAsSaid(f"more of it has changed than a disk: the NIC {old} has become {new}")
    changed = [name for name in ("mac", "cluster_mac") if said.former_settings.get(name) and getattr(machine, name)]
    known = {said.former_settings[name]: getattr(machine, name) for name in changed}
    renamed = known | on_the_bus
    for name in changed:
        former = said.former_settings[name]
        if renamed[former] != known[former]:
            found = f"the NIC in the place of {former} is {renamed[former]}, not {known[former]}"
            raise NotAsSaid(f"{found}. Give that as {name}")
    values = {
        "wiring": parts.wiring_renamed(recorded, renamed) if recorded else machine.wiring,
        "cables": [parts.cable_renamed(cable, renamed) for cable in machine.cables],
        "rail_guids": [renamed.get(guid, guid) for guid in machine.rail_guids],
        "cluster_mac": renamed.get(str(machine.cluster_mac), machine.cluster_mac),
    }
    others = {old: new for old, new in on_the_bus.items() if old not in known}
    return values, [Change("other NICs", ", ".join(others), ", ".join(others.values()))] if others else []


def _announce(machine: Machine, said: Said, changes: list[Change], verdicts: list[str], operation_id: str) -> None:
    summary = f"Its {said.part} was swapped. " + "".join(f"{one.what}: {one.worded}. " for one in changes)
    about = {"actor": said.actor, "ticket": said.ticket, "operation_id": operation_id}
    texts = [summary.strip(), *(f"{verdict}." for verdict in verdicts)]
    history.record_all(history.line(machine.id, history.Kind.PART, text, **about) for text in texts)
    events.record(
        Kind.MACHINE_PART_SWAPPED,
        ". ".join([f"The {said.part} of {machine} was swapped", *verdicts]),
        machine=machine.name,
        operation_id=operation_id,
        details={"part": said.part, "ticket": said.ticket, "changes": [change._asdict() for change in changes]},
    )


def record(said: Said, inspection: Json, operation_id: str) -> Json:
    """Return the operation's result, or raise `NotAsSaid` and change nothing. Call it in a transaction."""
    machine = Machine.get_by_id(said.machine_id)
    swap = parts.judge_disks(machine.disks, inspection["host"]["disks"], Part(said.part), said.old_disks)
    _require_no_other_machines(machine, swap)
    disk_values, disk_changes = _new_disks(machine, swap)
    nic_values, nic_changes = _new_nics(machine, said, inspection)
    require_own(machine, disk_values | nic_values)

    found = baselines.baseline(inspection["bmc"])
    baseline = found if said.part == Part.BOARD else parts.with_drives_firmware(machine.baseline, found)
    hardware = {view: inspection[view] for view in ("bmc", "host")}
    machine.change(**disk_values, **nic_values, hardware=hardware, baseline=baseline, latest_baseline=found)
    if said.part == Part.BOARD:
        forget_firmware(machine.id)
        locks.update([machine.id], rotated_at=None, ways=None, ways_read_at=None)

    removed = [removed_disks.judge(machine.id, serial, said.was_clean) for serial in parts.drives_in(swap.removed)]
    for disk in removed:
        removed_disks.mark_exposed(disk)
    changes = [*map(Change._make, said.changes), *nic_changes, *disk_changes]
    _announce(machine, said, changes, [disk.verdict for disk in removed], operation_id)
    return {
        "swapped": {change.what: change.worded for change in changes},
        "removed": {disk.serial: disk.verdict for disk in removed if disk.is_erased},
        "not_erased": {disk.serial: disk.verdict for disk in removed if not disk.is_erased},
    }

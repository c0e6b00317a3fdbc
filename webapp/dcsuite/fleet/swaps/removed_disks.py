"""What a disk that has been taken out of a machine may still hold."""

from dataclasses import dataclass
from datetime import datetime

from ansible_collections.dcsuite.metal.plugins.module_utils.disks import Disk

from .. import history
from ..models import Allocation, Erasure, Machine
from .parts import drive_of, drives_in


@dataclass(frozen=True)
class RemovedDisk:
    serial: str
    is_erased: bool
    verdict: str  # a sentence about it
    exposed: list[Allocation]  # the tenants' holds whose data may be on it


def _last_erased_at(machine_id: str, serial: str) -> datetime | None:
    for erasure in Erasure.select().where(Erasure.machine == machine_id).order_by(Erasure.created_at.desc()):
        results = {disk["result"] for disk in erasure.disks if "serial" in disk and drive_of(disk) == serial}
        if results == {"erased"}:
            return erasure.created_at
    return None


def judge(machine_id: str, serial: str, was_clean: bool) -> RemovedDisk:
    """`was_clean` says that all the machine's disks were proved clean when the swap was asked for."""
    if was_clean:
        return RemovedDisk(serial, True, f"The disk {serial} was erased, and holds no tenant's data", [])
    erased_at = _last_erased_at(machine_id, serial)
    holds = Allocation.select().where(Allocation.machine == machine_id, Allocation.tenant.is_null(False))
    exposed = list(
        (holds.where(Allocation.allocated_at > erased_at) if erased_at else holds).order_by(Allocation.generation)
    )
    if erased_at and not exposed:
        since = "No tenant has had the machine since, but it may have run"
        return RemovedDisk(serial, True, f"The disk {serial} was erased on {erased_at:%Y-%m-%d}. {since}", [])
    whose = f"the data of the cluster {', '.join(hold.holder for hold in exposed)}" if exposed else "data"
    advice = "Destroy it or erase it elsewhere, and do not send it back as it is"
    return RemovedDisk(serial, False, f"The disk {serial} was NOT erased, and may hold {whose}. {advice}", exposed)


def mark_exposed(disk: RemovedDisk) -> None:
    """See to it that those clusters' reports never take the erase of the new disks for the end of their data."""
    for hold in disk.exposed:
        present = hold.fresh().unerased_disks or []
        hold.change(unerased_disks=sorted({*present, disk.serial}))


def record_vanished(machine: Machine, found: list[Disk], operation_id: str) -> None:
    """For an onboarding, which takes the disks as it finds them. Call it before they become the record."""
    for serial in sorted(set(drives_in(machine.disks or [])) - set(drives_in(found))):
        disk = judge(machine.id, serial, was_clean=False)
        mark_exposed(disk)
        text = f"One of its disks was gone when it was onboarded again. {disk.verdict}."
        history.record(machine.id, history.Kind.PART, text, operation_id=operation_id)

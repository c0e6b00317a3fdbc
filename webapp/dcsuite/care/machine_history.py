"""A machine's one history: its lines, merged with the ledgers of holds, erases and clusters' faults.

Those ledgers are older than the lines, so a machine from an earlier release has a history too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ..clusters.health.faults import RECOVERED
from ..clusters.models import Fault
from ..core.database import Condition, Query, tuples, where_in
from ..fleet import bmc_logs, history
from ..fleet.history import HistoryLine, Kind
from ..fleet.lifecycle import Driver
from ..fleet.models import Allocation, Erasure, Machine
from ..fleet.selection import Report


@dataclass(frozen=True)
class Entry:
    time: datetime
    kind: Kind
    text: str
    actor: str | None = None
    ticket: str | None = None
    operation_id: str | None = None
    holder: str | None = None  # the cluster that it is about


def _lines(machine: Machine) -> Iterator[Entry]:
    columns = ("time", "kind", "text", "actor", "ticket", "operation_id")
    lines = HistoryLine.select(*(getattr(HistoryLine, name) for name in columns)).where(HistoryLine.machine == machine)
    return (Entry(*row) for row in tuples(lines.order_by(HistoryLine.id)))


def _holds(machine: Machine) -> Iterator[Entry]:
    for allocation in Allocation.select().where(Allocation.machine == machine):
        taker = "A tenant's cluster" if allocation.tenant_id else "A burn-in or a retest"
        yield Entry(allocation.allocated_at, Kind.HOLD, f"{taker} has taken it.", holder=allocation.holder)
        if allocation.released_at:
            yield Entry(allocation.released_at, Kind.HOLD, f"{taker} has given it back.", holder=allocation.holder)


def _erasure_in_words(erasure: Erasure) -> str:
    disks = [
        " ".join(filter(None, (disk.get("serial"), disk["result"], disk.get("method") and f"by {disk['method']}")))
        for disk in erasure.disks
    ]
    if erasure.erased_by == Driver.IRONIC:
        return f"It was {disks[0]}."
    is_verified = bool(disks) and all(disk["result"] == "erased" for disk in erasure.disks)
    outcome = "Its disks were erased" if is_verified else "An erase has failed"
    return f"{outcome}: {', '.join(disks) or 'no disk was found'}."


def _erases(machine: Machine) -> Iterator[Entry]:
    for erasure in Erasure.select().where(Erasure.machine == machine):
        yield Entry(erasure.created_at, Kind.ERASE, _erasure_in_words(erasure), operation_id=erasure.operation_id)


def faults_in_clusters(machine: Machine) -> Query:
    allocations = Allocation.select(Allocation.id).where(Allocation.machine == machine)
    return Fault.select().where(Fault.allocation_id.in_(allocations)).order_by(Fault.created_at)


def _faults(machine: Machine) -> Iterator[Entry]:
    for fault in faults_in_clusters(machine):
        text = f"It could not work in its cluster: {fault.cause}"
        yield Entry(fault.created_at, Kind.FAULT, text, holder=fault.cluster_id)
        if fault.ended_at:
            text = "It works in its cluster again." if fault.outcome == RECOVERED else "It has left that cluster."
            yield Entry(fault.ended_at, Kind.FAULT, text, holder=fault.cluster_id)


def of(machine: Machine, kind: Kind | None = None, ticket: str | None = None) -> list[Entry]:
    """Return the machine's history, the newest first, or its entries of one kind or with one ticket."""
    entries = [
        Entry(machine.created_at, Kind.STATE, "The machine was registered."),
        *_lines(machine),
        *_holds(machine),
        *_erases(machine),
        *_faults(machine),
    ]
    wanted = [entry for entry in entries if kind in (None, entry.kind) and ticket in (None, entry.ticket)]
    return sorted(wanted, key=lambda entry: entry.time)[::-1]


def add_notes(report: Report, text: str, ticket: str | None, author: str) -> None:
    """Give each machine the note, unless it has that text with that ticket already."""
    has_the_ticket = HistoryLine.ticket == ticket if ticket else HistoryLine.ticket.is_null()
    alike = HistoryLine.select(HistoryLine.machine).where(
        HistoryLine.kind == Kind.NOTE, HistoryLine.text == text, has_the_ticket
    )
    noted = {machine_id for (machine_id,) in where_in(tuples(alike), HistoryLine.machine, report.machine_ids)}
    for machine_id in noted:
        report.unchanged(machine_id)
    history.record_all(
        history.line(machine_id, Kind.NOTE, text, actor=author, ticket=ticket)
        for machine_id in report.machine_ids
        if machine_id not in noted
    )


def is_outdated(oldest: datetime) -> Condition:
    """Return the condition for the lines that pruning removes. Faults, parts, firmware and notes stay for good."""
    is_routine = HistoryLine.kind.in_([Kind.STATE, Kind.HOLD, Kind.HEALTH])
    return (is_routine & (HistoryLine.time < oldest)) | HistoryLine.id.in_(bmc_logs.surplus_line_ids())

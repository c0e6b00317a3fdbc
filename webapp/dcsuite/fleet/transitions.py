"""Turns what has changed in a machine's standing, or in what its BMC tells a sweep, into lines of its history."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import history
from .history import HistoryLine, Kind
from .lifecycle import ERROR, FOR_A_CLUSTER, Purpose
from .models import MISSES_UNTIL_GONE, Machine
from .snapshots import Snapshot

if TYPE_CHECKING:
    from .standing import Standing

# The other holds show in the states, or for clusters in the ledger of allocations.
_HOLDS_IN_WORDS = {
    Purpose.RESTAGING: "It is held to be staged or warmed.",
    Purpose.POWER: "It is held for an operator's power command.",
}


@dataclass(frozen=True)
class _Change:
    kind: Kind
    text: str
    begins: str | None = None


def _changes_of_hold(before: Snapshot, after: Snapshot) -> Iterator[_Change]:
    if after.purpose == before.purpose:
        return
    if before.purpose == Purpose.MAINTENANCE:
        yield _Change(Kind.MAINTENANCE, "Its maintenance has ended.")
    if after.purpose == Purpose.MAINTENANCE:
        yield _Change(Kind.MAINTENANCE, "It is left to an operator for maintenance.")
    if after.purpose in _HOLDS_IN_WORDS:
        yield _Change(Kind.HOLD, _HOLDS_IN_WORDS[after.purpose])


def _changes_of_hardware(before: Snapshot, after: Snapshot) -> Iterator[_Change]:
    if after.fault and after.fault != before.fault:
        yield _Change(Kind.FAULT, f"It waits for an operator: {after.fault}")
    if after.suspicion and after.suspicion != before.suspicion:
        yield _Change(Kind.FAULT, f"Its hardware is suspect: {after.suspicion}")
    if before.suspicion and after.node_state and not after.suspicion:
        yield _Change(Kind.FAULT, "Its hardware is no longer suspect.")
    if after.alert and after.alert != before.alert and after.purpose in FOR_A_CLUSTER:
        yield _Change(Kind.HEALTH, f"Its cluster is alerted: {after.alert}", history.ALERTED)


def _changes_of_state(before: Snapshot, after: Snapshot, last_error: str | None) -> Iterator[_Change]:
    if after.machine_state != before.machine_state:
        move = f"The machine went from {before.machine_state} to {after.machine_state}"
        text = f"{move}: {last_error}" if after.machine_state == ERROR and last_error else f"{move}."
        yield _Change(Kind.STATE, text, after.machine_state)
    has_a_new_reason = after.reason is not None and after.reason != before.reason
    if after.node_state and (after.node_state != before.node_state or has_a_new_reason):
        state = f"The node is {after.node_state}"
        yield _Change(Kind.STATE, f"{state}: {after.reason}" if after.reason else f"{state}.", after.node_state)


def _as_line(machine_id: str, change: _Change, operation_id: str | None = None) -> HistoryLine:
    line = history.line(machine_id, change.kind, change.text, operation_id=operation_id)
    line.begins = change.begins
    return line


def record_standings(snapshots: list[Snapshot], standings: list["Standing"]) -> None:
    """Record how each standing differs from its snapshot, in one statement for each few hundred lines."""
    lines = []
    for before, standing in zip(snapshots, standings, strict=True):
        after = Snapshot.of(standing)
        changes = [
            *_changes_of_hold(before, after),
            *_changes_of_hardware(before, after),
            *_changes_of_state(before, after, standing.machine.last_error),
        ]
        operation_id = after.operation_id or before.operation_id
        lines += [_as_line(standing.machine.id, change, operation_id) for change in changes]
    history.record_all(lines)


@dataclass(frozen=True)
class BmcSnapshot:
    """What the history follows of a sweep's readings."""

    machine: Machine
    health: str | None
    is_gone: bool

    @classmethod
    def of(cls, machine: Machine) -> "BmcSnapshot":
        return cls(machine, machine.health, machine.missed_polls >= MISSES_UNTIL_GONE)


def _changes_of_bmc(before: BmcSnapshot, after: BmcSnapshot) -> Iterator[_Change]:
    machine = after.machine
    if after.is_gone and not before.is_gone:
        yield _Change(Kind.HEALTH, f"Its BMC can no longer be read: {machine.bmc_error}")
    if before.is_gone and not after.is_gone:
        yield _Change(Kind.HEALTH, "Its BMC answers again.")
    is_first_seen_well = before.health is None and after.health == "OK"
    if after.health == before.health or is_first_seen_well:
        return
    if after.health == "Critical":
        cause = f": {machine.health_cause}" if machine.health_cause else "."
        yield _Change(Kind.HEALTH, f"Its BMC reports critical health{cause}", history.CRITICAL)
    else:
        begins = history.WARNED if after.health == "Warning" else None
        yield _Change(Kind.HEALTH, f"Its BMC reports its health as {after.health or 'no longer faulty'}.", begins)


def record_readings(snapshots: list[BmcSnapshot]) -> None:
    """Record how each snapshot's machine has changed since."""
    history.record_all(
        _as_line(before.machine.id, change)
        for before in snapshots
        for change in _changes_of_bmc(before, BmcSnapshot.of(before.machine))
    )

"""Writes a machine's history.

Clusters' holds, erases and faults in clusters have tables of their own, and are not written again here.
`care.machine_history` merges them with these lines.

Whoever may see machines may read a line, so none holds a secret or anything of a tenant's but the ids.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from enum import StrEnum

import peewee

from ..core.bulk import insert_all
from ..core.database import EnumField, Table, UtcField, now, tuples, where_in
from ..operations.redaction import storable
from .models import Machine

MAX_TEXT_LENGTH = 4000
# Conditions that a line may begin, beside the states of machines and nodes.
CRITICAL = "CRITICAL"  # its BMC calls its health critical
WARNED = "WARNED"  # its BMC warns of its health, as for a power supply that has failed
ALERTED = "ALERTED"  # it is in a cluster, and a sweep finds something wrong with it


class Kind(StrEnum):
    STATE = "state"  # of the machine, or of its node
    HOLD = "hold"
    FAULT = "fault"
    ERASE = "erase"
    PART = "part"  # a board or a disk was swapped
    FIRMWARE = "firmware"  # or BIOS settings
    BMC = "bmc"  # what we did to its BMC, such as a new password
    HEALTH = "health"  # what a sweep found of its BMC and its health
    BMC_LOG = "bmc_log"  # an entry of the BMC's own event log
    IRONIC = "ironic"  # why something failed, in Ironic's own words
    MAINTENANCE = "maintenance"
    NOTE = "note"


class HistoryLine(Table):
    id = peewee.BigAutoField()
    machine = peewee.ForeignKeyField(Machine, index=False)
    machine_id: str
    time = UtcField(default=now)
    kind = EnumField(Kind)
    text = peewee.TextField()
    actor = peewee.TextField(null=True)  # the operator who asked for it
    ticket = peewee.TextField(null=True)
    operation_id = peewee.TextField(null=True)
    begins = peewee.TextField(null=True)  # the state or the condition that the machine is in from then on

    class Meta:
        indexes = ((("machine", "kind", "time"), False), (("begins", "machine"), False))


class BmcLogReading(Table):
    """The latest attempt to read a BMC's event log."""

    machine = peewee.ForeignKeyField(Machine, primary_key=True)
    tried_at = UtcField(default=now)
    read_at = UtcField(null=True)  # when that last worked
    known_entries = peewee.JSONField(default=list)  # digests of those that have been copied


def line(
    machine_id: str,
    kind: Kind,
    text: str,
    *,
    actor: str | None = None,
    ticket: str | None = None,
    operation_id: str | None = None,
) -> HistoryLine:
    """Return a line that `record_all` can store. The text is a whole sentence, without the machine's name."""
    fit_text = storable(text[:MAX_TEXT_LENGTH])
    return HistoryLine(
        machine=machine_id, kind=kind, text=fit_text, actor=actor, ticket=ticket, operation_id=operation_id
    )


def record_all(lines: Iterable[HistoryLine]) -> None:
    """Store lines of any number of machines, with one statement for each few hundred."""
    insert_all(list(lines))


def record(
    machine_id: str,
    kind: Kind,
    text: str,
    *,
    actor: str | None = None,
    ticket: str | None = None,
    operation_id: str | None = None,
) -> HistoryLine:
    """Add one line to a machine's history. Call it in the transaction that makes the change."""
    stored = line(machine_id, kind, text, actor=actor, ticket=ticket, operation_id=operation_id)
    stored.save(force_insert=True)
    return stored


def onsets(condition: str, machine_ids: Collection[str], ended_by: Collection[str] = ()) -> dict[str, datetime]:
    """Return since when each of these machines has been in the condition, where its history tells.

    That is its latest beginning. With `ended_by`, it is the first since the machine was last in one of those states.
    """
    beginnings = HistoryLine.select(HistoryLine.machine).where(HistoryLine.begins == condition)
    chosen = peewee.fn.MAX(HistoryLine.time)
    if ended_by:
        ending = HistoryLine.alias()
        is_an_ending = (ending.machine == HistoryLine.machine) & ending.begins.in_(ended_by)
        last_ending = ending.select(peewee.fn.COALESCE(peewee.fn.MAX(ending.id), 0)).where(is_an_ending)
        beginnings = beginnings.where(HistoryLine.id > last_ending)
        chosen = peewee.fn.MIN(HistoryLine.time)
    by_machine = tuples(beginnings.select_extend(chosen).group_by(HistoryLine.machine))
    return dict(where_in(by_machine, HistoryLine.machine, machine_ids))

"""Writes a machine's history.

Clusters' holds, erases and faults in clusters have tables of their own, and are not written again here.
`care.machine_history` merges them with these lines.

Whoever may see machines may read a line, so none holds a secret or anything of a tenant's but the ids.
"""

from collections.abc import Iterable
from enum import StrEnum

import peewee

from ..core.bulk import insert_all
from ..core.database import EnumField, Table, UtcField, now
from ..operations.redaction import storable
from .models import Machine

MAX_TEXT_LENGTH = 4000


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

    class Meta:
        indexes = ((("machine", "kind", "time"), False),)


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

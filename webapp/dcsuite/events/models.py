"""The table of events."""

from typing import Any

import peewee

from ..core.database import EnumField, Query, Record, tuples
from .kinds import Kind, Severity


class Event(Record):
    """It has no foreign keys, so that it outlasts all that it speaks of. With no audience, it is the operators'."""

    number = peewee.BigIntegerField(unique=True)  # rises in the order of commits
    kind = peewee.TextField(index=True)
    severity = EnumField(Severity)
    summary = peewee.TextField()
    permission = peewee.TextField()  # that shows it
    organization_id = peewee.TextField(null=True, index=True)  # only of an event for the organization as a whole
    tenant_id = peewee.TextField(null=True)
    user_id = peewee.TextField(null=True, index=True)  # who sees it without the permission
    machine = peewee.TextField(null=True, index=True)  # its name
    cluster_id = peewee.TextField(null=True, index=True)
    operation_id = peewee.TextField(null=True)
    equipment = peewee.TextField(null=True)  # such as switch/ID, by which the end of its fault finds the beginning
    details = peewee.JSONField(default=dict)
    once_key = peewee.TextField(null=True, unique=True)

    class Meta:
        indexes = ((("tenant_id", "number"), False),)


def last_number() -> int:
    return Event.select(peewee.fn.MAX(Event.number)).scalar() or 0


def still_open(column: Any, opening: Kind, closing: Kind) -> Query:
    """Return a query for the column's values whose latest event of these two kinds is the opening one."""
    of_both = Event.select(column).where(Event.kind.in_([opening, closing])).group_by(column)
    last_opening = peewee.fn.MAX(peewee.Case(None, [(Event.kind == opening, Event.number)], 0))
    return tuples(of_both.having(last_opening == peewee.fn.MAX(Event.number)))

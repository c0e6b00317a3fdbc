"""The table of events."""

import peewee

from ..core.database import EnumField, Record
from .kinds import Severity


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
    details = peewee.JSONField(default=dict)
    once_key = peewee.TextField(null=True, unique=True)

    class Meta:
        indexes = ((("tenant_id", "number"), False),)


def last_number() -> int:
    return Event.select(peewee.fn.MAX(Event.number)).scalar() or 0

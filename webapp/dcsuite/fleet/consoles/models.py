"""Recordings, and the host keys of the BMCs' SSH."""

import peewee

from ...core.database import Record, Table, UtcField
from ..models import Machine

MAX_CHARACTERS = 64 * 1024  # of a recording; its end is kept
MAX_RECORDINGS = 10  # of a machine


class ConsoleRecording(Record):
    machine = peewee.ForeignKeyField(Machine, on_delete="CASCADE")
    machine_id: str
    generation = peewee.IntegerField()  # of the hold
    job = peewee.TextField()
    operation_id = peewee.TextField()
    tenant_id = peewee.TextField(null=True)  # whose system may have printed in it
    cluster_id = peewee.TextField(null=True, index=True)  # whose users may read it
    ends_by = UtcField(null=True)  # for a boot that no work waits for
    ended_at = UtcField(null=True, index=True)
    protocol = peewee.TextField(null=True)
    problem = peewee.TextField(null=True)  # why the console is not to be had, for operators
    text = peewee.TextField(default="")


class ConsoleHostKey(Table):
    """Pinned at the first contact, since the login sends the BMC's password."""

    machine = peewee.ForeignKeyField(Machine, primary_key=True, on_delete="CASCADE")
    bmc = peewee.TextField()  # what the BMC was known by then; another one has a key of its own
    fingerprint = peewee.TextField()

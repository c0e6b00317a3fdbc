"""Storage backends, volumes with their snapshots and attachments, and the ledger of their sizes."""

from typing import Any

import peewee

from ..core.database import EnumField, ForeignId, Query, Record, Table, UtcField, now
from ..identity.models import Tenant
from .lifecycle import ATTACHING, CREATING, DETACHED, Kind, Purpose


class StorageBackend(Record):
    name = peewee.TextField(unique=True)
    driver = peewee.TextField()
    settings = peewee.JSONField()
    is_default = peewee.BooleanField(default=False)  # new volumes go to it, once it has answered
    overcommit_percent = peewee.IntegerField(default=100)
    # What it last told. Its size stays unknown until it has answered once.
    facts = peewee.JSONField(default=dict)
    total_gib = peewee.BigIntegerField(null=True)
    used_gib = peewee.BigIntegerField(null=True)
    last_read_at = UtcField(null=True)
    last_error = peewee.TextField(null=True)
    # The first counts the changes to who may use its volumes, and the second is the last that it has confirmed.
    wanted_version = peewee.IntegerField(default=0)
    applied_version = peewee.IntegerField(default=0)

    def __str__(self) -> str:
        return self.name


class Volume(Record):
    tenant = peewee.ForeignKeyField(Tenant)
    tenant_id: str
    backend: Any = peewee.ForeignKeyField(StorageBackend, null=True)  # none once it is deleted
    backend_id: str | None
    name = peewee.TextField()
    kind = EnumField(Kind)
    state = peewee.TextField(default=CREATING, index=True)
    reason = peewee.TextField(null=True)
    size_gib = peewee.IntegerField()  # as claimed
    stored_gib = peewee.IntegerField(default=0)  # as its backend has confirmed
    location = peewee.JSONField(default=dict)  # as its driver describes it
    cluster_id = ForeignId("cluster", null=True)  # the cluster that it was made for, if that made it
    origin_id = peewee.TextField(null=True)  # the snapshot that it was restored from
    erase_at = UtcField(null=True, index=True)
    erased_at = UtcField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def snapshots(self) -> Query:
        return Snapshot.select().where(Snapshot.volume == self).order_by(Snapshot.created_at)

    @property
    def attachments(self) -> list["Attachment"]:
        return list(open_attachments().where(Attachment.volume == self))


class Snapshot(Record):
    volume = peewee.ForeignKeyField(Volume)
    name = peewee.TextField()
    state = peewee.TextField(default=CREATING)
    size_gib = peewee.IntegerField()  # its volume's at the time, which is the most that it can come to hold

    def __str__(self) -> str:
        return self.name


class Attachment(Record):
    """The row stays after the detach, so that a node which was away then is still told of it."""

    volume = peewee.ForeignKeyField(Volume)
    volume_id: str
    cluster_id = ForeignId("cluster")
    purpose = EnumField(Purpose, default=Purpose.DATA)
    state = peewee.TextField(default=ATTACHING, index=True)
    path = peewee.TextField(null=True)  # a block volume may have none
    hostname = peewee.TextField(null=True)  # of the one node that has a block volume
    is_read_only = peewee.BooleanField(default=False)
    told_gib = peewee.IntegerField(default=0)  # the size of which that node has been told

    def __str__(self) -> str:
        return self.volume.name


class StorageUse(Table):
    """The ledger: one row for each span of time in which a volume with its snapshots had one size."""

    id = peewee.AutoField()
    volume = peewee.ForeignKeyField(Volume)
    size_gib = peewee.IntegerField()
    began_at = UtcField(default=now)
    ended_at = UtcField(null=True, index=True)


def open_attachments() -> Query:
    """Return a query for the attachments that have not ended, each with its volume, the oldest first."""
    attachments = Attachment.select(Attachment, Volume).join(Volume).where(Attachment.state != DETACHED)
    return attachments.order_by(Attachment.created_at)

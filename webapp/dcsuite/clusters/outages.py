"""The times in which a maintenance window has taken a node out of its cluster's use."""

import peewee

from ..core.bulk import save_all
from ..core.database import ForeignId, Record, UtcField, now
from ..core.lifecycle import Lifecycle
from .models import Cluster

DRAINING = "DRAINING"  # it takes no new jobs, and may still run some
DRAINED = "DRAINED"
SWAPPING = "SWAPPING"  # a spare is taking its place
UPDATING = "UPDATING"  # it is being brought to its firmware baseline
RETURNING = "RETURNING"  # it is being started, or stopped again
OVER = "OVER"  # it is back, or it has left the cluster
OUTAGE = Lifecycle(
    "the outage of",
    {
        DRAINING: {DRAINED, RETURNING, OVER},
        DRAINED: {DRAINING, SWAPPING, UPDATING, RETURNING, OVER},  # the first when the other nodes must drain too
        SWAPPING: {DRAINED, OVER},
        UPDATING: {DRAINED, OVER},
        RETURNING: {OVER},
        OVER: set(),
    },
)


class Outage(Record):
    """A node has one open outage at most, however many windows name it."""

    cluster = peewee.ForeignKeyField(Cluster)
    cluster_id: str
    allocation_id = ForeignId("allocation")
    machine_id = peewee.TextField(index=True)
    window_id = peewee.TextField()  # the one that began it
    name = peewee.TextField()  # its machine's
    hostname = peewee.TextField()
    state = peewee.TextField(default=DRAINING, index=True)
    is_to_run = peewee.BooleanField()  # afterwards, as its tenant wants it
    stops_cluster = peewee.BooleanField(default=False)  # it is the head node and stays, so all nodes are drained
    is_swapped = peewee.BooleanField(default=False)
    why_not_swapped = peewee.TextField(null=True)  # in words fit for the tenant and for the operator
    has_tried_firmware = peewee.BooleanField(default=False)
    firmware_failure = peewee.TextField(null=True)
    operation_id = peewee.TextField(null=True)  # the latest that swapped, updated or returned it
    drained_at = UtcField(null=True)
    ended_at = UtcField(null=True)

    class Meta:
        indexes = ((("window_id", "machine_id"), False),)

    def __str__(self) -> str:
        return self.name


def move_all(outages: list[Outage], state: str, **values: object) -> None:
    """Call it in the transaction that read them."""
    for outage in outages:
        OUTAGE.assign(outage, state, outage)
        for name, value in values.items():
            setattr(outage, name, value)
    save_all(outages)


def mark_drained(outages: list[Outage]) -> None:
    for outage in outages:
        outage.drained_at = outage.drained_at or now()
    move_all(outages, DRAINED)

"""Reservations, what clusters draw on them, and the ends of clusters."""

from datetime import datetime

import peewee

from ...core.database import Condition, ForeignId, Query, Record, Table, UtcField, now
from ...core.lifecycle import Lifecycle
from ...identity.models import Tenant
from ..models import Cluster

SCHEDULED = "SCHEDULED"
ACTIVE = "ACTIVE"  # its tenant's clusters draw on it
ENDED = "ENDED"
CANCELLED = "CANCELLED"
RESERVATION = Lifecycle(
    "reservation",
    {SCHEDULED: {ACTIVE, ENDED, CANCELLED}, ACTIVE: {ENDED, CANCELLED}, ENDED: set(), CANCELLED: set()},
    "announced_state",
)


class Reservation(Record):
    """A promise to a tenant of some nodes of a profile, from a start to an end."""

    name = peewee.TextField()
    tenant = peewee.ForeignKeyField(Tenant)
    tenant_id: str
    profile_id = ForeignId("profile")
    node_count = peewee.IntegerField()
    starts_at = UtcField()
    ends_at = UtcField(index=True)
    cancelled_at = UtcField(null=True)
    announced_state = peewee.TextField(default=SCHEDULED, index=True)  # as its events have told so far
    lacking_node_count = peewee.IntegerField(default=0)  # at its worst moment, when it was last looked at
    at_risk_since = UtcField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        """It follows from the clock, so it is true also while no worker runs."""
        if self.cancelled_at:
            return CANCELLED
        if now() >= self.ends_at:
            return ENDED
        return ACTIVE if now() >= self.starts_at else SCHEDULED


class FormerSize(Table):
    """The size that an active reservation had until it was changed, for its node-hours."""

    id = peewee.AutoField()
    reservation = peewee.ForeignKeyField(Reservation)
    reservation_id: str
    node_count = peewee.IntegerField()
    ended_at = UtcField()


class Draw(Table):
    """The ledger: a time in which some of a cluster's nodes counted against a reservation."""

    id = peewee.AutoField()
    reservation = peewee.ForeignKeyField(Reservation)
    reservation_id: str
    cluster = peewee.ForeignKeyField(Cluster)
    cluster_id: str
    node_count = peewee.IntegerField()
    began_at = UtcField(default=now)
    ended_at = UtcField(null=True, index=True)


class ClusterEnd(Table):
    """When a cluster is deleted. One that has no end has no row."""

    cluster = peewee.ForeignKeyField(Cluster, primary_key=True)
    cluster_id: str
    due_at = UtcField(index=True)
    chosen_at = UtcField(null=True)  # the end that its owner chose, which is later if a reservation ends it first
    reservation = peewee.ForeignKeyField(Reservation, null=True)  # it ends with that, unless it fits without
    reservation_id: str | None
    set_at = UtcField(default=now)  # when `due_at` got its value
    warned_at = UtcField(null=True)  # the latest warning of this end

    @property
    def own_due_at(self) -> datetime | None:
        """The end that it would have without a reservation. One that was put off stays put off."""
        return max(self.chosen_at, self.due_at) if self.chosen_at else None


def is_open(at: datetime) -> Condition:
    """Return the condition that a reservation is scheduled or active."""
    return (Reservation.ends_at > at) & Reservation.cancelled_at.is_null()


def in_state(state: str, at: datetime) -> Condition:
    return {
        SCHEDULED: is_open(at) & (Reservation.starts_at > at),
        ACTIVE: is_open(at) & (Reservation.starts_at <= at),
        ENDED: (Reservation.ends_at <= at) & Reservation.cancelled_at.is_null(),
        CANCELLED: Reservation.cancelled_at.is_null(False),
    }[state]


def open_reservations(at: datetime) -> Query:
    return Reservation.select().where(is_open(at))


def open_draws() -> Query:
    return Draw.select().where(Draw.ended_at.is_null())

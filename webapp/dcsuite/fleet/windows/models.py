"""Maintenance windows, their states, and the machines that each names."""

from datetime import datetime, timedelta
from enum import StrEnum

import peewee

from ...core.database import EnumField, Query, Record, Table, UtcField
from ...core.lifecycle import Lifecycle
from ..models import Machine

SCHEDULED = "SCHEDULED"  # its machines go to nobody new
ACTIVE = "ACTIVE"  # each machine is the operator's as soon as it is ready
ENDING = "ENDING"  # its nodes are being started, and its idle machines are sent back to the pool
ENDED = "ENDED"
CANCELLED = "CANCELLED"  # before it began
WINDOW = Lifecycle(
    "maintenance window",
    {SCHEDULED: {ACTIVE, CANCELLED}, ACTIVE: {ENDING}, ENDING: {ENDED}, ENDED: set(), CANCELLED: set()},
)
IN_FORCE = (SCHEDULED, ACTIVE)
UNFINISHED = (*IN_FORCE, ENDING)


class Action(StrEnum):
    """What happens at the start to a node that is in a cluster."""

    DRAIN = "drain"
    SWAP = "swap"  # for a spare, once it is drained


class RunningJobs(StrEnum):
    """What happens to the jobs that still run when the time to drain is up."""

    REQUEUE = "requeue"
    WAIT = "wait"


class MaintenanceWindow(Record):
    name = peewee.TextField()  # for operators
    message = peewee.TextField(null=True)  # for tenants
    state = peewee.TextField(default=SCHEDULED, index=True)
    starts_at = UtcField()
    ends_at = UtcField()
    action = EnumField(Action, default=Action.DRAIN)
    running_jobs = EnumField(RunningJobs, default=RunningJobs.REQUEUE)
    drain_timeout_seconds = peewee.IntegerField(default=0)  # from the start
    update_firmware = peewee.BooleanField(default=False)
    reminded_at = UtcField(null=True)  # when people were told that its start, or its end, is near

    def __str__(self) -> str:
        return self.id

    @property
    def drains_until(self) -> datetime:
        return self.starts_at + timedelta(seconds=self.drain_timeout_seconds)

    def machine_ids(self) -> Query:
        return WindowMachine.select(WindowMachine.machine).where(WindowMachine.window == self)


class WindowMachine(Table):
    id = peewee.AutoField()
    window = peewee.ForeignKeyField(MaintenanceWindow, on_delete="CASCADE")
    window_id: str
    machine = peewee.ForeignKeyField(Machine)
    machine_id: str
    is_let_go = peewee.BooleanField(default=False)  # its window is over, as far as this machine goes

    class Meta:
        indexes = ((("window", "machine"), True),)

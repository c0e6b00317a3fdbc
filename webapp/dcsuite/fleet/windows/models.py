"""Maintenance windows, their states, and the machines that each names."""

from datetime import datetime, timedelta
from enum import StrEnum

import peewee

from ...core.database import Condition, EnumField, Record, Table, UtcField, now, tuples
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
NEAR = timedelta(days=1)  # so long before the start, people are reminded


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
    is_reminded = peewee.BooleanField(default=False)  # people know that its start is near

    def __str__(self) -> str:
        return self.id

    @property
    def drains_until(self) -> datetime:
        return self.starts_at + timedelta(seconds=self.drain_timeout_seconds)

    @property
    def is_near(self) -> bool:
        return bool(self.starts_at <= now() + NEAR)

    def machine_ids(self) -> list[str]:
        named = WindowMachine.select(WindowMachine.machine).where(WindowMachine.window == self)
        return [machine_id for (machine_id,) in tuples(named)]


def over_before(moment: datetime) -> Condition:
    """Return the condition that a window has ended or was cancelled, and that its end lies before then."""
    return MaintenanceWindow.state.not_in(UNFINISHED) & (MaintenanceWindow.ends_at < moment)


class WindowMachine(Table):
    id = peewee.AutoField()
    window = peewee.ForeignKeyField(MaintenanceWindow, on_delete="CASCADE")
    window_id: str
    machine = peewee.ForeignKeyField(Machine)
    machine_id: str
    is_let_go = peewee.BooleanField(default=False)  # its window is over, as far as this machine goes

    class Meta:
        indexes = ((("window", "machine"), True),)

"""Operations, with their steps, each node's progress and the log."""

from typing import Any, Literal

import peewee

from ..core import logs
from ..core.database import EnumField, Query, Record, Table, UtcField, now
from ..core.lifecycle import Lifecycle
from .failures import Cause, Failure
from .lanes import Lane

PENDING = "PENDING"
RUNNING = "RUNNING"
COMPLETED = "COMPLETED"
FAILED = "FAILED"
OPEN = (PENDING, RUNNING)
OPERATION = Lifecycle(
    "operation", {PENDING: {RUNNING}, RUNNING: {COMPLETED, FAILED}, COMPLETED: set(), FAILED: set()}, "status"
)

# The parts of an operation's result. Each maps names of nodes, or for the last ids of operations, to what is said.
ResultPart = Literal[
    "added",
    "removed",
    "dropped",
    "failed",
    "quarantined",
    "not_erased",
    "staged",
    "reimaged",
    "updated",
    "skipped",
    "confirmed",
    "drift",
    "faults",
    "differences",
    "open_operations",
]


class Operation(Record):
    kind = peewee.TextField()
    subject = peewee.TextField(index=True)  # operations on one subject run in turn
    tenant_id = peewee.TextField(null=True, index=True)
    arguments = peewee.JSONField(default=dict)  # what was asked for; they never change
    state = peewee.JSONField(default=dict)  # what one step leaves for a later one
    result = peewee.JSONField(default=dict)  # for the client
    status = peewee.TextField(default=PENDING, index=True)
    round = peewee.IntegerField(default=1)  # the steps start over when a node is replaced
    reason = peewee.TextField(null=True)
    failures = peewee.JSONField(default=list)  # the nodes that the reason is about, each with its code
    cancel_requested = peewee.BooleanField(default=False)
    runs_beside = peewee.BooleanField(default=False)  # it neither waits for others on its subject, nor holds them up
    ignores_pause = peewee.BooleanField(default=False)
    # A turn lasts until the operation needs another lane, or waits.
    turn = peewee.IntegerField(default=1)
    lane = EnumField(Lane, default=Lane.RECORDS)
    waiting_for = peewee.TextField(null=True)  # in words; while it is set, no worker runs the operation
    wakeups = peewee.IntegerField(default=0)  # counted, so that one which comes during a step is not lost
    request_id = peewee.TextField(null=True, default=logs.request_id)  # of the request that started it
    started_at = UtcField(null=True)
    finished_at = UtcField(null=True)

    class Meta:
        indexes = ((("tenant_id", "created_at"), False),)

    @property
    def steps(self) -> list["Step"]:
        return list(Step.select().where(Step.operation == self).order_by(Step.id))

    def log_after(self, line_id: int) -> Query:
        return LogLine.select().where(LogLine.operation == self, LogLine.id > line_id).order_by(LogLine.id)

    def result_part(self, part: ResultPart) -> dict[str, Any]:
        return dict(self.result.get(part, {}))

    def add_to_result(self, part: ResultPart, values: dict[str, Any]) -> None:
        self.change(result=self.result | {part: self.result_part(part) | values})

    def failed_because_of(self, node_name: str) -> bool:
        return any(failure["node"] == node_name for failure in self.failures)

    def delete_with_its_records(self) -> None:
        steps = Step.select(Step.id).where(Step.operation == self)
        NodeProgress.delete().where(NodeProgress.step.in_(steps)).execute()
        Step.delete().where(Step.operation == self).execute()
        LogLine.delete().where(LogLine.operation == self).execute()
        self.delete_instance()


class Step(Table):
    id = peewee.AutoField()
    operation = peewee.ForeignKeyField(Operation)
    round = peewee.IntegerField()
    key = peewee.TextField()
    name = peewee.TextField()  # its title
    status = peewee.TextField(default=RUNNING)
    is_waiting = peewee.BooleanField(default=False)  # it is RUNNING, and no worker is at it
    reason = peewee.TextField(null=True)
    started_at = UtcField(default=now)
    finished_at = UtcField(null=True)

    class Meta:
        indexes = ((("operation", "round", "key"), True),)

    @property
    def nodes(self) -> list["NodeProgress"]:
        return list(NodeProgress.select().where(NodeProgress.step == self).order_by(NodeProgress.name))


class NodeProgress(Table):
    step = peewee.ForeignKeyField(Step)
    playbook = peewee.TextField()
    name = peewee.TextField()
    status = peewee.TextField(default=RUNNING)
    task = peewee.TextField(null=True)
    code = EnumField(Cause, null=True)
    reason = peewee.TextField(null=True)
    results = peewee.JSONField(default=dict)  # the playbook's `Findings`
    started_at = UtcField(default=now)
    finished_at = UtcField(null=True)

    class Meta:
        indexes = ((("step", "playbook", "name"), True),)

    @property
    def failure(self) -> Failure | None:
        if self.status != FAILED:
            return None
        return Failure(self.name, Cause(self.code or Cause.TASK_FAILED), str(self.reason))


class LogLine(Table):
    id = peewee.BigAutoField()
    operation = peewee.ForeignKeyField(Operation)
    time = UtcField(default=now)
    text = peewee.TextField()


class Worker(Record):
    """A worker on PostgreSQL that is alive, or has not been found dead yet."""

    lease_seconds = peewee.IntegerField()
    beats = peewee.BigIntegerField(default=0)


class Pause(Record):
    """While there is one, no operation starts or takes a step, and no node work begins."""

    reason = peewee.TextField()
    follows_a_restore = peewee.BooleanField(default=False)


class Receipt(Record):
    """The answer to a request that carried an Idempotency-Key."""

    key = peewee.TextField(unique=True)
    request_digest = peewee.TextField()
    answer = peewee.JSONField()


def open_operations() -> Query:
    return Operation.select().where(Operation.status.in_(OPEN))


def occupied_subjects() -> Query:
    """Return a query for the subjects that an operation has to itself."""
    return open_operations().select(Operation.subject).where(~Operation.runs_beside)


def occupant(subject: str) -> Operation | None:
    return open_operations().where(Operation.subject == subject, ~Operation.runs_beside).first()


def open_operation(subject: str) -> Operation | None:
    return open_operations().where(Operation.subject == subject).first()


def wake(condition: Any) -> None:
    """Have the open operations that meet the condition look again at what they wait for."""
    Operation.update(waiting_for=None, wakeups=Operation.wakeups + 1).where(
        condition, Operation.status.in_(OPEN)
    ).execute()

"""What an operation does: steps in order, and steps that clean up if one fails.

The next step follows from the keys of the recorded ones. So an upgrade may add, drop and retitle steps, and must not
change a key.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NoReturn, TypeVar

from ..core import typed_json
from ..core.bulk import insert_all
from ..core.database import db, now, where_in
from ..core.errors import Conflict, DcsError
from ..events.kinds import Kind
from .failures import CANCELLED
from .lanes import Lane, Priority
from .models import COMPLETED, FAILED, OPEN, RUNNING, LogLine, Operation, Step, occupant, wake

Shape = TypeVar("Shape")


class Waiting(Exception):
    """The step is not over. It runs again from its beginning when the operation is woken."""


@dataclass
class Context:
    """What a step is given."""

    operation: Operation
    step: Step
    may_cancel: bool

    def arguments(self, shape: type[Shape]) -> Shape:
        return typed_json.load(shape, self.operation.arguments)

    def state(self, shape: type[Shape]) -> Shape:
        return typed_json.load(shape, self.operation.state)

    def keep_state(self, state: Any) -> None:
        self.operation.change(state=self.operation.state | asdict(state))

    def log(self, text: str) -> None:
        LogLine.create(operation=self.operation, text=text)

    def is_cancelled(self) -> bool:
        cancelled = Operation.select().where(Operation.id == self.operation.id, Operation.cancel_requested)
        return self.may_cancel and cancelled.exists()

    def stop_if_cancelled(self) -> None:
        if self.is_cancelled():
            raise DcsError(CANCELLED)

    def wait_for(self, what: str) -> NoReturn:
        """End the turn until something wakes the operation. Call it outside any transaction."""
        raise Waiting(what)

    def give_way(self) -> None:
        """Let other operations on the subject run beside this one."""
        self.operation.change(runs_beside=True)

    def claim_subject(self) -> None:
        """Have the subject to itself again, as soon as no other operation has it. Call it outside any transaction."""
        with db.atomic():
            other = occupant(self.operation.subject)
            if other is None:
                self.operation.change(runs_beside=False)
        if other and other.id != self.operation.id:
            self.wait_for(f"the operation {other.id} ({other.kind})")

    def start_over(self, reason: str | None = None) -> None:
        """End this step, with a reason as failed, and go on with the first. Call it inside a transaction."""
        self.step.change(status=FAILED if reason else COMPLETED, reason=reason, finished_at=now())
        self.operation.change(round=self.operation.round + 1)


@dataclass(frozen=True)
class StepKind:
    key: str
    title: str
    action: Callable[[Context], None]  # it fails by raising
    lane: Lane = Lane.RECORDS
    has_nothing_to_do: Callable[[], bool] = lambda: False  # then it need not wait for a slot in its lane
    applies_to: Callable[[Operation], bool] = lambda _: True  # an operation that it does not apply to never shows it
    outlasts_a_cancel: bool = False  # stopping there would leave things worse than finishing


@dataclass(frozen=True)
class Workflow:
    """The steps of one kind of operation. One that is among `on_failure` cannot be cancelled, and is tried again."""

    kind: str
    steps: Sequence[StepKind]
    on_failure: Sequence[StepKind] = ()
    preview: Callable[[Operation], dict[str, Any]] = lambda _: {}  # for a dry run, which rolls back what it writes
    priority: Priority = Priority.ASKED_FOR
    failure_kind: Kind = Kind.OPERATION_FAILED  # of the event that tells of its failure

    def __post_init__(self) -> None:
        WORKFLOWS[self.kind] = self

    def start(
        self, subject: str, arguments: Any = None, tenant_id: str | None = None, ignores_pause: bool = False
    ) -> Operation:
        """Record an operation, in the transaction that accepts the request. `arguments` is a dataclass."""
        return Operation.create(
            kind=self.kind,
            subject=subject,
            tenant_id=tenant_id,
            arguments=asdict(arguments) if arguments else {},
            ignores_pause=ignores_pause,
        )

    def begin_each(self, subjects: Sequence[str]) -> dict[str, Context]:
        """Record an operation for each subject, and begin its first step. Return the contexts by subject."""
        first = self.steps[0]
        operations = {subject: Operation(kind=self.kind, subject=subject) for subject in subjects}
        ids = [operation.id for operation in operations.values()]
        insert_all(list(operations.values()))
        insert_all([Step(operation=operation_id, round=1, key=first.key, name=first.title) for operation_id in ids])
        insert_all([LogLine(operation=operation_id, text=f"== {first.title}") for operation_id in ids])
        steps = {step.operation_id: step for step in where_in(Step.select(), Step.operation, ids)}
        return {subject: Context(operation, steps[operation.id], True) for subject, operation in operations.items()}

    def steps_of(self, operation: Operation) -> list[StepKind]:
        return [step_kind for step_kind in self.steps if step_kind.applies_to(operation)]

    def cleans_up_with(self, step_kind: StepKind) -> bool:
        return any(step_kind.key == other.key for other in self.on_failure)

    def may_cancel(self, step_kind: StepKind) -> bool:
        return not (step_kind.outlasts_a_cancel or self.cleans_up_with(step_kind))

    def begin_step(self, operation: Operation, step_kind: StepKind) -> Context:
        """Record that the step has begun, unless it has. A request may begin the first, for work that is urgent."""
        place = {"operation": operation, "round": operation.round, "key": step_kind.key}
        step = Step.get_or_none(**place)
        if step is None:
            with db.atomic():
                step = Step.create(**place, name=step_kind.title)
                LogLine.create(operation=operation, text=f"== {step_kind.title}")
        return Context(operation, step, self.may_cancel(step_kind))

    def next_step(self, operation: Operation) -> StepKind | None:
        """Return the step that is in progress, or else the one after the latest that has ended."""
        steps = self.on_failure if operation.reason else self.steps
        candidates = [step_kind for step_kind in steps if step_kind.applies_to(operation)]
        begun = Step.select().where(Step.operation == operation, Step.round == operation.round)
        statuses = {step.key: step.status for step in begun}
        following = 0
        for index, step_kind in enumerate(candidates):
            if step_kind.key in statuses:
                following = index if statuses[step_kind.key] == RUNNING else index + 1
        return candidates[following] if following < len(candidates) else None


WORKFLOWS: dict[str, Workflow] = {}


def request_cancel(operation: Operation) -> None:
    operation.change(cancel_requested=True)
    wake(Operation.id == operation.id)


def can_be_cancelled(kind: str) -> bool:
    workflow = WORKFLOWS.get(kind)
    return not (workflow and all(workflow.cleans_up_with(step_kind) for step_kind in workflow.steps))


def cancel(operation: Operation) -> Operation:
    with db.atomic():
        operation = operation.fresh()
        if operation.status not in OPEN:
            raise Conflict(f"the operation {operation.id} has ended as {operation.status}")
        if not can_be_cancelled(operation.kind):
            raise Conflict(f"the operation {operation.id} ({operation.kind}) cannot be cancelled")
        request_cancel(operation)
        return operation

"""Carries operations on, a turn at a time. A turn runs steps until the next belongs in another lane, or one waits."""

import errno
import logging

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core import logs, site
from ..core.database import GONE, db, now, tuples
from ..core.errors import DcsError
from . import news, pause
from .failures import CANCELLED, NodesFailed
from .lanes import Lane, Priority, Ticket
from .models import COMPLETED, FAILED, OPEN, OPERATION, PENDING, RUNNING, NodeProgress, Operation, wake
from .workflows import WORKFLOWS, Context, StepKind, Waiting, Workflow

TICKET_KIND = "turn"
CLEAN_UP_ATTEMPTS = 3
_MAX_KEPT_FAILURES = 1000


def due_tickets() -> list[Ticket]:
    """Return a ticket for each operation that can go on. Those on one subject run in turn, the oldest first."""
    columns = (Operation.id, Operation.subject, Operation.kind, Operation.turn, Operation.lane, Operation.runs_beside)
    can_go_on = Operation.waiting_for.is_null() & (Operation.ignores_pause | (pause.current() is None))
    open_ones = Operation.select(*columns, can_go_on).where(Operation.status.in_(OPEN))
    seen_subjects = set()
    tickets = []
    for operation_id, subject, kind, turn, lane, runs_beside, goes_on in tuples(
        open_ones.order_by(Operation.status == PENDING, Operation.created_at)
    ):
        if goes_on and (runs_beside or subject not in seen_subjects):
            priority = WORKFLOWS[kind].priority if kind in WORKFLOWS else Priority.ASKED_FOR
            tickets.append(Ticket(TICKET_KIND, f"{operation_id}-{turn}", lane, priority))
        if not runs_beside:
            seen_subjects.add(subject)
    return tickets


def take_turn(key: str) -> None:
    operation_id, _, turn = key.rpartition("-")
    operation = Operation.get_or_none(id=operation_id, turn=int(turn))
    if operation is None:  # the turn ended just before a crash
        return
    with logs.about(operation_id=operation.id, request_id=operation.request_id, kind=operation.kind):
        while advance(operation.id, operation.lane):
            pass


def advance(operation_id: str, lane: Lane | None) -> bool:
    """Run the operation's next step, and return whether the turn goes on. Without a lane, a step of any is run."""
    operation = Operation.get_by_id(operation_id)
    if operation.status not in OPEN:
        return False
    if pause.holds(operation):
        _end_turn(operation, operation.lane)
        return False
    site.require_room()
    if operation.status == PENDING:
        OPERATION.move(operation, RUNNING, started_at=now())
    workflow = WORKFLOWS.get(operation.kind)
    if workflow is None:
        operation.change(reason=f"this version does not know operations of the kind {operation.kind!r}")
    step_kind = workflow.next_step(operation) if workflow else None
    if workflow is None or step_kind is None:
        with db.atomic():
            OPERATION.move(operation, FAILED if operation.reason else COMPLETED, finished_at=now())
            if operation.reason:
                news.record_failure(operation)
            wake((Operation.subject == operation.subject) & Operation.runs_beside)
        logs.event("operation ended", status=operation.status, reason=operation.reason)
        return False
    is_void = operation.cancel_requested and workflow.may_cancel(step_kind)
    needs_a_slot = not (is_void or step_kind.has_nothing_to_do())
    if needs_a_slot and lane not in (None, step_kind.lane):
        _end_turn(operation, step_kind.lane)
        return False
    return _run_step(workflow, operation, step_kind)


def _end_turn(operation: Operation, lane: Lane) -> None:
    operation.change(turn=operation.turn + 1, lane=lane)


def _wait(context: Context, step_kind: StepKind, what: str) -> None:
    operation = context.operation
    with db.atomic():
        context.step.change(is_waiting=True)
        _end_turn(operation, step_kind.lane)
        if not operation.fresh().wakeups:
            operation.change(waiting_for=what)


def _attempt(context: Context, step_kind: StepKind) -> DcsError | None:
    """Run the step's action, and return why it failed."""
    try:
        context.stop_if_cancelled()
        step_kind.action(context)
    except (Waiting, *GONE):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # the step runs again when there is room
        if context.is_cancelled():  # a delete takes a cluster's nodes from under the step
            return DcsError(CANCELLED)
        if isinstance(error, DcsError):
            return error
        if isinstance(error, MetalError):
            return DcsError(str(error))
        logging.getLogger(__name__).exception("the step %r failed", step_kind.title)
        return DcsError(f"internal error in {step_kind.title!r} ({type(error).__name__}); see the worker's log")
    return None


def _attempt_until_done(context: Context, step_kind: StepKind, cleans_up: bool) -> DcsError | None:
    error = _attempt(context, step_kind)
    for _ in range(CLEAN_UP_ATTEMPTS - 1 if cleans_up else 0):
        if error is None:
            break
        NodeProgress.delete().where(NodeProgress.step == context.step, NodeProgress.status == FAILED).execute()
        error = _attempt(context, step_kind)
    return error


def _record_failure(context: Context, error: DcsError) -> None:
    operation = context.operation
    context.log(f"failed: {error}")
    if operation.reason:
        operation.change(reason=f"{operation.reason}. Then {context.step.name!r} failed: {error}")
        return
    failures = error.failures[:_MAX_KEPT_FAILURES] if isinstance(error, NodesFailed) else []
    listed = [{"node": failure.node, "code": failure.cause, "text": failure.text} for failure in failures]
    operation.change(reason=str(error), failures=listed)


def _run_step(workflow: Workflow, operation: Operation, step_kind: StepKind) -> bool:
    """Return False if the step waits."""
    if operation.wakeups:
        operation.change(wakeups=0)
    context = workflow.begin_step(operation, step_kind)
    if context.step.is_waiting:
        context.step.change(is_waiting=False)
    else:
        logs.event("step began", step=step_kind.title)
    try:
        error = _attempt_until_done(context, step_kind, workflow.cleans_up_with(step_kind))
    except Waiting as waiting:
        _wait(context, step_kind, str(waiting))
        return False
    step = context.step
    with db.atomic():
        if error:
            _record_failure(context, error)
        if step.status == RUNNING:  # else it has started the operation over
            step.change(status=FAILED if error else COMPLETED, reason=error and str(error), finished_at=now())
    logs.event("step ended", step=step_kind.title, status=step.status, reason=step.reason)
    return True

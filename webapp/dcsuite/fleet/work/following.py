"""How an operation's step follows the jobs that it has started."""

from collections.abc import Iterable

from ...core.database import tuples
from ...operations.failures import Failure
from ...operations.models import FAILED, NodeProgress
from ...operations.workflows import Context
from ..standing import changing
from . import jobs
from .models import Work


def not_begun(context: Context, names: Iterable[str]) -> list[str]:
    """Return the machines for which this step has not started a job yet."""
    begun = tuples(NodeProgress.select(NodeProgress.name).where(NodeProgress.step == context.step))
    return sorted(set(names) - {name for (name,) in begun})


def has_begun(context: Context) -> bool:
    return bool(NodeProgress.select().where(NodeProgress.step == context.step).exists())


def failures(context: Context) -> list[Failure]:
    """Return the step's jobs that have failed so far, the earliest first."""
    failed = NodeProgress.select().where(NodeProgress.step == context.step, NodeProgress.status == FAILED)
    in_order = failed.order_by(NodeProgress.finished_at, NodeProgress.name)
    return [progress.failure for progress in in_order if progress.failure]


def _wait_while_any(context: Context, condition: object) -> None:
    count = Work.select().where(condition).count()
    if count:
        context.wait_for(f"the work on {count} {'node' if count == 1 else 'nodes'}")


def await_jobs(context: Context, fail_fast: bool = False) -> list[Failure]:
    """Wait until the step's jobs have ended, or with `fail_fast` until one has failed. Return the failures."""
    if not (fail_fast and failures(context)):
        _wait_while_any(context, Work.step_id == context.step.id)
    return failures(context)


def await_all_jobs(context: Context) -> None:
    """Wait until the jobs of all the operation's steps have ended."""
    _wait_while_any(context, Work.operation_id == context.operation.id)


def call_off_and_await(context: Context) -> None:
    """Have all jobs of the operation end, and wait until they have. It is for the steps that clean up."""
    is_ours = Work.operation_id == context.operation.id
    with changing(machine_id for (machine_id,) in tuples(Work.select(Work.machine).where(is_ours))) as standings:
        for standing in standings:
            if standing.work and standing.work.operation_id == context.operation.id:
                jobs.call_off(standing, str(context.operation.reason))
    await_all_jobs(context)

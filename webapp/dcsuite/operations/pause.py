"""The pause, for upgrades and after a restore. Work in progress ends; nothing else is started, resumed or swept."""

from ..core.database import db
from ..core.errors import Conflict
from .models import RUNNING, Operation, Pause, Step


def current() -> Pause | None:
    return Pause.get_or_none()


def begin(reason: str) -> Pause:
    with db.atomic():
        return current() or Pause.create(reason=reason)


def holds(operation: Operation) -> bool:
    return not operation.ignores_pause and current() is not None


def refuse() -> None:
    pause = current()
    if pause:
        raise Conflict(f"the site is paused ({pause.reason}); try again when an operator has lifted that", "paused")


def count_running_steps() -> int:
    """Count the steps that a worker is carrying out. One that waits for nodes is not among them."""
    is_at_work = (Step.status == RUNNING) & ~Step.is_waiting
    return int(Step.select().join(Operation).where(Operation.status == RUNNING, is_at_work).count())

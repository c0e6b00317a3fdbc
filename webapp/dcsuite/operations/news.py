"""Tells of operations that have failed."""

from collections.abc import Callable
from dataclasses import dataclass

from ..core.database import now
from ..core.wording import first_few
from ..events.kinds import Kind
from ..events.recording import News, record_all
from .failures import CANCELLED, Cause
from .models import Operation
from .workflows import WORKFLOWS

# These say nothing of the hardware. A task may be the tenant's own script.
_NOT_THE_OPERATORS = (Cause.TASK_FAILED, Cause.BYSTANDER, Cause.CALLED_OFF, Cause.FORCED_STOP, Cause.BUSY)
_MAX_NAMED = 3


@dataclass(frozen=True)
class Subject:
    """What an operation is about."""

    words: str  # such as "the machine gpu-017"
    tenant_id: str | None = None  # whose it is, and who alone may read those words
    machine: str | None = None
    cluster_id: str | None = None


# The packages above this one know what a subject's id stands for. Each adds a function that finds its own.
SUBJECT_FINDERS: list[Callable[[str], Subject | None]] = []


def _subject_of(operation: Operation) -> Subject | None:
    return next(filter(None, (find(operation.subject) for find in SUBJECT_FINDERS)), None)


def _once(operation: Operation) -> str | None:
    """What nobody asked for is tried again and again, so its failure is told once a day. Each repair counts."""
    if operation.request_id or _kind_of(operation) != Kind.OPERATION_FAILED:
        return None
    return f"{operation.kind}:{operation.subject}:{now().date()}"


def _kind_of(operation: Operation) -> Kind:
    workflow = WORKFLOWS.get(operation.kind)
    return workflow.failure_kind if workflow else Kind.OPERATION_FAILED


def _for_its_owner(operation: Operation, subject: Subject | None) -> News:
    place = f" on {subject.words}" if subject and subject.tenant_id == operation.tenant_id else ""
    return News(
        _kind_of(operation),
        f"The operation {operation.kind}{place} failed: {operation.reason}",
        tenant_id=operation.tenant_id,
        machine=subject.machine if subject else None,
        cluster_id=subject.cluster_id if subject else None,
        operation_id=operation.id,
        details={"operation_kind": operation.kind, "subject": operation.subject},
        once=_once(operation),
    )


def _for_the_operators(operation: Operation, subject: Subject | None) -> News | None:
    """Name the machines on which a tenant's operation failed. Its reason may quote the tenant, so it is left out."""
    causes = {one["node"]: one["code"] for one in operation.failures if one["code"] not in _NOT_THE_OPERATORS}
    if not (operation.tenant_id and causes):
        return None
    named = first_few([f"{name} ({cause})" for name, cause in causes.items()], _MAX_NAMED)
    return News(
        _kind_of(operation),
        f"A tenant's operation {operation.kind} failed on {', '.join(named)}.",
        machine=next(iter(causes)) if len(causes) == 1 else None,
        cluster_id=subject.cluster_id if subject else None,
        details={"operation_kind": operation.kind, "causes": causes},
        once=_once(operation),
    )


def record_failure(operation: Operation) -> None:
    """Call it in the transaction that ends the operation. One that was only cancelled is no news."""
    if operation.reason == CANCELLED:
        return
    subject = _subject_of(operation)
    record_all(filter(None, [_for_its_owner(operation, subject), _for_the_operators(operation, subject)]))

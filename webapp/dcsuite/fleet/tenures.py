"""The nodes that a holder has had, each with the erase before its use and the one after it."""

from typing import Any

from ..core.database import tuples, where_in
from .driver import Erased, ErasureAfter, Tenure
from .lifecycle import Disks, IronicStatus
from .models import CLEANED, ERASED, Allocation, Erasure, Machine, Node


def _has_result(erasure: Erasure, result: str) -> bool:
    return bool(erasure.disks) and all(disk["result"] == result for disk in erasure.disks)


def _erasure_after(row: Any) -> Erasure | None:
    """Return the first verified erase, or else the latest attempt. One after the node's next use is another's."""
    erasures = Erasure.select().where(Erasure.machine == row.machine, Erasure.created_at > row.allocated_at)
    if row.next_allocated_at:
        erasures = erasures.where(Erasure.created_at <= row.next_allocated_at)
    latest = None
    for latest in erasures.order_by(Erasure.created_at):
        if _has_result(latest, ERASED):
            break
    return latest


def _was_not_written_to(row: Any) -> bool:
    """Else it could not have been clean since. One of Ironic's is also dirty when others have used it."""
    has_been_clean = row.next_allocated_at or row.disks not in (None, Disks.DIRTY)
    return bool(has_been_clean or (row.ironic_status and row.attachment is None))


def _tenure(row: Any, erased_before: Erased | None) -> Tenure:
    after = _erasure_after(row) if row.released_at else None
    if row.unerased_disks:
        outcome = ErasureAfter.DISK_REMOVED
    elif after and _has_result(after, ERASED):
        outcome = ErasureAfter.ERASED
    elif after and _has_result(after, CLEANED):
        outcome = ErasureAfter.CLEANED
    elif row.released_at and _was_not_written_to(row):
        outcome = ErasureAfter.NOT_NEEDED
    elif row.released_at and row.ironic_status == IronicStatus.ELSEWHERE:
        outcome = ErasureAfter.TAKEN
    else:
        outcome = ErasureAfter.NOT_YET
    erased_after = Erased(after.created_at, after.disks, after.erased_by) if after else None
    return Tenure(row.id, row.machine, row.name, row.released_at, erased_before, erased_after, outcome)


def tenures_of(holder: str) -> list[Tenure]:
    later = Allocation.alias()
    is_later = (later.machine == Allocation.machine) & (later.generation > Allocation.generation)
    next_use = later.select(later.id).where(is_later).order_by(later.generation).limit(1)
    following = Allocation.alias()
    facts = Node.disks, Node.ironic_status, Node.attachment
    held: Any = Allocation.select(Allocation, Machine.name, *facts, following.allocated_at.alias("next_allocated_at"))
    held = (
        held.left_outer_join(following, on=following.id == next_use)
        .switch(Allocation)
        .join(Machine)
        .left_outer_join(Node)
    )
    rows = list(held.where(Allocation.holder == holder).order_by(Allocation.allocated_at).namedtuples())
    erasures = tuples(Erasure.select(Erasure.id, Erasure.created_at, Erasure.disks, Erasure.erased_by))
    before = {key: Erased(*values) for key, *values in where_in(erasures, Erasure.id, [row.erasure for row in rows])}
    return [_tenure(row, before.get(row.erasure)) for row in rows]

"""Reads the ledger of credits as metering reads that of allocations, and withdraws a credit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from ..clusters.credits import Credit
from ..core.database import Condition, Query, db, now
from ..core.errors import Conflict
from ..fleet.models import Allocation
from .metering import Periods, Use
from .models import closed_until, require_open

Span = tuple[datetime, datetime]


def with_allocations() -> Query:
    """Return the credits, each with its `allocation`."""
    its_own = Allocation.id == Credit.allocation_id
    return Credit.select(Credit, Allocation).join(Allocation, on=its_own, attr="allocation").switch(Credit)


def overlapping(start: datetime, end: datetime) -> Condition:
    lasted = Credit.ended_at.is_null() | (Credit.ended_at > start)
    was_held = Allocation.released_at.is_null() | (Allocation.released_at > start)
    return (Credit.began_at < end) & (Allocation.allocated_at < end) & lasted & was_held


def end_of(credit: Credit) -> datetime | None:
    """Return when a credit that has its allocation has ended, at the latest with that."""
    return min(filter(None, (credit.ended_at, credit.allocation.released_at)), default=None)


def span_of(credit: Credit) -> Span:
    """Return the time that counts of a credit that has its allocation. One that is open counts until now."""
    start = max(credit.began_at, credit.allocation.allocated_at)
    end = min(filter(None, (end_of(credit), credit.withdrawn_from, now())))
    return start, max(start, end)


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def credited_uses(chosen: Condition, periods: Periods, known_at: datetime) -> Iterator[Use]:
    """Yield the time that is not paid for, of the allocations that `chosen` admits, by the credits known then."""
    times = Credit.began_at, Credit.ended_at, Credit.withdrawn_from, Allocation.allocated_at, Allocation.released_at
    whose = Allocation.id, Allocation.tenant, Allocation.holder, Allocation.profile, Allocation.gpu_count
    known = with_allocations().select(*times, *whose).where(chosen, Credit.created_at <= known_at)
    spans = defaultdict(list)
    for credit in known.where(overlapping(periods.start, periods.end)):
        spans[credit.allocation].append(span_of(credit))
    for held, own in spans.items():
        for span in _joined(own):
            for period_start, microseconds in periods.pieces(held.tenant_id, *span):
                yield Use(held.tenant_id, held.holder, held.profile_id, held.gpu_count, period_start, microseconds)


def withdraw(credit: Credit, reason: str) -> None:
    """Have the tenant pay after all, except for what lies in a closed month."""
    with db.atomic():
        credit = with_allocations().where(Credit.id == credit.id).get()
        if credit.withdrawn_from:
            raise Conflict(f"the credit {credit.id} is withdrawn already")
        start, end = span_of(credit)
        require_open(end, "credit")
        credit.change(withdrawn_from=max(start, closed_until() or start), withdrawal_reason=reason)

"""Reads the ledger of credits as metering reads that of allocations, and withdraws a credit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from ..clusters.credits import Credit
from ..core.database import Condition, Query, db, now
from ..core.errors import Conflict
from ..fleet.models import Allocation
from .metering import MICROSECOND, Use, edges_between
from .models import closed_until, require_open

Span = tuple[datetime, datetime]


def with_allocations() -> Query:
    """Return the credits, each with its `allocation`."""
    its_own = Allocation.id == Credit.allocation_id
    return Credit.select(Credit, Allocation).join(Allocation, on=its_own, attr="allocation").switch(Credit)


def overlapping(start: datetime, end: datetime) -> Condition:
    lasted = Credit.ended_at.is_null() | (Credit.ended_at > start)
    was_held = Allocation.released_at.is_null() | (Allocation.released_at > start)
    return (Credit.began_at < end) & lasted & was_held


def span_of(credit: Credit) -> Span:
    """Return the time that counts of a credit that has its allocation. One that is open counts until now."""
    allocation = credit.allocation  # type: ignore[attr-defined]
    start = max(credit.began_at, allocation.allocated_at)
    end = min(filter(None, (credit.ended_at, credit.withdrawn_from, allocation.released_at, now())))
    return start, max(start, end)


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def credited_uses(chosen: Condition, window: Span, cuts: Iterable[datetime], known_at: datetime) -> Iterator[Use]:
    """Yield the time that is not paid for, of the allocations that `chosen` admits, by the credits known then."""
    start, end = window
    spans = defaultdict(list)
    for credit in with_allocations().where(chosen, overlapping(start, end), Credit.created_at <= known_at):
        spans[credit.allocation].append(span_of(credit))
    periods = list(pairwise(edges_between(start, end, cuts)))
    for allocation, own in spans.items():
        whose = (allocation.tenant_id, allocation.holder, allocation.profile_id, allocation.gpu_count)
        for began_at, ended_at in _joined(own):
            for period_start, period_end in periods:
                time = min(ended_at, period_end) - max(began_at, period_start)
                if time > timedelta():
                    yield Use(*whose, period_start, time // MICROSECOND)


def withdraw(credit: Credit, reason: str) -> None:
    """Have the tenant pay after all, except for what lies in a closed month."""
    with db.atomic():
        credit = with_allocations().where(Credit.id == credit.id).get()
        if credit.withdrawn_from:
            raise Conflict(f"the credit {credit.id} is withdrawn already")
        start, end = span_of(credit)
        require_open(end, "credit")
        credit.change(withdrawn_from=max(start, closed_until() or start), withdrawal_reason=reason)

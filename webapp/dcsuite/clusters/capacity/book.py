"""The arithmetic of promises, for one profile at one moment. It reads and changes nothing.

Everything is a span of some nodes over some time. The supply is the nodes that are in the pool, or will be. A promise
needs the nodes that its tenant has not drawn yet, from its start until the gap after its end. What is left over is
unpromised, and a promise can be kept for as long as that is nowhere below zero.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

NEVER = datetime(9000, 1, 1, tzinfo=UTC)  # later than any end, and a gap can still be added to it


class Span(NamedTuple):
    node_count: int
    start: datetime
    end: datetime = NEVER

    def negated(self) -> "Span":
        return self._replace(node_count=-self.node_count)

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.start < end and start < self.end


class Timeline:
    """The sum of some spans, from one moment on."""

    def __init__(self, beginning: datetime, spans: Iterable[Span]) -> None:
        changes = Counter({beginning: 0})
        for span in spans:
            start = max(span.start, beginning)
            if start < min(span.end, NEVER):
                changes[start] += span.node_count
                changes[span.end] -= span.node_count
        self.moments = sorted(moment for moment in changes if moment < NEVER)
        self._levels = list(accumulate(changes[moment] for moment in self.moments))

    def _index(self, moment: datetime) -> int:
        return max(bisect_right(self.moments, moment) - 1, 0)

    def at(self, moment: datetime) -> int:
        return self._levels[self._index(moment)]

    def steps(self, start: datetime, end: datetime = NEVER) -> Iterator[Span]:
        """Yield the times of one level that overlap this one, in their order."""
        for index in range(self._index(start), len(self.moments)):
            if self.moments[index] >= end:
                return
            following = self.moments[index + 1] if index + 1 < len(self.moments) else NEVER
            yield Span(self._levels[index], self.moments[index], following)

    def lowest(self, start: datetime, end: datetime) -> int:
        return min(step.node_count for step in self.steps(start, end))


@dataclass(frozen=True)
class Promise:
    id: str
    tenant_id: str
    node_count: int
    starts_at: datetime
    ends_at: datetime
    draws: tuple[Span, ...] = ()  # each lasts until its nodes are back in the pool
    outages: tuple[Span, ...] = ()  # of drawn nodes, which need others in their place
    faulty_count: int = 0  # of its drawn nodes. A tenant can forge a fault, so this keeps no node from others

    @property
    def undrawn_count(self) -> int:
        return max(self.node_count - sum(draw.node_count for draw in self.draws), 0)

    def needs(self, gap: timedelta) -> Iterator[Span]:
        """Yield spans whose sum is what it needs of the pool."""
        free_again_at = self.ends_at + gap
        yield Span(self.node_count, self.starts_at, free_again_at)
        for draw in self.draws:
            yield Span(-draw.node_count, self.starts_at, min(draw.end, free_again_at))
        for outage in self.outages:
            yield outage._replace(end=min(outage.end, self.ends_at))


@dataclass(frozen=True)
class Book:
    now: datetime
    gap: timedelta
    unit: int  # nodes are given out in multiples of this
    supply: tuple[Span, ...]
    promises: tuple[Promise, ...] = ()
    unreturned: Mapping[str | None, int] = field(default_factory=dict)  # released and not back, by tenant

    @cached_property
    def free_count(self) -> int:
        return sum(span.node_count for span in self.supply if span.start <= self.now < span.end)

    @cached_property
    def unpromised(self) -> Timeline:
        needs = (span.negated() for promise in self.promises for span in promise.needs(self.gap))
        return Timeline(self.now, [*self.supply, *needs])

    def _in_whole_units(self, node_count: int) -> int:
        return max(node_count - node_count % self.unit, 0)

    def _drawable(self, tenant_id: str | None) -> list[Promise]:
        """Return the tenant's active promises that have nodes left, the one that lasts longest first."""
        own = (promise for promise in self.promises if promise.tenant_id == tenant_id and promise.undrawn_count)
        active = (promise for promise in own if promise.starts_at <= self.now)
        return sorted(active, key=lambda promise: (promise.ends_at, promise.id), reverse=True)

    def undrawn_count(self, tenant_id: str | None) -> int:
        return sum(promise.undrawn_count for promise in self._drawable(tenant_id))

    def _room(self, tenant_id: str | None, end: datetime) -> Iterator[Span]:
        """Yield how many more nodes a tenant may hold at each time before this end.

        Where hardware is lacking, the first to come gets what it was promised. But nodes that it has released are not
        made up for out of another's promise.
        """
        own = self._drawable(tenant_id)
        for step in self.unpromised.steps(self.now, end):
            undrawn = sum(promise.undrawn_count for promise in own if step.start < promise.ends_at + self.gap)
            room = max(step.node_count + undrawn, undrawn - self.unreturned.get(tenant_id, 0))
            yield step._replace(node_count=min(room, self.free_count))

    def most_to_take(self, tenant_id: str | None, ends_at: datetime) -> int:
        """Return how many nodes a cluster with this end can take now."""
        back_at = max(ends_at, self.now) + self.gap
        return self._in_whole_units(min(step.node_count for step in self._room(tenant_id, back_at)))

    def latest_end(self, tenant_id: str | None, node_count: int) -> datetime | None:
        """Return the latest end with which a cluster can take these nodes now, or None if there is none."""
        too_few = (step.start for step in self._room(tenant_id, NEVER) if step.node_count < node_count)
        first = next(too_few, None)
        if first is None:
            return NEVER
        return first - self.gap if first - self.gap > self.now else None

    def draws_for(self, tenant_id: str | None, node_count: int) -> dict[Promise, int]:
        """Return the promises that these nodes would count against, each with how many."""
        draws = {}
        for promise in self._drawable(tenant_id):
            drawn = min(promise.undrawn_count, node_count)
            if drawn:
                draws[promise] = drawn
            node_count -= drawn
        return draws

    def after_taking(self, tenant_id: str | None, node_count: int, ends_at: datetime) -> "Book":
        taken = Span(node_count, self.now, max(ends_at, self.now) + self.gap)
        draws = self.draws_for(tenant_id, node_count)
        promises = tuple(
            replace(promise, draws=(*promise.draws, taken._replace(node_count=draws[promise])))
            if promise in draws
            else promise
            for promise in self.promises
        )
        return replace(self, supply=(*self.supply, taken.negated()), promises=promises)

    def most_to_promise(self, starts_at: datetime, ends_at: datetime) -> int:
        return self._in_whole_units(self.unpromised.lowest(starts_at, ends_at + self.gap))

    def earliest_start(self, node_count: int, not_before: datetime, length: timedelta) -> datetime | None:
        """Return from when these nodes could be promised for so long, or None if no known end frees enough."""
        start = not_before
        for step in self.unpromised.steps(not_before):
            if start >= NEVER or step.start >= start + length + self.gap:
                break
            if step.node_count < node_count:
                start = step.end
        return start if start < NEVER else None

    def lacking(self) -> dict[str, int]:
        """Return how many nodes each promise may lack at its worst moment, by its id. Those that hold are left out."""
        found = {}
        for promise in self.promises:
            needs = Timeline(self.now, promise.needs(self.gap))
            steps = self.unpromised.steps(promise.starts_at, promise.ends_at)
            worst = max(min(-step.node_count, needs.at(max(step.start, promise.starts_at))) for step in steps)
            spare_count = max(self.unpromised.lowest(promise.starts_at, promise.ends_at), 0)
            count = max(worst, 0) + max(promise.faulty_count - spare_count, 0)
            if count:
                found[promise.id] = min(count, promise.node_count)
        return found


def harm(before: Book, after: Book) -> list[Span]:
    """Return the times in which promises lack more nodes than they did, each with how many more."""
    moments = sorted({*before.unpromised.moments, *after.unpromised.moments})
    spans = []
    for start, end in zip(moments, [*moments[1:], NEVER], strict=True):
        more = min(before.unpromised.at(start), 0) - after.unpromised.at(start)
        if more > 0:
            spans.append(Span(more, start, end))
    return spans

"""Reads the ledgers of allocations and volumes, cut exactly at a window's edges, in whole microseconds."""

import functools
import operator
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from typing import Any, NamedTuple

from peewee import PostgresqlDatabase, fn

from ..core.database import db, now
from ..fleet.models import Allocation
from ..volumes.models import StorageUse, Volume

PLACES = 6
MICROSECONDS_IN_AN_HOUR = 3_600_000_000
_NO_TIME = timedelta()
MICROSECOND = timedelta(microseconds=1)


class Use(NamedTuple):
    """What the nodes of one profile were held for in one cluster and period."""

    tenant_id: str
    cluster_id: str
    profile_id: str
    gpu_count: int
    period_start: datetime
    microseconds: int


def rounded(numerator: int, denominator: int) -> Decimal:
    """Half to even, and only once for each figure."""
    whole, rest = divmod(numerator * 10**PLACES, denominator)
    if 2 * rest > denominator or (2 * rest == denominator and whole % 2):
        whole += 1
    return Decimal(f"{whole}e-{PLACES}")


def hours(microseconds: int) -> Decimal:
    return rounded(microseconds, MICROSECONDS_IN_AN_HOUR)


class Periods:
    """A window as far as it has passed, divided at each tenant's own cuts."""

    def __init__(self, start: datetime, end: datetime, cuts_of: Callable[[str], Iterable[datetime]]) -> None:
        self.start = start
        self.end = max(start, min(end, now()))
        self._cuts_of = cuts_of
        self._edges: dict[str, list[datetime]] = {}

    def edges_of(self, tenant_id: str) -> list[datetime]:
        if tenant_id not in self._edges:
            cuts = (cut for cut in self._cuts_of(tenant_id) if self.start < cut < self.end)
            self._edges[tenant_id] = sorted({self.start, self.end, *cuts})
        return self._edges[tenant_id]

    def pieces(self, tenant_id: str, began_at: datetime, ended_at: datetime) -> Iterator[tuple[datetime, int]]:
        """Yield the start of each period that this time overlaps, and the microseconds that they share."""
        edges = self.edges_of(tenant_id)
        for period in _periods_between(edges, began_at, ended_at):
            time = min(ended_at, edges[period + 1]) - max(began_at, edges[period])
            if time > _NO_TIME:
                yield edges[period], time // MICROSECOND


def _periods_between(edges: list[datetime], began_at: datetime, ended_at: datetime) -> range:
    first = max(bisect_right(edges, began_at) - 1, 0)
    past_the_last = min(bisect_left(edges, ended_at), len(edges) - 1)
    return range(first, past_the_last)


def _as_stored(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def _holds(chosen: Any, start: datetime, end: datetime) -> Iterator[tuple[Any, list[datetime], list[datetime]]]:
    """Yield each cluster and profile with when its holds began and ended. A row for each of a year's would be slow."""
    joined = fn.STRING_AGG if isinstance(db.obj, PostgresqlDatabase) else fn.GROUP_CONCAT
    ended_at = fn.COALESCE(Allocation.released_at, _as_stored(end))
    columns = Allocation.holder, Allocation.profile, Allocation.gpu_count, Allocation.tenant
    moments = (joined(moment.cast("text"), ",") for moment in (Allocation.allocated_at, ended_at))
    overlapping = Allocation.select(*columns, *moments).where(
        chosen, Allocation.allocated_at < end, ended_at > _as_stored(start)
    )
    for *key, beginnings, ends in db.execute(overlapping.group_by(*columns)).fetchall():
        parse = datetime.fromisoformat
        yield key, list(map(parse, beginnings.split(","))), list(map(parse, ends.split(",")))


def _time_within(start: datetime, end: datetime, beginnings: list[datetime], ends: list[datetime]) -> timedelta:
    if start <= min(beginnings) and max(ends) <= end:  # as most are
        lengths = map(operator.sub, ends, beginnings)
    else:
        lengths = map(operator.sub, map(min, ends, repeat(end)), map(max, beginnings, repeat(start)))
    return sum((length for length in lengths if length > _NO_TIME), _NO_TIME)


def uses(chosen: Any, periods: Periods) -> list[Use]:
    """Sum up the holds that `chosen` admits, for each period. An open hold counts until now."""
    stored_edges_of = functools.cache(lambda tenant_id: list(map(_as_stored, periods.edges_of(tenant_id))))
    found = []
    for (cluster_id, profile_id, gpu_count, tenant_id), beginnings, ends in _holds(chosen, periods.start, periods.end):
        moments = periods.edges_of(tenant_id)
        edges = stored_edges_of(tenant_id)
        for period in _periods_between(edges, min(beginnings), max(ends)):
            time = _time_within(edges[period], edges[period + 1], beginnings, ends)
            if time:
                found.append(Use(tenant_id, cluster_id, profile_id, gpu_count, moments[period], time // MICROSECOND))
    return found


class VolumeUse(NamedTuple):
    """What one volume with its snapshots has taken up in one period."""

    volume: Volume
    period_start: datetime
    gib_microseconds: int


def volume_uses(chosen: Any, periods: Periods) -> Iterator[VolumeUse]:
    """Cut the ledger of the volumes that `chosen` admits into the periods."""
    lasted = StorageUse.ended_at.is_null() | (StorageUse.ended_at > periods.start)
    rows = StorageUse.select(StorageUse, Volume).join(Volume).where(chosen, StorageUse.began_at < periods.end, lasted)
    for row in rows:
        ended_at = row.ended_at or periods.end
        for period_start, microseconds in periods.pieces(row.volume.tenant_id, row.began_at, ended_at):
            yield VolumeUse(row.volume, period_start, row.size_gib * microseconds)


def by_day(chosen: Any, start: datetime, end: datetime) -> list[dict[str, Any]]:
    """Days in UTC, without those on which nothing was held."""
    first_midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    midnights = [first_midnight + timedelta(days=day + 1) for day in range((min(end, now()) - first_midnight).days)]
    of_nodes: Counter[Any] = Counter()
    of_gpus: Counter[Any] = Counter()
    for use in uses(chosen, Periods(start, end, lambda _: midnights)):
        of_nodes[use.period_start.date()] += use.microseconds
        of_gpus[use.period_start.date()] += use.microseconds * use.gpu_count
    return [
        {"day": day, "node_hours": hours(of_nodes[day]), "gpu_hours": hours(of_gpus[day])} for day in sorted(of_nodes)
    ]

"""Reads the ledgers of allocations and volumes, cut exactly at a window's edges, in whole microseconds."""

import operator
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise, repeat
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


def edges_between(start: datetime, end: datetime, cuts: Iterable[datetime]) -> list[datetime]:
    """Return the edges of the periods into which the cuts divide a window, as far as it has passed."""
    end = min(end, now())
    return sorted({start, end, *(cut for cut in cuts if start < cut < end)}) if start < end else []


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


def uses(chosen: Any, start: datetime, end: datetime, cuts: Iterable[datetime]) -> list[Use]:
    """Sum up the holds that `chosen` admits, for each period between the cuts. An open hold counts until now."""
    moments = edges_between(start, end, cuts)
    if not moments:
        return []
    end = moments[-1]
    edges = list(map(_as_stored, moments))
    found = []
    for (cluster_id, profile_id, gpu_count, tenant_id), beginnings, ends in _holds(chosen, start, end):
        first = max(bisect_right(edges, min(beginnings)) - 1, 0)
        past_the_last = min(bisect_left(edges, max(ends)), len(edges) - 1)
        for period in range(first, past_the_last):
            time = _time_within(edges[period], edges[period + 1], beginnings, ends)
            if time:
                found.append(Use(tenant_id, cluster_id, profile_id, gpu_count, moments[period], time // MICROSECOND))
    return found


class VolumeUse(NamedTuple):
    """What one volume with its snapshots has taken up in one period."""

    volume: Volume
    period_start: datetime
    gib_microseconds: int


def volume_uses(chosen: Any, start: datetime, end: datetime, cuts: Iterable[datetime]) -> Iterator[VolumeUse]:
    """Cut the ledger of the volumes that `chosen` admits at the window's edges, and at the cuts."""
    edges = edges_between(start, end, cuts)
    overlaps = (StorageUse.began_at < end) & (StorageUse.ended_at.is_null() | (StorageUse.ended_at > start))
    for row in StorageUse.select(StorageUse, Volume).join(Volume).where(chosen, overlaps):
        for period_start, period_end in pairwise(edges):
            time = min(row.ended_at or end, period_end) - max(row.began_at, period_start)
            if time > _NO_TIME:
                yield VolumeUse(row.volume, period_start, row.size_gib * (time // MICROSECOND))


def by_day(chosen: Any, start: datetime, end: datetime) -> list[dict[str, Any]]:
    """Days in UTC, without those on which nothing was held."""
    first_midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    midnights = (first_midnight + timedelta(days=day + 1) for day in range((min(end, now()) - first_midnight).days))
    of_nodes: Counter[Any] = Counter()
    of_gpus: Counter[Any] = Counter()
    for use in uses(chosen, start, end, midnights):
        of_nodes[use.period_start.date()] += use.microseconds
        of_gpus[use.period_start.date()] += use.microseconds * use.gpu_count
    return [
        {"day": day, "node_hours": hours(of_nodes[day]), "gpu_hours": hours(of_gpus[day])} for day in sorted(of_nodes)
    ]

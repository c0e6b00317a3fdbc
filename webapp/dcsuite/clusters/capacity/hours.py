"""The node-hours of reservations: how many were promised, and how many of those clusters used."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ...core.database import now, where_in
from .book import NEVER, Span, Timeline
from .models import Draw, FormerSize, Reservation


@dataclass(frozen=True)
class Use:
    """Times are those of one node, added up."""

    reserved: timedelta
    used: timedelta

    @property
    def unused(self) -> timedelta:
        return self.reserved - self.used


def _sizes(reservation: Reservation, former_sizes: list[FormerSize]) -> list[Span]:
    """Return the sizes that the reservation has had, each with its time."""
    closes_at = reservation.cancelled_at or reservation.ends_at
    sizes = []
    since = reservation.starts_at
    for former in former_sizes:
        sizes.append(Span(former.node_count, since, former.ended_at))
        since = former.ended_at
    return [*sizes, Span(reservation.node_count, since, closes_at)]


def _use(sizes: list[Span], drawn: list[Span], start: datetime, end: datetime) -> Use:
    promised = Timeline(start, sizes)
    taken = Timeline(start, drawn)
    moments = sorted(moment for moment in {*promised.moments, *taken.moments} if moment < end)
    reserved = timedelta()
    used = timedelta()
    for moment, following in zip(moments, [*moments[1:], end], strict=False):
        reserved += promised.at(moment) * (following - moment)
        used += min(promised.at(moment), taken.at(moment)) * (following - moment)
    return Use(reserved, used)


def use_between(reservations: Sequence[Reservation], start: datetime, end: datetime) -> dict[str, Use]:
    """Return the use of each reservation by its id, cut at these edges. Nothing after now counts."""
    ids = [reservation.id for reservation in reservations]
    former_sizes = defaultdict(list)
    for size in where_in(FormerSize.select().order_by(FormerSize.id), FormerSize.reservation, ids):
        former_sizes[size.reservation_id].append(size)
    drawn = defaultdict(list)
    for draw in where_in(Draw.select(), Draw.reservation, ids):
        drawn[draw.reservation_id].append(Span(draw.node_count, draw.began_at, draw.ended_at or NEVER))
    end = min(end, now())
    return {one.id: _use(_sizes(one, former_sizes[one.id]), drawn[one.id], start, end) for one in reservations}

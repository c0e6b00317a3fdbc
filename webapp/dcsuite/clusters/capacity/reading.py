"""Fills a `Book` from the records, in a few queries however many nodes there are."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from ...core.database import tuples
from ...fleet.driver import Absence, ProfileSpec, StockedUnit
from ...fleet.drivers import fleet
from ..lifecycle import CLUSTER, DELETED, FAILED
from ..models import Cluster
from .book import NEVER, Book, Promise, Span
from .models import ClusterEnd, Draw, Reservation, open_draws, open_reservations
from .times import erase_gap

_LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)  # a window that is overdue still keeps its machines


def _ends_of_clusters() -> dict[str, datetime]:
    """A burn-in or a retest ends by itself, and is taken to last as long as an erase."""
    ends = dict(tuples(ClusterEnd.select(ClusterEnd.cluster, ClusterEnd.due_at)))
    is_alive = Cluster.state.in_(CLUSTER.moves.keys() - {FAILED, DELETED})
    of_no_tenant = Cluster.select(Cluster.id, Cluster.created_at).where(is_alive, Cluster.tenant.is_null())
    return ends | {key: created_at + erase_gap() for key, created_at in tuples(of_no_tenant)}


class _Losses(NamedTuple):
    faulty_count: int
    outages: list[Span]


class _Reader:
    def __init__(self, profile: ProfileSpec, at: datetime, is_hopeful: bool) -> None:
        self._profile = profile
        self._at = at
        self._is_hopeful = is_hopeful
        self._gap = erase_gap()
        self._ends = _ends_of_clusters()
        self._units = fleet().stock(profile.id)
        self._held: dict[str | None, list[StockedUnit]] = defaultdict(list)
        for unit in self._units:
            self._held[unit.holder].append(unit)
        self._absences: dict[str, list[Absence]] = defaultdict(list)
        for absence in fleet().absences(profile.id, _LONG_AGO, NEVER):
            self._absences[absence.machine_id].append(absence)

    def _erased_after(self, moment: datetime) -> datetime:
        """What is late is expected a whole gap from now. Hope keeps to the plan until that has failed."""
        if not self._is_hopeful:
            return max(moment, self._at) + self._gap
        return moment + self._gap if moment + self._gap > self._at else NEVER

    def _absences_of(self, unit: StockedUnit) -> list[Absence]:
        return [absence for key in unit.machine_ids for absence in self._absences.get(key, ())]

    def _back_at(self, unit: StockedUnit) -> datetime:
        """Return from when the unit is in the pool."""
        after_windows = [self._erased_after(absence.ends_at) for absence in self._absences_of(unit)]
        if unit.is_unfit or (unit.is_in_maintenance and not after_windows):
            return NEVER
        back_at = self._at
        if unit.holder:
            back_at = self._erased_after(self._ends.get(unit.holder, NEVER))
        elif unit.erasing_since:
            back_at = self._erased_after(unit.erasing_since)
            if self._is_hopeful and back_at < NEVER:
                back_at = self._at
        return max([back_at, *after_windows])

    def _outage(self, unit: StockedUnit, cluster_ends_at: datetime) -> Span:
        absences = self._absences_of(unit)
        start = min(absence.work_starts_at for absence in absences)
        end = max(absence.ends_at for absence in absences)
        return Span(len(unit.machine_ids), start, min(end, cluster_ends_at))

    def _losses(self, cluster_id: str, drawn_count: int) -> _Losses:
        """Return what a cluster lacks of the nodes that it has drawn. Its other nodes make up for some."""
        unit_size = self._profile.allocation_unit
        sound = [unit for unit in self._held[cluster_id] if not unit.is_unfit]
        away = [unit for unit in sound if self._absences_of(unit)]
        surplus = len(sound) - drawn_count // unit_size
        ends_at = self._ends.get(cluster_id, NEVER)
        outages = [self._outage(unit, ends_at) for unit in away[max(surplus, 0) :]]
        return _Losses(max(-surplus, 0) * unit_size, outages)

    def _promises(self, asking_id: str | None) -> tuple[Promise, ...]:
        reservations = open_reservations(self._at).where(Reservation.profile_id == self._profile.id)
        drawn = open_draws().where(Draw.reservation.in_(reservations.select(Reservation.id)))
        draws = defaultdict(list)
        by_cluster = defaultdict(list)
        for draw in drawn.order_by(Draw.id):
            back_at = self._erased_after(self._ends.get(draw.cluster_id, NEVER))
            draws[draw.reservation_id].append(Span(draw.node_count, self._at, back_at))
            by_cluster[draw.cluster_id].append(draw)
        faulty: Counter[str] = Counter()
        outages: dict[str, list[Span]] = defaultdict(list)
        for cluster_id, its_draws in by_cluster.items():
            if cluster_id != asking_id:
                losses = self._losses(cluster_id, sum(draw.node_count for draw in its_draws))
                faulty[its_draws[0].reservation_id] += losses.faulty_count
                outages[its_draws[0].reservation_id] += losses.outages
        return tuple(
            Promise(
                id=reservation.id,
                tenant_id=reservation.tenant_id,
                node_count=reservation.node_count,
                starts_at=reservation.starts_at,
                ends_at=reservation.ends_at,
                draws=tuple(draws[reservation.id]),
                outages=tuple(outages[reservation.id]),
                faulty_count=faulty[reservation.id],
            )
            for reservation in reservations
        )

    def book(self, asking_id: str | None) -> Book:
        returns: Counter[datetime] = Counter()
        unreturned: Counter[str | None] = Counter()
        for unit in self._units:
            returns[self._back_at(unit)] += len(unit.machine_ids)
            if unit.released_by and not unit.holder:
                unreturned[unit.released_by] += len(unit.machine_ids)
        supply = tuple(Span(count, back_at) for back_at, count in returns.items() if back_at < NEVER)
        return Book(self._at, self._gap, self._profile.allocation_unit, supply, self._promises(asking_id), unreturned)


def read_book(profile: ProfileSpec, at: datetime, asking_id: str | None = None) -> Book:
    """Return the book by which requests are judged.

    The spares that a cluster will need for a maintenance window are kept from all but that cluster, which is asking.
    """
    return _Reader(profile, at, is_hopeful=False).book(asking_id)


def read_hopeful_book(profile: ProfileSpec, at: datetime) -> Book:
    """Return the book by which a risk is judged. In it, an erase is no worry until it outlasts the gap."""
    return _Reader(profile, at, is_hopeful=True).book(None)

"""Decides how many free nodes a cluster may take, given what is promised to others and who waits ahead of it."""

from collections.abc import Collection
from datetime import datetime
from functools import cached_property

from ...core.database import now
from ...fleet.driver import ProfileSpec
from ...fleet.drivers import fleet
from ..forming.placement import Free, Shortage
from ..models import Cluster, NodeGroup
from . import draws, ends, line
from .book import NEVER
from .line import Books, Demand, Waiter
from .models import Reservation, open_reservations
from .times import erase_gap


class Outlook:
    """What is left for somebody who asks now, behind those who have waited since before `in_line_since`."""

    def __init__(self, in_line_since: datetime | None, asking_id: str | None = None) -> None:
        self.at = now()
        self._asking_id = asking_id
        self._in_line_since = in_line_since

    @cached_property
    def _ahead(self) -> list[Waiter]:
        since = self._in_line_since
        return [waiter for waiter in line.waiters() if waiter.operation.created_at < since] if since else []

    @cached_property
    def _contested_ids(self) -> set[str]:
        reserved = open_reservations(self.at).select(Reservation.profile_id).distinct()
        awaited = {profile.id for waiter in self._ahead for profile in waiter.demand.node_counts}
        return awaited | {reservation.profile_id for reservation in reserved}

    def is_contested(self, profile_ids: Collection[str]) -> bool:
        """Say whether anybody has a claim on these profiles. If not, all that is free can be had."""
        return not self._contested_ids.isdisjoint(profile_ids)

    @cached_property
    def books(self) -> Books:
        books = Books(self.at, self._asking_id)
        for waiter in self._ahead:
            books.keep_for(waiter)
        return books

    def most_for_a_create(self, profile: ProfileSpec, tenant_id: str | None, ends_at: datetime | None) -> int:
        """Return the size of the largest cluster that the tenant would get now, with this end or with none."""
        book = self.books.of(profile)
        own_end = ends_at or NEVER
        most = book.most_to_take(tenant_id, own_end)
        drawn_before = 0  # from reservations that last longer, which a cluster draws on first
        for promise, drawn in book.draws_for(tenant_id, book.free_count).items():
            with_its_end = book.most_to_take(tenant_id, min(promise.ends_at, own_end))
            if with_its_end > drawn_before:
                most = max(most, with_its_end)
            drawn_before += drawn
        return most


class Admission:
    """One cluster's asking for nodes. What has no place in line, such as a repair, goes ahead of those that wait."""

    def __init__(self, cluster: Cluster, in_line_since: datetime | None = None) -> None:
        self._cluster = cluster
        self._outlook = Outlook(in_line_since if cluster.tenant_id else None, cluster.id)

    def _ends_at(self) -> datetime:
        """A burn-in or a retest is taken to last as long as an erase."""
        if self._cluster.tenant_id is None:
            return self._outlook.at + erase_gap()
        end = ends.of(self._cluster)
        return end.due_at if end else NEVER

    def most(self, profile: ProfileSpec) -> int | None:
        """Return how many more nodes the cluster may take, or None if it may take all that are free."""
        if not self._outlook.is_contested([profile.id]):
            return None
        return self._outlook.books.of(profile).most_to_take(self._cluster.tenant_id, self._ends_at())

    def narrowed(self, groups: Collection[NodeGroup], free: Free) -> Free:
        """Return as many of the free units as the cluster may take."""
        narrowed = dict(free)
        for profile in {group.profile for group in groups}:
            most = self.most(profile)
            if most is not None:
                narrowed[profile.name] = free[profile.name][: most // profile.allocation_unit]
        return narrowed

    def claim(self, node_counts: dict[ProfileSpec, int]) -> None:
        """Refuse unless the cluster may take these nodes, and draw them from its tenant's reservations.

        Call it in the transaction that takes them. Only a cluster that has no nodes yet gets a reservation's end.
        """
        if not self._outlook.is_contested([profile.id for profile in node_counts]):
            return
        cluster = self._cluster
        books = self._outlook.books
        is_new = not (cluster.is_in_use or cluster.member_rows().exists())
        demand = Demand(cluster.tenant_id, node_counts, self._ends_at(), is_new and not cluster.deletion_protection)
        shortages = books.shortages(demand)
        if shortages:
            raise Shortage(shortages)
        for profile, count in node_counts.items():
            for promise, drawn in books.of(profile).draws_for(cluster.tenant_id, count).items():
                draws.add(cluster, promise.id, drawn)
        if books.end_for(demand) < demand.ends_at:
            ends.attach_to_reservation(cluster, self._outlook.at)
            ends.announce_change(cluster, ", with its reservation")


def count_spares(cluster: Cluster, group: NodeGroup) -> int:
    """Count the free nodes that may replace some of the group's. They are whole allocation units."""
    free_count = sum(map(len, fleet().offers(group.profile_id)))
    most = Admission(cluster).most(group.profile)
    return free_count if most is None else min(most, free_count)


def count_to_lend(profile: ProfileSpec, wanted: int) -> int:
    """Return how many of the wanted free nodes our own work may borrow. Each may break up an allocation unit."""
    outlook = Outlook(None)
    if not outlook.is_contested([profile.id]):
        return wanted
    most = outlook.books.of(profile).most_to_take(None, outlook.at + erase_gap())
    return min(wanted, most // profile.allocation_unit)


def can_lend_a_partner(profile: ProfileSpec) -> bool:
    """Say whether a retest may take a free node as its partner."""
    return count_to_lend(profile, 1) > 0

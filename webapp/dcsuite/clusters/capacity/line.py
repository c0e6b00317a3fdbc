"""The creates that wait for capacity, in the order in which they came, and what each keeps from those behind it."""

import functools
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from ...core import typed_json
from ...core.database import now, tuples, where_in
from ...fleet.driver import ProfileSpec
from ...fleet.drivers import fleet
from ...operations.models import FAILED, Operation, Step, open_operations
from ..contracts import Arguments
from ..forming.placement import shortage_in_words
from ..lifecycle import PENDING
from ..models import Cluster, NodeGroup
from .book import NEVER, Book
from .models import ClusterEnd
from .reading import read_book
from .times import in_words, longest_wait

WAITING_STEP_KEY = "wait_for_capacity"


@dataclass(frozen=True)
class Demand:
    """The nodes that a cluster asks for."""

    tenant_id: str | None
    node_counts: dict[ProfileSpec, int]
    ends_at: datetime
    may_end_with_a_reservation: bool = False


@dataclass(frozen=True)
class Waiter:
    operation: Operation
    demand: Demand
    keeps_nodes: bool  # from those behind it, also while they are too few for it


def wait_seconds_of(operation: Operation) -> int:
    return typed_json.load(Arguments, operation.arguments).wait_seconds


def deadline_of(operation: Operation) -> datetime:
    return operation.created_at + timedelta(seconds=wait_seconds_of(operation))


def _having_waited_in_vain(tenant_ids: set[str]) -> set[str]:
    """Return the tenants of whom a wait has just ended without nodes.

    For as long again as that lasted they keep none, or else waiting again and again would keep the pool idle for free.
    """
    moment = now()
    waits = Step.select(Operation.tenant_id, Operation.created_at, Step.finished_at).join(Operation)
    is_recent = Operation.created_at > moment - 2 * longest_wait()
    in_vain = tuples(waits.where(is_recent, Step.key == WAITING_STEP_KEY, Step.status == FAILED))
    return {
        tenant_id
        for tenant_id, began_at, ended_at in where_in(in_vain, Operation.tenant_id, tenant_ids)
        if moment - ended_at < ended_at - began_at
    }


def waiters() -> list[Waiter]:
    """Return the line. A create is in it from when it is accepted until it has its nodes."""
    pending = Cluster.select(Cluster.id).where(Cluster.state == PENDING)
    going_on = open_operations().where(
        Operation.subject.in_(pending), ~Operation.cancel_requested, Operation.reason.is_null()
    )
    operations = [one for one in going_on.order_by(Operation.created_at) if wait_seconds_of(one)]
    ids = [operation.subject for operation in operations]
    protected = {cluster.id for cluster in where_in(pending.where(Cluster.deletion_protection), Cluster.id, ids)}
    ends = {end.cluster_id: end.due_at for end in where_in(ClusterEnd.select(), ClusterEnd.cluster, ids)}
    profile_of = functools.cache(fleet().profile)
    counts: dict[str, dict[ProfileSpec, int]] = defaultdict(lambda: defaultdict(int))
    for group in where_in(NodeGroup.select().order_by(NodeGroup.id), NodeGroup.cluster, ids):
        counts[group.cluster_id][profile_of(group.profile_id)] += group.node_count
    keeping_none = _having_waited_in_vain({operation.tenant_id for operation in operations})
    line = []
    for operation in operations:
        key = operation.subject
        demand = Demand(operation.tenant_id, dict(counts[key]), ends.get(key, NEVER), key not in protected)
        line.append(Waiter(operation, demand, keeps_nodes=operation.tenant_id not in keeping_none))
    return line


class Books:
    """The books of all profiles at one moment, each read when it is first needed, less what waiters keep."""

    def __init__(self, at: datetime, asking_id: str | None = None) -> None:
        self._at = at
        self._asking_id = asking_id
        self._books: dict[str, Book] = {}
        self._kept: dict[str, int] = defaultdict(int)

    def of(self, profile: ProfileSpec) -> Book:
        if profile.id not in self._books:
            self._books[profile.id] = read_book(profile, self._at, self._asking_id)
        return self._books[profile.id]

    def _fits(self, demand: Demand, ends_at: datetime) -> bool:
        counts = demand.node_counts.items()
        return all(self.of(profile).most_to_take(demand.tenant_id, ends_at) >= count for profile, count in counts)

    def end_for(self, demand: Demand) -> datetime:
        """Return the end that the cluster gets: its own, or that of a reservation on which it draws.

        One that has no end of its own and lies wholly within reservations always ends with them, so that the time
        after them can be promised to others. Any other does only if it would not fit otherwise.
        """
        draws = [self.of(profile).draws_for(demand.tenant_id, count) for profile, count in demand.node_counts.items()]
        with_reservation = min((promise.ends_at for some in draws for promise in some), default=NEVER)
        if not demand.may_end_with_a_reservation or with_reservation >= demand.ends_at:
            return demand.ends_at
        is_within = sum(sum(some.values()) for some in draws) == sum(demand.node_counts.values())
        if (is_within and demand.ends_at == NEVER) or not self._fits(demand, demand.ends_at):
            return with_reservation
        return demand.ends_at

    def keep_for(self, waiter: Waiter) -> None:
        """Keep from later ones as much as this one could take now. What it could not use anyway stays free."""
        demand = waiter.demand
        if not waiter.keeps_nodes and self.shortages(demand):
            return
        ends_at = self.end_for(demand)
        for profile, count in demand.node_counts.items():
            book = self.of(profile)
            kept = min(count, book.most_to_take(demand.tenant_id, ends_at))
            if kept:
                self._books[profile.id] = book.after_taking(demand.tenant_id, kept, ends_at)
                self._kept[profile.id] += kept

    def shortages(self, demand: Demand) -> list[str]:
        """Say of each profile that has too few nodes for the demand how many it has, and why no more."""
        ends_at = self.end_for(demand)
        found = []
        for profile, count in demand.node_counts.items():
            book = self.of(profile)
            most = book.most_to_take(demand.tenant_id, ends_at)
            if most >= count:
                continue
            reasons = []
            if self._kept[profile.id]:
                reasons.append(f"{self._kept[profile.id]} more are kept for earlier creates that wait")
            if book.free_count > most:
                reasons.append(f"{book.free_count - most} more are promised to reservations")
            latest_end = book.latest_end(demand.tenant_id, count)
            if latest_end:
                reasons.append(f"it would fit with an end no later than {in_words(latest_end)}")
            words = shortage_in_words(profile, most, count)
            found.append(f"{words} ({', and '.join(reasons)})" if reasons else words)
        return found

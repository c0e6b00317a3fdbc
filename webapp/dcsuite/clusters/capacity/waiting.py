"""Lets a create wait for capacity. It holds no thread and no node meanwhile, and the worker wakes it."""

from datetime import datetime
from typing import NoReturn

from ...core.database import now
from ...core.errors import Invalid
from ...events.kinds import Kind
from ...events.recording import record
from ...fleet.drivers import fleet
from ...operations.models import Operation, wake
from ...operations.workflows import Context
from ..forming.placement import Shortage, by_profile
from ..models import Cluster, cluster_of
from . import line
from .line import Books
from .times import in_words, longest_wait


def may_wait(operation: Operation) -> bool:
    return line.wait_seconds_of(operation) > 0


def require_it_could_fit(cluster: Cluster, wait_seconds: int) -> None:
    """Refuse a wait that is too long, or that would be in vain even if every node were free and sound."""
    longest_seconds = int(longest_wait().total_seconds())
    if wait_seconds > longest_seconds:
        raise Invalid("capacity_wait_seconds", f"can be {longest_seconds} at most on this site")
    shortages = []
    for profile, count in by_profile({group: group.node_count for group in cluster.node_groups}).items():
        total = len(fleet().stock(profile.id)) * profile.allocation_unit
        if total < count:
            shortages.append(f"{profile.name} has {total} nodes in all, {count} needed, so waiting would not help")
    if shortages:
        raise Shortage(shortages)


def _waiting_for(shortage: Shortage, deadline: datetime) -> str:
    return f"capacity, until {in_words(deadline)}: {shortage.details}"


def wait_or_give_up(context: Context, shortage: Shortage) -> NoReturn:
    operation = context.operation
    deadline = line.deadline_of(operation)
    if now() >= deadline:
        raise Shortage([shortage.details, f"it has waited until {in_words(deadline)}"])
    what = _waiting_for(shortage, deadline)
    cluster = cluster_of(context)
    summary = f"The cluster {cluster.name} waits for {what}."
    about = {"tenant_id": cluster.tenant_id, "cluster_id": cluster.id, "operation_id": operation.id}
    record(Kind.CAPACITY_AWAITED, summary, once=operation.id, **about)
    context.log(f"it waits for {what}")
    context.wait_for(what)


def announce_grant(context: Context) -> None:
    """Tell that the cluster has its nodes, if it was told to be waiting for them."""
    operation = context.operation
    if operation.turn > 1:
        cluster = cluster_of(context)
        summary = f"The cluster {cluster.name} has its nodes, and is being formed."
        about = {"tenant_id": cluster.tenant_id, "cluster_id": cluster.id, "operation_id": operation.id}
        record(Kind.CAPACITY_GRANTED, summary, **about)


def wake_those_due() -> None:
    """Wake each create whose nodes can be had or whose time is up, and keep true what the others say they wait for."""
    moment = now()
    books = Books(moment)
    for waiter in line.waiters():
        operation = waiter.operation
        shortages = books.shortages(waiter.demand)
        books.keep_for(waiter)
        if operation.waiting_for is None:  # it is awake
            continue
        deadline = line.deadline_of(operation)
        what = _waiting_for(Shortage(shortages), deadline)
        if not shortages or moment >= deadline:
            wake(Operation.id == operation.id)
        elif what != operation.waiting_for:
            still_waits = (Operation.id == operation.id) & Operation.waiting_for.is_null(False)
            Operation.update(waiting_for=what).where(still_waits).execute()

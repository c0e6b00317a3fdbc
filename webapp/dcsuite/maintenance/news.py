"""Tells of windows: the operators of all of one, each tenant of its own nodes, and each machine's history."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import fold

from ..clusters.models import Cluster, Member, NodeGroup
from ..clusters.outages import Outage
from ..core.database import tuples, where_in
from ..core.wording import time_in_words
from ..events.kinds import Kind
from ..events.recording import News, record, record_all
from ..fleet import history
from ..fleet.models import Machine
from ..fleet.windows.models import Action, MaintenanceWindow, RunningJobs

_LONGEST_NAMES = 150
# Each completes "The maintenance window ...".
_HAPPENINGS = {
    Kind.WINDOW_SCHEDULED: "is planned from {start} to {end}",
    Kind.WINDOW_CHANGED: "has changed, and is from {start} to {end}",
    Kind.WINDOW_APPROACHING: "starts at {start}, and lasts until {end}",
    Kind.WINDOW_STARTED: "has started, and lasts until {end}",
    Kind.WINDOW_ENDED: "has ended",
    Kind.WINDOW_CANCELLED: "from {start} to {end} is cancelled",
}


class _Audience(NamedTuple):
    cluster_id: str
    cluster_name: str
    tenant_id: str


def in_brief(names: Collection[str]) -> str:
    """Return the names with ranges, or only their number if that is still long."""
    folded = fold(names)
    return folded if len(folded) <= _LONGEST_NAMES else f"{len(names)} machines"


def _what_tenants_must_know(window: MaintenanceWindow, kind: Kind, has_the_head: bool) -> Iterator[str]:
    if kind in (Kind.WINDOW_ENDED, Kind.WINDOW_CANCELLED):
        return
    if window.action == Action.SWAP:
        yield "Spares take their place where they can, and their own disks are then erased, /scratch included."
    if window.message:
        yield window.message if window.message.endswith((".", "!", "?")) else f"{window.message}."
    if has_the_head:
        yield "The head node is among them. Unless a spare takes its place, no job runs on any node meanwhile."
    if kind != Kind.WINDOW_STARTED:
        yield "Only jobs with a time limit that ends before it start there."
    if window.running_jobs == RunningJobs.REQUEUE:
        yield f"Jobs that still run at {time_in_words(window.drains_until)} are ended, and batch jobs are queued again."


def _members_by_audience(machine_ids: Collection[str]) -> dict[_Audience, list[tuple[str, bool]]]:
    """Return each member's host name, and whether it is the head node."""
    columns = Cluster.id, Cluster.name, Cluster.tenant, Member.hostname, Member.is_head
    members = Member.select(*columns).join(NodeGroup).join(Cluster).where(Cluster.tenant.is_null(False))
    found = defaultdict(list)
    for *audience, hostname, is_head in where_in(tuples(members), Member.machine_id, machine_ids):
        found[_Audience(*audience)].append((hostname, is_head))
    return found


def _details(window: MaintenanceWindow) -> dict[str, Any]:
    return {"window_id": window.id, "starts_at": window.starts_at, "ends_at": window.ends_at, "action": window.action}


def _happening(window: MaintenanceWindow, kind: Kind) -> str:
    return _HAPPENINGS[kind].format(start=time_in_words(window.starts_at), end=time_in_words(window.ends_at))


def tell_tenants(window: MaintenanceWindow, kind: Kind, machine_ids: Collection[str]) -> None:
    told = []
    for audience, members in _members_by_audience(machine_ids).items():
        hostnames = sorted(hostname for hostname, _ in members)
        opening = (
            f"Maintenance of {in_brief(hostnames)} in the cluster {audience.cluster_name} {_happening(window, kind)}."
        )
        advice = _what_tenants_must_know(window, kind, any(is_head for _, is_head in members))
        details = _details(window) | {"nodes": hostnames, "message": window.message}
        summary = " ".join([opening, *advice])
        told.append(News(kind, summary, audience.tenant_id, cluster_id=audience.cluster_id, details=details))
    record_all(told)


def tell_operators(window: MaintenanceWindow, kind: Kind, machine_ids: Collection[str]) -> None:
    names = [name for (name,) in where_in(tuples(Machine.select(Machine.name)), Machine.id, machine_ids)]
    summary = f"The maintenance window {window.name} for {in_brief(names)} {_happening(window, kind)}."
    record(kind, summary, details=_details(window) | {"name": window.name, "machines": fold(names)})


def write_history(window: MaintenanceWindow, kind: Kind, machine_ids: Collection[str], actor: str | None) -> None:
    text = f"The maintenance window {window.name} {_happening(window, kind)}."
    history.record_all(history.line(key, history.Kind.MAINTENANCE, text, actor=actor) for key in machine_ids)


def tell_all(window: MaintenanceWindow, kind: Kind, actor: str | None = None) -> None:
    machine_ids = window.machine_ids()
    tell_operators(window, kind, machine_ids)
    tell_tenants(window, kind, machine_ids)
    if kind != Kind.WINDOW_APPROACHING:
        write_history(window, kind, machine_ids, actor)


def _tell_of_nodes(kind: Kind, cluster: Cluster, outages: list[Outage], what: str) -> None:
    """`what` completes a sentence that begins with the nodes, and is fit for the tenant and the operator alike."""
    if not outages:
        return
    hostnames = [outage.hostname for outage in outages]
    names = [outage.name for outage in outages]
    window = {"window_id": outages[0].window_id}
    for_the_tenant = f"Maintenance of {in_brief(hostnames)} in the cluster {cluster.name}: {what}."
    for_operators = f"Maintenance of {in_brief(names)}: {what}."
    record(
        kind, for_the_tenant, tenant_id=cluster.tenant_id, cluster_id=cluster.id, details=window | {"nodes": hostnames}
    )
    record(kind, for_operators, cluster_id=cluster.id, details=window | {"machines": fold(names)})
    text = f"In its maintenance window: {what}."
    history.record_all(history.line(outage.machine_id, history.Kind.MAINTENANCE, text) for outage in outages)


def swapped(cluster: Cluster, outages: list[Outage]) -> None:
    _tell_of_nodes(Kind.NODE_REPLACED, cluster, outages, "a spare has taken over")


def not_swapped(cluster: Cluster, outages: list[Outage], why: str) -> None:
    _tell_of_nodes(Kind.WINDOW_CHANGED, cluster, outages, f"drained instead of swapped, since {why}")

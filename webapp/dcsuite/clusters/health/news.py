"""Tells of the faults and repairs in clusters: the tenant by host names, and the operators by machines."""

from collections.abc import Iterator
from typing import Any

from ...events.kinds import Kind
from ...events.models import Event, still_open
from ...events.recording import News, record_all
from ...operations.models import Operation
from ...operations.news import SUBJECT_FINDERS, Subject
from ..lifecycle import READY, READY_DEGRADED
from ..models import Cluster, Fault, Member

_LOST = "it has lost its power, or cannot be reached"  # the fleet's own words speak of its BMC


def _for_the_tenant(cluster: Cluster, kind: Kind, summary: str, **about: Any) -> Iterator[News]:
    """A burn-in and a retest have no tenant, and their operations tell how they went."""
    if cluster.tenant_id:
        yield News(kind, summary, tenant_id=cluster.tenant_id, cluster_id=cluster.id, **about)


def _for_the_operators(cluster: Cluster, kind: Kind, summary: str, machine: str) -> News:
    return News(kind, summary, machine=machine, cluster_id=cluster.id)


def of_fault(cluster: Cluster, member: Member) -> Iterator[News]:
    """Yield the news of a fault that begins. The fleet has told the operators of one that a sweep found."""
    summary = f"The node {member.hostname} of the cluster {cluster.name} has a fault: {member.fault or _LOST}"
    yield from _for_the_tenant(cluster, Kind.NODE_FAULTY, summary, details={"hostname": member.hostname})
    if member.fault:
        summary = f"{member.name} has a fault in a cluster: {member.fault}"
        yield _for_the_operators(cluster, Kind.MACHINE_FAULTY, summary, member.name)


def of_recovery(cluster: Cluster, fault: Fault) -> Iterator[News]:
    summary = f"The node {fault.hostname} of the cluster {cluster.name} works again."
    yield from _for_the_tenant(cluster, Kind.NODE_RECOVERED, summary, details={"hostname": fault.hostname})
    unrecovered = still_open(Event.machine, Kind.MACHINE_FAULTY, Kind.MACHINE_RECOVERED)
    if unrecovered.where(Event.machine == fault.name).exists():  # else the fleet has told them
        summary = f"{fault.name} no longer has this fault: {fault.cause}"
        yield _for_the_operators(cluster, Kind.MACHINE_RECOVERED, summary, fault.name)


def record_condition(cluster: Cluster, state: str) -> None:
    """Tell the tenant if the cluster, which is about to get this state, becomes degraded or stops being so."""
    if state == READY_DEGRADED and cluster.state != READY_DEGRADED:
        summary = f"The cluster {cluster.name} is degraded. Its page, and dcs cluster show, say why."
        record_all(_for_the_tenant(cluster, Kind.CLUSTER_DEGRADED, summary))
    elif state == READY and cluster.state == READY_DEGRADED:
        record_all(_for_the_tenant(cluster, Kind.CLUSTER_RECOVERED, f"The cluster {cluster.name} is whole again."))


def _record_step_of_repair(cluster: Cluster, member: Member, operation: Operation, kind: Kind, what: str) -> None:
    summary = f"The node {member.hostname} of the cluster {cluster.name} {what}."
    details = {"hostname": member.hostname}
    told = _for_the_tenant(cluster, kind, summary, operation_id=operation.id, details=details)
    record_all([*told, _for_the_operators(cluster, kind, f"{member.name} {what} in its cluster.", member.name)])


def record_repair_started(cluster: Cluster, member: Member, operation: Operation) -> None:
    _record_step_of_repair(cluster, member, operation, Kind.REPAIR_STARTED, "is being replaced by a spare")


def record_replaced(cluster: Cluster, member: Member, operation: Operation) -> None:
    _record_step_of_repair(cluster, member, operation, Kind.NODE_REPLACED, "was replaced by a spare")


def _find_cluster(subject: str) -> Subject | None:
    """What runs beside a cluster's operations has a subject such as ID/health."""
    cluster = Cluster.get_or_none(id=subject.partition("/")[0])
    return Subject(f"the cluster {cluster.name}", cluster.tenant_id, cluster_id=cluster.id) if cluster else None


SUBJECT_FINDERS.append(_find_cluster)

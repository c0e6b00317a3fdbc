"""An operator replaces a faulty node of a tenant's cluster.

The operation is the tenant's, since its log holds what the tenant's scripts print. The record here lets operators
follow it all the same, in the outline that `api.outlines` gives, and tells the tenant who asked for it.
"""

import peewee

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import fold

from ..clusters.capacity.admission import count_spares
from ..clusters.changing import replacing
from ..clusters.contracts import Arguments
from ..clusters.models import Cluster, Member, NodeGroup
from ..core import typed_json
from ..core.database import Table, db
from ..core.errors import Conflict
from ..fleet import history
from ..fleet.models import MISSES_UNTIL_GONE, Machine
from ..fleet.selection import Report
from ..identity import audit
from ..identity.models import AuditEvent, User
from ..operations.models import LogLine, Operation


class Intervention(Table):
    operation = peewee.ForeignKeyField(Operation, primary_key=True)
    machine = peewee.ForeignKeyField(Machine)
    operator = peewee.TextField()


def _cluster_with(machine_id: str) -> Cluster | None:
    """Return the tenant's cluster that has the machine as a member."""
    clusters = Cluster.select().join(NodeGroup).join(Member)
    return clusters.where(Member.machine_id == machine_id, Cluster.tenant.is_null(False)).first()


def _require_faulty(machine: Machine, member: Member) -> None:
    """A replacement erases the node's own disks, which a tenant need not put up with while the node is sound."""
    is_unwell = machine.health == "Critical" or machine.missed_polls >= MISSES_UNTIL_GONE
    if not (member.fault or member.node.is_lost or member.node.is_blamed or is_unwell):
        raise Conflict(f"{machine} has no fault on record. To take a sound node out, schedule a maintenance window")


def _tell_the_tenants_audit(operator: User, cluster: Cluster, machine: Machine, operation: Operation) -> None:
    """The request's own event may name machines of several tenants, so it is the installation's."""
    AuditEvent.create(
        actor_id=operator.id,
        actor=str(operator),
        action="replace_node",
        target=f"/v1/clusters/{cluster.id}",
        outcome=audit.SUCCEEDED,
        request_id=operation.request_id,
        details={"node": machine.name, "operation_id": operation.id},
        **cluster.scope._asdict(),
    )


def _replace(operator: User, cluster: Cluster, machine: Machine, drain_timeout_seconds: int) -> Operation:
    member = cluster.member(machine.id)
    _require_faulty(machine, member)
    operation = replacing.request_replacement(cluster, member, drain_timeout_seconds, is_the_operators=True)
    if not count_spares(cluster, member.group):
        raise Conflict(f"insufficient capacity: the profile {member.group.profile.name} has no spare for {machine}")
    Intervention.create(operation=operation, machine=machine, operator=str(operator))
    _tell_the_tenants_audit(operator, cluster, machine, operation)
    LogLine.create(operation=operation, text=f"The operator {operator} has asked to replace {member.hostname}")
    text = f"An operator has asked to replace it in the cluster {cluster.id}."
    history.record(machine.id, history.Kind.FAULT, text, actor=str(operator), operation_id=operation.id)
    return operation


def replace_nodes(report: Report, operator: User, drain_timeout_seconds: int) -> None:
    """Call it in the transaction that accepts the request. A cluster has one node replaced at a time."""
    for chosen in report.machines:
        cluster = _cluster_with(chosen.id) if chosen.cluster_id else None
        if cluster is None:
            report.unchanged(chosen.id)
            report.explain(chosen.id, "it is in no tenant's cluster")
            continue
        with report.refusing(chosen.id), db.atomic():
            operation = _replace(operator, cluster, Machine.get_by_id(chosen.id), drain_timeout_seconds)
            report.started(chosen.id, operation.id)
            leaving = typed_json.load(Arguments, operation.arguments).leaving
            report.explain(chosen.id, f"the disks of {fold(leaving)} are erased")

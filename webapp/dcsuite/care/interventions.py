"""An operator replaces a faulty node of a tenant's cluster.

The operation is the tenant's, since its log holds what the tenant's scripts print. The record here lets operators
follow it all the same, in the outline that `api.outlines` gives, and tells the tenant who asked for it.
"""

import peewee

from ..clusters.changing import replacing
from ..clusters.models import Cluster, Member, NodeGroup
from ..core.database import Table
from ..core.errors import Conflict
from ..fleet import history
from ..fleet.drivers import fleet
from ..fleet.models import MISSES_UNTIL_GONE, Machine
from ..identity.models import User
from ..operations.models import LogLine, Operation


class Intervention(Table):
    operation = peewee.ForeignKeyField(Operation, primary_key=True)
    machine = peewee.ForeignKeyField(Machine)
    operator = peewee.TextField()


def cluster_with(machine: Machine) -> Cluster:
    """Return the tenant's cluster that has the machine as a member."""
    clusters = Cluster.select().join(NodeGroup).join(Member)
    cluster: Cluster | None = clusters.where(Member.machine_id == machine.id, Cluster.tenant.is_null(False)).first()
    if cluster is None:
        raise Conflict(f"{machine} is in no tenant's cluster, so there is nothing to replace")
    return cluster


def _require_faulty(machine: Machine, member: Member) -> None:
    """A replacement erases the node's own disks, which a tenant need not put up with while the node is sound."""
    is_unwell = machine.health == "Critical" or machine.missed_polls >= MISSES_UNTIL_GONE
    if not (member.fault or member.node.is_lost or member.node.is_blamed or is_unwell):
        raise Conflict(f"{machine} has no fault on record. To take a sound node out, schedule a maintenance window")


def replace_for_tenant(operator: User, cluster: Cluster, machine: Machine, drain_timeout_seconds: int) -> Operation:
    """Call it in the transaction that accepts the request."""
    member = cluster.member(machine.id)
    _require_faulty(machine, member)
    operation = replacing.request_replacement(cluster, member, drain_timeout_seconds, is_the_operators=True)
    if not fleet().offers(member.group.profile_id):
        raise Conflict(f"insufficient capacity: the profile {member.group.profile.name} has no spare for {machine}")
    Intervention.create(operation=operation, machine=machine, operator=str(operator))
    LogLine.create(operation=operation, text=f"The operator {operator} has asked to replace {member.hostname}")
    text = f"An operator has asked to replace it in the cluster {cluster.id}."
    history.record(machine.id, history.Kind.FAULT, text, actor=str(operator), operation_id=operation.id)
    return operation

"""Swaps a spare in for a node, on request or as a repair. It is done whole, or the cluster is put back as it was."""

from ...core.database import db
from ...core.errors import Conflict
from ...core.guarding import guarded
from ...fleet.driver import OFF
from ...fleet.drivers import fleet
from ...identity import audit
from ...operations.lanes import Lane
from ...operations.models import Operation, open_operation
from ...operations.workflows import Context, StepKind, Workflow
from .. import quotas, requests
from ..contracts import Arguments
from ..forming import membership, steps
from ..health import condition
from ..lifecycle import IN_USE, JOINING, LEAVING
from ..lifetime import preview_plan
from ..models import Cluster, Member, NodeGroup, cluster_of
from ..software import stacks
from . import resizing

DRAIN_SECONDS = 900


def _may_be_dead(member: Member) -> bool:
    return bool(member.fault or (member.node.alert and member.node.observed_power == OFF))


def request_replacement(
    cluster: Cluster, member: Member, drain_timeout_seconds: int = DRAIN_SECONDS, is_automatic: bool = False
) -> Operation:
    requests.require_idle(cluster)
    obstacle = condition.why_not_replaceable(cluster, member)
    if obstacle:
        raise Conflict(f"{member}: {obstacle}")
    cluster.running_head()
    requests.require_touchable(member)
    if not is_automatic:
        quotas.require_few_suspects(cluster.tenant)
    members = cluster.members()
    leaving = membership.with_their_units(members, {member.name})
    silent = [other for other in members if (other in leaving or _may_be_dead(other)) and not other.is_head]
    arguments = Arguments(
        node_counts={member.group.name: sum(other.group_id == member.group_id for other in members)},
        leaving=[other.name for other in leaving],
        replaced_node=member.name,
        is_automatic=is_automatic,
        silent=[other.name for other in silent],
        drain_timeout_seconds=drain_timeout_seconds,
    )
    return requests.start(REPLACE, cluster, arguments)


def _repair_one_node(cluster: Cluster) -> None:
    head = cluster.head
    if not cluster.is_in_use or head is None or head.is_stopped or open_operation(cluster.id):
        return
    for member in cluster.with_their_nodes(cluster.member_rows().where(Member.fault.is_null(False))):
        if not (member.node.used_by or condition.why_not_repaired(cluster, member)):
            operation = request_replacement(cluster, member, is_automatic=True)
            details = {"node": member.name, "operation_id": operation.id}
            audit.by_system("replace_node", f"/v1/clusters/{cluster.id}", cluster.scope, **details)
            return


def start_due_repairs() -> None:
    with_faults = NodeGroup.select(NodeGroup.cluster).join(Member).where(Member.fault.is_null(False))
    for cluster in Cluster.select().where(Cluster.auto_repair, Cluster.state.in_(IN_USE), Cluster.id.in_(with_faults)):
        with guarded(f"repairing the cluster {cluster}"), db.atomic():
            _repair_one_node(cluster.fresh())


def _swap(context: Context) -> None:
    with db.atomic():
        cluster = cluster_of(context)
        for member in cluster.members(LEAVING):
            if member.name == context.arguments(Arguments).replaced_node and not member.node.is_suspect:
                fleet().report_suspicion(cluster.id, member.name, member.node.alert or "its cluster had it replaced")
        resizing.release_leavers(context)
        added = {member.name: member.hostname for member in cluster.member_rows().where(Member.state == JOINING)}
        context.operation.add_to_result("added", added)
        steps.hand_over(context)


# The old node's jobs run on while the spare boots. Configuring the spare cuts the old node off.
REPLACE = Workflow(
    condition.REPLACE_KIND,
    [
        StepKind("set_the_node_aside", "Set the node aside", lambda context: resizing.set_aside(context, [])),
        steps.RESERVE,
        *steps.BOOT,
        StepKind("drain_the_node", "Drain the node", resizing.drain_leavers, Lane.TENANTS),
        *steps.JOIN,
        StepKind("open_the_spare_to_jobs", "Open the spare to jobs", resizing.reconfigure, Lane.TENANTS),
        stacks.APPLY,
        StepKind("swap_the_nodes", "Swap the nodes", _swap),
    ],
    resizing.PUT_BACK,
    preview_plan,
)

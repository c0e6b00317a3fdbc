"""Swaps a spare in for a node, on request or as a repair. It is done whole, or the cluster is put back as it was."""

from ...core.database import db
from ...core.errors import Conflict
from ...core.guarding import guarded
from ...events.kinds import Kind
from ...fleet.driver import OFF
from ...fleet.drivers import fleet
from ...identity import audit
from ...operations.lanes import Lane
from ...operations.models import Operation, occupant
from ...operations.workflows import Context, StepKind, Workflow
from .. import quotas, requests
from ..contracts import Arguments
from ..forming import membership, placement, steps
from ..health import condition, news
from ..lifecycle import IN_USE, JOINING, LEAVING
from ..lifetime import preview_plan
from ..models import Cluster, Member, NodeGroup, cluster_of
from ..ports import publishing
from ..software import stacks
from . import renewing, resizing, succession

DRAIN_SECONDS = 900


def request_replacement(
    cluster: Cluster,
    member: Member,
    drain_timeout_seconds: int = DRAIN_SECONDS,
    is_automatic: bool = False,
    is_the_operators: bool = False,
) -> Operation:
    requests.require_idle(cluster, is_urgent=True)
    obstacle = condition.why_not_replaceable(cluster, member)
    if obstacle:
        raise Conflict(f"{member}: {obstacle}")
    members = cluster.members()
    head = members[0]
    leaving = membership.with_their_units(members, {member.name})
    if head in leaving:
        requests.require_touchable(head)
    else:
        cluster.running_head()
    requests.require_touchable(member)
    if not (is_automatic or is_the_operators):
        quotas.require_few_suspects(cluster.tenant)
    silent = [other for other in members if (other in leaving or other.may_be_dead) and not other.is_head]
    if head in leaving and not _works(head):
        silent.append(head)
    arguments = Arguments(
        node_counts={member.group.name: sum(other.group_id == member.group_id for other in members)},
        leaving=[other.name for other in leaving],
        replaced_node=member.name,
        former_head=head.name if head in leaving else None,
        is_automatic=is_automatic,
        silent=[other.name for other in silent],
        drain_timeout_seconds=drain_timeout_seconds,
    )
    operation = requests.start(REPLACE_HEAD if head in leaving else REPLACE, cluster, arguments)
    news.record_repair_started(cluster, member, operation)
    return operation


def _works(head: Member) -> bool:
    """Say whether the head node may be expected to answer. A BMC that is gone says nothing about that."""
    is_dead = head.node.is_lost and bool(head.fault or head.node.observed_power == OFF)
    return not (head.is_down_on_purpose or is_dead)


def _has_a_warm_spare(cluster: Cluster, member: Member) -> bool:
    domains = {other.node.fabric_domain for other in cluster.members()}
    return any(placement.is_warm_for(unit, member.group, domains) for unit in fleet().offers(member.group.profile_id))


def _repair_one_node(cluster: Cluster) -> None:
    head = cluster.head
    if not cluster.is_in_use or head is None or head.is_stopped or occupant(cluster.id):
        return
    for member in cluster.with_their_nodes(cluster.member_rows().where(Member.fault.is_null(False))):
        can_be_reached = member.is_head or _works(head)
        if can_be_reached and not (member.node.used_by or condition.why_not_repaired(cluster, member)):
            # A warm spare is kept so that a job which has lost a GPU need not wait.
            drain_seconds = 0 if _has_a_warm_spare(cluster, member) else DRAIN_SECONDS
            operation = request_replacement(cluster, member, drain_seconds, is_automatic=True)
            details = {"node": member.name, "operation_id": operation.id}
            audit.by_system("replace_node", f"/v1/clusters/{cluster.id}", cluster.scope, **details)
            return


def start_due_repairs() -> None:
    with_faults = NodeGroup.select(NodeGroup.cluster).join(Member).where(Member.fault.is_null(False))
    for cluster in Cluster.select().where(Cluster.auto_repair, Cluster.state.in_(IN_USE), Cluster.id.in_(with_faults)):
        with guarded(f"repairing the cluster {cluster}"), db.atomic():
            _repair_one_node(cluster.fresh())


def exchange_nodes(context: Context) -> None:
    """Release the nodes that leave, and hand their spares over."""
    with db.atomic():
        cluster = cluster_of(context)
        successors = cluster.successors()
        publishing.follow_successors(cluster, successors)
        stacks.follow_successors(cluster, successors)
        resizing.release_leavers(context)
        added = {member.name: member.hostname for member in cluster.member_rows().where(Member.state == JOINING)}
        context.operation.add_to_result("added", added)
        steps.hand_over(context)


def _swap(context: Context) -> None:
    with db.atomic():
        cluster = cluster_of(context)
        for member in cluster.members(LEAVING):
            news.record_replaced(cluster, member, context.operation)
            if member.name == context.arguments(Arguments).replaced_node and not member.node.is_suspect:
                fleet().report_suspicion(cluster.id, member.name, member.node.alert or "its cluster had it replaced")
        exchange_nodes(context)


_SET_ASIDE = StepKind("set_the_node_aside", "Set the node aside", lambda context: resizing.set_aside(context, []))
_SWAP = StepKind("swap_the_nodes", "Swap the nodes", _swap)

# The old node's jobs run on while the spare boots. Configuring the spare cuts the old node off.
REPLACE = Workflow(
    condition.REPLACE_KIND,
    [
        _SET_ASIDE,
        steps.RESERVE,
        *steps.BOOT,
        StepKind("drain_the_node", "Drain the node", resizing.drain_leavers, Lane.TENANTS),
        *steps.JOIN,
        StepKind("open_the_spare_to_jobs", "Open the spare to jobs", resizing.reconfigure, Lane.TENANTS),
        StepKind("start_the_requeued_jobs", "Start the requeued jobs", renewing.open_to_jobs, Lane.TENANTS),
        stacks.APPLY,
        _SWAP,
    ],
    resizing.PUT_BACK,
    preview_plan,
    failure_kind=Kind.REPAIR_FAILED,
)
REPLACE_HEAD = Workflow(
    condition.REPLACE_HEAD_KIND,
    [_SET_ASIDE, steps.RESERVE, *steps.BOOT, *succession.STEPS, stacks.APPLY, _SWAP],
    succession.PUT_BACK,
    preview_plan,
    failure_kind=Kind.REPAIR_FAILED,
)

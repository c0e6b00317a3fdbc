"""Growing and shrinking a node group. Either is done whole, or the cluster is put back as it was."""

from typing import Any

from ...core.database import db, now
from ...core.errors import Conflict, DcsError, Invalid
from ...operations.failures import CANCELLED
from ...operations.lanes import Lane
from ...operations.models import Operation
from ...operations.playbooks import require_success
from ...operations.workflows import Context, StepKind, Workflow
from .. import credits, quotas, requests
from ..contracts import Arguments, Progress
from ..forming import membership, steps
from ..health import condition
from ..lifecycle import ACTIVE, LEAVING, MEMBER, NEW
from ..lifetime import preview_plan
from ..models import Cluster, Member, NodeGroup, cluster_of
from ..planning import plan_for
from ..software import configuring, stacks
from ..software.scheduler import Drain, scheduler_of


def _group_to_resize(cluster: Cluster, name: str | None, named: list[Member]) -> NodeGroup:
    groups = {group.name: group for group in cluster.node_groups}
    if not name and named:
        name = named[0].group.name
    if not name and len(groups) == 1:
        (name,) = groups
    if name not in groups:
        raise Invalid("node_group", f"must be one of {', '.join(groups)}")
    for member in named:
        if member.group.name != name:
            raise Invalid("nodes", f"{member} is not in the group {name}; resize one group at a time")
    return groups[name]


def _request_shrinking(
    cluster: Cluster, group: NodeGroup, present: list[Member], named: list[Member], node_count: int, drain_seconds: int
) -> Operation:
    head = cluster.running_head()
    leaving = membership.with_their_units(present, {member.name for member in named})
    if head in leaving:
        raise Invalid("nodes", f"would remove the head node {head.hostname}")
    if head in present and not node_count:
        raise Invalid("node_count", f"would remove the head node {head.hostname}")
    if len(leaving) > len(present) - node_count:
        raise Invalid("nodes", "would split an allocation unit")
    if node_count < len(present):
        requests.require_unprotected(cluster)
    elif node_count == group.node_count:
        raise Conflict(f"the group {group.name} has {node_count} nodes already")
    arguments = Arguments(
        node_counts={group.name: node_count},
        leaving=[member.name for member in leaving],
        drain_timeout_seconds=drain_seconds,
    )
    return requests.start(SHRINK, cluster, arguments)


def resize(cluster: Cluster, request: dict[str, Any]) -> Operation:
    requests.require_idle(cluster)
    cluster.running_head()
    found = (cluster.member(key, lambda text: Invalid("nodes", text)) for key in request.get("nodes", []))
    named = list(dict.fromkeys(found))
    group = _group_to_resize(cluster, request.get("node_group"), named)
    present = [member for member in cluster.members() if member.group_id == group.id]
    remaining = len(present) - len(named)
    node_count = request.get("node_count", remaining)
    if named and node_count > remaining:
        raise Invalid("nodes", f"names {len(named)} to remove, so node_count can be {remaining} at most")
    requests.require_whole_units(group.profile, node_count, "node_count")
    if node_count <= len(present):
        return _request_shrinking(cluster, group, present, named, node_count, request["drain_timeout_seconds"])
    with quotas.claiming(cluster.tenant):
        return requests.start(GROW, cluster, Arguments(node_counts={group.name: node_count}))


def set_aside(context: Context, busy_hostnames: list[str]) -> None:
    """Mark the members that the plan removes as leaving."""
    with db.atomic():
        cluster = cluster_of(context)
        members = cluster.members()
        if any(member.state == LEAVING for member in members):  # this has been done, and jobs may have moved since
            return
        removed = set(plan_for(cluster, context.arguments(Arguments), members, busy_hostnames).remove)
        for member in members:
            if member.name in removed:
                MEMBER.move(member, LEAVING)
                context.log(f"{member}: leaves, as {member.hostname}")


def _choose_leavers(context: Context) -> None:
    drained = scheduler_of(cluster_of(context)).drain(context, Drain())
    set_aside(context, drained.busy_hostnames)


def seconds_left_to_drain(context: Context) -> float:
    """A step that runs again after a restart keeps its deadline."""
    seconds_gone = (now() - context.step.started_at).total_seconds()
    return float(max(context.arguments(Arguments).drain_timeout_seconds - seconds_gone, 0))


def drain_leavers(context: Context) -> None:
    cluster = cluster_of(context)
    seconds_left = seconds_left_to_drain(context)
    leaving = cluster.members(LEAVING)
    scheduler_of(cluster).drain(context, Drain(leaving, seconds_left))
    stacks.drain(context, cluster, leaving, seconds_left)


def reconfigure(context: Context) -> None:
    require_success(configuring.configure(context, cluster_of(context)).values())


def release_leavers(context: Context) -> Cluster:
    """Call it in a transaction."""
    cluster = cluster_of(context)
    if not cluster.is_in_use:
        raise DcsError(CANCELLED)
    leaving = cluster.members(LEAVING)
    if leaving:
        context.operation.add_to_result("removed", {member.name: member.hostname for member in leaving})
    membership.release(cluster, leaving)
    return cluster


def _finish_shrinking(context: Context) -> None:
    with db.atomic():
        cluster = release_leavers(context)
        for name, node_count in context.arguments(Arguments).node_counts.items():
            NodeGroup.get(cluster=cluster, name=name).change(node_count=node_count)
        condition.update_state(cluster)


def restore_members(context: Context) -> None:
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.is_in_use:  # else the delete has taken them all
            new_members = cluster.members(*NEW)
            credits.for_a_failed_start(context.operation, cluster, new_members)
            membership.release(cluster, new_members)
            for member in cluster.member_rows().where(Member.state == LEAVING):
                MEMBER.move(member, ACTIVE)


def _restore_configuration(context: Context) -> None:
    if cluster_of(context).is_in_use and context.state(Progress).has_configured:
        reconfigure(context)


def resume(context: Context) -> None:
    cluster = cluster_of(context)
    if not cluster.is_in_use:
        return
    scheduler = scheduler_of(cluster)
    scheduler.drain(context, Drain())
    faulty = [member for member in cluster.member_rows() if member.fault]
    if faulty:  # Slurm forgets the state of a node that it has lost
        scheduler.drain(context, Drain(faulty, is_for_a_fault=True))


_RESTORE_CONFIGURATION = StepKind(
    "restore_the_configuration", "Restore the configuration", _restore_configuration, Lane.TENANTS
)
PUT_BACK = [
    StepKind("keep_the_nodes", "Keep the nodes", restore_members),
    _RESTORE_CONFIGURATION,
    StepKind("resume_the_nodes", "Resume the nodes", resume, Lane.TENANTS),
    stacks.RESTORE,
]
GROW = Workflow(
    quotas.GROW_KIND,
    [
        *steps.FORM,
        StepKind("open_the_new_nodes_to_jobs", "Open the new nodes to jobs", reconfigure, Lane.TENANTS),
        stacks.APPLY,
        StepKind("hand_the_nodes_over", "Hand the nodes over", steps.hand_over),
    ],
    [
        StepKind("release_the_new_nodes", "Release the new nodes", restore_members),
        _RESTORE_CONFIGURATION,
        stacks.RESTORE,
    ],
    preview_plan,
)
SHRINK = Workflow(
    "shrink_cluster",
    [
        StepKind("choose_the_nodes", "Choose the nodes", _choose_leavers, Lane.TENANTS),
        StepKind("drain_the_nodes", "Drain the nodes", drain_leavers, Lane.TENANTS),
        StepKind("cut_the_nodes_off", "Cut the nodes off", reconfigure, Lane.TENANTS),
        stacks.APPLY,
        StepKind("release_the_nodes", "Release the nodes", _finish_shrinking),
    ],
    PUT_BACK,
    preview_plan,  # which nodes are idle is known only when it runs
)

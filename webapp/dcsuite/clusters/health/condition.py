"""A cluster is READY_DEGRADED for as long as it lacks nodes, or one of them has a fault or an alert from the fleet."""

import math
from collections import Counter
from datetime import timedelta

from ...core import site, typed_json
from ...core.database import db, now
from ...core.guarding import guarded
from ...fleet.drivers import fleet
from ...operations.models import Operation, open_operations
from ..capacity import admission
from ..contracts import Arguments
from ..lifecycle import ACTIVE, CLUSTER, FAILED, IN_USE, LEAVING, READY, READY_DEGRADED
from ..models import Cluster, Member, NodeGroup, Stack
from . import faults, news

REPLACE_KIND = "replace_node"
REPLACE_HEAD_KIND = "replace_head"
REIMAGE_KIND = "reimage_cluster"


def is_beside_the_head(cluster: Cluster, member: Member) -> bool:
    """Say whether it is the head node, or can only be replaced together with that."""
    head = cluster.head
    return head is not None and (head.group_id, head.node.unit) == (member.group_id, member.node.unit)


def why_not_replaceable(cluster: Cluster, member: Member) -> str | None:
    if cluster.lives_on_volumes or not is_beside_the_head(cluster, member):
        return None
    who = "it is the head node, which" if member.is_head else "the head node is in its allocation unit, and"
    return f"{who} holds the shared data, so it is not replaced; have it repaired in place"


def repairs_per_day(node_count: int) -> int:
    settings = site.settings
    return max(settings.auto_repairs_per_day, math.ceil(node_count * settings.auto_repair_percent / 100))


def _count_recent_repairs(cluster: Cluster) -> int:
    recent = Operation.select(Operation.arguments).where(
        Operation.subject == cluster.id,
        Operation.kind.in_([REPLACE_KIND, REPLACE_HEAD_KIND]),
        Operation.created_at > now() - timedelta(days=1),
    )
    return sum(typed_json.load(Arguments, operation.arguments).is_automatic for operation in recent)


def why_not_repaired(cluster: Cluster, member: Member) -> str | None:
    """Say why a faulty node is not replaced automatically. A tenant can forge faults, so each attempt counts."""
    obstacle = why_not_replaceable(cluster, member)
    if obstacle or not cluster.auto_repair or member.state == LEAVING:
        return obstacle
    limit = repairs_per_day(sum(group.node_count for group in cluster.node_groups))
    if _count_recent_repairs(cluster) >= limit:
        return f"automatic repair is paused after {limit} in a day; replace it yourself"
    if member.node.is_in_maintenance:
        return "it is in maintenance"
    if not fleet().offers(member.group.profile_id):
        return "there is no spare to replace it with"
    if not admission.count_spares(cluster, member.group):
        return "the spares are promised to others"
    return None


def reimaging_of(cluster: Cluster) -> Operation | None:
    """Return the re-imaging that is under way, unless it is ending."""
    is_reimaging = (Operation.subject == cluster.id) & (Operation.kind == REIMAGE_KIND)
    return open_operations().where(is_reimaging, Operation.reason.is_null()).first()


def _problems(cluster: Cluster, members: list[Member]) -> list[str]:
    present = Counter(member.group.name for member in members)
    problems = [
        f"{group.name} has {present[group.name]} of its {group.node_count} nodes"
        for group in cluster.node_groups
        if present[group.name] < group.node_count
    ]
    problems += [f"{member}: {member.node.alert}" for member in members if member.node.alert]
    for member in members:
        if member.fault:
            obstacle = why_not_repaired(cluster, member)
            problems.append(f"{member}: {member.fault}, and {obstacle}" if obstacle else f"{member}: {member.fault}")
    unfinished = [member for member in members if member.is_reimaging]
    if unfinished and not reimaging_of(cluster):
        problems += [
            f"{member}: its re-imaging did not finish; re-image, roll back or replace it" for member in unfinished
        ]
    failed = Stack.select(Stack.name).where(Stack.cluster == cluster, Stack.state == FAILED, Stack.is_active)
    return problems + [f"the template {stack} failed; apply it again, or remove it" for stack in failed]


def update_state(cluster: Cluster) -> None:
    """Make the cluster READY or READY_DEGRADED. Call it in the transaction that read the cluster."""
    members = cluster.members(ACTIVE, LEAVING)
    faults.follow(cluster, members)
    reason = "; ".join(_problems(cluster, members)) or None
    state = READY_DEGRADED if reason else READY
    if (state, reason) != (cluster.state, cluster.reason):
        news.record_condition(cluster, state)
        CLUSTER.move(cluster, state, reason=reason)


def update_state_if_in_use(cluster_id: str) -> None:
    with db.atomic():
        cluster = Cluster.get_by_id(cluster_id)
        if cluster.is_in_use:
            update_state(cluster)


def follow_machine(machine_id: str) -> None:
    """Update the state of the cluster that has this machine, if one has."""
    for group in NodeGroup.select(NodeGroup.cluster).join(Member).where(Member.machine_id == machine_id):
        update_state_if_in_use(group.cluster_id)


def update_all_states() -> None:
    """Follow the alerts that a sweep has raised or cleared."""
    for cluster in Cluster.select(Cluster.id).where(Cluster.state.in_(IN_USE)):
        with guarded(f"updating the state of the cluster {cluster}"):
            update_state_if_in_use(cluster.id)

"""Clusters that have failed, or that are degraded for another reason than one node's trouble."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from peewee import JOIN, fn

from ...clusters.health.condition import REIMAGE_KIND
from ...clusters.lifecycle import ACTIVE, FAILED, LEAVING, READY_DEGRADED
from ...clusters.models import Cluster, Member, NodeGroup, Stack
from ...core.database import Query, tuples, where_in
from ...fleet.models import Node
from ...identity.access import Caller
from ...identity.models import Tenant
from ...operations.models import Operation, open_operations
from .problem import Button, Problem, Subject, dcs, sentence


class Lack(NamedTuple):
    cluster_id: str
    what: str
    advice: str
    command: str


def _ends_of_last_operations(cluster_ids: list[str]) -> dict[str, datetime]:
    """All that is listed here is what an operation has left behind."""
    latest = Operation.select(Operation.subject, fn.MAX(Operation.finished_at)).group_by(Operation.subject)
    return dict(where_in(tuples(latest), Operation.subject, cluster_ids))


def _missing_nodes(degraded: Query) -> Iterator[Lack]:
    is_present = (Member.group == NodeGroup.id) & Member.state.in_([ACTIVE, LEAVING])
    columns = NodeGroup.cluster, NodeGroup.name, NodeGroup.node_count
    groups = NodeGroup.select(*columns, fn.COUNT(Member.id)).join(Member, JOIN.LEFT_OUTER, on=is_present)
    for cluster_id, name, wanted, present in tuples(groups.where(NodeGroup.cluster.in_(degraded)).group_by(*columns)):
        if present < wanted:
            command = dcs("cluster", "resize", cluster_id, "--node-group", name, "--node-count", str(wanted))
            advice = "Ask for that size again when nodes are available, or for the size that it has."
            yield Lack(cluster_id, f"Its group {name} has {present} of its {wanted} nodes.", advice, command)


def _unfinished_reimagings(degraded: Query) -> Iterator[Lack]:
    under_way = open_operations().select(Operation.subject).where(Operation.kind == REIMAGE_KIND)
    members = Member.select(NodeGroup.cluster, Member.hostname).join(NodeGroup)
    stranded = members.where(Member.is_reimaging, NodeGroup.cluster.in_(degraded), NodeGroup.cluster.not_in(under_way))
    for cluster_id, hostname in tuples(stranded):
        advice = "Re-image the cluster again, roll it back, or replace that node."
        what = f"The re-imaging of {hostname} did not finish."
        yield Lack(cluster_id, what, advice, dcs("cluster", "reimage", cluster_id))


def _failed_templates(degraded: Query) -> Iterator[Lack]:
    stacks = Stack.select(Stack.cluster, Stack.name, Stack.reason).where(Stack.state == FAILED, Stack.is_active)
    for cluster_id, name, reason in tuples(stacks.where(Stack.cluster.in_(degraded))):
        what = sentence(f"The template {name} has failed: {reason}")
        yield Lack(cluster_id, what, "Apply it again, or remove it.", dcs("template", "apply", cluster_id, name))


def _with_troubled_nodes(degraded: Query) -> set[str]:
    members = (
        Member.select(NodeGroup.cluster).join(NodeGroup).join_from(Member, Node, on=Member.machine_id == Node.machine)
    )
    is_troubled = Member.fault.is_null(False) | Node.alert.is_null(False)
    return {key for (key,) in tuples(members.where(NodeGroup.cluster.in_(degraded), is_troubled).distinct())}


def _lacks(degraded: Query) -> dict[str, list[Lack]]:
    found = defaultdict(list)
    for source in (_missing_nodes, _unfinished_reimagings, _failed_templates):
        for lack in source(degraded):
            found[lack.cluster_id].append(lack)
    return found


def _as_its_reason_says(cluster: Cluster) -> Lack:
    if cluster.state == FAILED:
        what = sentence(f"It has failed: {cluster.reason}")
        return Lack(
            cluster.id, what, "Mend the cause and try again, or delete it.", dcs("cluster", "retry", cluster.id)
        )
    what = sentence(f"It is degraded: {cluster.reason}")
    return Lack(cluster.id, what, "Do as that says.", dcs("cluster", "show", cluster.id))


def find(caller: Caller) -> Iterator[Problem]:
    """`members` has the faulty and lost nodes."""
    visible = Cluster.select().where(caller.in_tenants(Cluster.tenant, "cluster:read"))
    columns = Cluster.id, Cluster.name, Cluster.state, Cluster.reason, Cluster.tenant
    clusters = list(visible.select(*columns).where(Cluster.state.in_([FAILED, READY_DEGRADED])))
    if not clusters:
        return
    degraded = visible.select(Cluster.id).where(Cluster.state == READY_DEGRADED)
    lacks = _lacks(degraded)
    explained = _with_troubled_nodes(degraded) | lacks.keys()
    ends = _ends_of_last_operations([cluster.id for cluster in clusters])
    changeable = {tenant_id for (tenant_id,) in tuples(caller.tenants("cluster:write").select(Tenant.id))}
    for cluster in clusters:
        kind = "cluster_failed" if cluster.state == FAILED else "cluster_degraded"
        subject = Subject("cluster", cluster.id, cluster.name, f"/clusters/{cluster.id}")
        since = ends.get(cluster.id)
        button = None
        if cluster.state == FAILED and cluster.tenant_id in changeable:
            button = Button("Retry", f"/v1/clusters/{cluster.id}/retry", "The cluster is formed again.")
        for lack in lacks[cluster.id] if cluster.id in explained else [_as_its_reason_says(cluster)]:
            owners = cluster.tenant_id, cluster.id
            yield Problem(kind, subject, lack.what, since, lack.advice, lack.command, button, *owners)

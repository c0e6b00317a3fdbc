"""Clusters that have failed, were not deleted, or lack something. `members` has their faulty and lost nodes."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from peewee import JOIN, fn

from ...clusters.health.condition import REIMAGE_KIND
from ...clusters.lifecycle import ACTIVE, DELETING, FAILED, IN_USE, LEAVING, READY_DEGRADED
from ...clusters.models import Cluster, Member, NodeGroup, Stack
from ...core.database import Query, tuples, where_in
from ...fleet.models import Node
from ...identity.access import Caller
from ...images.models import Image
from ...operations.models import Operation, open_operations
from .problem import Button, Problem, cluster_subject, dcs, sentence


class Lack(NamedTuple):
    cluster_id: str
    what: str
    advice: str
    command: str
    button: Button | None = None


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


def _images_asked_for(degraded: Query) -> dict[tuple[str, str], str]:
    """Return by cluster and node group the id of the image that its latest re-imaging was to write."""
    reimagings = Operation.select(Operation.subject, Operation.arguments).order_by(Operation.created_at)
    return {
        (operation.subject, group_name): image_id
        for operation in reimagings.where(Operation.kind == REIMAGE_KIND, Operation.subject.in_(degraded))
        for group_name, image_id in operation.arguments["image_ids"].items()
    }


def _unfinished_reimagings(degraded: Query) -> Iterator[Lack]:
    """The command names the group and the image. Without them, all of the cluster would get the STABLE one."""
    under_way = open_operations().select(Operation.subject).where(Operation.kind == REIMAGE_KIND)
    members = Member.select(NodeGroup.cluster, NodeGroup.name, NodeGroup.previous_image, Member.hostname).join(
        NodeGroup
    )
    stranded = members.where(Member.is_reimaging, NodeGroup.cluster.in_(degraded), NodeGroup.cluster.not_in(under_way))
    asked_for = _images_asked_for(degraded)
    versions = dict(where_in(tuples(Image.select(Image.id, Image.version)), Image.id, set(asked_for.values())))
    for cluster_id, group_name, previous_image_id, hostname in tuples(stranded):
        image_id = asked_for[cluster_id, group_name]
        image = ["--rollback"] if image_id == previous_image_id else ["--image-version", versions[image_id]]
        command = dcs("cluster", "reimage", cluster_id, "--node-group", group_name, *image)
        advice = "Re-image the cluster again, roll it back, or replace that node."
        what = f"The re-imaging of {hostname} did not finish."
        yield Lack(cluster_id, what, advice, command)


def _failed_templates(clusters: Query, is_active: bool = True) -> Iterator[Lack]:
    stacks = Stack.select(Stack.cluster, Stack.name, Stack.reason).where(Stack.cluster.in_(clusters))
    for cluster_id, name, reason in tuples(stacks.where(Stack.state == FAILED, Stack.is_active == is_active)):
        what = sentence(f"The template {name} has failed: {reason}")
        yield Lack(cluster_id, what, "Apply it again, or remove it.", dcs("template", "apply", cluster_id, name))


def _with_troubled_nodes(degraded: Query) -> set[str]:
    members = (
        Member.select(NodeGroup.cluster).join(NodeGroup).join_from(Member, Node, on=Member.machine_id == Node.machine)
    )
    is_troubled = Member.fault.is_null(False) | Node.alert.is_null(False)
    return {key for (key,) in tuples(members.where(NodeGroup.cluster.in_(degraded), is_troubled).distinct())}


def _degradations(visible: Query) -> Iterator[Lack]:
    degraded = visible.select(Cluster.id).where(Cluster.state == READY_DEGRADED)
    reasons = dict(tuples(degraded.select_extend(Cluster.reason)))
    if not reasons:
        return
    lacks = [*_missing_nodes(degraded), *_unfinished_reimagings(degraded), *_failed_templates(degraded)]
    yield from lacks
    explained = _with_troubled_nodes(degraded) | {lack.cluster_id for lack in lacks}
    for cluster_id in reasons.keys() - explained:
        what = sentence(f"It is degraded: {reasons[cluster_id]}")
        yield Lack(cluster_id, what, "Do as that says.", dcs("cluster", "show", cluster_id))


def _failures(visible: Query, caller: Caller) -> Iterator[Lack]:
    failed = visible.select(Cluster.id, Cluster.reason, caller.in_tenants(Cluster.tenant, "cluster:write"))
    for cluster_id, reason, may_change in tuples(failed.where(Cluster.state == FAILED)):
        what = sentence(f"It has failed: {reason}")
        advice = "Mend the cause and try again, or delete it."
        button = Button("Retry", f"/v1/clusters/{cluster_id}/retry", "The cluster is formed again.")
        yield Lack(cluster_id, what, advice, dcs("cluster", "retry", cluster_id), button if may_change else None)


def _unfinished_deletes(visible: Query) -> Iterator[Lack]:
    under_way = open_operations().select(Operation.subject)
    for (cluster_id,) in tuples(
        visible.select(Cluster.id).where(Cluster.state == DELETING, Cluster.id.not_in(under_way))
    ):
        yield Lack(cluster_id, "Its delete did not finish.", "Delete it again.", dcs("cluster", "delete", cluster_id))


def _as_problems(kind: str, lacks: list[Lack]) -> Iterator[Problem]:
    cluster_ids = [lack.cluster_id for lack in lacks]
    named = Cluster.select(Cluster.id, Cluster.name, Cluster.tenant)
    clusters = {cluster.id: cluster for cluster in where_in(named, Cluster.id, cluster_ids)}
    ends = _ends_of_last_operations(cluster_ids)
    for lack in lacks:
        cluster = clusters[lack.cluster_id]
        subject = cluster_subject(cluster.id, cluster.name)
        owners = cluster.tenant_id, cluster.id
        yield Problem(kind, subject, lack.what, ends.get(cluster.id), lack.advice, lack.command, lack.button, *owners)


def find(caller: Caller) -> Iterator[Problem]:
    """A template that has never worked does not degrade its cluster, and so has a kind of its own."""
    visible = Cluster.select().where(caller.in_tenants(Cluster.tenant, "cluster:read"))
    in_use = visible.select(Cluster.id).where(Cluster.state.in_(IN_USE))
    yield from _as_problems("cluster_failed", list(_failures(visible, caller)))
    yield from _as_problems("cluster_degraded", list(_degradations(visible)))
    yield from _as_problems("cluster_not_deleted", list(_unfinished_deletes(visible)))
    yield from _as_problems("template_failed", list(_failed_templates(in_use, is_active=False)))

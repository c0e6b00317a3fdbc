"""Clusters with their groups, head nodes and counts of nodes. A page of them takes as many queries as one."""

import functools
from collections import Counter, defaultdict
from dataclasses import dataclass

from peewee import fn

from ..core.database import tuples, where_in
from ..fleet.driver import HeldNode
from ..fleet.drivers import fleet
from ..identity.models import Organization, Tenant
from ..images.models import Image
from ..operations.models import Operation, open_operations
from .capacity.models import ClusterEnd
from .lifecycle import PENDING
from .models import Cluster, Member, NodeGroup


@dataclass(frozen=True)
class GroupSummary:
    name: str
    profile: str
    node_count: int  # as asked for
    held_node_count: int
    image: str
    image_version: str


@dataclass(frozen=True)
class Summary:
    cluster: Cluster
    tenant: Tenant | None
    node_groups: list[GroupSummary]
    head: Member | None
    nodes: list[HeldNode]
    end: ClusterEnd | None
    waiting_for: str | None  # in words, while its create waits for capacity

    @property
    def node_count(self) -> int:
        return sum(group.node_count for group in self.node_groups)

    @property
    def held_node_count(self) -> int:
        return len(self.nodes)

    @property
    def stopped_node_count(self) -> int:
        return sum(node.is_stopped for node in self.nodes)

    @property
    def maintenance_node_count(self) -> int:
        return sum(node.is_in_maintenance for node in self.nodes)

    @property
    def is_stopped(self) -> bool:
        return bool(self.nodes) and self.stopped_node_count == len(self.nodes)

    @property
    def isolation(self) -> str:
        return level_of_isolation(self.nodes)


def level_of_isolation(nodes: list[HeldNode]) -> str:
    return "switch" if nodes and all(node.is_on_switch for node in nodes) else "host"


def _group_summaries(groups: dict[int, NodeGroup]) -> dict[str, list[GroupSummary]]:
    counts = tuples(Member.select(Member.group, fn.COUNT(Member.id)).group_by(Member.group))
    held = Counter(dict(where_in(counts, Member.group, groups)))
    profile_of = functools.cache(fleet().profile)
    by_cluster = defaultdict(list)
    for key, group in sorted(groups.items()):
        profile = profile_of(group.profile_id).name
        summary = GroupSummary(group.name, profile, group.node_count, held[key], group.image.name, group.image.version)
        by_cluster[group.cluster_id].append(summary)
    return by_cluster


def _heads(groups: dict[int, NodeGroup], nodes: dict[str, dict[str, HeldNode]]) -> dict[str, Member]:
    heads = {}
    for head in where_in(Member.select().where(Member.is_head), Member.group, groups):
        group = groups[head.group_id]
        if head.name in nodes[group.cluster_id]:  # else it has been released just now
            head.__rel__["group"] = group
            head.node = nodes[group.cluster_id][head.name]
            heads[group.cluster_id] = head
    return heads


def _waits(cluster_ids: list[str]) -> dict[str, str | None]:
    columns = open_operations().select(Operation.subject, Operation.waiting_for)
    return dict(where_in(tuples(columns), Operation.subject, cluster_ids))


def summarize(clusters: list[Cluster]) -> list[Summary]:
    ids = [cluster.id for cluster in clusters]
    owners = Tenant.select(Tenant.id, Tenant.name, Tenant.organization, Organization.id, Organization.name).join(
        Organization
    )
    tenants = {tenant.id: tenant for tenant in where_in(owners, Tenant.id, {one.tenant_id for one in clusters})}
    with_versions = NodeGroup.select(NodeGroup, Image.id, Image.name, Image.version).join(Image, on=NodeGroup.image)
    groups = {group.id: group for group in where_in(with_versions, NodeGroup.cluster, ids)}
    nodes = fleet().observe_each(ids)
    group_summaries = _group_summaries(groups)
    heads = _heads(groups, nodes)
    ends = {end.cluster_id: end for end in where_in(ClusterEnd.select(), ClusterEnd.cluster, ids)}
    waits = _waits([cluster.id for cluster in clusters if cluster.state == PENDING])
    return [
        Summary(
            cluster=cluster,
            tenant=tenants.get(cluster.tenant_id),
            node_groups=group_summaries[cluster.id],
            head=heads.get(cluster.id),
            nodes=list(nodes[cluster.id].values()),
            end=ends.get(cluster.id),
            waiting_for=waits.get(cluster.id),
        )
        for cluster in clusters
    ]

"""Quotas. What a tenant has claimed follows from the records of its clusters and nodes, so no counter can drift."""

import functools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ..core import site, typed_json
from ..core.database import tuples, where_in
from ..core.errors import TooMany
from ..fleet.drivers import fleet
from ..identity.models import Organization, Tenant
from ..identity.quotas import tenant_ids_of, within_quota
from ..operations.models import Operation, open_operations
from ..volumes.usage import claimed_gib_by_tenant
from .capacity import draws
from .contracts import Arguments
from .lifecycle import CLUSTER, DELETED, DELETING, FAILED
from .models import Cluster, Member, NodeGroup

GROW_KIND = "grow_cluster"
_SUSPECTS_RETRY_SECONDS = 900


def _sizes_being_grown_to() -> dict[str, dict[str, int]]:
    growing = open_operations().where(Operation.kind == GROW_KIND)
    return {operation.subject: typed_json.load(Arguments, operation.arguments).node_counts for operation in growing}


def usage_of_tenants(tenant_ids: Collection[str]) -> dict[str, Counter[str]]:
    """Count what each tenant uses.

    A node group counts at the size that was asked for, also while it grows to that or lacks a node. A node that has
    been released counts until it is off. An active reservation counts whole, and what draws on it adds nothing.
    """
    has_members = Cluster.id.in_(NodeGroup.select(NodeGroup.cluster).join(Member))
    is_alive = Cluster.state.in_(CLUSTER.moves.keys() - {FAILED, DELETING, DELETED}) | has_members
    columns = Cluster.tenant, NodeGroup.cluster, NodeGroup.name, NodeGroup.node_count, NodeGroup.profile_id
    groups = NodeGroup.select(*columns).join(Cluster).where(is_alive)
    growth = _sizes_being_grown_to()
    profile_of = functools.cache(fleet().profile)

    gib = claimed_gib_by_tenant(tenant_ids)
    used = {tenant_id: Counter(nodes=0, gpus=0, clusters=0, storage_gib=gib[tenant_id]) for tenant_id in tenant_ids}
    for node in fleet().lingering(tenant_ids):
        used[node.tenant_id].update(nodes=1, gpus=node.gpu_count)
    counted = set()
    wanted: Counter[draws.Account] = Counter()
    for tenant_id, cluster_id, name, node_count, profile_id in where_in(tuples(groups), Cluster.tenant, tenant_ids):
        size = max(node_count, growth.get(cluster_id, {}).get(name, 0))
        is_new = cluster_id not in counted
        used[tenant_id].update(nodes=size, gpus=size * profile_of(profile_id).gpu_count, clusters=int(is_new))
        counted.add(cluster_id)
        wanted[draws.Account(tenant_id, profile_id)] += size
    for account, count in draws.unclaimed(wanted).items():
        if account.tenant_id in used:
            used[account.tenant_id].update(nodes=count, gpus=count * profile_of(account.profile_id).gpu_count)
    return used


def usage(holder: Tenant | Organization) -> dict[str, int]:
    of_tenants = usage_of_tenants(tenant_ids_of(holder)).values()
    return {kind: sum(used[kind] for used in of_tenants) for kind in ("nodes", "gpus", "clusters", "storage_gib")}


def require_few_suspects(tenant: Tenant | None) -> None:
    """Refuse more nodes to a tenant whose clusters have made many suspect. Forged faults could else empty the pool."""
    if tenant and fleet().count_suspects(tenant.id) >= site.settings.suspects_per_tenant:
        text = "too many nodes from your clusters await their retest; try again after that"
        raise TooMany(text, _SUSPECTS_RETRY_SECONDS)


@contextmanager
def claiming(tenant: Tenant | None) -> Iterator[None]:
    """Refuse what the block adds beyond a quota. Use it in the transaction that accepts the request."""
    require_few_suspects(tenant)
    with within_quota(tenant, usage):
        yield

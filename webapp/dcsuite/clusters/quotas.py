"""Quotas. What a tenant has claimed follows from the records of its clusters and nodes, so no counter can drift."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from ..core import site, typed_json
from ..core.database import tuples
from ..core.errors import Conflict, TooMany
from ..fleet.drivers import fleet
from ..identity.models import Organization, Tenant
from ..operations.models import Operation, open_operations
from .contracts import Arguments
from .lifecycle import DELETED, DELETING, FAILED
from .models import Cluster, Member, NodeGroup

GROW_KIND = "grow_cluster"
_SUSPECTS_RETRY_SECONDS = 900


def _sizes_being_grown_to() -> dict[str, dict[str, int]]:
    growing = open_operations().where(Operation.kind == GROW_KIND)
    return {operation.subject: typed_json.load(Arguments, operation.arguments).node_counts for operation in growing}


def usage(holder: Tenant | Organization) -> dict[str, int]:
    """Count what a tenant or an organization uses.

    A node group counts at the size that was asked for, also while it grows to that or lacks a node. A node that has
    been released counts until it is off.
    """
    is_theirs = (Tenant.id if isinstance(holder, Tenant) else Tenant.organization) == holder.id
    tenant_ids = [tenant.id for tenant in Tenant.select(Tenant.id).where(is_theirs)]
    has_members = Cluster.id.in_(NodeGroup.select(NodeGroup.cluster).join(Member))
    is_alive = Cluster.state.not_in((FAILED, DELETING, DELETED)) | has_members
    columns = NodeGroup.cluster, NodeGroup.name, NodeGroup.node_count, NodeGroup.profile_id
    groups = NodeGroup.select(*columns).join(Cluster).join(Tenant).where(is_theirs, is_alive)
    growth = _sizes_being_grown_to()
    profile_of = functools.cache(fleet().profile)

    lingering = fleet().lingering(tenant_ids)
    nodes = len(lingering)
    gpus = sum(node.gpu_count for node in lingering)
    cluster_ids = set()
    for cluster_id, name, node_count, profile_id in tuples(groups):
        size = max(node_count, growth.get(cluster_id, {}).get(name, 0))
        nodes += size
        gpus += size * profile_of(profile_id).gpu_count
        cluster_ids.add(cluster_id)
    return {"nodes": nodes, "gpus": gpus, "clusters": len(cluster_ids)}


def require_few_suspects(tenant: Tenant | None) -> None:
    """Refuse more nodes to a tenant whose clusters have made many suspect. Forged faults could else empty the pool."""
    if tenant and fleet().count_suspects(tenant.id) >= site.settings.suspects_per_tenant:
        text = "too many nodes from your clusters await their retest; try again after that"
        raise TooMany(text, _SUSPECTS_RETRY_SECONDS)


def _require_within_quota(holder: Tenant | Organization, used_before: dict[str, int]) -> None:
    """A holder that is over its quota already may keep what it has, and gets no more."""
    for kind, used in usage(holder).items():
        allowed = holder.quota.get(kind)
        if allowed is not None and used > max(allowed, used_before[kind]):
            whose = f"the {type(holder).__name__.lower()} {holder.name}"
            more = used - used_before[kind]
            text = f"over quota: {whose} may have {allowed} {kind}, has {used_before[kind]}, and this needs {more} more"
            raise Conflict(text, code="over_quota")


@contextmanager
def claiming(tenant: Tenant | None) -> Iterator[None]:
    """Refuse what the block adds beyond a quota. Use it in the transaction that accepts the request."""
    require_few_suspects(tenant)
    holders: list[Tenant | Organization] = [tenant, tenant.organization] if tenant else []
    used_before = [(holder, usage(holder)) for holder in holders if holder.quota]
    yield
    for holder, used in used_before:
        _require_within_quota(holder, used)

"""Gives `plan` what the records say of a cluster and of an operation on it."""

from collections import Counter
from collections.abc import Collection

from .contracts import Arguments
from .models import Cluster, Member
from .plan import GroupSpec, ObservedMember, Plan, Spec, plan


def _observed(member: Member, busy_hostnames: Collection[str]) -> ObservedMember:
    return ObservedMember(
        name=member.name,
        group=member.group.name,
        unit=member.node.unit,
        seniority=member.id,
        roles=member.roles,
        image_id=member.image_id,
        applied_version=member.applied_version,
        is_stopped=member.is_stopped,
        is_broken=bool(member.fault or member.node.alert),
        runs_jobs=member.hostname in busy_hostnames,
    )


def plan_for(
    cluster: Cluster,
    arguments: Arguments,
    members: list[Member] | None = None,
    busy_hostnames: Collection[str] = (),
    to_start: Collection[str] = (),
    distrusts_versions: bool = False,
) -> Plan:
    """A cluster that is being formed wants all its nodes. In one that is in use, only the named groups change size."""
    members = cluster.members() if members is None else members
    present = Counter(member.group.name for member in members)
    groups = []
    for group in cluster.node_groups:
        unchanged = present[group.name] if cluster.is_in_use else group.node_count
        groups.append(GroupSpec(group.name, arguments.node_counts.get(group.name, unchanged), group.image_id))
    spec = Spec(groups, cluster.spec_version, frozenset(arguments.leaving), frozenset(to_start), distrusts_versions)
    busy = set(busy_hostnames)
    return plan(spec, [_observed(member, busy) for member in members])

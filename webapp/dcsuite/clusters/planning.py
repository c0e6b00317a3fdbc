"""Gives `plan` what the records say of a cluster and of an operation on it."""

from collections import Counter
from collections.abc import Collection

from .contracts import Arguments
from .lifecycle import ACTIVE, RESERVED
from .models import Cluster, Member
from .plan import GroupSpec, ObservedMember, Plan, Spec, plan


def _observed(member: Member, busy_hostnames: Collection[str]) -> ObservedMember:
    return ObservedMember(
        name=member.name,
        group=member.group.name,
        unit=member.node.unit,
        seniority=member.id,
        roles=member.roles,
        image_id=None if member.is_reimaging else member.image_id,
        applied_version=member.applied_version,
        is_new=member.state == RESERVED,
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


def lacking_their_image(cluster: Cluster, image_ids: dict[str, str]) -> list[Member]:
    """Return the members that re-imaging must go through, given the wanted image of some node groups."""
    members = cluster.members(ACTIVE)
    present = Counter(member.group.name for member in members)
    groups = [GroupSpec(name, present[name], image_id, renews_images=True) for name, image_id in image_ids.items()]
    names = set(plan(Spec(groups, cluster.spec_version), [_observed(member, ()) for member in members]).write_image)
    return [member for member in members if member.name in names]

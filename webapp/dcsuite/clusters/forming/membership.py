"""Reserving a cluster's nodes, and releasing them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils import keys

from ...core import secrets, site, typed_json
from ...core.bulk import insert_all, inserting
from ...core.database import db, delete_where_in, tuples
from ...fleet.driver import Offer
from ...fleet.drivers import fleet
from ...operations.failures import Cause, Failure, NodesFailed, summary
from ...operations.models import Operation
from ...operations.workflows import Context
from ..capacity import admission, draws, ends
from ..contracts import Arguments
from ..health import faults
from ..lifecycle import ACTIVE, JOINING, LEAVING, MEMBER, RESERVED
from ..models import Cluster, FormerMember, Member, NodeGroup
from ..planning import plan_for
from ..software.inventory import host_key_name
from ..software.storage import storage_of
from ..volumes import access
from . import addresses, placement
from .placement import Placed


class HostKey(NamedTuple):
    private: str
    public: str


def _new_host_keys() -> Iterator[HostKey]:
    while True:
        private = keys.new_ssh_key()
        yield HostKey(private, keys.public_half(private))


def make_host_keys(count: int) -> list[HostKey]:
    """Make keys before the write lock is taken, since a thousand take a while."""
    return [key for _, key in zip(range(count), _new_host_keys(), strict=False)]


def _give_network(cluster: Cluster) -> None:
    """A deleted cluster's subnet and VLAN stay in use for as long as one of its nodes may still be in them."""
    in_use = set(tuples(Cluster.select(Cluster.subnet, Cluster.vlan_id).where(Cluster.subnet.is_null(False))))
    in_use |= {(place.cluster_subnet, place.cluster_vlan_id) for place in fleet().places_in_use()}
    rail_networks = {network for group in cluster.node_groups for network in group.profile.rail_networks}
    subnet = addresses.choose_subnet(site.settings, {subnet for subnet, _ in in_use}, rail_networks)
    vlan_id = addresses.choose_vlan_id(site.settings, {vlan_id for _, vlan_id in in_use})
    cluster.change(subnet=str(subnet), vlan_id=vlan_id)


def _as_placed(member: Member) -> Placed:
    node = member.node
    return Placed(member.group, Offer(member.machine_id, member.name, node.rack or node.leaf, node.fabric_domain))


def _limit_to_spares(
    cluster: Cluster,
    missing: dict[NodeGroup, int],
    free: placement.Free,
    members: list[Member],
    dropped: dict[str, str],
) -> dict[NodeGroup, int]:
    """Return how many nodes a later round takes. An operation may use one spare for each node that it asked for."""
    lacking = sum(missing.values())
    asked_for = lacking + sum(member.state != ACTIVE for member in members)
    spares_used = len(dropped) - lacking  # the other dropped nodes have not been replaced yet
    granted = placement.affordable(missing, free, max_nodes=asked_for - spares_used)
    needed = lacking if cluster.is_in_use else cluster.min_nodes - len(members)
    if sum(granted.values()) < needed:
        failures = [Failure(name, Cause.TASK_FAILED, why) for name, why in dropped.items()]
        raise NodesFailed(failures, f"{summary(failures)}; and too few nodes and spares are left")
    return granted


def reserve(cluster: Cluster, operation: Operation, host_keys: Sequence[HostKey] = ()) -> list[Member]:
    """Take the nodes that the operation's plan still lacks, and return them as members.

    The first round takes all or none. Later rounds follow a node's failure, and take what spares there are. No round
    takes what is promised to others.
    """
    with db.atomic():
        all_members = cluster.members()
        arguments = typed_json.load(Arguments, operation.arguments)
        to_add = plan_for(cluster, arguments, all_members).add
        members = [member for member in all_members if member.state != LEAVING]
        missing = {group: to_add.get(group.name, 0) for group in cluster.node_groups}
        dropped = operation.result_part("dropped")
        free: placement.Free = {group.profile.name: [] for group in missing}
        for group in (group for group in missing if missing[group]):
            offers = fleet().offers(group.profile.id)
            free[group.profile.name] = [unit for unit in offers if not any(offer.name in dropped for offer in unit)]
        is_repair = arguments.replaced_node is not None
        asking = admission.Admission(cluster, in_line_since=None if dropped or is_repair else operation.created_at)
        if dropped:
            missing = _limit_to_spares(cluster, missing, asking.narrowed(missing, free), members, dropped)
        asking.claim(placement.by_profile(missing))
        placement.require_capacity(missing, free)

        present = [_as_placed(member) for member in members]
        free = placement.narrowed_by_warmth(missing, free, present, is_repair)
        if arguments.former_head:
            placed = placement.choose_machines(missing, free, present)
            return enrol(cluster, placed, None, host_keys, cluster.member(arguments.former_head))
        if any(member.is_head for member in members):
            return enrol(cluster, placement.choose_machines(missing, free, present), None, host_keys)
        quota_gib = storage_of(cluster).head_node_gib()
        placed, head = placement.choose_machines_and_head(missing, free, present, quota_gib, fleet().spare_gib)
        return enrol(cluster, placed, head, host_keys)


def enrol(
    cluster: Cluster,
    placed: list[Placed],
    head: Placed | None,
    host_keys: Sequence[HostKey] = (),
    predecessor: Member | None = None,
) -> list[Member]:
    """Reserve these nodes and make them members. `head` is one of them, and is named first, or is a member.

    The first takes the name, the address and the host key of the `predecessor`.
    """
    with db.atomic():
        if not cluster.subnet:
            _give_network(cluster)
        present = list(tuples(cluster.member_rows().select(Member.hostname, Member.address)))
        taken_addresses = {address for _, address in present} | {
            place.node_address for place in fleet().places_in_use()
        }
        free_addresses = addresses.free_addresses(str(cluster.subnet), taken_addresses)
        taken_hostnames = {hostname for hostname, _ in present}
        hostnames = {group.id: addresses.free_hostnames(group.name, taken_hostnames) for group in cluster.node_groups}

        if predecessor:
            key = secrets.get(cluster.id, host_key_name(predecessor.name))
            host_keys = [HostKey(key, predecessor.host_public_key), *host_keys]
            free_addresses = chain([predecessor.address], free_addresses)
            hostnames[predecessor.group_id] = chain([predecessor.hostname], hostnames[predecessor.group_id])

        new_members = []
        private_keys = {}
        in_order = sorted(placed, key=lambda chosen: chosen != head)
        for chosen, host_key in zip(in_order, chain(host_keys, _new_host_keys()), strict=False):
            private_keys[cluster.id, host_key_name(chosen.offer.name)] = host_key.private
            member = Member(
                group=chosen.group,
                machine_id=chosen.offer.machine_id,
                name=chosen.offer.name,
                hostname=next(hostnames[chosen.group.id]),
                address=next(free_addresses),
                is_head=chosen == head,
                host_public_key=host_key.public,
            )
            new_members.append(member)
        fleet().reserve(cluster.id, cluster.tenant_id, [member.machine_id for member in new_members])
        insert_all(new_members)
        secrets.put_each(private_keys)
        access.note_change(cluster)
        if head:
            Member.update(is_head=True).where(Member.machine_id == head.offer.machine_id).execute()
        return new_members


def with_their_units(members: list[Member], names: Collection[str]) -> list[Member]:
    """Return the named members, and the others of their allocation units."""
    units = {(member.group_id, member.node.unit) for member in members if member.name in names}
    return [member for member in members if (member.group_id, member.node.unit) in units]


def _remember(members: list[Member]) -> None:
    fields = [FormerMember.allocation_id, FormerMember.hostname, FormerMember.node_group, FormerMember.fault]
    rows = [(member.node.allocation_id, member.hostname, member.group.name, member.fault) for member in members]
    inserting(fields, rows, "ON CONFLICT DO NOTHING").execute()


def release(cluster: Cluster, members: list[Member]) -> None:
    """Give some nodes back to the fleet, which erases each in an operation of its own."""
    if not members:
        return
    with db.atomic():
        _remember(members)
        fleet().release(cluster.id, [member.name for member in members])
        secrets.forget_each([cluster.id], [host_key_name(member.name) for member in members])
        delete_where_in(Member.id, [member.id for member in members])
        draws.follow_members(cluster)
        access.follow_departure(cluster, [member.hostname for member in members])
        if any(member.is_head for member in members):  # the others may hang on its storage, so they start afresh
            for member in cluster.member_rows().where(Member.state == JOINING):
                MEMBER.move(member, RESERVED, image=None)


def release_all(cluster: Cluster, context: Context) -> None:
    """Give all nodes back to the fleet, which erases them in the context's step."""
    with db.atomic():
        _remember(cluster.members())
        fleet().release(cluster.id, context=context)
        Member.delete().where(Member.group.in_(NodeGroup.select().where(NodeGroup.cluster == cluster))).execute()
        draws.follow_members(cluster)
        ends.detach_from_reservation(cluster)
        secrets.forget(cluster.id)
        access.note_change(cluster)
        faults.follow(cluster, [])

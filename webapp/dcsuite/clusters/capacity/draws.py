"""Keeps the ledger of what clusters draw on reservations."""

from collections import Counter
from typing import NamedTuple

from peewee import fn

from ...core.database import now, tuples
from ..models import Cluster, Member, NodeGroup
from .models import ACTIVE, Draw, Reservation, in_state, open_draws


class Account(NamedTuple):
    tenant_id: str
    profile_id: str


def of(cluster: Cluster) -> list[Draw]:
    """Return the cluster's open draws, the one on the reservation that ends first at the front."""
    with_reservations = open_draws().select(Draw, Reservation).join(Reservation)
    return list(with_reservations.where(Draw.cluster == cluster).order_by(Reservation.ends_at, Draw.id))


def add(cluster: Cluster, reservation_id: str, node_count: int) -> None:
    Draw.create(cluster=cluster, reservation=reservation_id, node_count=node_count)


def undrawn_members(cluster: Cluster, own_draws: list[Draw]) -> Counter[str]:
    """Count by profile the cluster's nodes less what it draws. Less than none means that it draws too much."""
    counts = NodeGroup.select(NodeGroup.profile_id, fn.COUNT(Member.id)).join(Member).group_by(NodeGroup.profile_id)
    undrawn = Counter(dict(tuples(counts.where(NodeGroup.cluster == cluster))))
    for draw in own_draws:
        undrawn[draw.reservation.profile_id] -= draw.node_count
    return undrawn


def follow_members(cluster: Cluster) -> None:
    """Give back what the cluster draws beyond its nodes. Call it in the transaction that releases some."""
    own_draws = of(cluster)
    if not own_draws:
        return
    undrawn = undrawn_members(cluster, own_draws)
    for draw in own_draws:
        profile_id = draw.reservation.profile_id
        given_back = min(-undrawn[profile_id], draw.node_count)
        if given_back <= 0:
            continue
        undrawn[profile_id] += given_back
        moment = now()
        draw.change(ended_at=moment)
        if given_back < draw.node_count:
            kept = draw.node_count - given_back
            Draw.create(cluster=cluster, reservation=draw.reservation_id, node_count=kept, began_at=moment)


def close_all_on(reservation: Reservation) -> None:
    is_open = (Draw.reservation == reservation) & Draw.ended_at.is_null()
    Draw.update(ended_at=min(now(), reservation.ends_at)).where(is_open).execute()


def count_on(reservation: Reservation) -> int:
    return sum(draw.node_count for draw in open_draws().where(Draw.reservation == reservation))


def unclaimed(wanted: Counter[Account]) -> Counter[Account]:
    """Count the nodes of active reservations that no cluster has drawn or asked for.

    `wanted` has the sizes of the tenants' node groups, of which some nodes may be still to come.
    """
    active = Reservation.select().where(in_state(ACTIVE, now()))
    accounts = {reservation: Account(reservation.tenant_id, reservation.profile_id) for reservation in active}
    if not accounts:
        return Counter()
    left: Counter[Account] = Counter()
    for reservation, account in accounts.items():
        left[account] += reservation.node_count
    columns = Reservation.tenant, Reservation.profile_id
    drawn = active.select(*columns, fn.SUM(Draw.node_count)).join(Draw).where(Draw.ended_at.is_null())
    for tenant_id, profile_id, count in tuples(drawn.group_by(*columns)):
        left[Account(tenant_id, profile_id)] -= count
    held = NodeGroup.select(Cluster.tenant, NodeGroup.profile_id, fn.COUNT(Member.id)).join(Member)
    held = held.join_from(NodeGroup, Cluster).group_by(Cluster.tenant, NodeGroup.profile_id)
    to_come = wanted - Counter({Account(tenant_id, key): count for tenant_id, key, count in tuples(held)})
    return left - to_come

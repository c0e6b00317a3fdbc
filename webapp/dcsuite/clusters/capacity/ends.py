"""Gives a cluster an end, and moves or removes it. Each function is called in the transaction that read the cluster."""

from datetime import datetime

from ...core.database import now
from ...core.errors import Conflict, Invalid
from ...events.kinds import Kind
from ...events.recording import record
from ...identity.tenancy import require_active
from ..forming.placement import Shortage
from ..models import Cluster
from . import draws
from .book import NEVER
from .models import ACTIVE, ClusterEnd, Reservation
from .risks import Harm, noting_harm
from .times import erase_gap, in_words, last_warning


def of(cluster: Cluster) -> ClusterEnd | None:
    return ClusterEnd.get_or_none(ClusterEnd.cluster == cluster)


def profile_ids_of(cluster: Cluster) -> set[str]:
    return {group.profile_id for group in cluster.node_groups}


def forget(cluster: Cluster) -> None:
    ClusterEnd.delete().where(ClusterEnd.cluster == cluster).execute()


def write(
    cluster: Cluster, due_at: datetime | None, chosen_at: datetime | None, reservation: Reservation | None = None
) -> None:
    """Give the cluster this end or none, and check nothing. An end that stays as it was keeps its warnings."""
    end = of(cluster)
    if end and end.due_at == due_at:
        end.change(chosen_at=chosen_at, reservation=reservation)
        return
    forget(cluster)
    if due_at:
        ClusterEnd.create(cluster=cluster, due_at=due_at, chosen_at=chosen_at, reservation=reservation)


def require_no_end_if_protected(cluster: Cluster) -> None:
    """Others are promised a cluster's nodes from its end on, so nothing may keep it from ending."""
    if cluster.deletion_protection and of(cluster):
        raise Conflict("a cluster cannot have both an end and deletion_protection; remove one of them")


def _require_in_the_future(ends_at: datetime) -> None:
    if ends_at <= now():
        raise Invalid("ends_at", "must lie in the future")


def choose_first(cluster: Cluster, ends_at: datetime) -> None:
    _require_in_the_future(ends_at)
    write(cluster, ends_at, ends_at)
    require_no_end_if_protected(cluster)


def _why_not_later(harms: list[Harm], due_at: datetime) -> str:
    first = min(harms, key=lambda done: done.begins_at)
    latest = first.begins_at - erase_gap()
    offer = f"it can end at {in_words(latest)} at the latest" if latest > due_at else "it cannot end any later"
    return f"the cluster's nodes of {first.profile.name} are promised from {in_words(first.begins_at)}, so {offer}"


def announce_change(cluster: Cluster, why: str = "") -> None:
    end = of(cluster)
    what = f"now ends at {in_words(end.due_at)}" if end else "no longer has an end"
    record(
        Kind.CLUSTER_EXTENDED,
        f"The cluster {cluster.name} {what}{why}.",
        tenant_id=cluster.tenant_id,
        cluster_id=cluster.id,
        details={"ends_at": end and end.due_at},
    )


def _extend(cluster: Cluster, due_at: datetime, ends_at: datetime | None) -> None:
    with noting_harm(profile_ids_of(cluster)) as harms:
        write(cluster, ends_at, ends_at)
    if harms:
        raise Shortage([_why_not_later(harms, due_at)])


def move(cluster: Cluster, ends_at: datetime | None, is_by_an_operator: bool) -> None:
    """Give the cluster the end that is asked for, or none. It then ends with no reservation.

    Only an operator can give more time to the cluster of a suspended tenant.
    """
    end = of(cluster)
    due_at = end.due_at if end else NEVER
    if (ends_at or NEVER) == due_at:
        return
    if ends_at:
        _require_in_the_future(ends_at)
    if (ends_at or NEVER) > due_at:
        if not is_by_an_operator:
            require_active(cluster.scope)
        _extend(cluster, due_at, ends_at)
    else:
        write(cluster, ends_at, ends_at)
    announce_change(cluster)


def attach_to_reservation(cluster: Cluster, not_before: datetime) -> None:
    """Have the cluster end with the first to end of the reservations that it draws on, unless its own end is sooner.

    Those that end before `not_before` are passed over, so that none takes away time that the cluster counts on.
    """
    end = of(cluster)
    chosen_at = end.chosen_at if end else None
    own_due_at = end.own_due_at if end else None
    reservations = (draw.reservation for draw in draws.of(cluster))
    first = next((one for one in reservations if one.state == ACTIVE and one.ends_at >= not_before), None)
    if first and first.ends_at < (own_due_at or NEVER):
        write(cluster, first.ends_at, chosen_at, first)
    else:
        write(cluster, own_due_at, chosen_at)


def detach_from_reservation(cluster: Cluster) -> None:
    """Leave the cluster the end that its owner chose, or none."""
    end = of(cluster)
    if end and end.reservation_id:
        write(cluster, end.own_due_at, end.chosen_at)


def soonest(end: ClusterEnd) -> datetime:
    """Return how far others may bring this end forward. The cluster still gets the time of a last warning."""
    return min(end.due_at, now() + last_warning())


def bring_forward(end: ClusterEnd, moment: datetime) -> None:
    """End the cluster sooner, since its reservation does."""
    write(end.cluster, max(min(moment, end.due_at), soonest(end)), end.chosen_at, end.reservation)

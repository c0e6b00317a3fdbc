"""Warns of the ends of clusters, and deletes them then.

A cluster is deleted only if its last warning came in time and its end is seen in time. If either was missed, as
when the control plane was down or paused, the end is put off and a new warning is given.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from ...core.database import db, now
from ...core.guarding import guarded
from ...events.kinds import Kind
from ...events.recording import record
from ...fleet.drivers import fleet
from ...identity import audit
from .. import requests
from ..models import Cluster
from . import draws, ends
from .models import ClusterEnd
from .reading import read_book
from .risks import noting_harm
from .times import first_warning, in_words, last_warning

LATENESS = timedelta(minutes=5)  # so much may a warning or an end be late, as through a restart


def _warn(end: ClusterEnd, why: str = "") -> None:
    cluster = end.cluster
    unless = ", with its reservation, unless it fits without that" if end.reservation_id else ""
    loss = "" if cluster.lives_on_volumes else "Its shared storage is on its head node, and cannot be recovered. "
    record(
        Kind.CLUSTER_ENDING,
        f"The cluster {cluster.name} is deleted at {in_words(end.due_at)}{unless}. "
        f"{why}{loss}Extend it, or save your work.",
        tenant_id=cluster.tenant_id,
        cluster_id=cluster.id,
        details={"ends_at": end.due_at, "reservation_id": end.reservation_id},
    )
    end.change(warned_at=now())


def _put_off(end: ClusterEnd, notice: timedelta, why: str) -> None:
    """Warn, and leave at least so much time before the end."""
    moment = now()
    end.change(due_at=max(end.due_at, moment + notice), set_at=moment)
    _warn(end, why)


def _make_up_for_lateness(end: ClusterEnd) -> None:
    _put_off(end, last_warning(), "Its end was put off, since the control plane was away. ")


def _draw_on_what_is_left(cluster: Cluster) -> None:
    """Count the cluster's nodes against any active reservation of its tenant that has room."""
    at = now()
    current = [draw for draw in draws.of(cluster) if draw.reservation.ends_at > at]
    for profile_id, count in (+draws.undrawn_members(cluster, current)).items():
        book = read_book(fleet().profile(profile_id), at)
        for promise, drawn in book.draws_for(cluster.tenant_id, count).items():
            draws.add(cluster, promise.id, drawn)


def _go_on_with_another_reservation(end: ClusterEnd) -> None:
    _draw_on_what_is_left(end.cluster)
    ends.attach_to_reservation(end.cluster, ends.soonest(end))


def _go_on_without_a_reservation(end: ClusterEnd) -> None:
    ends.detach_from_reservation(end.cluster)


def let_it_stay(end: ClusterEnd) -> bool:
    """Have a cluster outlive its reservation, with another or without any, if that breaks no promise."""
    cluster = end.cluster
    for way in (_go_on_with_another_reservation, _go_on_without_a_reservation):
        with db.atomic() as savepoint:
            with noting_harm(ends.profile_ids_of(cluster)) as harms:
                way(end)
            if not harms:
                ends.announce_change(cluster, ", since it fits without its reservation")
                return True
            savepoint.rollback()
    return False


def _delete(end: ClusterEnd) -> None:
    cluster = end.cluster
    has_a_later_end = end.chosen_at is None or end.chosen_at > now()
    if end.reservation_id and has_a_later_end and let_it_stay(end):
        return
    operation = requests.delete(cluster)
    audit.by_system("end_cluster", f"/v1/clusters/{cluster.id}", cluster.scope, operation_id=operation.id)
    record(
        Kind.CLUSTER_ENDED,
        f"The cluster {cluster.name} has reached its end, and is being deleted.",
        tenant_id=cluster.tenant_id,
        cluster_id=cluster.id,
        operation_id=operation.id,
        details={"ends_at": end.due_at},
    )


def _what_is_due(end: ClusterEnd, moment: datetime) -> Callable[[ClusterEnd], None] | None:
    def has_been_warned_since(start: datetime) -> bool:
        return end.warned_at is not None and end.warned_at >= start

    last_warning_at = end.due_at - last_warning()
    if moment < last_warning_at:
        first_warning_at = end.due_at - first_warning()
        return _warn if moment >= first_warning_at and not has_been_warned_since(first_warning_at) else None
    if not has_been_warned_since(last_warning_at):
        is_late = moment > max(last_warning_at, end.set_at) + LATENESS
        return _make_up_for_lateness if is_late else _warn
    if moment < end.due_at:
        return None
    return _make_up_for_lateness if moment > end.due_at + LATENESS else _delete


def follow_ends() -> None:
    """Give the warnings that are due, and delete the clusters whose ends have come."""
    moment = now()  # one for the whole round, so that a long round makes nothing late
    for seen in list(ClusterEnd.select().where(ClusterEnd.due_at <= moment + first_warning())):
        if _what_is_due(seen, moment):
            with guarded(f"following the end of the cluster {seen.cluster_id}"), db.atomic():
                end = ClusterEnd.get_or_none(ClusterEnd.cluster == seen.cluster_id)
                action = _what_is_due(end, moment) if end else None
                if end and action:
                    action(end)


def warn_all_again() -> None:
    """After a restore, give a day's notice of each end that is near or past. It may have been moved meanwhile."""
    for end in list(ClusterEnd.select().where(ClusterEnd.due_at <= now() + first_warning())):
        _put_off(end, first_warning(), "The site was restored from a backup, so a later change of its end is lost. ")

"""Makes, changes and cancels reservations, and tells of their starts and ends.

A function that takes a reservation is called in the transaction that read it.
"""

from datetime import datetime, timedelta
from typing import Any

from ...core.database import db, now
from ...core.errors import Conflict, Invalid, NotFound
from ...core.guarding import guarded
from ...events.kinds import Kind
from ...events.recording import record
from ...fleet.driver import ProfileSpec
from ...fleet.drivers import fleet
from ...identity.models import Tenant
from ...identity.tenancy import require_active
from ..forming.placement import Shortage
from ..requests import require_whole_units
from . import draws, ends, expiry, limits, risks
from .book import Book, Span
from .models import (
    ACTIVE,
    CANCELLED,
    ENDED,
    RESERVATION,
    SCHEDULED,
    ClusterEnd,
    FormerSize,
    Reservation,
    open_reservations,
)
from .reading import read_book
from .times import erase_gap, first_warning, in_words, last_warning

Json = dict[str, Any]


def _announce(kind: Kind, reservation: Reservation, what: str, once: str | None = None) -> None:
    profile = fleet().profile(reservation.profile_id).name
    span = f"from {in_words(reservation.starts_at)} to {in_words(reservation.ends_at)}"
    summary = f"The reservation {reservation} {what}. It promises {reservation.node_count} of {profile} {span}."
    details = {name: getattr(reservation, name) for name in ("node_count", "starts_at", "ends_at")}
    details |= {"reservation_id": reservation.id, "profile": profile}
    record(kind, summary, tenant_id=reservation.tenant_id, details=details, once=once)


def _require_a_span(starts_at: datetime, ends_at: datetime) -> None:
    if ends_at <= now():
        raise Invalid("ends_at", "must lie in the future")
    if ends_at <= starts_at:
        raise Invalid("ends_at", "must lie after starts_at")


def _require_a_free_name(tenant: Tenant, name: str) -> None:
    if open_reservations(now()).where(Reservation.tenant == tenant, Reservation.name == name).exists():
        raise Conflict(f"name: the tenant has a reservation {name} already, which has not ended")


def _what_could_be_had(book: Book, profile: ProfileSpec, wanted: Reservation) -> str:
    most = book.most_to_promise(wanted.starts_at, wanted.ends_at)
    words = f"{profile.name} has {most} to promise for that time, {wanted.node_count} needed"
    earliest = book.earliest_start(wanted.node_count, wanted.starts_at, wanted.ends_at - wanted.starts_at)
    if earliest is None:
        return f"{words}. No later start would help, since only clusters that have an end give nodes back"
    # Nodes that are being erased are expected a gap from the moment of asking, so the offer leaves time to ask again.
    offered = (earliest + timedelta(minutes=2)).replace(second=0, microsecond=0)
    is_as_good = book.most_to_promise(offered, offered + (wanted.ends_at - wanted.starts_at)) >= wanted.node_count
    return f"{words}. It has {wanted.node_count} for as long from {in_words(offered if is_as_good else earliest)}"


def unpromised(profile: ProfileSpec) -> list[Span]:
    """Return how many nodes are left to promise, for each time from now on. Less than none means a shortage."""
    at = now()
    spans: list[Span] = []
    for step in read_book(profile, at).unpromised.steps(at):
        if spans and spans[-1].node_count == step.node_count:
            spans[-1] = spans[-1]._replace(end=step.end)
        else:
            spans.append(step)
    return spans


def make(tenant: Tenant, request: Json) -> Reservation:
    """Promise the nodes, or refuse and say what could be had. A start in the past means now."""
    with db.atomic():
        require_active(tenant.scope)
        try:
            profile = fleet().profile(request["profile"])
        except NotFound as error:
            raise Invalid("profile", str(error)) from None
        require_whole_units(profile, request["node_count"], "node_count")
        at = now()
        reservation = Reservation(
            name=request["name"],
            tenant=tenant,
            profile_id=profile.id,
            node_count=request["node_count"],
            starts_at=max(request.get("starts_at") or at, at),
            ends_at=request["ends_at"],
        )
        _require_a_span(reservation.starts_at, reservation.ends_at)
        _require_a_free_name(tenant, reservation.name)
        book = read_book(profile, at)
        if book.most_to_promise(reservation.starts_at, reservation.ends_at) < reservation.node_count:
            raise Shortage([_what_could_be_had(book, profile, reservation)])
        with limits.within_quotas(tenant):
            reservation.save(force_insert=True)
        _announce(Kind.RESERVATION_MADE, reservation, "was made")
        return reservation


def _require_open(reservation: Reservation) -> None:
    if reservation.state not in (SCHEDULED, ACTIVE):
        raise Conflict(f"the reservation {reservation} is {reservation.state}")


def _ends_with(reservation: Reservation) -> list[ClusterEnd]:
    return list(ClusterEnd.select().where(ClusterEnd.reservation == reservation))


def _checked_changes(reservation: Reservation, asked: Json) -> Json:
    """Return the values that differ."""
    changes = {name: value for name, value in asked.items() if value != getattr(reservation, name)}
    if "starts_at" in changes and reservation.state == ACTIVE:
        if changes.pop("starts_at") > now():
            raise Conflict(f"starts_at: the reservation {reservation} has started already")
    elif "starts_at" in changes:
        changes["starts_at"] = max(changes["starts_at"], now())
    _require_a_span(changes.get("starts_at", reservation.starts_at), changes.get("ends_at", reservation.ends_at))
    if "name" in changes:
        _require_a_free_name(reservation.tenant, changes["name"])
    if "node_count" in changes:
        require_whole_units(fleet().profile(reservation.profile_id), changes["node_count"], "node_count")
        drawn = draws.count_on(reservation)
        if changes["node_count"] < drawn:
            raise Conflict(f"node_count: clusters draw {drawn} nodes on it; shrink or delete them first")
    return changes


def _gives_more(reservation: Reservation, changes: Json) -> bool:
    return bool(
        changes.get("node_count", 0) > reservation.node_count
        or changes.get("ends_at", reservation.ends_at) > reservation.ends_at
        or changes.get("starts_at", reservation.starts_at) < reservation.starts_at
    )


def _why_not(reservation: Reservation, former_end: datetime, done: risks.Harm) -> str:
    """`reservation` has the values that were asked for."""
    words = str(done)
    most = reservation.node_count - done.node_count
    if most > 0 and most >= draws.count_on(reservation) and not _ends_with(reservation):
        words += f". It could have {most} nodes for that time"
    latest = done.begins_at - erase_gap()
    if latest > max(former_end, reservation.starts_at):
        words += f". It could end at {in_words(latest)} at the latest"
    return words


def change(reservation: Reservation, asked: Json) -> Reservation:
    """Change its name, its size or its time. The clusters that end with it follow."""
    _require_open(reservation)
    changes = _checked_changes(reservation, asked)
    if not changes:
        return reservation
    gives_more = _gives_more(reservation, changes)
    if gives_more:
        require_active(reservation.tenant.scope)
    if "node_count" in changes and reservation.state == ACTIVE:
        FormerSize.create(reservation=reservation, node_count=reservation.node_count, ended_at=now())
    former_end = reservation.ends_at
    following = _ends_with(reservation) if "ends_at" in changes else []
    concerned = {reservation.profile_id}.union(*(ends.profile_ids_of(end.cluster) for end in following))
    with limits.within_quotas(reservation.tenant), risks.noting_harm(concerned) as harms:
        reservation.change(**changes)
        for end in following:
            if reservation.ends_at < former_end:
                ends.bring_forward(end, reservation.ends_at)
            elif reservation.ends_at > end.due_at:
                ends.attach_to_reservation(end.cluster, end.due_at)
    if harms and gives_more:
        raise Shortage([_why_not(reservation, former_end, done) for done in harms])
    _announce(Kind.RESERVATION_CHANGED, reservation, "was changed")
    for end in following:
        ends.announce_change(end.cluster, ", since its reservation was changed")
    risks.flag_reservations_at_risk()
    return reservation.fresh()


def cancel(reservation: Reservation) -> Reservation:
    """A cluster that ended with it stays if it fits without it, and else gets a last warning."""
    _require_open(reservation)
    RESERVATION.move(reservation, CANCELLED, cancelled_at=now(), lacking_node_count=0, at_risk_since=None)
    draws.close_all_on(reservation)
    _announce(Kind.RESERVATION_CANCELLED, reservation, "was cancelled")
    for end in _ends_with(reservation):
        if not expiry.let_it_stay(end):
            ends.bring_forward(end, now())
    risks.flag_reservations_at_risk()
    return reservation


def _announce_state(reservation: Reservation) -> None:
    state = reservation.state
    if state == reservation.announced_state:
        return
    if state == ACTIVE:
        RESERVATION.move(reservation, ACTIVE)
        _announce(Kind.RESERVATION_STARTED, reservation, "has started")
    elif state == ENDED:
        RESERVATION.move(reservation, ENDED, lacking_node_count=0, at_risk_since=None)
        draws.close_all_on(reservation)
        _announce(Kind.RESERVATION_ENDED, reservation, "has ended")


def follow_the_clock() -> None:
    """Tell of each reservation that has started, ends soon or has ended."""
    moment = now()
    unfinished = Reservation.announced_state.in_([SCHEDULED, ACTIVE])
    for reservation in list(Reservation.select().where(unfinished, Reservation.starts_at <= moment)):
        with guarded(f"following the reservation {reservation.id}"):
            if reservation.state != reservation.announced_state:
                with db.atomic():
                    _announce_state(reservation.fresh())
            left = reservation.ends_at - moment
            if timedelta() < left <= first_warning():
                which = "last" if left <= last_warning() else "first"
                _announce(
                    Kind.RESERVATION_ENDING, reservation, "ends soon", f"{reservation.id}:{reservation.ends_at}:{which}"
                )

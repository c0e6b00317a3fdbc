"""Refuses changes that would break a reservation, and flags the reservations that cannot be kept all the same."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from ...core.database import db, now
from ...events.kinds import Kind
from ...events.recording import record
from ...fleet.driver import ProfileSpec
from ...fleet.drivers import fleet
from ..forming.placement import Shortage
from .book import Book, harm
from .models import Reservation, open_reservations
from .reading import read_book, read_hopeful_book
from .times import in_words


@dataclass(frozen=True)
class Harm:
    """What a change does to the promises of one profile."""

    profile: ProfileSpec
    node_count: int  # how many more they lack, at the worst moment
    begins_at: datetime
    reservation_ids: list[str]

    def __str__(self) -> str:
        return f"from {in_words(self.begins_at)}, {self.profile.name} would be {self.node_count} short"


def _reserved_profiles(at: datetime) -> list[ProfileSpec]:
    reserved = open_reservations(at).select(Reservation.profile_id).distinct()
    return [fleet().profile(reservation.profile_id) for reservation in reserved]


def _harm_between(profile: ProfileSpec, before: Book, after: Book) -> Harm | None:
    spans = harm(before, after)
    if not spans:
        return None
    harmed = [
        promise.id
        for promise in after.promises
        if any(span.overlaps(promise.starts_at, promise.ends_at + after.gap) for span in spans)
    ]
    return Harm(profile, max(span.node_count for span in spans), spans[0].start, harmed)


@contextmanager
def noting_harm(profile_ids: Collection[str] | None = None) -> Iterator[list[Harm]]:
    """Give a list that says, after the block, what it has done to the reservations of these profiles, or of all.

    Use it in a transaction.
    """
    at = now()
    concerned = [one for one in _reserved_profiles(at) if profile_ids is None or one.id in profile_ids]
    books = {profile: read_book(profile, at) for profile in concerned}
    harms: list[Harm] = []
    yield harms
    harms += filter(None, (_harm_between(profile, book, read_book(profile, at)) for profile, book in books.items()))


def _for_operators(reservation: Reservation) -> str:
    tenant = reservation.tenant
    return f"{reservation} of {tenant.organization.name}/{tenant.name}"


def _harm_for_operators(done: Harm) -> str:
    harmed = Reservation.select().where(Reservation.id.in_(done.reservation_ids)).order_by(Reservation.starts_at)
    names = ", ".join(map(_for_operators, harmed))
    return f"{done} for the reservation {names}"


@contextmanager
def keeping_promises(may_break: bool = False) -> Iterator[list[str]]:
    """Refuse an operator's change that makes a reservation lack more nodes, or with `may_break` flag it at once.

    After the block, the list says in sentences what was broken. Use it in the transaction that makes the change.
    """
    sentences: list[str] = []
    with noting_harm() as harms:
        yield sentences
    sentences += map(_harm_for_operators, harms)
    if harms and not may_break:
        raise Shortage(sentences)
    if harms:
        flag_reservations_at_risk()


def _flag(reservation: Reservation, profile: ProfileSpec, lacking: int) -> None:
    """Only a risk that is new or has grown is an event."""
    has_grown = lacking > reservation.lacking_node_count
    since = (reservation.at_risk_since or now()) if lacking else None
    reservation.change(lacking_node_count=lacking, at_risk_since=since)
    if not has_grown:
        return
    what = f"may lack {lacking} of its {reservation.node_count} nodes of {profile.name}"
    details = {"reservation_id": reservation.id, "profile": profile.name, "lacking_node_count": lacking}
    record(Kind.RESERVATION_AT_RISK, f"The reservation {_for_operators(reservation)} {what}.", details=details)
    record(
        Kind.RESERVATION_AT_RISK,
        f"The reservation {reservation} {what}. The operators have been told.",
        tenant_id=reservation.tenant_id,
        details=details,
    )


def _outdated_flags(profile: ProfileSpec) -> dict[Reservation, int]:
    at = now()
    lacking = read_hopeful_book(profile, at).lacking()
    reservations = open_reservations(at).where(Reservation.profile_id == profile.id)
    return {one: lacking.get(one.id, 0) for one in reservations if one.lacking_node_count != lacking.get(one.id, 0)}


def flag_reservations_at_risk() -> None:
    """Say of each reservation how many nodes it may lack. The write lock is taken only if that has changed."""
    for profile in _reserved_profiles(now()):
        if _outdated_flags(profile):
            with db.atomic():
                for reservation, lacking in _outdated_flags(profile).items():
                    _flag(reservation, profile, lacking)

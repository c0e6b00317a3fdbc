"""Reservations that may not be kept."""

from collections.abc import Iterator

from ...clusters.capacity.models import Reservation, open_reservations
from ...clusters.capacity.times import in_words
from ...core.database import now
from ...fleet.models import Profile
from ...identity.access import Caller
from .problem import Problem, Subject, dcs

_FOR_OPERATORS = (
    "Bring quarantined nodes of the profile back, move a maintenance window, or make a reservation smaller or later."
)
_FOR_TENANTS = "The operators see this too. Ask them when the nodes will be back."


def find(caller: Caller) -> Iterator[Problem]:
    is_an_operator = caller.may(["baremetal:read", "reservation:write"])
    is_visible = caller.in_tenants(Reservation.tenant, "cluster:read", "baremetal:read", "reservation:write")
    at_risk = open_reservations(now()).select(Reservation, Profile.name.alias("profile_name"))
    at_risk = at_risk.join(Profile, on=Profile.id == Reservation.profile_id).objects()
    for reservation in at_risk.where(is_visible, Reservation.at_risk_since.is_null(False)):
        lacking = (
            f"{reservation.lacking_node_count} of its {reservation.node_count} nodes of {reservation.profile_name}"
        )
        yield Problem(
            kind="reservation_at_risk",
            subject=Subject("reservation", reservation.id, reservation.name, f"/reservations/{reservation.id}"),
            what=f"The reservation from {in_words(reservation.starts_at)} may lack {lacking}.",
            since=reservation.at_risk_since,
            advice=_FOR_OPERATORS if is_an_operator else _FOR_TENANTS,
            command=dcs("profile", "capacity", reservation.profile_name) if is_an_operator else None,
            tenant_id=reservation.tenant_id,
        )

"""What can be asked of a reservation and how it is shown, and what a cluster shows of its end."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from marshmallow import Schema, fields, pre_dump

from ..clusters.capacity import hours
from ..clusters.capacity.book import NEVER
from ..clusters.capacity.models import ACTIVE, RESERVATION, Draw, Reservation, open_draws
from ..clusters.capacity.times import first_warning
from ..clusters.summaries import Summary
from ..core.database import now, where_in
from ..fleet.models import Profile
from . import naming, versions
from .fields import Moment, RecordSchema, label, number, state_filter, state_of
from .routing import PageSchema

Body = dict[str, Any]


def as_noted(values: Body) -> Body:
    """Return the values as the audit can keep them."""
    return {name: value.isoformat() if isinstance(value, datetime) else value for name, value in values.items()}


class WaitSchema(Schema):
    capacity_wait_seconds = number(
        0, 366 * 86400, metadata={"description": "Wait in line so long, instead of failing."}
    )


class EndSchema(Schema):
    ends_at = Moment(allow_none=True)


class ShownEndSchema(Schema):
    ends_at = fields.DateTime(allow_none=True, metadata={"description": "It is deleted then."})
    chosen_ends_at = fields.DateTime(allow_none=True, metadata={"description": "The end that its owner asked for."})
    ends_with_reservation_id = fields.String(
        allow_none=True, metadata={"description": "Then it is deleted only if it does not fit without that."}
    )
    is_ending_soon = fields.Boolean(metadata={"description": "Its end is less than a day away."})
    waiting_for = fields.String(allow_none=True, metadata={"description": "In words, while it waits for capacity."})


def shown_end(summary: Summary) -> Body:
    end = summary.end
    return {
        "ends_at": end and end.due_at,
        "chosen_ends_at": end and end.chosen_at,
        "ends_with_reservation_id": end and end.reservation_id,
        "is_ending_soon": end is not None and end.due_at <= now() + first_warning(),
        "waiting_for": summary.waiting_for,
    }


class UnpromisedSchema(Schema):
    starts_at = fields.DateTime(attribute="start")
    ends_at = fields.Function(
        lambda span: span.end.isoformat() if span.end < NEVER else None,
        allow_none=True,
        metadata={"type": "string", "format": "date-time"},
    )
    node_count = fields.Integer(metadata={"description": "Less than 0 if more is promised than there is."})


class ReservationFilterSchema(PageSchema):
    name = fields.String()
    tenant_id = fields.String()
    profile = fields.String()
    state = state_filter(RESERVATION, load_default=None)
    ended = fields.Boolean(
        load_default=False, metadata={"description": "Also those that have ended or were cancelled."}
    )


class ReservationChangesSchema(Schema):
    name = label()
    node_count = number(1, 10_000)
    starts_at = Moment()
    ends_at = Moment()


class ReservationRequestSchema(Schema):
    name = label(required=True)
    tenant = fields.String(allow_none=True)
    profile = fields.String(required=True)
    node_count = number(1, 10_000, required=True)
    starts_at = Moment(allow_none=True)
    ends_at = Moment(required=True)


def version_of(reservation: Reservation) -> str:
    names = "name", "node_count", "starts_at", "ends_at", "cancelled_at"
    return versions.version_of(*(getattr(reservation, name) for name in names))


def _hours(time: timedelta) -> float:
    return round(time / timedelta(hours=1), 3)


def _shown(reservations: list[Reservation]) -> list[Body]:
    tenants = naming.tenant_names([one.tenant_id for one in reservations])
    profiles = naming.names_of(Profile.name, [one.profile_id for one in reservations])
    moment = now()
    uses = hours.use_between(reservations, min((one.starts_at for one in reservations), default=moment), moment)
    drawn: dict[str, Counter[str]] = defaultdict(Counter)
    for draw in where_in(open_draws(), Draw.reservation, [one.id for one in reservations if one.state == ACTIVE]):
        drawn[draw.reservation_id][draw.cluster_id] += draw.node_count
    return [
        reservation.__data__
        | {
            "state": reservation.state,
            "version": version_of(reservation),
            "tenant_id": reservation.tenant_id,
            "tenant_name": tenants[reservation.tenant_id],
            "profile": profiles[reservation.profile_id],
            "cancelled_at": reservation.cancelled_at,
            "at_risk_since": reservation.at_risk_since,
            "drawn_node_count": drawn[reservation.id].total(),
            "cluster_ids": list(drawn[reservation.id]),
            "reserved_node_hours": _hours(uses[reservation.id].reserved),
            "unused_node_hours": _hours(uses[reservation.id].unused),
        }
        for reservation in reservations
    ]


class ReservationSchema(RecordSchema):
    name = fields.String()
    version = fields.String(metadata=versions.SHOWN)
    state = state_of(RESERVATION)
    tenant_id = fields.String()
    tenant_name = fields.String(metadata={"description": "As ORGANIZATION/TENANT."})
    profile = fields.String()
    node_count = fields.Integer()
    starts_at = fields.DateTime()
    ends_at = fields.DateTime()
    cancelled_at = fields.DateTime(allow_none=True)
    drawn_node_count = fields.Integer(metadata={"description": "Those of its nodes that clusters have now."})
    cluster_ids = fields.List(fields.String(), metadata={"description": "The clusters that have them."})
    lacking_node_count = fields.Integer(metadata={"description": "Above 0, it may not be kept."})
    at_risk_since = fields.DateTime(allow_none=True)
    reserved_node_hours = fields.Float(metadata={"description": "So far."})
    unused_node_hours = fields.Float(metadata={"description": "Of those, the ones that no cluster drew."})

    @pre_dump(pass_collection=True)
    def sum_up(self, reservations: Any, many: bool, **_: Any) -> Any:
        return _shown(list(reservations)) if many else _shown([reservations])[0]

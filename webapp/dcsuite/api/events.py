"""Events, and their kinds."""

from datetime import datetime
from typing import Any

from marshmallow import Schema, fields, validate

from ..core.database import Condition
from ..core.errors import Invalid
from ..events import kinds
from ..events.kinds import Kind, Severity
from ..events.models import Event
from ..identity.models import INSTALLATION, Tenant
from ..identity.roles import SELF
from ..webhooks import messages
from .fields import Moment, choice_shown, one_of
from .guard import caller
from .routing import PageSchema, Presented, Routes, having, require_known

routes = Routes("events", __name__, url_prefix="/v1/events")


def kinds_matching(field: str, pattern: str) -> list[Kind]:
    found = kinds.matching(pattern)
    if not found:
        raise Invalid.unknown(field, [*Kind, *{kind.group_pattern for kind in Kind}])
    return found


class EventFilterSchema(PageSchema):
    after = fields.Integer(
        load_default=None,
        validate=validate.Range(0, 2**62),
        metadata={"description": "An event's number. Only later ones are listed, and the oldest comes first."},
    )
    start = Moment(load_default=None)
    end = Moment(load_default=None)
    kind = fields.String(load_default=None, metadata={"description": "A kind, or a group such as machine.*."})
    severity = one_of(list(map(str, Severity)))
    tenant_id = fields.String()
    cluster_id = fields.String()
    machine = fields.String(metadata={"description": "Its name."})


class EventSchema(Schema):
    id = fields.String()
    number = fields.Integer(metadata={"description": "It rises with each event, and has gaps."})
    created_at = fields.String(metadata={"format": "date-time"})
    kind = fields.String()
    severity = choice_shown(Severity)
    summary = fields.String(metadata={"description": "For people. Its words may change."})
    organization_id = fields.String(allow_none=True)
    tenant_id = fields.String(allow_none=True)
    scope_name = fields.String(allow_none=True, metadata={"description": "ORGANIZATION, or ORGANIZATION/TENANT."})
    machine = fields.String(allow_none=True, metadata={"description": "Its name, in the operators' events."})
    cluster_id = fields.String(allow_none=True)
    operation_id = fields.String(allow_none=True)
    details = fields.Dict()


class EventKindSchema(Schema):
    name = fields.String()
    severity = choice_shown(Severity)
    meaning = fields.String()


def _visible() -> Condition:
    visible = Event.user_id == caller().user.id
    for permission in sorted(kinds.PERMISSIONS):
        scopes = caller().scopes(permission)
        if INSTALLATION in scopes:
            visible |= Event.permission == permission
        elif scopes:
            whole = Event.organization_id.in_([scope.organization_id for scope in scopes if not scope.tenant_id])
            visible |= (Event.permission == permission) & (whole | caller().in_tenants(Event.tenant_id, permission))
    return visible


@routes.on("GET", "", SELF)
@routes.listing(EventSchema, EventFilterSchema)
def list_events(after: int | None, start: datetime | None, end: datetime | None, kind: str | None, **equal: str) -> Any:
    """List the events that you may see, newest first"""
    require_known("tenant_id", equal.get("tenant_id"), caller().tenants(*kinds.PERMISSIONS).select(Tenant.id))
    events = having(Event.select().where(_visible()), equal, **{name: getattr(Event, name) for name in equal})
    if kind is not None:
        events = events.where(Event.kind.in_(kinds_matching("kind", kind)))
    if start:
        events = events.where(Event.created_at >= start)
    if end:
        events = events.where(Event.created_at < end)
    if after is None:
        return Presented(events.order_by(Event.number.desc()), messages.shown)
    return Presented(events.where(Event.number > after).order_by(Event.number), messages.shown)


@routes.on("GET", "/kinds", SELF)
@routes.whole_list(EventKindSchema)
def list_event_kinds() -> Any:
    """List the kinds of events"""
    return [{"name": kind.value, "severity": kind.severity, "meaning": kind.meaning} for kind in Kind]

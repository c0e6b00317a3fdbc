"""Operations, with their steps and logs."""

import time
from collections.abc import Iterator
from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from ..care.interventions import Intervention
from ..clusters.changing import power
from ..core import seats
from ..core.database import Condition
from ..core.errors import Invalid, TooMany
from ..identity.models import INSTALLATION, Tenant
from ..identity.tenancy import require_active
from ..operations import workflows
from ..operations.failures import Cause
from ..operations.models import OPEN, OPERATION, Operation
from . import operation_views, outlines
from .fields import RecordSchema, choice_shown, state_filter, state_of
from .guard import caller, note, permit
from .routing import PageSchema, Routes, having

routes = Routes("operations", __name__, url_prefix="/v1/operations")
READ = "cluster:read|baremetal:read"
_followers = seats.Places(12)  # of each caller; every one of them asks the database twice a second


class TimedSchema(Schema):
    status = state_of(OPERATION)
    reason = fields.String(allow_none=True)
    started_at = fields.DateTime(allow_none=True)
    finished_at = fields.DateTime(allow_none=True)


class NodeProgressSchema(TimedSchema):
    name = fields.String()
    playbook = fields.String()
    task = fields.String(allow_none=True, metadata={"description": "Its present phase, in words."})
    code = choice_shown(Cause, "Why it failed.", allow_none=True)


class FailureSchema(Schema):
    node = fields.String()
    code = choice_shown(Cause)
    text = fields.String()


class StepSchema(TimedSchema):
    round = fields.Integer(metadata={"description": "The steps start over when a failed node is replaced."})
    key = fields.String(metadata={"description": "For programs. The name is for people, and may change."})
    name = fields.String()
    nodes = fields.List(fields.Nested(NodeProgressSchema))


class OperationSchema(RecordSchema, TimedSchema):
    kind = fields.String()
    subject = fields.String(
        metadata={"description": "The id of the cluster, machine or volume, or an image's name/version."}
    )
    tenant_id = fields.String(allow_none=True, metadata={"description": "Null for the fleet's own."})
    subject_kind = choice_shown(operation_views.SUBJECT_KINDS, allow_none=True)
    subject_id = fields.String(allow_none=True, metadata={"description": "By which a subject of that kind is found."})
    subject_name = fields.String(allow_none=True)
    tenant_name = fields.String(allow_none=True, metadata={"description": "As ORGANIZATION/TENANT."})
    cancel_requested = fields.Boolean()
    may_cancel = fields.Boolean(metadata={"description": "Whether a cancel would stop anything now."})
    step = fields.String(allow_none=True, metadata={"description": "The name of the step that it is in."})
    progress = fields.Dict(metadata={"description": "How many of that step's nodes are in each status."})
    waiting_for = fields.String(allow_none=True, metadata={"description": "In words, while no worker is at it."})
    failures = fields.List(fields.Nested(FailureSchema), metadata={"description": "The nodes that the reason names."})
    request_id = fields.String(allow_none=True, metadata={"description": "Of the request that started it."})
    operator = fields.String(allow_none=True, metadata={"description": "Who has started it for its tenant."})
    is_outline = fields.Boolean(metadata={"description": "Whether all that is its tenant's is left out for you."})
    result = fields.Dict(metadata={"description": "What became of each node, by kind of outcome."})
    steps = fields.List(fields.Nested(StepSchema))


class CancelledSchema(OperationSchema):
    operation_id = fields.Function(lambda operation: operation["id"], metadata={"type": "string"})


class BriefSchema(PageSchema):
    brief = fields.Boolean(load_default=False, metadata={"description": "Leave steps and result out."})


class OperationFilterSchema(BriefSchema):
    subject = fields.String()
    kind = fields.String()
    status = state_filter(OPERATION)


class LogPageSchema(PageSchema):
    after = fields.Integer(load_default=0, validate=validate.Range(0, 2**62), metadata={"description": "A line's id."})


class LogLineSchema(Schema):
    id = fields.Integer()
    time = fields.DateTime()
    text = fields.String()


def visible_operations() -> Any:
    """An operation of no tenant is the fleet's. Operators also see, in outline, what they have started for tenants."""
    of_their_tenants = caller().in_tenants(Operation.tenant_id, "cluster:read", "cluster:write")
    if not caller().may(["baremetal:read", "baremetal:write"]):
        return Operation.select().where(of_their_tenants)
    if caller().may(["cluster:read", "cluster:write"], INSTALLATION):
        return Operation.select()
    return Operation.select().where(of_their_tenants | Operation.tenant_id.is_null() | outlines.is_an_intervention())


@routes.on("GET", "", READ)
@routes.listing(OperationSchema, OperationFilterSchema)
def list_operations(brief: bool, **equal: str) -> Any:
    """List operations, newest first"""
    columns = {"subject": Operation.subject, "kind": Operation.kind, "status": Operation.status}
    if "kind" in equal and equal["kind"] not in workflows.WORKFLOWS:
        raise Invalid.unknown("kind", workflows.WORKFLOWS)
    return operation_views.listed(
        having(visible_operations(), equal, **columns).order_by(Operation.created_at.desc()), brief
    )


@routes.on("GET", "/<operation_id>", READ)
@routes.response(200, OperationSchema)
def get_operation(operation_id: str) -> Any:
    """Show an operation, with its steps and each node's progress"""
    return operation_views.shown(Operation.find(operation_id, visible_operations()))


@routes.on("POST", "/<operation_id>/cancel", "cluster:write|baremetal:write")
@routes.response(202, CancelledSchema)
def cancel_operation(operation_id: str) -> Any:
    """Stop an operation. It cleans up, and ends as FAILED"""
    operation = Operation.find(operation_id, visible_operations())
    scope = Tenant.get_by_id(operation.tenant_id).scope if operation.tenant_id else INSTALLATION
    if not operation.tenant_id:
        permit(scope, "baremetal:write")
    elif Intervention.get_or_none(operation=operation):
        permit(scope, "cluster:write", "baremetal:write")
    else:
        permit(scope, "cluster:write")
    if operation.kind == power.WORKFLOWS["stop"].kind and not caller().may(["cluster:write"], INSTALLATION):
        require_active(scope)  # a suspended tenant must not keep its cluster from being stopped
    note(kind=operation.kind)
    return operation_views.shown(workflows.cancel(operation))


@routes.on("GET", "/<operation_id>/log", READ)
@routes.listing(LogLineSchema, LogPageSchema)
def get_log(operation_id: str, after: int) -> Any:
    """Read an operation's log, oldest line first"""
    operation = Operation.find(operation_id, visible_operations())
    return operation.log_after(after).where(outlines.readable_lines(operation))


def _stream(operation: Operation, is_readable: Condition) -> Iterator[str]:
    last = 0
    beat = time.monotonic()
    while True:
        with seats.seated():
            is_over = operation.fresh().status not in OPEN
            lines = list(operation.log_after(last).where(is_readable).limit(1000))
        yield "".join(f"{line.time:%Y-%m-%dT%H:%M:%SZ} {line.text}\n" for line in lines)
        if lines:
            last = lines[-1].id
            beat = time.monotonic()
            continue
        if is_over:
            return
        if time.monotonic() > beat + 20:  # keeps proxies awake, and finds a client that has gone
            beat = time.monotonic()
            yield "\n"
        time.sleep(0.5)


@routes.on("GET", "/<operation_id>/log/follow", READ)
@routes.alt_response(200, description="The lines", content_type="text/plain", success=True)
def follow_log(operation_id: str) -> Response:
    """Stream the log as text until the operation ends"""
    operation = Operation.find(operation_id, visible_operations())
    is_readable = outlines.readable_lines(operation)
    places = _followers.of(caller().user.id)
    if not places.acquire(blocking=False):
        raise TooMany("too many logs are being followed; poll the log with after instead")
    headers = {"X-Accel-Buffering": "no"}
    response = Response(_stream(operation, is_readable), mimetype="text/plain", headers=headers)
    response.call_on_close(places.release)
    return response

"""Firmware baselines: adding, promoting and rolling out, and which machines differ from theirs."""

from collections import Counter
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from ..burn_in import canary, rollout
from ..core.errors import Conflict
from ..fleet.firmware import adding, compliance
from ..fleet.firmware.comparing import Part
from ..fleet.firmware.compliance import Status
from ..fleet.firmware.models import CANARY, FIRMWARE_BASELINE, STABLE, FirmwareBaseline, find_baseline
from ..fleet.models import Profile
from ..fleet.profiles import profile_named
from ..fleet.selection import Report
from .fields import AcceptedSchema, RecordSchema, choice_shown, label, number, one_of, several, state_filter, state_of
from .guard import caller, note, note_changes
from .images import checksum_field, url_field, version_field
from .routing import PageSchema, Routes
from .selection import SelectionSchema, for_many

routes = Routes("baselines", __name__, url_prefix="/v1/baselines")
Json = dict[str, Any]
_ONE = "/<profile>/<version>"
_MAX_SETTING_LENGTH = 2000


def _described(description: str, **more: Any) -> Json:
    return {"description": description, **more}


def _require_plain_value(value: Any) -> None:
    if not isinstance(value, str | int) or len(str(value)) > _MAX_SETTING_LENGTH:
        raise ValidationError(f"must be a whole number, a truth value or up to {_MAX_SETTING_LENGTH} characters")


class FirmwareSchema(Schema):
    component = label(required=True, metadata=_described("bios, bmc, or an id, a name or a pattern of the inventory."))
    version = label(required=True, metadata=_described("As the BMC shows it."))
    sha256 = checksum_field(allow_none=True, metadata=_described("Of its file. Without one it is only compared."))
    url = url_field(load_only=True, metadata=_described("From which the file is fetched, unless it is kept already."))
    file_name = fields.String(dump_only=True, allow_none=True)


class NewBaselineSchema(Schema):
    profile = label(required=True)
    version = version_field(required=True)
    firmware = several(fields.Nested(FirmwareSchema), 500, load_default=list, metadata=_described("Flashed in order."))
    bios_settings = fields.Dict(
        label(),
        fields.Raw(allow_none=True, validate=_require_plain_value),
        load_default=dict,
        validate=validate.Length(max=5000),
        metadata=_described("Values by attribute. Null drops one that was captured or taken over."),
    )
    capture_from = label(load_default=None, metadata=_described("A good machine, which gives all that is not given."))
    based_on = version_field(load_default=None, metadata=_described("An earlier version, whose content is taken over."))


class BaselineSchema(RecordSchema):
    profile = fields.String(attribute="profile.name")
    version = fields.String()
    state = state_of(FIRMWARE_BASELINE)
    next_state = fields.Function(
        canary.next_state, metadata=_described("Where a promotion takes it.", type=["string", "null"])
    )
    captured_from = fields.String(allow_none=True)
    operation_id = fields.String(allow_none=True, metadata=_described("Of its latest canary or rollout."))
    stopped_at = fields.DateTime(allow_none=True, metadata=_described("Since when its rollout is stopped."))
    stopped_reason = fields.String(allow_none=True)


def _count_nodes(baseline: FirmwareBaseline) -> dict[str, int]:
    nodes = compliance.of_all(baseline.profile)
    counts = Counter(node.status for node in nodes if node.baseline == baseline.version)
    return {status: counts[status] for status in Status}


class BaselineDetailSchema(BaselineSchema):
    firmware = fields.List(fields.Nested(FirmwareSchema))
    bios_settings = fields.Dict()
    canary = fields.String(attribute="canary.name", dump_default=None, allow_none=True)
    nodes = fields.Function(_count_nodes, metadata=_described("Those that are to have it, by status.", type="object"))


class BaselineFilterSchema(PageSchema):
    profile = fields.String()
    state = state_filter(FIRMWARE_BASELINE)


class RolloutSchema(Schema):
    nodes_at_once = number(1, 256, load_default=rollout.NODES_AT_ONCE)


class BaselinePromotionSchema(RolloutSchema):
    to = one_of((CANARY, STABLE), load_default=None, metadata=_described("With it, no other step is taken."))
    machine = label(load_default=None, metadata=_described("The canary. By default the first available node."))


class DifferenceSchema(Schema):
    part = choice_shown(Part)
    name = fields.String()
    wanted = fields.Raw()
    found = fields.Raw(allow_none=True, metadata=_described("Null if its BMC does not show it."))
    is_pending = fields.Boolean(metadata=_described("The setting gets that value at the next boot."))
    can_be_fixed = fields.Boolean(metadata=_described("By sanitizing. Otherwise it takes an operator."))


class ComplianceSchema(Schema):
    machine_id = fields.String()
    name = fields.String()
    profile = fields.String()
    node_state = fields.String()
    baseline = fields.String(metadata=_described("The version that it is to have."))
    status = choice_shown(Status)
    read_at = fields.DateTime(allow_none=True)
    error = fields.String(allow_none=True, metadata=_described("Why its BMC could not be read."))
    differences = fields.List(fields.Nested(DifferenceSchema))


class ComplianceFilterSchema(PageSchema):
    profile = fields.String()
    status = one_of(list(map(str, Status)))


@routes.on("GET", "", "baremetal:read")
@routes.listing(BaselineSchema, BaselineFilterSchema)
def list_baselines(profile: str | None = None, state: str | None = None) -> Any:
    """List firmware baselines"""
    baselines = FirmwareBaseline.select(FirmwareBaseline, Profile).join(Profile)
    if profile:
        baselines = baselines.where(FirmwareBaseline.profile == profile_named(profile))
    if state:
        baselines = baselines.where(FirmwareBaseline.state == state)
    return baselines.order_by(Profile.name, FirmwareBaseline.created_at)


@routes.slow("POST", "", "baremetal:write", NewBaselineSchema)
@routes.response(202, AcceptedSchema)
def add_baseline(body: Json) -> Any:
    """Add a firmware baseline, or capture one from a machine"""
    note(profile=body["profile"], version=body["version"])
    return {"operation_id": adding.request_baseline(body).id}


@routes.on("GET", "/compliance", "baremetal:read")
@routes.listing(ComplianceSchema, ComplianceFilterSchema)
def list_compliance(profile: str | None = None, status: str | None = None) -> Any:
    """List the nodes that have a firmware baseline, each with what differs as it was last read"""
    return compliance.Listing(profile_named(profile) if profile else None, status)


@for_many(routes, "/compliance", "baremetal:write", SelectionSchema, during_a_pause=True)
def read_firmware_again(_: Json, report: Report) -> None:
    """Have machines compared with their firmware baseline again, within a minute or so"""
    compared = {node.machine_id for node in compliance.of_all()}
    for machine in report.machines:
        if machine.id not in compared:
            report.refuse(machine.id, Conflict(f"{machine.name} is no node with a firmware baseline"))
    compliance.read_again_soon(report.machine_ids)


@routes.on("GET", _ONE, "baremetal:read")
@routes.response(200, BaselineDetailSchema)
def get_baseline(profile: str, version: str) -> Any:
    """Show a firmware baseline"""
    return find_baseline(profile, version)


@routes.on("DELETE", _ONE, "baremetal:write")
@routes.response(204)
def remove_baseline(profile: str, version: str) -> None:
    """Remove a firmware baseline that is not in use"""
    adding.remove_baseline(find_baseline(profile, version))


@routes.slow("POST", f"{_ONE}/promote", "baremetal:write", BaselinePromotionSchema, is_body_optional=True)
@routes.response(202, AcceptedSchema)
def promote_baseline(body: Json, profile: str, version: str) -> Any:
    """Update and burn in a canary; or make the firmware baseline STABLE, and roll it out"""
    baseline = find_baseline(profile, version)
    note(to=canary.next_state(baseline))
    operation = canary.promote(caller().user, baseline, body["to"], body["machine"], body["nodes_at_once"])
    return {"operation_id": operation.id}


@routes.slow("POST", f"{_ONE}/rollout", "baremetal:write", RolloutSchema, is_body_optional=True)
@routes.response(202, AcceptedSchema)
def roll_out_baseline(body: Json, profile: str, version: str) -> Any:
    """Resume a rollout, or bring the idle nodes that still lack the STABLE firmware baseline to it"""
    return {"operation_id": rollout.request_rollout(find_baseline(profile, version), body["nodes_at_once"]).id}


@routes.on("POST", f"{_ONE}/deprecate", "baremetal:write")
@routes.response(200, BaselineDetailSchema)
def deprecate_baseline(profile: str, version: str) -> Any:
    """Stop a firmware baseline from going to any machine"""
    baseline = find_baseline(profile, version)
    deprecated = rollout.deprecate(baseline)
    note_changes({"state": baseline.state}, {"state": deprecated.state})
    return deprecated

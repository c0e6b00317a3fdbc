"""What was measured on nodes."""

from typing import Any

from marshmallow import Schema, fields

from ..clusters.health import evidence
from ..clusters.models import CheckRun
from .fields import RecordSchema
from .guard import caller
from .routing import Routes

routes = Routes("checks", __name__, url_prefix="/v1/checks")
BY_CHECK = {"description": "By name: verdict, required, findings, measured and expected."}


class CheckRunSchema(RecordSchema):
    level = fields.String(metadata={"description": "passive, quick or full."})
    image = fields.String(attribute="image.name")
    image_version = fields.String(attribute="image.version")
    image_sha256 = fields.String(attribute="image.sha256")
    checks = fields.Dict(metadata=BY_CHECK)


class RawSchema(CheckRunSchema):
    raw = fields.Function(evidence.raw_output, metadata={"type": "object", "description": "By check and by command."})


class TenantsErasureSchema(Schema):
    """Without the operation, which may have been another tenant's."""

    created_at = fields.DateTime()
    disks = fields.List(fields.Dict(), metadata={"description": "Serial, result, method and coverage of each disk."})


class NodeReportSchema(Schema):
    id = fields.String(attribute="member.machine_id")
    name = fields.String(attribute="member.name")
    hostname = fields.String(attribute="member.hostname")
    node_group = fields.String(attribute="member.group.name")
    fault = fields.String(attribute="member.fault", allow_none=True)
    erasure = fields.Nested(TenantsErasureSchema, allow_none=True)
    acceptance = fields.Nested(CheckRunSchema, allow_none=True, metadata={"description": "From before the handover."})
    health = fields.Nested(CheckRunSchema, allow_none=True, metadata={"description": "The latest passive checks."})


class ReportSchema(Schema):
    cluster_id = fields.String()
    nodes = fields.List(fields.Nested(NodeReportSchema))


@routes.on("GET", "/<run_id>", "cluster:read|baremetal:read")
@routes.response(200, RawSchema)
def get_check_run(run_id: str) -> Any:
    """Show one run of a node's checks, with the raw output"""
    return CheckRun.find(run_id, evidence.visible(caller()))

"""What was measured on nodes."""

from typing import Any

from marshmallow import Schema, fields

from ..clusters.health import evidence
from ..clusters.models import CheckRun
from ..fleet.driver import ErasureAfter
from ..fleet.lifecycle import Driver
from .fields import RecordSchema, choice_shown
from .guard import caller
from .isolation import IsolationSchema
from .routing import Routes
from .volume_schemas import VolumeSchema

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
    erased_by = choice_shown(Driver, "Whose erase it was: ours, which is read back, or Ironic's cleaning.")
    disks = fields.List(fields.Dict(), metadata={"description": "Serial, result, method and coverage of each disk."})


class NodeReportSchema(Schema):
    id = fields.String(attribute="tenure.machine_id")
    name = fields.String(attribute="tenure.name")
    hostname = fields.String(attribute="member.hostname", allow_none=True)
    node_group = fields.String(attribute="member.node_group", allow_none=True)
    fault = fields.String(attribute="member.fault", allow_none=True)
    is_current = fields.Boolean(metadata={"description": "Whether the cluster still has it."})
    released_at = fields.DateTime(
        attribute="tenure.released_at", allow_none=True, metadata={"description": "When it was off."}
    )
    erasure = fields.Nested(TenantsErasureSchema, attribute="tenure.erased_before", allow_none=True)
    release_erasure = fields.Nested(TenantsErasureSchema, attribute="tenure.erased_after", allow_none=True)
    release_erasure_state = choice_shown(
        ErasureAfter, "Whether the cluster's data is gone from it.", attribute="tenure.erasure_after"
    )
    acceptance = fields.Nested(CheckRunSchema, allow_none=True, metadata={"description": "From before the handover."})
    health = fields.Nested(CheckRunSchema, allow_none=True, metadata={"description": "The latest passive checks."})


class ReportSchema(Schema):
    cluster_id = fields.String()
    nodes = fields.List(fields.Nested(NodeReportSchema), metadata={"description": "If it holds none, all that it had."})
    former_nodes = fields.List(fields.Nested(NodeReportSchema), metadata={"description": "Those that have left it."})
    isolation = fields.Nested(IsolationSchema)
    volumes = fields.Nested(
        VolumeSchema,
        many=True,
        metadata={"description": "Those made for it. Their data exists until they are DELETED."},
    )


@routes.on("GET", "/<run_id>", "cluster:read|baremetal:read")
@routes.response(200, RawSchema)
def get_check_run(run_id: str) -> Any:
    """Show one run of a node's checks, with the raw output"""
    return CheckRun.find(run_id, evidence.visible(caller()))

"""Everything that is broken, and an operator's replacing of a tenant's faulty node."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields

from ..care import interventions
from ..care.problems import listing
from ..core.errors import Conflict
from ..fleet.selection import Report, report_on
from . import naming
from .cluster_schemas import DrainSchema
from .fields import AcceptedSchema
from .guard import caller
from .paging import PresentedList
from .routing import Routes
from .selection import SelectionSchema, for_many

routes = Routes("problems", __name__, url_prefix="/v1")
Json = dict[str, Any]


class ButtonSchema(Schema):
    label = fields.String()
    path = fields.String(metadata={"description": "A POST to it without a body takes the step."})
    question = fields.String(metadata={"description": "What a person should agree to first."})


class ProblemSchema(Schema):
    kind = fields.String(metadata={"description": "For programs, such as node_quarantined. More may be added."})
    subject_kind = fields.String(attribute="subject.type", metadata={"description": "Such as machine or cluster."})
    subject_id = fields.String(attribute="subject.id")
    subject_name = fields.String(attribute="subject.name")
    what = fields.String(metadata={"description": "What is wrong with it."})
    since = fields.DateTime(allow_none=True, metadata={"description": "Null where no record tells."})
    tenant_id = fields.String(allow_none=True, metadata={"description": "Whose it is. Null for the operators' own."})
    tenant_name = fields.String(allow_none=True, metadata={"description": "As ORGANIZATION/TENANT."})
    cluster_id = fields.String(allow_none=True)
    cluster_name = fields.String(allow_none=True, metadata={"description": "Null unless you may see that cluster."})
    advice = fields.String(metadata={"description": "What to do next."})
    command = fields.String(allow_none=True, metadata={"description": "A command for that."})
    button = fields.Nested(ButtonSchema, allow_none=True, metadata={"description": "A request for that, if you may."})
    page = fields.String(attribute="subject.page", metadata={"description": "The subject's path in the console."})


class ReplaceManySchema(SelectionSchema, DrainSchema):
    pass


def _with_names(problems: list[Any]) -> list[Json]:
    rows = naming.with_holders([asdict(problem) | {"holder": problem.cluster_id} for problem in problems])
    tenants = naming.tenant_names([row["tenant_id"] for row in rows])
    return [row | {"cluster_name": row["holder_name"], "tenant_name": tenants.get(row["tenant_id"])} for row in rows]


@routes.on("GET", "/problems", "cluster:read|baremetal:read")
@routes.listing(ProblemSchema)
def list_problems() -> Any:
    """List all that is broken, the oldest first: what, since when, whose, and what to do next"""
    return PresentedList(listing.seen_by(caller()), _with_names)


@for_many(routes, "/nodes/replace", "baremetal:write", ReplaceManySchema)
def replace_tenants_nodes(body: Json, report: Report) -> None:
    """Swap spares in for faulty nodes of tenants' clusters, one in each cluster"""
    interventions.replace_nodes(report, caller().user, **body)


@routes.slow("POST", "/nodes/<node_id>/replace", "baremetal:write", DrainSchema, is_body_optional=True)
@routes.response(202, AcceptedSchema)
def replace_tenants_node(body: Json, node_id: str) -> Any:
    """Swap a spare in for a faulty node of a tenant's cluster. You see an outline of the operation"""
    report = report_on(node_id)
    interventions.replace_nodes(report, caller().user, **body)
    report.raise_first_refusal()
    (line,) = report.lines.values()
    if line.operation_id is None:
        raise Conflict(f"{line.machine.name}: {line.detail}, so there is nothing to replace")
    return {"operation_id": line.operation_id}

"""Nodes: the pool."""

from functools import partial
from typing import Any

from marshmallow import Schema, fields, pre_dump

from ..burn_in.retest import request_return
from ..clusters.health import evidence
from ..core.errors import NotFound
from ..fleet import listing, quarantine, restaging
from ..fleet.lifecycle import DISKS, HARDWARE, NETWORK, NODE, Purpose
from ..fleet.models import Allocation, Machine, Sweep
from ..fleet.selection import Report, Selection, select, start_for_one
from ..fleet.work.models import Job, Phase
from . import naming, window_notices
from .checks import CheckRunSchema
from .fields import AcceptedSchema, RecordSchema, choice_shown, label, number, state_filter, state_of
from .guard import note
from .machine_schema import ErasureSchema, MachineFilterSchema
from .routing import Routes
from .selection import SelectionSchema, for_many, take_selection

routes = Routes("nodes", __name__, url_prefix="/v1")
_AUDITED_DRIFTS = 50


class NodeFilterSchema(MachineFilterSchema):
    state = state_filter(NODE)


class HolderSchema(Schema):
    holder_name = fields.String(allow_none=True, metadata={"description": "Of that cluster, if you may see it."})
    tenant_name = fields.String(allow_none=True, metadata={"description": "Whose that is, as ORGANIZATION/TENANT."})

    @pre_dump(pass_collection=True)
    def name_the_holders(self, rows: Any, many: bool, **_: Any) -> Any:
        return naming.with_holders(rows) if many else naming.with_holders([rows])[0]


class NodeSchema(HolderSchema):
    id = fields.String()
    name = fields.String()
    profile = fields.String()
    rack = fields.String(allow_none=True)
    labels = fields.Dict(fields.String(), fields.String())
    state = state_of(NODE)
    reason = fields.String(allow_none=True)
    maintenance = fields.Boolean()
    maintenance_window = window_notices.WindowNotice("window_id")
    disks = state_of(DISKS)
    hardware = state_of(HARDWARE)
    network = state_of(NETWORK)
    purpose = choice_shown(Purpose, "What it is held for.")
    job = choice_shown(Job, "What is being done to it.", allow_none=True)
    phase = choice_shown(Phase, "How far that has come.", allow_none=True)
    erase_due_at = fields.DateTime(allow_none=True, metadata={"description": "An erase is owed, and is tried then."})
    may_return = fields.Boolean(metadata={"description": "Whether it leaves quarantine on its own once healthy."})
    suspicion = fields.String(allow_none=True, metadata={"description": "Why it needs a retest before it returns."})
    retest_at = fields.DateTime(allow_none=True, metadata={"description": "When that starts by itself."})
    alert = fields.String(allow_none=True)
    holder = fields.String(allow_none=True, metadata={"description": "The id of what holds it, usually a cluster."})
    staged_image = fields.String(allow_none=True, metadata={"description": "The name/version that its disk holds."})
    last_erasure = fields.Nested(ErasureSchema, allow_none=True)


class RackSchema(Schema):
    name = fields.String(allow_none=True)
    machines = fields.Raw(
        metadata={
            "type": "array",
            "description": "Of each: name, profile, state (a node's own), reason, maintenance, labels, window_id.",
        }
    )


class HoldSchema(HolderSchema):
    holder = fields.String(metadata={"description": "A cluster's id."})
    tenant_id = fields.String(
        attribute="tenant", allow_none=True, metadata={"description": "Null for a burn-in or a retest."}
    )
    allocated_at = fields.DateTime()
    released_at = fields.DateTime(allow_none=True)


class SweepSchema(RecordSchema):
    seconds = fields.Float()
    polled = fields.Integer()
    missed = fields.Integer()
    breaker_open = fields.Boolean()


class SanitizeSchema(Schema):
    retest = fields.Boolean(metadata={"description": "Run the full checks too, even if nothing is suspected."})


class SanitizeManySchema(SelectionSchema, SanitizeSchema):
    pass


class RestageSchema(SelectionSchema):
    """Without a selection it is for all idle nodes, since it destroys nothing."""

    profile = fields.String(load_default=None, metadata={"description": "By default all."})
    nodes_at_once = number(1, 256, load_default=4)


class QuarantineSchema(Schema):
    reason = label(required=True)


class QuarantineManySchema(SelectionSchema, QuarantineSchema):
    pass


@routes.on("GET", "/nodes", "baremetal:read")
@routes.listing(NodeSchema, NodeFilterSchema)
def list_nodes(**equal: str) -> Any:
    """List nodes"""
    return listing.Nodes(**equal)


@routes.slow("POST", "/nodes/restage", "baremetal:write", RestageSchema, is_body_optional=True)
@routes.response(202, AcceptedSchema)
def restage_nodes(body: dict[str, Any]) -> Any:
    """Write the STABLE image to the idle nodes that lack it, a few at a time. They stay available"""
    selection = take_selection(body)
    is_for_whole_profiles = selection == Selection(profile=selection.profile)
    machine_ids = None if is_for_whole_profiles else [machine.id for machine in select(selection)]
    return {"operation_id": restaging.request_restaging(selection.profile, body["nodes_at_once"], machine_ids).id}


@for_many(routes, "/nodes/sanitize", "baremetal:write", SanitizeManySchema)
def sanitize_nodes(body: dict[str, Any], report: Report) -> None:
    """Erase and validate many idle nodes, and retest suspect hardware"""
    note(**body)
    request_return(report, **body)


@for_many(routes, "/nodes/accept-drift", "baremetal:write", SelectionSchema)
def accept_drift_of_nodes(_: dict[str, Any], report: Report) -> None:
    """Accept what has changed in many nodes' BMC accounts, firmware or Secure Boot, and sanitize them"""
    request_return(report, accept_drift=True)
    accepted = {report.lines[machine_id].detail for machine_id in report.machine_ids}
    note(drift=sorted(map(str, accepted))[:_AUDITED_DRIFTS])


@for_many(routes, "/nodes/quarantine", "baremetal:write", QuarantineManySchema, during_a_pause=True)
def quarantine_nodes(body: dict[str, Any], report: Report) -> None:
    """Take many idle nodes out of the pool"""
    note(**body)
    quarantine.quarantine_nodes(report, body["reason"])


@routes.on("GET", "/nodes/<node_id>", "baremetal:read")
@routes.response(200, NodeSchema)
def get_node(node_id: str) -> Any:
    """Show a node, by id or name"""
    return listing.shown(quarantine.find_node(node_id))


@routes.on("GET", "/nodes/<node_id>/checks", "baremetal:read")
@routes.listing(CheckRunSchema)
def list_check_runs(node_id: str) -> Any:
    """List the runs of a node's checks, newest first"""
    return evidence.of_machine(Machine.find(node_id).id)


@routes.on("GET", "/nodes/<node_id>/holds", "baremetal:read")
@routes.listing(HoldSchema)
def list_holds(node_id: str) -> Any:
    """List the clusters that have held a node, newest first"""
    holds: Any = Allocation.select().where(Allocation.machine == Machine.find(node_id))
    return holds.order_by(Allocation.generation.desc()).dicts()


@routes.on("POST", "/nodes/<node_id>/quarantine", "baremetal:write")
@routes.arguments(QuarantineSchema)
@routes.response(200, NodeSchema)
def quarantine_node(body: dict[str, Any], node_id: str) -> Any:
    """Take an idle node out of the pool"""
    note(**body)
    return listing.shown(quarantine.quarantine_node(node_id, body["reason"]))


@routes.slow("POST", "/nodes/<node_id>/sanitize", "baremetal:write", SanitizeSchema, is_body_optional=True)
@routes.response(202, AcceptedSchema)
def sanitize_node(body: dict[str, Any], node_id: str) -> Any:
    """Erase and validate an idle node, and retest suspect hardware. It is the way out of quarantine"""
    note(**body)
    return {"operation_id": start_for_one(node_id, partial(request_return, **body))}


@routes.slow("POST", "/nodes/<node_id>/accept-drift", "baremetal:write")
@routes.response(202, AcceptedSchema)
def accept_drift(node_id: str) -> Any:
    """Accept the changed BMC accounts, firmware or Secure Boot, and sanitize the node"""
    note(drift=Machine.find(node_id).drift)
    return {"operation_id": start_for_one(node_id, partial(request_return, accept_drift=True))}


@routes.on("GET", "/racks", "baremetal:read")
@routes.whole_list(RackSchema)
def list_racks() -> Any:
    """Show the whole fleet in brief, by rack"""
    return listing.racks()


@routes.on("GET", "/sweep", "baremetal:read")
@routes.response(200, SweepSchema)
def get_sweep() -> Any:
    """Show how the latest sweep of the BMCs went"""
    sweep = Sweep.select().first()
    if sweep:
        return sweep
    raise NotFound("there has been no sweep yet")

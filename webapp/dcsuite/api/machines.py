"""Machines: registering, importing, onboarding and decommissioning."""

from functools import partial
from typing import Any

from flask import Response
from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils.network_boot import dnsmasq_config

from ..billing.spreadsheet import as_csv
from ..clusters.changing.out_of_date import refusals_to_start
from ..clusters.health import condition
from ..core import site
from ..core.database import db
from ..fleet import bulk_power, decommissioning, onboarding, registry
from ..fleet.lifecycle import DECOMMISSIONED, NODE
from ..fleet.machine_files import exporting
from ..fleet.models import Machine, Node, Profile, has_our_bmc
from ..fleet.selection import Report, filters_of_a_list, start_for_one
from . import versions
from .fields import AcceptedSchema, one_of, state_filter
from .guard import note, note_changes
from .machine_schema import MachineChangesSchema, MachineFilterSchema, MachineSchema, version_of
from .password_trials import CorrectedMachineSchema, with_trial
from .routing import Routes, having
from .selection import Json, SelectionSchema, for_many

routes = Routes("machines", __name__, url_prefix="/v1/machines")


class OnboardSchema(Schema):
    erase_disks = fields.Boolean(
        required=True,
        truthy={True},
        validate=validate.Equal(True, error="must be true, because onboarding erases every local disk"),
        error_messages={"required": "must be true, because onboarding erases every local disk"},
    )


class DecommissionSchema(Schema):
    erase_disks = fields.Boolean(load_default=True, metadata={"description": "False is for a machine that is dead."})


class BulkPowerSchema(SelectionSchema):
    action = one_of(list(bulk_power.STATES), required=True)
    graceful = fields.Boolean(load_default=False, metadata={"description": "Ask the systems, and never cut the power."})
    interrupt_flash = fields.Boolean(
        load_default=False,
        metadata={"description": "A forced stop does not wait while firmware is written. This can ruin the component."},
    )


class MachineListFilterSchema(MachineFilterSchema):
    node_state = state_filter(NODE, metadata={"description": "Only nodes in this state."})


def _filtered(query: Any, machines: str | None = None, labels: str | None = None, **equal: str) -> Any:
    query = query.left_outer_join(Profile).switch(Machine)
    if "node_state" in equal:
        query = query.join(Node)
    for wanted in filters_of_a_list(machines, labels):
        query = query.where(wanted)
    columns = {"state": Machine.state, "node_state": Node.state, "rack": Machine.rack, "profile": Profile.name}
    return having(query, equal, **columns).order_by(Machine.name)


@routes.on("GET", "", "baremetal:read")
@routes.listing(MachineSchema, MachineListFilterSchema)
def list_machines(**filters: str) -> Any:
    """List machines"""
    return _filtered(Machine.select(Machine, Profile), **filters)


class ExportFilterSchema(MachineListFilterSchema):
    class Meta:
        exclude = ("page", "per_page")


@routes.on("GET", "/export.csv", "baremetal:read", ExportFilterSchema)
@routes.alt_response(200, description="The file", content_type="text/csv", success=True)
def export_machines(filters: dict[str, str]) -> Response:
    """The settings of the machines in the fleet, without passwords, as a file that the import takes"""
    columns = [Profile.name.alias(name) if name == "profile" else getattr(Machine, name) for name in exporting.COLUMNS]
    machines = _filtered(Machine.select(*columns), **filters).where(Machine.state != DECOMMISSIONED)
    text = as_csv(exporting.COLUMNS, map(exporting.as_row, machines.dicts()))
    return Response(text, mimetype="text/csv", headers={"Content-Disposition": 'attachment; filename="machines.csv"'})


@routes.on("POST", "", "baremetal:write")
@routes.arguments(MachineSchema)
@routes.response(201, MachineSchema)
def register_machine(body: dict[str, Any]) -> Any:
    """Register a machine, which changes nothing on it"""
    note(name=body["name"])
    return registry.register(body)


@for_many(routes, "/power", "baremetal:write", BulkPowerSchema, during_a_pause=True, refuses_a_dry_run=True)
def power_machines(body: Json, report: Report) -> str | None:
    """Start, stop or reboot many machines at once. Nothing refuses a forced stop"""
    note(action=body["action"], graceful=body["graceful"], interrupt_flash=body["interrupt_flash"])
    if body["action"] != "stop":
        for machine_id, refusal in refusals_to_start(report.machine_ids).items():
            report.refuse(machine_id, refusal)
    operation = bulk_power.request_power(report, body["action"], body["graceful"], body["interrupt_flash"])
    return operation.id if operation else None


@routes.on("GET", "/dnsmasq.conf", "baremetal:read")
@routes.alt_response(200, description="The file", content_type="text/plain", success=True)
def get_dnsmasq_config() -> Response:
    """The dnsmasq configuration for machines that boot from the network"""
    columns = Machine.mac, Machine.address, Machine.gateway, Machine.dns_servers, Machine.allow_network_boot
    booted_by_us = Machine.select(*columns).where(Machine.state != DECOMMISSIONED, has_our_bmc())
    machines: Any = booted_by_us.order_by(Machine.name).dicts()
    return Response(dnsmasq_config(list(machines), site.settings.media_url_for_nodes), mimetype="text/plain")


@routes.on("GET", "/<machine_id>", "baremetal:read")
@routes.response(200, MachineSchema)
def get_machine(machine_id: str) -> Any:
    """Show a machine, by id or name"""
    return Machine.find(machine_id)


@routes.on("PATCH", "/<machine_id>", "baremetal:write", is_conditional=True)
@routes.arguments(MachineChangesSchema(partial=True))
@routes.response(200, CorrectedMachineSchema)
def update_machine(body: dict[str, Any], machine_id: str) -> Any:
    """Correct a machine's settings. A BMC password is stored and tried, and not changed on the BMC"""
    note(fields=sorted(body))
    with db.atomic():
        machine = Machine.find(machine_id)
        versions.require_version(version_of(machine), "the machine")
        note_changes(*registry.update(machine, body))
        if "maintenance" in body:
            condition.follow_machine(machine.id)
    return with_trial(machine, body)


@routes.slow("POST", "/<machine_id>/onboard", "baremetal:write", OnboardSchema)
@routes.response(202, AcceptedSchema)
def onboard_machine(_: dict[str, Any], machine_id: str) -> Any:
    """Inspect and erase a machine, and add it to the pool"""
    return {"operation_id": start_for_one(machine_id, onboarding.request_onboarding)}


@routes.slow("POST", "/<machine_id>/decommission", "baremetal:write", DecommissionSchema, is_body_optional=True)
@routes.response(202, AcceptedSchema)
def decommission_machine(body: dict[str, Any], machine_id: str) -> Any:
    """Erase a machine and take it out of the fleet, keeping its record"""
    note(**body)
    request = partial(decommissioning.request_decommissioning, erase=body["erase_disks"])
    return {"operation_id": start_for_one(machine_id, request)}

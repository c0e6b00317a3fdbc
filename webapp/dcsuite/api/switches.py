"""Switches and subnet managers, through which clusters are isolated."""

from typing import Any

from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.ports import Purpose
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import DRIVERS, SECRETS

from ..core.database import db
from ..fleet.isolation import switches
from ..fleet.isolation.models import Binding, Status, Switch
from ..fleet.models import Machine
from .fields import RecordSchema, choice_shown, label, number, one_of, several
from .guard import note, note_changes
from .routing import Routes

routes = Routes("switches", __name__, url_prefix="/v1/switches")
Body = dict[str, Any]


def _setting(name: str, description: str) -> dict[str, Any]:
    """Return the options of a field that is stored among the switch's settings."""
    return {"attribute": f"settings.{name}", "metadata": {"description": description}}


def _text(name: str, description: str) -> fields.String:
    options = _setting(name, description)
    return fields.String(allow_none=True, dump_default=None, validate=validate.Length(max=2000), **options)


def _list(name: str, description: str) -> fields.List:
    return several(label(), 256, dump_default=list, **_setting(name, description))


def _secret(description: str) -> fields.String:
    length = validate.Length(1, 16 << 10)
    return fields.String(load_only=True, allow_none=True, validate=length, metadata={"description": description})


class SwitchChangesSchema(Schema):
    address = _text("address", "Its host, or host:port.")
    username = _text("username", "The account. Leave it out for UFM with a token.")
    password = _secret("For HTTPS, the password or UFM's token.")
    private_key = _secret("For SSH, the key that logs in.")
    fingerprint = _text("fingerprint", "For HTTPS, the SHA-256 of its certificate. It takes the place of a CA.")
    host_key = _text("host_key", "For SSH, its public host key.")
    uplinks = _list("uplinks", "Ports and bonds that are never changed.")
    lldp_ids = _list("lldp_ids", "Other system names and chassis ids that it sends by LLDP.")
    bridge = _text("bridge", "Open vSwitch needs it. For NVUE it is br_default if not given.")
    vni_offset = number(
        0, 1 << 24, allow_none=True, dump_default=None, **_setting("vni_offset", "With EVPN, added to a VLAN id.")
    )
    partitions_file = _text("partitions_file", "OpenSM's, if it is not /etc/opensm/partitions.conf.")
    config_file = _text("config_file", "OpenSM's, if it is not /etc/opensm/opensm.conf. It is only read.")
    pid_file = _text("pid_file", "Holds OpenSM's process id. Without it, every opensm is told to read its file.")
    full_members = _list("full_members", "For OpenSM, port GUIDs that every tenant may reach.")


class SwitchSchema(RecordSchema, SwitchChangesSchema):
    name = label(required=True, metadata={"description": "An Ethernet switch's is best the host name that it sends."})
    driver = one_of(DRIVERS, required=True)
    last_read_at = fields.DateTime(dump_only=True, allow_none=True)
    last_error = fields.String(dump_only=True, allow_none=True, metadata={"description": "Of the latest sweep."})


class SwitchPortSchema(Schema):
    port = fields.String()
    machine = fields.String(attribute="machine.name")
    nic = fields.String()
    purpose = choice_shown(Purpose)
    holder = fields.String(allow_none=True, metadata={"description": "The cluster whose segment it may be in."})
    segment = fields.Integer(attribute="wanted.joined_segment", allow_none=True, metadata={"description": "As wanted."})
    status = choice_shown(Status)
    problem = fields.String(allow_none=True)
    read_at = fields.DateTime(allow_none=True)
    restored_at = fields.DateTime(allow_none=True)


class RemovalSchema(Schema):
    force = fields.Boolean(load_default=False, metadata={"description": "It is gone, so give up its bound ports."})


def _flat(body: Body) -> Body:
    return body.get("settings", {}) | {name: value for name, value in body.items() if name != "settings"}


@routes.on("GET", "", "baremetal:read")
@routes.listing(SwitchSchema)
def list_switches() -> Any:
    """List the switches and subnet managers"""
    return Switch.select().order_by(Switch.name)


@routes.on("POST", "", "baremetal:write")
@routes.arguments(SwitchSchema)
@routes.response(201, SwitchSchema)
def add_switch(body: Body) -> Any:
    """Register a switch or a subnet manager"""
    note(name=body["name"], driver=body["driver"])
    return switches.add_switch(_flat(body))


@routes.on("GET", "/<switch_id>", "baremetal:read")
@routes.response(200, SwitchSchema)
def get_switch(switch_id: str) -> Any:
    """Show a switch"""
    return Switch.find(switch_id)


@routes.on("PATCH", "/<switch_id>", "baremetal:write")
@routes.arguments(SwitchChangesSchema)
@routes.response(200, SwitchSchema)
def change_switch(body: Body, switch_id: str) -> Any:
    """Change a switch"""
    with db.atomic():
        switch = Switch.find(switch_id)
        note_changes(switch.settings, body.get("settings", {}) | {name: "set" for name in SECRETS if name in body})
        switches.change_switch(switch, _flat(body))
        return switch


@routes.on("DELETE", "/<switch_id>", "baremetal:write", RemovalSchema)
@routes.response(204)
def remove_switch(options: Body, switch_id: str) -> None:
    """Remove a switch that has no port in a cluster's segment. Its ports stay as they are"""
    switch = Switch.find(switch_id)
    note(name=switch.name, **options)
    switches.remove_switch(switch, is_gone=options["force"])


@routes.on("GET", "/<switch_id>/ports", "baremetal:read")
@routes.listing(SwitchPortSchema)
def list_switch_ports(switch_id: str) -> Any:
    """List the ports of a switch that machines are cabled to, as they were last read back"""
    ports = Binding.select(Binding, Machine.id, Machine.name).join(Machine)
    return ports.where(Binding.switch == Switch.find(switch_id)).order_by(Machine.name, Binding.port)

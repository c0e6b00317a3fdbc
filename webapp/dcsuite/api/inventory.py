"""Nodes with all that an inventory needs, in one list."""

from typing import Any

from marshmallow import Schema, fields
from peewee import JOIN

from ..clusters.lifecycle import CLUSTER, MEMBER
from ..clusters.models import Cluster, Member, NodeGroup
from ..fleet.driver import is_stopped
from ..fleet.lifecycle import NODE
from ..fleet.models import Machine, Node, Profile, login_host
from ..identity.models import INSTALLATION, Organization, Tenant
from .fields import state_of
from .guard import caller, permit
from .routing import PageSchema, Routes

routes = Routes("inventory", __name__, url_prefix="/v1")


class InventoryFilterSchema(PageSchema):
    pool = fields.Boolean(load_default=False, metadata={"description": "All other nodes too. Needs baremetal:read."})


def _login_host(row: dict[str, Any]) -> str:
    return login_host(row["name"], row["ssh_host"], row["machine_address"])


def _is_stopped(row: dict[str, Any]) -> bool | None:
    return is_stopped(row["intended_power"], row["power_state"]) if row["cluster_id"] else None


class InventoryHostSchema(Schema):
    """From `cluster_id` on, the fields are null unless you may see the node's cluster."""

    id = fields.String()
    name = fields.String()
    profile = fields.String(allow_none=True)
    gpu_model = fields.String(allow_none=True)
    gpu_count = fields.Integer(allow_none=True)
    state = state_of(NODE)
    rack = fields.String(metadata={"description": "Only with baremetal:read."}, allow_none=True)
    labels = fields.Dict(fields.String(), fields.String(), metadata={"description": "Only with baremetal:read."})
    ssh_host = fields.Function(_login_host, metadata={"type": "string"})
    ssh_port = fields.Integer()
    cluster_id = fields.String(allow_none=True)
    cluster = fields.String(allow_none=True)
    cluster_state = state_of(CLUSTER, allow_none=True)
    tenant = fields.String(allow_none=True)
    organization = fields.String(allow_none=True)
    node_group = fields.String(allow_none=True)
    hostname = fields.String(allow_none=True)
    address = fields.String(allow_none=True)
    membership = state_of(MEMBER, allow_none=True)
    is_head = fields.Boolean(allow_none=True)
    is_stopped = fields.Function(_is_stopped, metadata={"type": ["boolean", "null"]})
    ssh_user = fields.String(allow_none=True)
    host_public_key = fields.String(allow_none=True)


@routes.on("GET", "/inventory", "cluster:read|baremetal:read")
@routes.listing(InventoryHostSchema, InventoryFilterSchema)
def list_inventory(pool: bool) -> Any:
    """List the nodes of your tenants' clusters, with how to log in to each"""
    if pool:
        permit(INSTALLATION, "baremetal:read")
    visible = NodeGroup.select(NodeGroup.id).join(Cluster).where(caller().in_tenants(Cluster.tenant, "cluster:read"))
    columns = [
        *(Machine.id, Machine.name, Machine.ssh_host, Machine.ssh_port, Machine.address.alias("machine_address")),
        *([Machine.rack, Machine.labels] if caller().may(["baremetal:read"], INSTALLATION) else []),
        *(
            Node.state,
            Node.intended_power,
            Machine.power_state,
            Profile.name.alias("profile"),
            Profile.gpu_model,
            Profile.gpu_count,
        ),
        *(Cluster.id.alias("cluster_id"), Cluster.name.alias("cluster"), Cluster.state.alias("cluster_state")),
        *(Tenant.name.alias("tenant"), Organization.name.alias("organization"), NodeGroup.name.alias("node_group")),
        *(Member.hostname, Member.address, Member.state.alias("membership"), Member.is_head),
        *(Cluster.ssh_user, Member.host_public_key),
    ]
    is_visible_member = (Member.machine_id == Machine.id) & Member.group.in_(visible)
    nodes = Node.select(*columns).join(Machine).left_outer_join(Profile).switch(Machine)
    nodes = nodes.join(Member, JOIN.LEFT_OUTER if pool else JOIN.INNER, on=is_visible_member)
    for table in (NodeGroup, Cluster, Tenant, Organization):
        nodes = nodes.left_outer_join(table)
    return nodes.order_by(Machine.name).dicts()

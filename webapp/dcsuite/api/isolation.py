"""A cluster's ports, as its tenant sees them."""

from marshmallow import Schema, fields

from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.ports import Purpose

from ..fleet.isolation.models import Status
from .fields import choice_shown


class IsolatedPortSchema(Schema):
    nic = fields.String(metadata={"description": "Its MAC address or GUID."})
    purpose = choice_shown(Purpose, "With both, it carries the provisioning and the cluster network.")
    switch = fields.String(allow_none=True)
    port = fields.String(allow_none=True)
    status = choice_shown(Status, "Only a confirmed port was as wanted when it was last read.")
    vlan_id = fields.Integer(allow_none=True, metadata={"description": "The cluster's VLAN, as read back."})
    pkey = fields.Integer(allow_none=True, metadata={"description": "The cluster's P_Key, as read back."})
    is_filtered = fields.Boolean(metadata={"description": "On the provisioning network it reaches no node and no BMC."})
    is_absent = fields.Boolean(metadata={"description": "The subnet manager does not see it, as when the node is off."})
    read_at = fields.DateTime(allow_none=True)
    restored_at = fields.DateTime(allow_none=True, metadata={"description": "When somebody's change was last undone."})


class NodeIsolationSchema(Schema):
    name = fields.String()
    hostname = fields.String()
    ports = fields.List(
        fields.Nested(IsolatedPortSchema), metadata={"description": "None, unless the site uses our drivers."}
    )


class IsolationSchema(Schema):
    cluster_id = fields.String()
    level = choice_shown(("switch", "host"), "With host, some port is kept apart only by the nodes' own firewalls.")
    vlan_id = fields.Integer(allow_none=True)
    pkey = fields.Integer(allow_none=True)
    nodes = fields.List(fields.Nested(NodeIsolationSchema))

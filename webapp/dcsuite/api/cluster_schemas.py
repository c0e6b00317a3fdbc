"""What can be asked of a cluster, and how it is shown."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_dump, validates_schema

from ..clusters.changing.replacing import DRAIN_SECONDS
from ..clusters.health import faults
from ..clusters.lifecycle import CLUSTER, MEMBER
from ..clusters.logins.people import login_of
from ..clusters.plan import Role
from ..clusters.requests import HEAD_NODE, VOLUMES
from ..clusters.summaries import Summary, summarize
from ..clusters.volumes.own import Fate
from ..core import site
from . import versions, window_notices
from .capacity_schemas import EndSchema, ShownEndSchema, WaitSchema, shown_end
from .fields import (
    AcceptedSchema,
    RecordSchema,
    choice_shown,
    label,
    number,
    one_of,
    script,
    several,
    slug,
    state_filter,
    state_of,
)
from .guard import caller
from .identity import public_key
from .routing import PageSchema
from .slow import OptionsSchema
from .volume_schemas import FirstAttachmentSchema

STORAGES = (VOLUMES, HEAD_NODE)


class ClusterFilterSchema(PageSchema):
    name = fields.String()
    state = state_filter(CLUSTER)
    tenant_id = fields.String()
    deleted = fields.Boolean(load_default=None, metadata={"description": "Only the deleted ones, or only the others."})


class GroupRequestSchema(Schema):
    name = slug()
    profile = fields.String(required=True)
    node_count = number(1, 10_000, required=True)
    image_version = fields.String(allow_none=True)


class RetrySchema(WaitSchema):
    image_version = fields.String(allow_none=True)
    init_script = script(allow_none=True)


class ClusterRequestSchema(RetrySchema, EndSchema):
    name = label(required=True)
    profile = fields.String()
    node_count = number(1, 10_000)
    node_groups = several(fields.Nested(GroupRequestSchema), 32, least=1)
    failure_policy = one_of(("fail_fast", "best_effort"), load_default="fail_fast")
    min_nodes = number(1, 10_000, load_default=1)
    deletion_protection = fields.Boolean(load_default=False)
    auto_repair = fields.Boolean(load_default=False)
    shared_storage_quota_gib = number(1, 1 << 30, load_default=100)
    ssh_keys = several(public_key(), 100)
    tenant = fields.String(allow_none=True)
    scheduler = fields.String(load_default="slurm", allow_none=True, metadata={"description": "A template, or none."})
    scheduler_inputs = fields.Dict(load_default=dict)
    logins = fields.Boolean(load_default=False, metadata={"description": "Give each person an account of their own."})
    storage = one_of(STORAGES, metadata={"description": "By default volumes, where the site has a storage backend."})
    shared_volume = fields.String(allow_none=True, metadata={"description": "A file volume that exists, for /shared."})
    volumes = several(fields.Nested(FirstAttachmentSchema), 16, metadata={"description": "More file volumes."})

    @validates_schema(pass_original=True)
    def one_size(self, data: dict[str, Any], given: Any, **_: Any) -> None:
        if data.get("shared_volume") and "shared_storage_quota_gib" in given:
            raise ValidationError("does not go with shared_volume, which has its size", "shared_storage_quota_gib")

    @validates_schema
    def one_form(self, data: dict[str, Any], **_: Any) -> None:
        for name in ("profile", "node_count", "image_version"):
            if "node_groups" in data and data.get(name):
                raise ValidationError("belongs in each of node_groups when those are given", name)
            if "node_groups" not in data and name not in data and name != "image_version":
                raise ValidationError("is required, unless node_groups is given", name)


class ClusterChangesSchema(EndSchema):
    name = label()
    deletion_protection = fields.Boolean()
    auto_repair = fields.Boolean()


class DrainSchema(Schema):
    drain_timeout_seconds = number(0, 7 * 86400, load_default=DRAIN_SECONDS)


class ResizeSchema(DrainSchema):
    node_group = fields.String(metadata={"description": "Optional if there is only one."})
    node_count = number(0, 10_000)
    nodes = several(fields.String(), 1000, metadata={"description": "Ids, names or host names of nodes to remove."})

    @validates_schema
    def says_something(self, data: dict[str, Any], **_: Any) -> None:
        if "node_count" not in data and not data.get("nodes"):
            raise ValidationError("is required, unless nodes names those to remove", "node_count")


class ReimageSchema(Schema):
    image_version = fields.String(allow_none=True, metadata={"description": "By default the STABLE one."})
    rollback = fields.Boolean(load_default=False, metadata={"description": "Instead, go back to the image before."})
    node_group = fields.String(allow_none=True, metadata={"description": "By default all of them."})
    nodes_at_once = number(1, 1000, load_default=2)
    drain_timeout_seconds = number(
        0, 30 * 86400, allow_none=True, metadata={"description": "For each round. By default jobs run to their end."}
    )

    @validates_schema
    def one_image(self, data: dict[str, Any], **_: Any) -> None:
        if data["rollback"] and data.get("image_version"):
            raise ValidationError("does not go with rollback", "image_version")


class DeleteOptionsSchema(OptionsSchema):
    volumes = one_of(
        [fate.value for fate in Fate],
        load_default=Fate.RECOVERABLE.value,
        metadata={"description": "What becomes of the volumes that were made for the cluster."},
    )


class FaultSchema(Schema):
    name = fields.String(metadata={"description": "The machine's."})
    hostname = fields.String()
    cause = fields.String()
    began_at = fields.DateTime(attribute="created_at")
    ended_at = fields.DateTime(allow_none=True)
    outcome = choice_shown(faults.OUTCOMES, "A node has left when it is replaced or removed.", allow_none=True)
    lost_node_hours = fields.Float()


class PowerRequestSchema(DrainSchema):
    action = one_of(("start", "stop", "reboot"), required=True)
    drain = fields.Boolean(load_default=False, metadata={"description": "Before a reboot, let the jobs end."})

    @validates_schema(pass_original=True)
    def drains_only_for_a_reboot(self, data: dict[str, Any], given: Any, **_: Any) -> None:
        if data["drain"] and data["action"] != "reboot":
            raise ValidationError("is only for a reboot", "drain")
        if not data["drain"] and "drain_timeout_seconds" in (given or ()):
            raise ValidationError("needs drain", "drain_timeout_seconds")


class InitScriptSchema(Schema):
    init_script = fields.String(allow_none=True)


class SshKeysSchema(Schema):
    ssh_keys = several(public_key(), 100, required=True)


class NodeGroupSchema(Schema):
    name = fields.String()
    profile = fields.String()
    node_count = fields.Integer(metadata={"description": "As asked for."})
    held_node_count = fields.Integer()
    image = fields.String()
    image_version = fields.String()


class MemberSchema(Schema):
    id = fields.String(attribute="machine_id")
    name = fields.String()
    node_group = fields.String(attribute="group.name")
    hostname = fields.String()
    address = fields.String()
    membership = state_of(MEMBER, attribute="state")
    is_head = fields.Boolean()
    roles = fields.Function(
        lambda member: sorted(member.roles), metadata={"type": "array", "items": {"type": "string", "enum": list(Role)}}
    )
    is_stopped = fields.Boolean(metadata={"description": "It is meant to be off, and is not known to be running."})
    intended_power_state = choice_shown(("On", "Off"), attribute="node.intended_power")
    power_state = fields.String(
        attribute="node.observed_power", allow_none=True, metadata={"description": "As last seen."}
    )
    is_in_maintenance = fields.Boolean(attribute="node.is_in_maintenance")
    maintenance_window = window_notices.WindowNotice("node.window_id")
    alert = fields.String(attribute="node.alert", allow_none=True, metadata={"description": "From its BMC."})
    ssh_host = fields.String(attribute="node.ssh_host")
    ssh_port = fields.Integer(attribute="node.ssh_port")
    ssh_keys_confirmed = fields.Boolean()
    image_version = fields.String(allow_none=True, metadata={"description": "Of the image that it runs."})
    is_reimaging = fields.Boolean(metadata={"description": "It takes no jobs until its new image has passed."})
    host_public_key = fields.String()
    fault = fields.String(allow_none=True, metadata={"description": "What its passive checks find in the hardware."})


class PowerSchema(Schema):
    id = fields.String(attribute="member.machine_id")
    name = fields.String(attribute="member.name")
    hostname = fields.String(attribute="member.hostname")
    intended_power_state = choice_shown(("On", "Off"), attribute="member.node.intended_power")
    power_state = fields.String(
        attribute="reading.state", allow_none=True, metadata={"description": "Null if its BMC does not answer."}
    )
    power_watts = fields.Float(
        attribute="reading.watts", allow_none=True, metadata={"description": "The whole machine's draw, if known."}
    )
    inlet_celsius = fields.Float(
        attribute="reading.inlet_celsius", allow_none=True, metadata={"description": "Of its intake air, if known."}
    )


def version_of(summary: Summary) -> str:
    cluster = summary.cluster
    sizes = [(group.name, group.node_count, group.held_node_count) for group in summary.node_groups]
    settings = cluster.name, cluster.deletion_protection, cluster.auto_repair, cluster.ssh_keys
    end = [summary.end.due_at] if summary.end else []  # without one, a version from an earlier release still holds
    return versions.version_of(*settings, sizes, *end)


def _shown(summary: Summary) -> dict[str, Any]:
    counts = "node_count", "held_node_count", "stopped_node_count", "maintenance_node_count"
    derived = {name: getattr(summary, name) for name in ("node_groups", "head", "is_stopped", "isolation", *counts)}
    cluster = summary.cluster
    derived["storage"] = VOLUMES if cluster.lives_on_volumes else HEAD_NODE
    derived["ports_domain"] = site.settings.ports_domain or None
    derived["login"] = login_of(caller(), cluster)
    derived["window_id"] = window_notices.next_of({node.window_id for node in summary.nodes})
    derived |= shown_end(summary)
    return cluster.__data__ | derived | {"tenant": summary.tenant, "version": version_of(summary)}


class ClusterSchema(RecordSchema, ShownEndSchema):
    name = fields.String()
    version = fields.String(metadata=versions.SHOWN)
    tenant_id = fields.String(attribute="tenant.id")
    tenant = fields.String(attribute="tenant.name")
    organization_id = fields.String(attribute="tenant.organization_id")
    organization = fields.String(attribute="tenant.organization.name")
    state = state_of(CLUSTER)
    reason = fields.String(allow_none=True)
    is_stopped = fields.Boolean(metadata={"description": "All its nodes are stopped. Its state stays as it was."})
    node_count = fields.Integer(metadata={"description": "As asked for, in all groups."})
    held_node_count = fields.Integer()
    stopped_node_count = fields.Integer()
    maintenance_node_count = fields.Integer()
    maintenance_window = window_notices.WindowNotice("window_id")
    node_groups = fields.List(fields.Nested(NodeGroupSchema))
    failure_policy = fields.String()
    min_nodes = fields.Integer()
    deletion_protection = fields.Boolean()
    auto_repair = fields.Boolean()
    shared_storage_quota_gib = fields.Integer()
    subnet = fields.String(allow_none=True)
    vlan_id = fields.Integer(allow_none=True)
    isolation = fields.String(
        metadata={"description": "switch, or host if only the nodes' own firewalls keep it apart."}
    )
    storage = choice_shown(STORAGES, "Where /shared, the homes and Slurm's state are.")
    logins = fields.Boolean(attribute="has_logins")
    login = fields.String(allow_none=True, metadata={"description": "Your own account on it, if you have one."})
    ssh_user = fields.String(metadata={"description": "The shared user."})
    ports_domain = fields.String(allow_none=True, metadata={"description": "Of its published ports, if there is one."})
    ssh_keys = fields.List(fields.String())
    head = fields.Nested(MemberSchema, allow_none=True)

    @pre_dump(pass_collection=True)
    def sum_up(self, clusters: Any, many: bool, **_: Any) -> Any:
        return list(map(_shown, summarize(clusters))) if many else _shown(summarize([clusters])[0])


class ClusterAcceptedSchema(AcceptedSchema):
    cluster = fields.Nested(ClusterSchema)

"""Profiles: the classes of machine."""

from datetime import datetime
from typing import Any

from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils import fabrics
from ansible_collections.dcsuite.metal.plugins.module_utils.checks import verdicts

from ..clusters.capacity import reservations
from ..clusters.capacity.admission import Outlook
from ..core.database import db, now
from ..core.errors import Invalid
from ..fleet import profiles
from ..fleet.drivers import fleet
from ..fleet.lifecycle import Driver
from ..fleet.models import Profile
from ..fleet.warm_spares import count_warm
from . import versions
from .capacity_schemas import UnpromisedSchema
from .fields import Cleaned, Moment, RecordSchema, label, number, one_of, several, slug
from .guard import caller, note, note_changes
from .routing import PageSchema, Presented, Routes

routes = Routes("profiles", __name__, url_prefix="/v1/profiles")


def _rate() -> fields.Float:
    return fields.Float(validate=validate.Range(0, 1e6, min_inclusive=False))


class ExpectedSchema(Schema):
    nvlinks = number(0, 1024)
    dcgm_level = number(1, 4)
    infiniband_ports = number(1, 128)
    infiniband_gbit_per_second = _rate()
    roce_gbit_per_second = _rate()
    ethernet_gbit_per_second = _rate()
    nccl_node_gbyte_per_second = _rate()
    nccl_pair_gbyte_per_second = _rate()


class RailSchema(Schema):
    pci_address = Cleaned(fabrics.pci_address, metadata={"description": "Without it, each machine needs rail_guids."})
    network = Cleaned(
        fabrics.rail_network, metadata={"description": "Where its addresses lie. RoCE and IPoIB need it."}
    )


class FabricSchema(Schema):
    rails = several(fields.Nested(RailSchema), fabrics.MAX_RAILS)
    addressing = one_of(fabrics.ADDRESSINGS, metadata={"description": "Whose a rail's address is; by default cluster."})
    mtu = number(*fabrics.MTU_RANGE)
    traffic_class = number(*fabrics.TRAFFIC_CLASS_RANGE)
    bond_pci_addresses = several(Cleaned(fabrics.pci_address), fabrics.MAX_BOND_PORTS)


class CustomCheckSchema(Schema):
    name = slug(required=True)
    script = fields.String(required=True, validate=validate.Length(1, 32 << 10))
    level = one_of(verdicts.LEVELS, load_default=verdicts.QUICK)
    timeout_seconds = number(1, 4 * 3600, load_default=300)
    on_failure = one_of((verdicts.HARDWARE_FAULT, verdicts.IMAGE_FAULT), load_default=verdicts.HARDWARE_FAULT)


class ProfileChangesSchema(Schema):
    """What describes the hardware can change only while none of its machines is in service."""

    image = slug()
    driver = one_of(
        [driver.value for driver in Driver],
        metadata={"description": "Who manages its machines. It cannot change while there are any."},
    )
    resource_class = label(
        allow_none=True,
        metadata={"description": "With the driver ironic, that of its nodes there; by default the profile's name."},
    )
    require_full_erase = fields.Boolean(
        metadata={"description": "Whether Ironic's cleaning after a cluster counts only with the step erase_devices."}
    )
    gpu_model = label(allow_none=True)
    gpu_count = number(0, 128)
    memory_gib = number(1, 1 << 20, allow_none=True)
    root_size_gib = number(4, 1 << 20)
    allocation_unit = number(1, 1024)
    local_scratch = fields.Boolean()
    staging = fields.Boolean(metadata={"description": "Whether an erase ends by writing the STABLE image."})
    warm_spares = number(0, 1024, metadata={"description": "Idle nodes that are kept booted and checked, for repairs."})
    firmware_erase = fields.Boolean(metadata={"description": "Whether only an erase by the disk's firmware counts."})
    interconnect = one_of(fabrics.INTERCONNECTS)
    fabric = fields.Nested(FabricSchema, metadata={"description": "It is replaced whole. An empty one removes it."})
    expected = fields.Nested(ExpectedSchema)
    custom_checks = several(fields.Nested(CustomCheckSchema), 16)
    required_checks = several(fields.String(), 32)


def _version(profile: Profile) -> str:
    return versions.version_of(profile.__data__ | {"created_at": None})


class ProfileSchema(RecordSchema, ProfileChangesSchema):
    name = slug(required=True)
    image = slug(required=True)
    available = fields.Integer(dump_only=True, metadata={"description": "Its AVAILABLE nodes, promised or not."})
    available_to_you = fields.Integer(
        dump_only=True, metadata={"description": "The most nodes that a create of yours would get now, quotas aside."}
    )
    reserved_for_you = fields.Integer(
        dump_only=True, metadata={"description": "What no cluster has yet of your active reservations."}
    )
    warm = fields.Function(count_warm, metadata={"type": "integer", "description": "Of those, the warm spares."})
    version = fields.Function(_version, dump_only=True, metadata=versions.SHOWN)


class AskerSchema(Schema):
    """The create for which available_to_you is worked out."""

    tenant = fields.String(load_default=None, metadata={"description": "For available_to_you, if you have several."})
    ends_at = Moment(load_default=None)


class ProfilePageSchema(PageSchema, AskerSchema):
    pass


def _asking_tenant_id(key: str | None) -> str | None:
    """A caller with no tenant or with several is told what any tenant could have."""
    if key:
        return caller().tenant(key, "cluster:read").id
    try:
        return caller().tenant(None, "cluster:write").id
    except Invalid:
        return None


def _for_the_caller(shown: list[Profile], tenant: str | None = None, ends_at: datetime | None = None) -> list[Profile]:
    outlook = Outlook(in_line_since=now())
    tenant_id = _asking_tenant_id(tenant) if tenant or outlook.is_contested([one.id for one in shown]) else None
    for profile in shown:
        available = profile.count_available()
        if profile.allocation_unit > 1 or outlook.is_contested([profile.id]):
            spec = fleet().profile(profile.id)
            available_to_you = outlook.most_for_a_create(spec, tenant_id, ends_at)
            reserved = outlook.books.of(spec).undrawn_count(tenant_id)
        else:
            available_to_you = available
            reserved = 0
        vars(profile).update(available=available, available_to_you=available_to_you, reserved_for_you=reserved)
    return shown


@routes.on("GET", "", "profile:read")
@routes.listing(ProfileSchema, ProfilePageSchema)
def list_profiles(**asker: Any) -> Any:
    """List profiles, with how many nodes each has available, and how many of those to you"""
    return Presented(Profile.select().order_by(Profile.name), lambda page: _for_the_caller(page, **asker))


@routes.on("POST", "", "baremetal:write")
@routes.arguments(ProfileSchema)
@routes.response(201, ProfileSchema)
def add_profile(body: dict[str, Any]) -> Any:
    """Add a profile"""
    note(name=body["name"])
    return _for_the_caller([profiles.add_profile(body)])[0]


@routes.on("GET", "/<name>", "profile:read", AskerSchema)
@routes.response(200, ProfileSchema)
def get_profile(asker: dict[str, Any], name: str) -> Any:
    """Show a profile"""
    return _for_the_caller([Profile.find(name)], **asker)[0]


@routes.on("GET", "/<name>/capacity", "reservation:write|baremetal:read")
@routes.whole_list(UnpromisedSchema)
def get_capacity(name: str) -> Any:
    """Show how many nodes of a profile are free and promised to nobody, from now on"""
    return reservations.unpromised(fleet().profile(name))


@routes.on("PATCH", "/<name>", "baremetal:write", is_conditional=True)
@routes.arguments(ProfileChangesSchema)
@routes.response(200, ProfileSchema)
def change_profile(body: dict[str, Any], name: str) -> Any:
    """Change a profile"""
    with db.atomic():
        profile = Profile.find(name)
        versions.require_version(_version(profile), "the profile")
        note_changes(profile.__data__, body)
        profiles.change_profile(profile, body)
    return _for_the_caller([profile])[0]


@routes.on("DELETE", "/<name>", "baremetal:write")
@routes.response(204)
def remove_profile(name: str) -> None:
    """Remove a profile that nothing refers to"""
    profiles.remove_profile(name)

"""A machine's fields, as one request or one row of an import gives them."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_load, validate, validates_schema

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import system_in
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS, Kind, MachineField

from ..fleet.lifecycle import DECOMMISSIONED, MACHINE, NODE, Driver
from ..fleet.models import Machine, Profile
from . import versions, window_notices
from .fields import Cleaned, RecordSchema, choice_shown, label, number, one_of, several, state_of
from .label_fields import Labels, NamesAndLabelsSchema
from .routing import PageSchema, require_known


def _machine_state(text: str) -> None:
    if text not in MACHINE.moves:
        hint = f". {text} is a state of a node, so list the nodes" if text in NODE.moves else ""
        raise ValidationError(f"Must be one of: {', '.join(MACHINE.moves)}{hint}.")


class MachineFilterSchema(PageSchema, NamesAndLabelsSchema):
    state = fields.String(validate=_machine_state, metadata={"enum": list(MACHINE.moves)})
    rack = fields.String()
    profile = fields.String()

    @validates_schema
    def names_what_exists(self, data: dict[str, Any], **_: Any) -> None:
        require_known("rack", data.get("rack"), Machine.select(Machine.rack))
        require_known("profile", data.get("profile"), Profile.select(Profile.name))


class ErasureSchema(Schema):
    created_at = fields.DateTime()
    operation_id = fields.String()
    erased_by = choice_shown(Driver, "Whose erase it was: ours, or Ironic's cleaning.")
    disks = fields.List(fields.Dict(), metadata={"description": "Serial, result, method and coverage of each disk."})


class _ProfileName(fields.String):
    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return value and value.name


def _text(field: MachineField, **options: Any) -> fields.String:
    if field.name == "profile":
        return _ProfileName(**options)
    return Cleaned(field.clean, **options) if field.clean else label(**options)


def _schema_field(field: MachineField) -> fields.Field:
    options: dict[str, Any] = {"required": field.is_required, "metadata": {"description": field.description}}
    match field.kind:
        case Kind.SECRET:
            return fields.String(load_only=True, validate=validate.Length(1, 256), **options)
        case Kind.FLAG:
            return fields.Boolean(**options)
        case Kind.LABELS:
            return Labels(**options)
        case Kind.PORT:
            return number(1, 65535, **options)
        case Kind.LIST:
            return several(_text(field), field.max_items, **options)
    if field.choices:
        return one_of(field.choices, **options)
    return _text(field, allow_none=field.may_be_null, **options)


_Settings: Any = RecordSchema.from_dict({field.name: _schema_field(field) for field in FIELDS})


def version_of(machine: Machine) -> str:
    return versions.version_of([machine.__data__.get(field.name) for field in FIELDS])


def _has_a_password(machine: Machine) -> bool:
    return machine.state != DECOMMISSIONED and not machine.is_in_ironic


class MachineSchema(_Settings):
    version = fields.Function(version_of, dump_only=True, metadata=versions.SHOWN)
    bmc_password_set = fields.Function(_has_a_password, metadata={"type": "boolean"})
    ironic_id = fields.String(
        dump_only=True, allow_none=True, metadata={"description": "Its node in Ironic, which then has its BMC."}
    )
    state = state_of(MACHINE, dump_only=True)
    last_error = fields.String(dump_only=True, allow_none=True)
    maintenance_window = window_notices.WindowNotice("window_id")
    suggested_profile = fields.String(dump_only=True, allow_none=True)
    power_state = fields.String(dump_only=True, allow_none=True)
    health = fields.String(dump_only=True, allow_none=True)
    health_cause = fields.String(dump_only=True, allow_none=True, metadata={"description": "Why it is critical."})
    last_seen_at = fields.DateTime(dump_only=True, allow_none=True)
    bmc_error = fields.String(dump_only=True, allow_none=True)
    drift = fields.List(fields.String(), dump_only=True)
    warnings = fields.List(fields.String(), dump_only=True)
    last_erasure = fields.Nested(ErasureSchema, dump_only=True, allow_none=True)
    hardware = fields.Dict(dump_only=True, allow_none=True)
    wiring = fields.Dict(dump_only=True, allow_none=True, metadata={"description": "As wiring_info last heard it."})
    leaf = fields.String(dump_only=True, allow_none=True, metadata={"description": "The switch that its jobs use."})
    disks = fields.List(fields.Dict(), dump_only=True, allow_none=True)

    @pre_load
    def take_the_system_from_the_address(self, data: Any, **_: Any) -> Any:
        """Only scheme, host and port of an address are stored."""
        system_id = system_in(str(data.get("bmc_address"))) if isinstance(data, dict) else None
        if system_id is None:
            return data
        given = str(data.get("bmc_system_id") or system_id)
        if system_id not in (given, system_in(given)):
            raise ValidationError("differs from the system in bmc_address", "bmc_system_id")
        return data | {"bmc_system_id": given}


class MachineChangesSchema(MachineSchema):
    """The same fields, none required."""

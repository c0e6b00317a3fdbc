"""A machine's fields, as one request or one row of an import gives them."""

from typing import Any

from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS, Kind, MachineField

from ..fleet.lifecycle import DECOMMISSIONED, MACHINE
from .fields import Cleaned, RecordSchema, label, number, one_of, several, state_of
from .routing import PageSchema


class MachineFilterSchema(PageSchema):
    state = fields.String()
    rack = fields.String()
    profile = fields.String()


class ErasureSchema(Schema):
    created_at = fields.DateTime()
    operation_id = fields.String()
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
        case Kind.PORT:
            return number(1, 65535, **options)
        case Kind.LIST:
            return several(_text(field), field.max_items, **options)
    if field.choices:
        return one_of(field.choices, **options)
    return _text(field, allow_none=field.may_be_null, **options)


_Settings: Any = RecordSchema.from_dict({field.name: _schema_field(field) for field in FIELDS})


class MachineSchema(_Settings):
    bmc_password_set = fields.Function(lambda machine: machine.state != DECOMMISSIONED, metadata={"type": "boolean"})
    state = state_of(MACHINE, dump_only=True)
    last_error = fields.String(dump_only=True, allow_none=True)
    suggested_profile = fields.String(dump_only=True, allow_none=True)
    power_state = fields.String(dump_only=True, allow_none=True)
    health = fields.String(dump_only=True, allow_none=True)
    last_seen_at = fields.DateTime(dump_only=True, allow_none=True)
    bmc_error = fields.String(dump_only=True, allow_none=True)
    drift = fields.List(fields.String(), dump_only=True)
    warnings = fields.List(fields.String(), dump_only=True)
    last_erasure = fields.Nested(ErasureSchema, dump_only=True, allow_none=True)
    hardware = fields.Dict(dump_only=True, allow_none=True)
    disks = fields.List(fields.Dict(), dump_only=True, allow_none=True)


class MachineChangesSchema(MachineSchema):
    """The same fields, none required."""

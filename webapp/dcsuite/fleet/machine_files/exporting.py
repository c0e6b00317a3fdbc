"""Machines as rows that an import takes back."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import labels
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS, Kind, MachineField

_EXPORTED = [field for field in FIELDS if field.kind != Kind.SECRET]
COLUMNS = [field.name for field in _EXPORTED]


def _cell(field: MachineField, value: Any) -> str:
    match field.kind:
        case Kind.LABELS:
            return " ".join(labels.as_texts(value))
        case Kind.LIST:
            return " ".join(value)
        case Kind.FLAG:
            return "true" if value else "false"
    return "" if value is None else str(value)


def as_row(settings: dict[str, Any]) -> dict[str, str]:
    """Return a machine's settings as text, without its password."""
    return {field.name: _cell(field, settings[field.name]) for field in _EXPORTED}

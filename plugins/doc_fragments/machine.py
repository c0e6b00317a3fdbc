# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A machine's fields as options of a module."""

import json
from typing import Any

from ..module_utils.machine_fields import FIELDS, Kind, MachineField

_TYPES = {
    Kind.TEXT: "str",
    Kind.SECRET: "str",
    Kind.FLAG: "bool",
    Kind.PORT: "int",
    Kind.LIST: "list",
    Kind.LABELS: "dict",
}


def _option(field: MachineField) -> dict[str, Any]:
    option: dict[str, Any] = {"description": field.description, "type": _TYPES[field.kind]}
    if field.name == "name":  # the others are required only of a new machine
        option["required"] = True
    if field.kind == Kind.LIST:
        option["elements"] = "str"
    if field.choices:
        option["choices"] = field.choices
    return option


class ModuleDocFragment:
    DOCUMENTATION = json.dumps({"options": {field.name: _option(field) for field in FIELDS}})

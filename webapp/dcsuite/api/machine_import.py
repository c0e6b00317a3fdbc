"""Importing a file of machines."""

from typing import Any

from flask import request
from marshmallow import Schema, ValidationError, fields

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import IMPORT_DEFAULTS

from ..core.errors import MAX_NAMED_PROBLEMS, Invalid, flatten
from ..fleet import machine_files, registry
from ..fleet.machine_files.confined import read_confined
from ..fleet.registry_rules import Entry
from .guard import note, old_and_new
from .machine_schema import MachineSchema
from .password_trials import PasswordTrialSchema, trials_of
from .routing import Routes, uploaded

routes = Routes("machine_import", __name__, url_prefix="/v1/machines")
Json = dict[str, Any]

_AUDITED_MACHINES = 200
_FORM_BYTES = 8192  # beside the file
_FILE = {"schema": {"type": "string"}}
_FORM = {name: {"type": "string"} for name in ("file", "netmask", *IMPORT_DEFAULTS)}
_BODIES = {
    "text/csv": _FILE,
    "application/yaml": _FILE,
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": _FILE,
    "multipart/form-data": {"schema": {"type": "object", "properties": _FORM}},
}


class ImportOptionsSchema(Schema):
    dry_run = fields.Boolean(load_default=False)
    bmc_pin_on_first_contact = fields.Boolean(load_default=False)


class ImportedSchema(Schema):
    dry_run = fields.Boolean()
    created = fields.List(fields.String())
    updated = fields.List(fields.String())
    unchanged = fields.List(fields.String())
    skipped = fields.List(fields.String(), metadata={"description": "These are decommissioned, and stay as they are."})
    changes = fields.Dict(metadata={"description": "For each updated machine, its fields' old and new values."})
    bmc_password_trials = fields.Dict(
        fields.String(), fields.Nested(PasswordTrialSchema), metadata={"description": "Of the changed passwords."}
    )
    ignored_columns = fields.List(fields.String())
    warnings = fields.List(fields.String(), metadata={"description": "What was not taken as it stands in the file."})
    suggested_profiles = fields.Dict(fields.String(), fields.String(allow_none=True))


def _form() -> dict[str, str]:
    """Return the fields that came with the file."""
    form = request.form.to_dict() if request.mimetype == "multipart/form-data" else {}
    unknown = form.keys() - _FORM.keys()
    if unknown:
        raise Invalid(min(unknown)[:100], f"is not a field of this form; it takes {', '.join(_FORM)}")
    if not form.get("netmask", "").isprintable() or len(form.get("netmask", "")) > len("255.255.255.255"):
        raise Invalid("netmask", "must be like 255.255.255.0, or 24")
    return {name: value for name, value in form.items() if value}


def _entries(sheet: machine_files.Sheet) -> list[Entry]:
    """Only the name is required here, since a known machine's row may hold just what changes."""
    schema = MachineSchema(partial=[name for name in MachineSchema().fields if name != "name"])
    entries = []
    problems: list[str] = []
    for place, values in sheet.rows.items():
        try:
            entries.append(Entry(schema.load(values), place))
        except ValidationError as error:
            for problem in flatten(error.messages):
                field, _, text = problem.partition(": ")
                problems.append(f"{place}, column {sheet.headings.get(field.split('.')[0], field)}: {text}")
        if len(problems) > 50 * MAX_NAMED_PROBLEMS:
            break
    if problems:
        raise Invalid.of(problems)
    return entries


@routes.on(
    "POST", "/import", "baremetal:write", ImportOptionsSchema, upload_bytes=machine_files.LARGEST_BYTES + _FORM_BYTES
)
@routes.response(200, ImportedSchema)
@routes.doc(requestBody={"content": _BODIES})
def import_machines(options: dict[str, bool]) -> Any:
    """Register or update the machines in a CSV, YAML or .xlsx file: all of them, or none"""
    form = _form()
    defaults = MachineSchema(partial=True).load({name: form[name] for name in IMPORT_DEFAULTS if name in form})
    sheet = read_confined(uploaded(), form.get("netmask"))
    entries = _entries(sheet)
    if options["bmc_pin_on_first_contact"]:
        for entry in entries:
            entry.values.setdefault("bmc_pin_on_first_contact", True)
    imported = registry.import_all(entries, defaults, options["dry_run"])
    changes = {name: old_and_new(*correction) for name, correction in imported.updated.items()}
    note(
        created_count=len(imported.created),
        updated_count=len(changes),
        created=imported.created[:_AUDITED_MACHINES],
        updated=dict(list(changes.items())[:_AUDITED_MACHINES]),
    )
    return imported._asdict() | {
        "dry_run": options["dry_run"],
        "updated": list(changes),
        "changes": changes,
        "bmc_password_trials": {} if options["dry_run"] else trials_of(imported),
        "ignored_columns": sheet.ignored,
        "warnings": sheet.worded_warnings(),
    }

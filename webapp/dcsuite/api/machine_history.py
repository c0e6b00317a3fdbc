"""A machine's history, notes in it, and its support bundle."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from ..care import machine_history
from ..care.support_bundle import contents
from ..core.database import tuples, where_in
from ..fleet.history import MAX_TEXT_LENGTH, Kind
from ..fleet.models import Machine
from ..fleet.selection import Report
from ..operations.models import Operation
from . import naming
from .fields import choice_shown, label, one_of
from .guard import caller, note
from .operations import visible_operations
from .paging import PresentedList
from .routing import PageSchema, Routes
from .selection import SelectionSchema, for_many

routes = Routes("machine_history", __name__, url_prefix="/v1/machines")
Json = dict[str, Any]


def _require_words(text: str) -> None:
    if not text.strip() or not "".join(text.split()).isprintable():
        raise ValidationError("must be printable text, on one line or several")


def _described(field: type[fields.Field], description: str, **options: Any) -> fields.Field:
    return field(metadata={"description": description}, **options)


class HistoryEntrySchema(Schema):
    time = fields.DateTime()
    kind = choice_shown(Kind)
    text = fields.String()
    actor = _described(fields.String, "The operator who has done or written it.", allow_none=True)
    ticket = fields.String(allow_none=True)
    operation_id = _described(fields.String, "Null unless you may see that operation.", allow_none=True)
    holder = _described(fields.String, "The id of the cluster that it is about.", allow_none=True)
    holder_name = _described(fields.String, "Of that cluster, if you may see it.", allow_none=True)
    tenant_name = _described(fields.String, "Whose cluster that is.", allow_none=True)


class HistoryFilterSchema(PageSchema):
    kind = one_of(list(Kind))
    ticket = label()


class NotesSchema(SelectionSchema):
    text = fields.String(required=True, validate=[validate.Length(max=MAX_TEXT_LENGTH), _require_words])
    ticket = label(load_default=None, metadata={"description": "Its number at the vendor, or in your own system."})


class SupportBundleSchema(Schema):
    created_at = fields.DateTime()
    dcsuite_version = fields.String()
    name = fields.String()
    serial = fields.String(allow_none=True)
    tickets = fields.List(fields.String(), metadata={"description": "From its history. The notes stay out."})
    health_cause = _described(fields.String, "Why its BMC calls its health critical.", allow_none=True)
    hardware_now = _described(
        fields.Dict, "GPUs, firmware and disks as its BMC tells now. Null if that was not read.", allow_none=True
    )
    hardware_on_record = _described(fields.Dict, "The same, as of its latest validation.", allow_none=True)
    expected = _described(fields.Dict, "The GPUs and the memory that its profile asks for.", allow_none=True)
    seen_by_the_host = _described(fields.Dict, "Those that the host saw at its latest validation.")
    disks = fields.List(fields.Dict(), metadata={"description": "As the host saw them at onboarding."})
    last_sound_gpus = _described(fields.Dict, "What the driver said when the GPUs last passed.", allow_none=True)
    failed_checks = fields.List(fields.Dict(), metadata={"description": "Each with the driver's counters and Xids."})
    outages = fields.List(fields.Dict(), metadata={"description": "The times in which it could not work in a cluster."})
    event_log = _described(fields.Dict, "The BMC's entries, also those that it has cleared since.")
    changes = fields.List(fields.Dict(), metadata={"description": "Swapped parts, and changes to its firmware."})
    erases = fields.List(fields.Dict())


def _presented(entries: list[Any]) -> list[Json]:
    operations = tuples(visible_operations().select(Operation.id))
    named = {entry.operation_id for entry in entries} - {None}
    visible = {operation_id for (operation_id,) in where_in(operations, Operation.id, named)}
    rows = naming.with_holders([asdict(entry) for entry in entries])
    return [row if row["operation_id"] in visible else row | {"operation_id": None} for row in rows]


@routes.on("GET", "/<machine_id>/history", "baremetal:read")
@routes.listing(HistoryEntrySchema, HistoryFilterSchema)
def get_machine_history(machine_id: str, **wanted: Any) -> Any:
    """List a machine's states, holds, faults, erases, swapped parts, BMC events and notes, newest first"""
    return PresentedList(machine_history.of(Machine.find(machine_id), **wanted), _presented)


@for_many(routes, "/notes", "baremetal:write", NotesSchema, during_a_pause=True)
def add_notes(body: Json, report: Report) -> None:
    """Add a note to the history of machines. One that has that text with that ticket already is unchanged"""
    note(ticket=body["ticket"])
    machine_history.add_notes(report, body["text"].strip(), body["ticket"], str(caller().user))


@routes.on("GET", "/<machine_id>/support-bundle", "baremetal:read")
@routes.response(200, SupportBundleSchema)
def get_support_bundle(machine_id: str) -> Any:
    """Gather what a vendor needs to know of a machine, without secrets and tenants' data. It asks the BMC"""
    return contents.build(Machine.find(machine_id))

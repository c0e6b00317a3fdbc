"""Maintenance windows, as they are asked for and shown."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validates_schema

from ..fleet.windows.models import WINDOW, Action, RunningJobs
from ..maintenance.progress import Status
from ..maintenance.requests import LONGEST
from . import versions
from .fields import Cleaned, Moment, RecordSchema, choice_shown, label, number, one_of, state_filter, state_of
from .routing import PageSchema
from .selection import AffectedClusterSchema, MachinesReportSchema, SelectionSchema

_LONGEST_SECONDS = int(LONGEST.total_seconds())
_LONGEST_MESSAGE = 400


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


def _about(description: str) -> dict[str, Any]:
    return {"metadata": {"description": description}}


class WindowChangesSchema(SelectionSchema):
    """Machines that are chosen take the place of those that it had."""

    name = label(**_about("For operators only. No two windows that have not ended share one."))
    message = Cleaned(_printable, _LONGEST_MESSAGE, allow_none=True, **_about("For the tenants whose nodes it names."))
    starts_at = Moment()
    ends_at = Moment()
    duration_seconds = number(1, _LONGEST_SECONDS, **_about("Instead of ends_at, counted from the start."))
    action = one_of(list(Action), **_about("What happens to a cluster's node at the start; drain by default."))
    running_jobs = one_of(
        list(RunningJobs), **_about("For jobs that still run when the time to drain is up; requeue by default.")
    )
    drain_timeout_seconds = number(0, _LONGEST_SECONDS, **_about("That time, from the start; 0 by default."))
    update_firmware = fields.Boolean(**_about("Bring the drained nodes to their profile's firmware baseline."))
    break_reservations = fields.Boolean(
        load_default=False, **_about("Go ahead even if a reservation then lacks nodes.")
    )

    @validates_schema
    def has_one_end_at_most(self, data: dict[str, Any], **_: Any) -> None:
        if "ends_at" in data and "duration_seconds" in data:
            raise ValidationError("does not go with ends_at", "duration_seconds")


class WindowRequestSchema(WindowChangesSchema):
    """Without starts_at it starts now."""

    @validates_schema
    def has_an_end(self, data: dict[str, Any], **_: Any) -> None:
        if not data.keys() & {"ends_at", "duration_seconds"}:
            raise ValidationError("is required, unless you give duration_seconds", "ends_at")


class WindowFilterSchema(PageSchema):
    state = state_filter(WINDOW)
    name = fields.String()
    cluster_id = fields.String(**_about("Only those that concern this cluster."))
    ended = fields.Boolean(load_default=False, **_about("Also those that have ended or were cancelled."))


class WindowMachineSchema(Schema):
    id = fields.String()
    name = fields.String()
    status = choice_shown(Status, "The operator may power it off while it is ready.")
    note = fields.String(allow_none=True)
    firmware_failure = fields.String(allow_none=True)
    cluster_id = fields.String(allow_none=True, **_about("Of the cluster that has it, or had it in this window."))
    hostname = fields.String(allow_none=True, **_about("In that cluster."))
    drained_at = fields.DateTime(allow_none=True)
    back_at = fields.DateTime(allow_none=True, **_about("When it was back in its cluster, or left it."))


class WindowSchema(RecordSchema):
    name = fields.String(allow_none=True, **_about("Null for a tenant."))
    message = fields.String(allow_none=True)
    version = fields.String(allow_none=True, metadata=versions.SHOWN)
    state = state_of(WINDOW)
    starts_at = fields.DateTime()
    ends_at = fields.DateTime()
    action = choice_shown(Action)
    running_jobs = choice_shown(RunningJobs)
    drain_timeout_seconds = fields.Integer()
    update_firmware = fields.Boolean()
    machine_count = fields.Integer(**_about("A tenant learns of its own nodes only, here and below."))
    machine_names = fields.String(**_about("With ranges, such as gpu-[001-040]."))


class WindowDetailSchema(WindowSchema):
    ready_count = fields.Integer()
    machines = fields.List(fields.Nested(WindowMachineSchema))
    clusters = fields.List(fields.Nested(AffectedClusterSchema))
    warnings = fields.List(fields.String(), **_about("The reservations that this request has put at risk."))


class WindowPlanSchema(MachinesReportSchema):
    starts_at = fields.DateTime()
    ends_at = fields.DateTime()
    warnings = fields.List(fields.String(), **_about("The reservations that it would put at risk."))


class WindowDryRunSchema(Schema):
    dry_run = fields.Boolean()
    plan = fields.Nested(WindowPlanSchema)


class ChangedWindowDryRunSchema(Schema):
    dry_run = fields.Boolean()
    plan = fields.Nested(WindowDetailSchema, **_about("The window as it would be."))

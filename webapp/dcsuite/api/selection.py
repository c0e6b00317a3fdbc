"""What every route for many machines does alike: the selection, the dry run, and the report of each machine."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from flask import jsonify
from marshmallow import INCLUDE, Schema, fields

from ansible_collections.dcsuite.metal.plugins.module_utils import labels, name_ranges

from ..core.database import db
from ..fleet.selection import STATES, Chosen, Line, Outcome, Report, Selection, select
from ..operations import pause
from . import naming, receipts, versions
from .fields import Cleaned, choice_shown, label, one_of, several
from .guard import note
from .routing import Routes, View
from .slow import OptionsSchema, plan_of

Json = dict[str, Any]
_LONGEST_NAMES_IN_THE_AUDIT = 4000


def _some_names(text: str) -> str:
    if not text:  # a variable that is not set must not widen the selection
        raise ValueError("is empty")
    return text


def _wanted_label(text: str) -> str:
    labels.wanted(text)
    return text


class SelectionSchema(Schema):
    """A machine is chosen if all that is given holds for it. Giving nothing is refused."""

    machines = several(
        Cleaned(_some_names, longest=100_000),
        name_ranges.MAX_NAMES,
        least=1,
        metadata={"description": "Names, ids, and ranges such as gpu-[001-040]."},
    )
    rack = label(metadata={"description": "Only those in this rack."})
    state = one_of(STATES, metadata={"description": "Only those in this state, a machine's or a node's."})
    profile = label(metadata={"description": "Only those of this profile."})
    labels = several(
        Cleaned(_wanted_label),
        labels.MAX_LABELS,
        least=1,
        metadata={"description": "Only those with each of these labels: KEY=VALUE, or KEY for any value."},
    )


class AffectedClusterSchema(Schema):
    id = fields.String()
    name = fields.String(allow_none=True, metadata={"description": "Null unless you may see that cluster."})
    tenant_name = fields.String(allow_none=True, metadata={"description": "Null for a burn-in or a retest."})
    machines = fields.List(fields.String(), metadata={"description": "Those of its machines that are affected."})


class MachineOutcomeSchema(Schema):
    id = fields.String()
    name = fields.String()
    state = choice_shown(STATES, "Before the request. It is its node's, if it is one.")
    cluster_id = fields.String(allow_none=True, metadata={"description": "Of the cluster that has it."})
    outcome = choice_shown(Outcome)
    detail = fields.String(allow_none=True, metadata={"description": "Why it is refused, or what this means for it."})
    code = fields.String(allow_none=True, metadata={"description": "Of a refusal, as in an error."})
    operation_id = fields.String(allow_none=True, metadata={"description": "Null in a dry run."})
    bmc_password_works = fields.Boolean(
        allow_none=True, metadata={"description": "Only if a password was stored. Null if the BMC did not tell."}
    )


class MachinesReportSchema(Schema):
    operation_id = fields.String(metadata={"description": "Only where all machines share one operation."})
    machines = fields.List(fields.Nested(MachineOutcomeSchema))
    clusters = fields.List(fields.Nested(AffectedClusterSchema))
    version = fields.String(
        metadata={"description": "Send a dry run's as If-Match, and the request is refused unless it does just that."}
    )


class PlannedReportSchema(MachinesReportSchema):
    """Where all machines share one operation, it has that operation's plan too."""

    class Meta:
        unknown = INCLUDE

    problem = fields.String(allow_none=True, metadata={"description": "Why the request would be refused whole."})


class MachinesPlanSchema(Schema):
    dry_run = fields.Boolean()
    plan = fields.Nested(PlannedReportSchema)


def take_selection(body: Json) -> Selection:
    """Take the selection's fields out of a body that a `SelectionSchema` has loaded."""
    names = [field.name for field in dataclasses.fields(Selection)]
    return Selection(**{name: body.pop(name) for name in names if name in body})


def affected_clusters(machines: Iterable[Chosen]) -> list[Json]:
    """Return the clusters that have any of these machines, as `AffectedClusterSchema` shows them."""
    names = defaultdict(list)
    for machine in machines:
        if machine.cluster_id:
            names[machine.cluster_id].append(machine.name)
    return [
        {"id": row["holder"], "name": row["holder_name"], "tenant_name": row["tenant_name"], "machines": row["names"]}
        for row in naming.with_holders([{"holder": key, "names": some} for key, some in names.items()])
    ]


def _version_of(report: Report) -> str:
    """Digest what a person agrees to: the machines that are touched, whose they are, and what it means for each."""
    touched = [line for line in report.lines.values() if line.outcome != Outcome.REFUSED]
    return versions.version_of([(line.machine.id, line.machine.cluster_id, line.detail) for line in touched])


def _shown_line(line: Line, is_dry: bool) -> Json:
    operation_id = None if is_dry else line.operation_id
    said = {"outcome": line.outcome, "detail": line.detail, "code": line.code, "operation_id": operation_id}
    return line.machine._asdict() | said


def shown(report: Report, is_dry: bool = False) -> Json:
    """Return a report as `MachinesReportSchema` shows it."""
    touched = [line.machine for line in report.lines.values() if line.outcome in (Outcome.STARTED, Outcome.DONE)]
    return {
        "machines": [_shown_line(line, is_dry) for line in report.lines.values()],
        "clusters": affected_clusters(touched),
        "version": _version_of(report),
    }


def conclude(report: Report) -> None:
    """Put the report into the audit, and refuse it all if it is not what If-Match says was agreed to."""
    refused = [line.machine.name for line in report.lines.values() if line.outcome == Outcome.REFUSED]
    accepted = [machine.name for machine in report.machines]
    note(count=len(accepted), machines=name_ranges.fold(accepted)[:_LONGEST_NAMES_IN_THE_AUDIT])
    if refused:
        note(refused=name_ranges.fold(refused)[:_LONGEST_NAMES_IN_THE_AUDIT])
    versions.require_version(_version_of(report), "what this would do")


def _with_status(answer: Json) -> Any:
    return jsonify(answer), 202 if any(line["operation_id"] for line in answer["machines"]) else 200


def _with_skipping(body: type[SelectionSchema], view: View) -> type[Schema]:
    described = "Go on with the other machines. Without it, one machine's refusal is that of the whole request."
    skipping: Json = {"skip_refused": fields.Boolean(load_default=False, metadata={"description": described})}
    return body.from_dict(skipping, name=f"{view.__name__.title().replace('_', '')}Schema")


def for_many(
    routes: Routes,
    rule: str,
    permission: str,
    body: type[SelectionSchema],
    during_a_pause: bool = False,
    refuses_a_dry_run: bool = False,
    afterwards: Callable[[Json, list[Json]], None] | None = None,
) -> Callable[[View], View]:
    """For a POST to many machines. Its view takes the rest of the body and a `Report`, which it fills in.

    The view runs in one transaction, which a dry run rolls back. So it asks no BMC, and leaves that to an operation.
    If it starts one operation for all machines, it returns that operation's id.
    A dry run reports refusals, unless the route `refuses_a_dry_run` as it would the request.
    `afterwards` gets the body and the answer's lines once the change is committed, and may add to their details.
    """

    def register(view: View) -> View:
        @wraps(view)
        def accept(options: Json, headers: Json, given: Json, **path: str) -> Any:
            is_dry = options["dry_run"]
            is_whole = not given.pop("skip_refused")
            key = None if is_dry else headers.get("key")
            with db.atomic() as transaction:
                receipt = receipts.earlier(key) if key else None
                if receipt:
                    return _with_status(receipt.answer)
                if not during_a_pause:
                    pause.refuse()
                report = Report(select(take_selection(given)))
                shared_operation_id = view(given, report, **path)
                conclude(report)
                if is_whole and (refuses_a_dry_run or not is_dry):
                    report.require_no_refusal()
                answer = shown(report, is_dry)
                if is_dry:
                    plan = (plan_of(shared_operation_id) if shared_operation_id else {}) | answer
                    transaction.rollback()
                    return jsonify(dry_run=True, plan=plan | {"problem": report.problem if is_whole else None})
                if shared_operation_id:
                    answer["operation_id"] = shared_operation_id
                if key:
                    receipts.keep(key, answer)
            if afterwards:
                afterwards(given, answer["machines"])
            return _with_status(answer)

        either = {"anyOf": [MachinesReportSchema, MachinesPlanSchema]}
        route = routes.response(202, MachinesReportSchema, description="Operations have been started")(accept)
        route = routes.alt_response(200, schema=either, description="All is done, or a dry run", success=True)(route)
        route = routes.arguments(_with_skipping(body, view))(route)
        route = routes.arguments(receipts.KeySchema, location="headers")(route)
        return routes.on("POST", rule, permission, OptionsSchema, is_conditional=True)(route)

    return register

"""What operators see of a tenant's operation that one of them has started: its steps and its machines, and no more.

Names, reasons, results and the log may all hold the tenant's words. So an outline is made of what may be shown.
"""

from typing import Any

from ..care.interventions import Intervention
from ..clusters.forming.steps import RESERVE
from ..core.database import Condition, tuples, where_in
from ..fleet.models import Machine
from ..identity.models import Tenant
from ..operations.failures import CANCELLED
from ..operations.models import FAILED, LogLine, Operation, Step
from ..operations.workflows import WORKFLOWS
from .guard import caller

Json = dict[str, Any]

_TIMES = ("status", "started_at", "finished_at")
_OF_AN_OPERATION = (
    *("id", "created_at", "kind", "subject", "tenant_id", "tenant_name", "request_id", "operator", *_TIMES),
    *("cancel_requested", "may_cancel", "step", "progress"),
)
_OF_A_STEP = ("round", "key", "name", *_TIMES)
_OF_A_NODE = ("name", "code", *_TIMES)
_RESULTS = ("added", "removed")  # each is by the machine's name
_NOT_SHOWN = "only the tenant sees the details"
_NO_SPARE = "no spare could be reserved"


def is_an_intervention() -> Condition:
    return Operation.id.in_(Intervention.select(Intervention.operation))


def _readable_among(tenant_ids: set[str]) -> set[str]:
    readable = tuples(caller().tenants("cluster:read", "cluster:write").select(Tenant.id))
    return {tenant_id for (tenant_id,) in where_in(readable, Tenant.id, tenant_ids)}


def _is_withheld(operation: Operation) -> bool:
    return operation.tenant_id is not None and not _readable_among({operation.tenant_id})


def _only(keys: tuple[str, ...], record: Json) -> Json:
    return {key: record[key] for key in keys}


def _step(step: Json) -> Json:
    nodes = [_only(_OF_A_NODE, node) | {"playbook": "", "task": None, "reason": None} for node in step["nodes"]]
    return _only(_OF_A_STEP, step) | {"reason": None, "nodes": nodes}


def _reason(operation: Json, failed_step: Step | None) -> str | None:
    if operation["reason"] is None:
        return None
    if operation["cancel_requested"]:
        return CANCELLED
    if failed_step and failed_step.key == RESERVE.key:
        return _NO_SPARE
    causes = ", ".join(f"{failure['node']}: {failure['code']}" for failure in operation["failures"])
    where = f"the step '{failed_step.name}' has failed" if failed_step else "it has failed"
    return f"{where} ({causes}); {_NOT_SHOWN}" if causes else f"{where}; {_NOT_SHOWN}"


def _outline(operation: Json, machine: Machine, failed_step: Step | None) -> Json:
    outline = _only(_OF_AN_OPERATION, operation) | {
        "is_outline": True,
        "subject_kind": "machine",
        "subject_id": machine.id,
        "subject_name": machine.name,
        "waiting_for": operation["waiting_for"] and "its nodes, or another operation",
        "reason": _reason(operation, failed_step),
        "failures": [failure | {"text": _NOT_SHOWN} for failure in operation["failures"]],
    }
    if "steps" in operation:
        outline["steps"] = list(map(_step, operation["steps"]))
        result = operation["result"]
        outline["result"] = {part: dict.fromkeys(result[part], part) for part in _RESULTS if part in result}
    return outline


def as_the_caller_may_see(operations: list[Json]) -> list[Json]:
    """Say of each operation which operator has started it, and put outlines in the place of those of other tenants."""
    with_machines = Intervention.select(Intervention, Machine.id, Machine.name).join(Machine)
    ids = [operation["id"] for operation in operations if operation["tenant_id"]]
    interventions = {one.get_id(): one for one in where_in(with_machines, Intervention.operation, ids)}
    readable = _readable_among({one["tenant_id"] for one in operations if one["id"] in interventions})
    last_first = Step.select().where(Step.status == FAILED).order_by(Step.id.desc())
    failed_steps = {step.operation_id: step for step in where_in(last_first, Step.operation, interventions)}
    shown = []
    for operation in operations:
        intervention = interventions.get(operation["id"])
        operation |= {"operator": intervention and intervention.operator, "is_outline": False}
        if intervention and operation["tenant_id"] not in readable:
            shown.append(_outline(operation, intervention.machine, failed_steps.get(operation["id"])))
        else:
            shown.append(operation)
    return shown


def readable_lines(operation: Operation) -> Condition:
    """Return the condition for the log's lines that the caller may read. An outline has only the steps' titles."""
    if not _is_withheld(operation):
        return LogLine.operation == operation
    workflow = WORKFLOWS[operation.kind]
    return LogLine.text.in_([f"== {step_kind.title}" for step_kind in (*workflow.steps, *workflow.on_failure)])


def preview_for_the_caller(operation: Operation, preview: Json) -> Json:
    """Return what a dry run may show of the nodes that the operation would add and erase."""
    if not _is_withheld(operation):
        return preview
    machines = {part: [{"name": node["name"]} for node in preview.get(part, [])] for part in ("adds", "erases")}
    return machines | ({"problem": _NO_SPARE} if "problem" in preview else {})

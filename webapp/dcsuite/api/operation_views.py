"""Operations as they are shown, with the names of their subjects. A page of them takes as many queries as one."""

import re
from collections import defaultdict
from functools import partial
from typing import Any

from peewee import fn

from ..core.database import tuples, where_in
from ..operations import workflows
from ..operations.models import OPEN, RUNNING, NodeProgress, Operation, Step
from ..volumes.models import Volume
from . import naming, outlines
from .routing import Presented

Json = dict[str, Any]
SUBJECT_KINDS = ("cluster", "machine", "image", "volume", "baseline")
_BULKY = ("arguments", "state", "result")


def _subjects(operations: list[Json]) -> dict[str, Json]:
    """Describe each subject. What runs beside a cluster's operations has a subject such as ID/health."""
    keys = {one["subject"]: re.sub("/(health|logins|maintenance)$", "", one["subject"]) for one in operations}
    clusters = naming.clusters(keys.values())
    machines = naming.machine_names([key for key in keys.values() if key not in clusters])
    volumes = naming.names_of(Volume.name, set(keys.values()) - clusters.keys() - machines.keys())
    described = {}
    for subject, key in keys.items():
        kind = name = tenant_name = None
        if key in clusters:
            name, tenant_id, tenant_name = clusters[key]
            kind = "cluster" if tenant_id else None  # a burn-in's cannot be looked at
        elif key in machines:
            kind, name = "machine", machines[key]
        elif key in volumes:
            kind, name = "volume", volumes[key]
        elif subject.startswith("baseline "):
            kind, name = "baseline", subject.removeprefix("baseline ")
            key = name
        elif "/" in subject:
            kind, name, key = "image", subject, subject
        described[subject] = {
            "subject_kind": kind,
            "subject_id": kind and key,
            "subject_name": name,
            "tenant_name": tenant_name,
        }
    return described


def _present_steps(operation_ids: list[str]) -> dict[str, Json]:
    """Return the step that each of these operations is in, and how many of its nodes are in each status."""
    running = tuples(Step.select(Step.id, Step.operation, Step.name).where(Step.status == RUNNING))
    steps = {key: (operation_id, name) for key, operation_id, name in where_in(running, Step.operation, operation_ids)}
    found: dict[str, Json] = {operation_id: {"step": name, "progress": {}} for operation_id, name in steps.values()}
    columns = NodeProgress.step, NodeProgress.status
    counts = tuples(NodeProgress.select(*columns, fn.COUNT(NodeProgress.name.distinct())).group_by(*columns))
    for key, status, count in where_in(counts, NodeProgress.step, steps):
        found[steps[key][0]]["progress"][status] = count
    return found


def _all_steps(operation_ids: list[str]) -> dict[str, list[Json]]:
    all_steps: Any = Step.select().order_by(Step.id)
    steps = {step["id"]: step | {"nodes": []} for step in where_in(all_steps.dicts(), Step.operation, operation_ids)}
    columns = [field for field in NodeProgress._meta.sorted_fields if field.name != "results"]
    nodes: Any = NodeProgress.select(*columns).order_by(NodeProgress.name)
    for node in where_in(nodes.dicts(), NodeProgress.step, steps):
        steps[node["step"]]["nodes"].append(node)
    by_operation = defaultdict(list)
    for step in steps.values():
        by_operation[step["operation"]].append(step)
    return by_operation


def _may_cancel(operation: Json) -> bool:
    is_going_ahead = operation["status"] in OPEN and not (operation["cancel_requested"] or operation["reason"])
    return is_going_ahead and workflows.can_be_cancelled(operation["kind"])


def _present(operations: list[Json], is_brief: bool) -> list[Json]:
    subjects = _subjects(operations)
    present_steps = _present_steps([operation["id"] for operation in operations if operation["status"] in OPEN])
    steps = {} if is_brief else _all_steps([operation["id"] for operation in operations])
    for operation in operations:
        operation |= subjects[operation["subject"]] | present_steps.get(operation["id"], {"step": None, "progress": {}})
        operation["may_cancel"] = _may_cancel(operation)
        if not is_brief:
            operation["steps"] = steps[operation["id"]]
    return outlines.as_the_caller_may_see(operations)


def shown(operation: Operation) -> Json:
    return _present([dict(operation.__data__)], is_brief=False)[0]


def listed(operations: Any, is_brief: bool) -> Presented:
    if is_brief:
        operations = operations.select(*(field for field in Operation._meta.sorted_fields if field.name not in _BULKY))
    return Presented(operations.dicts(), partial(_present, is_brief=is_brief))

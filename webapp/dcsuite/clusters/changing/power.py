"""Stopping, starting and rebooting nodes. One that fails is left out of the later steps, and holds up no other."""

from dataclasses import dataclass
from typing import Any

from ...core import site, typed_json
from ...core.sharing import Shared
from ...fleet.driver import OFF, ON, PowerReading
from ...fleet.drivers import fleet
from ...operations.failures import Cause, Failure, NodesFailed
from ...operations.lanes import Lane
from ...operations.models import Operation
from ...operations.playbooks import failures, play
from ...operations.workflows import Context, StepKind, Workflow
from .. import requests
from ..contracts import Arguments
from ..logins import updating
from ..models import Cluster, Member, cluster_of
from ..outages import Outage
from ..planning import plan_for
from ..software import configuring, stacks
from ..software.inventory import cluster_run
from ..software.scheduler import Drain, scheduler_of
from . import ssh_keys
from .resizing import seconds_left_to_drain


@dataclass(frozen=True)
class LivePower:
    member: Member
    reading: PowerReading


@dataclass(frozen=True)
class _State:
    causes: dict[str, str] | None = None  # for each node that the result lists as failed


_readings: Shared[dict[str, PowerReading]] = Shared()


def _all_but_those_in_a_window(cluster: Cluster, action: str) -> list[Member]:
    """Those follow the rest of their cluster when their window ends."""
    members = cluster.members()
    others = [member for member in members if not member.node.is_in_window]
    if not others or (members[0].node.is_in_window and action != "stop"):
        return members  # which is refused, since nothing can start without the head node
    Outage.update(is_to_run=action != "stop").where(Outage.cluster == cluster, Outage.ended_at.is_null()).execute()
    return others


def request_power(
    cluster: Cluster, action: str, member: Member | None = None, drain_seconds: int | None = None
) -> Operation:
    """With `drain_seconds`, jobs get that long to end before a reboot."""
    requests.require_idle(cluster)
    members = [member] if member else _all_but_those_in_a_window(cluster, action)
    for chosen in members:
        requests.require_touchable(chosen)
    arguments = Arguments(
        nodes=[chosen.name for chosen in members],
        drains_first=drain_seconds is not None,
        drain_timeout_seconds=drain_seconds or 0,
    )
    return requests.start(WORKFLOWS[action], cluster, arguments)


def read_live_power(cluster: Cluster) -> list[LivePower]:
    readings = _readings.ask(cluster.id, lambda: fleet().read_power(cluster.id, with_meters=True))
    return [LivePower(member, readings.get(member.name, PowerReading())) for member in cluster.members()]


def _failed_names(context: Context) -> set[str]:
    return set(context.operation.result_part("failed"))


def _remaining(context: Context) -> list[Member]:
    """Return the operation's nodes that have not failed."""
    names = set(context.arguments(Arguments).nodes) - _failed_names(context)
    return [member for member in cluster_of(context).members() if member.name in names]


def _leave_out(context: Context, failed: list[Failure]) -> None:
    context.stop_if_cancelled()
    causes = (context.state(_State).causes or {}) | {failure.node: failure.cause for failure in failed}
    context.keep_state(_State(causes))
    context.operation.add_to_result("failed", {failure.node: failure.text for failure in failed})


def _intend_off(context: Context) -> None:
    fleet().intend_power(context.operation.subject, context.arguments(Arguments).nodes, OFF)


def _intend_on(context: Context) -> None:
    fleet().intend_power(context.operation.subject, context.arguments(Arguments).nodes, ON)


def _drains_first(operation: Operation) -> bool:
    return typed_json.load(Arguments, operation.arguments).drains_first


def _drain(context: Context) -> None:
    """The reboot of a head node interrupts the storage of all jobs, so then all nodes are drained."""
    if not _has_a_working_head(context):
        return
    cluster = cluster_of(context)
    members = _remaining(context)
    drained = cluster.members() if any(member.is_head for member in members) else members
    scheduler_of(cluster).drain(context, Drain(drained, seconds_left_to_drain(context), is_for_a_reboot=True))


def _resume(context: Context) -> None:
    cluster = cluster_of(context)
    if cluster.is_in_use and _has_a_working_head(context):
        scheduler_of(cluster).drain(context, Drain(is_for_a_reboot=True))


def _switch(context: Context, members: list[Member], power: str) -> None:
    names = [member.name for member in members]
    _leave_out(context, fleet().power(context, context.operation.subject, names, power))


def _shut_down_others(context: Context) -> None:
    _switch(context, [member for member in _remaining(context) if not member.is_head], OFF)


def _shut_down_head(context: Context) -> None:
    _switch(context, [member for member in _remaining(context) if member.is_head], OFF)


def _power_on(context: Context) -> None:
    _switch(context, _remaining(context), ON)


def _await_nodes(context: Context, with_services: bool) -> None:
    run = cluster_run("wait_for_cluster", cluster_of(context), _remaining(context), wait_for_services=with_services)
    run.timeout_seconds += site.settings.boot_timeout_seconds
    _leave_out(context, failures(play(context, run, node_local=True).values()))


def _has_a_working_head(context: Context) -> bool:
    head = cluster_of(context).head
    return head is not None and not head.is_down_on_purpose and head.name not in _failed_names(context)


def _await_boot(context: Context) -> None:
    _await_nodes(context, with_services=False)


def _catch_up(context: Context) -> None:
    """Write keys and people first, which needs no head node: a revoked one must not work for longer than it has to."""
    cluster = cluster_of(context)
    _leave_out(context, ssh_keys.write_keys(context, cluster, _remaining(context)))
    _leave_out(context, updating.write_people(context, cluster, {member.name for member in _remaining(context)}))
    silent = _failed_names(context)
    behind = set(plan_for(cluster, Arguments()).configure) - silent
    if behind and _remaining(context) and _has_a_working_head(context):
        _leave_out(context, failures(configuring.configure(context, cluster, silent=silent).values()))


def _await_services(context: Context) -> None:
    if _has_a_working_head(context):
        _await_nodes(context, with_services=True)


def _catch_up_templates(context: Context) -> None:
    if _has_a_working_head(context) and not _failed_names(context):
        stacks.apply_again(context, only_those_behind=True)


def _report(context: Context) -> None:
    causes = context.state(_State).causes or {}
    reasons = context.operation.result_part("failed")
    NodesFailed.raise_for(
        [Failure(name, Cause(causes.get(name, Cause.TASK_FAILED)), why) for name, why in reasons.items()]
    )


def _accept_power_as_found(context: Context) -> None:
    """After a cancel, what each node is doing is what is wanted of it."""
    fleet().call_off(context)
    if not context.operation.cancel_requested:
        return
    holder = context.operation.subject
    states = {name: reading.state for name, reading in fleet().read_power(holder).items()}
    for power in (ON, OFF):
        fleet().intend_power(
            holder, [name for name in context.arguments(Arguments).nodes if states.get(name) == power], power
        )


def _warning(operation: Operation) -> str:
    arguments = typed_json.load(Arguments, operation.arguments)
    members = [one for one in Cluster.get_by_id(operation.subject).member_rows() if one.name in arguments.nodes]
    where = members[0].hostname if len(members) == 1 else f"all {len(members)} nodes"
    if arguments.drains_first:
        text = (
            f"Jobs that run on {where} get {arguments.drain_timeout_seconds} s to end. Then they are ended, or requeued"
        )
    else:
        text = f"Jobs that run on {where} end at once"
    if len(members) == 1 and members[0].is_head:
        text += ". It is the head node, so all other nodes lose the shared storage and the scheduler meanwhile"
    return text


def _preview_stop(operation: Operation) -> dict[str, Any]:
    return {"nodes": typed_json.load(Arguments, operation.arguments).nodes, "warning": _warning(operation)}


def _preview_start(operation: Operation) -> dict[str, Any]:
    names = typed_json.load(Arguments, operation.arguments).nodes
    planned = plan_for(Cluster.get_by_id(operation.subject), Arguments(), to_start=names)
    return {"nodes": names, "actions": planned.actions()}


def _preview_reboot(operation: Operation) -> dict[str, Any]:
    return _preview_start(operation) | {"warning": _warning(operation)}


_DRAIN = StepKind("drain_the_nodes", "Drain the nodes", _drain, Lane.TENANTS, applies_to=_drains_first)
_OPEN = StepKind("open_the_nodes_to_jobs", "Open the nodes to jobs", _resume, Lane.TENANTS, applies_to=_drains_first)
_RESUME = StepKind("resume_the_nodes", "Resume the nodes", _resume, Lane.TENANTS, applies_to=_drains_first)
_INTEND_OFF = StepKind("record_the_wanted_power", "Record the wanted power", _intend_off)
_INTEND_ON = StepKind("record_the_wanted_power", "Record the wanted power", _intend_on)
# The head node goes last, because the others cannot unmount its storage without it.
_DOWN = [
    StepKind("shut_the_nodes_down", "Shut the nodes down", _shut_down_others),
    StepKind("shut_the_head_node_down", "Shut the head node down", _shut_down_head),
]
_UP = [
    StepKind("power_the_nodes_on", "Power the nodes on", _power_on),
    StepKind("wait_for_the_nodes_to_boot", "Wait for the nodes to boot", _await_boot, Lane.TENANTS),
    StepKind("apply_what_changed_meanwhile", "Apply what changed meanwhile", _catch_up, Lane.TENANTS),
    StepKind("wait_for_storage_and_scheduler", "Wait for storage and scheduler", _await_services, Lane.TENANTS),
    StepKind("apply_the_templates", "Apply the templates", _catch_up_templates, Lane.TENANTS),
]
_REPORT = StepKind("report_the_outcome", "Report the outcome", _report)
_CLEAN_UP = [StepKind("keep_the_power_as_it_is", "Keep the power as it is", _accept_power_as_found, Lane.READING)]
WORKFLOWS = {
    "stop": Workflow("stop_nodes", [_INTEND_OFF, *_DOWN, _REPORT], _CLEAN_UP, _preview_stop),
    "start": Workflow("start_nodes", [_INTEND_ON, *_UP, _REPORT], _CLEAN_UP, _preview_start),
    "reboot": Workflow(
        "reboot_nodes", [_DRAIN, _INTEND_ON, *_DOWN, *_UP, _OPEN, _REPORT], [*_CLEAN_UP, _RESUME], _preview_reboot
    ),
}

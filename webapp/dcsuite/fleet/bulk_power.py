"""An operator's power switch for many machines at once, whoever has them.

An idle node that is started is no longer known to be clean, so it leaves the pool. A cluster's node counts as stopped
or started. A forced stop is for emergencies: nothing refuses it, and it ends any other work on the machines.
"""

from dataclasses import dataclass
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core.database import tuples, where_in
from ..core.errors import Busy, Conflict, Invalid
from ..operations import pause
from ..operations.failures import Cause, NodesFailed, Stop
from ..operations.lanes import Lane, Priority
from ..operations.models import NodeProgress, Operation, occupied_subjects
from ..operations.workflows import Context, StepKind, Workflow
from .lifecycle import DECOMMISSIONED, Disks, Purpose
from .models import Hold, Machine, lean_machine
from .quarantine import require_no_maintenance, require_our_bmc
from .selection import Report
from .standing import Standing, changing
from .statuses import read_statuses
from .work import following, jobs
from .work.models import Job, Orders

STATES = {"start": "powered_on", "stop": "powered_off", "reboot": "rebooted"}
STARTED = "an operator powered it on"


@dataclass(frozen=True)
class _Arguments:
    action: str
    graceful: bool
    interrupt_flash: bool = False

    @property
    def is_forced_stop(self) -> bool:
        return self.action == "stop" and not self.graceful


def _force_to_stop(standing: Standing, context: Context, arguments: _Arguments) -> None:
    if standing.hold.purpose == Purpose.CLUSTER:
        standing.facts.intended_power = "Off"  # at once, so that its cluster's operation does not start it again
    orders = Orders(power_state=STATES["stop"], interrupt_flash=arguments.interrupt_flash)
    jobs.start(standing, Job.FORCED_STOP, context, orders)
    if standing.machine.state == DECOMMISSIONED:
        jobs.fail(standing, Stop(Cause.TASK_FAILED, "it is decommissioned, so its BMC's password is gone"))


def _require_free(standing: Standing, operations_by_subject: dict[str, str]) -> None:
    require_no_maintenance(standing)
    if standing.machine.state == DECOMMISSIONED:
        raise Conflict(f"{standing} is decommissioned")
    if standing.hold.purpose != Purpose.CLUSTER:
        require_our_bmc(standing.machine, "has its power while it is in none of our clusters")
    users = [
        standing.work and standing.work.operation_id,
        operations_by_subject.get(standing.machine.id),
        standing.hold.holder and operations_by_subject.get(standing.hold.holder),
    ]
    for operation_id in filter(None, users):
        raise Busy(f"the operation {operation_id} is using {standing}; wait for it")


def _switch_when_free(standing: Standing, context: Context, arguments: _Arguments) -> bool:
    """Return whether the node leaves the pool."""
    node = standing.node
    leaves_the_pool = False
    if standing.hold.purpose == Purpose.NONE:
        standing.take(context.operation.id, Purpose.POWER)
        if node and arguments.action != "stop" and not standing.machine.is_started_by_us:
            leaves_the_pool = node.is_idle
            if node.is_idle or node.disks != Disks.DIRTY:
                standing.leave_to_an_operator(STARTED)
    orders = Orders(power_state=STATES[arguments.action], graceful=arguments.graceful)
    jobs.start(standing, Job.SET_POWER, context, orders)
    return leaves_the_pool


def _may_be_forced(standing: Standing) -> bool:
    """Of Ironic's machines, that is only one that runs for a cluster of ours, or that its release has left running."""
    is_left_running = standing.work is None and standing.node is not None and standing.node.attachment is not None
    return not standing.machine.is_in_ironic or standing.hold.purpose == Purpose.CLUSTER or is_left_running


def _without_ironics_own(standings: list[Standing], report: Report) -> list[Standing]:
    """A forced stop refuses nothing, so it passes over what is not ours to stop."""
    for standing in standings:
        if not _may_be_forced(standing):
            report.unchanged(standing.machine.id)
            report.explain(standing.machine.id, "it is in none of our clusters, so its power is left to Ironic")
    return list(filter(_may_be_forced, standings))


def _begin(standings: list[Standing], arguments: _Arguments, report: Report) -> Operation:
    operation = POWER.start("power", arguments, ignores_pause=arguments.is_forced_stop)
    operation.change(subject=f"power {operation.id}")  # so that it waits for no other
    context = POWER.begin_step(operation, _SET_POWER)
    leaving = []
    for standing in standings:
        report.started(standing.machine.id, operation.id)
        if standing.hold.purpose == Purpose.CLUSTER and arguments.action != "start":
            report.explain(standing.machine.id, "its running jobs end")
        if arguments.is_forced_stop:
            _force_to_stop(standing, context, arguments)
        elif _switch_when_free(standing, context, arguments):
            leaving.append(standing.machine.name)
            report.explain(standing.machine.id, "it leaves the pool until it is sanitized")
    if leaving:
        operation.add_to_result("quarantined", dict.fromkeys(leaving, STARTED))
    return operation


def request_power(report: Report, action: str, graceful: bool, interrupt_flash: bool) -> Operation | None:
    """Call it in the transaction that accepts the request. The work begins at once, unless each machine is refused."""
    arguments = _Arguments(action, graceful, interrupt_flash)
    if interrupt_flash and not arguments.is_forced_stop:
        raise Invalid("interrupt_flash", "is only for a stop that is not graceful")
    with changing(report.machine_ids) as standings:
        if arguments.is_forced_stop:
            return _begin(_without_ironics_own(standings, report), arguments, report) if standings else None
        pause.refuse()
        operations_by_subject = dict(tuples(occupied_subjects().select_extend(Operation.id)))
        standings = report.admitted(standings, lambda standing: _require_free(standing, operations_by_subject))
        return _begin(standings, arguments, report) if standings else None


def _await_power(context: Context) -> None:
    failures = following.await_jobs(context)
    if failures:
        context.operation.add_to_result("failed", {failure.node: failure.text for failure in failures})
        raise NodesFailed(failures)


def _keep_the_power_as_it_is(context: Context) -> None:
    """A command that was called off may have reached its BMC. If a cluster's node has obeyed, that is now intended."""
    following.call_off_and_await(context)
    wanted = "Off" if context.arguments(_Arguments).action == "stop" else "On"
    names = [failure.node for failure in following.failures(context) if failure.cause == Cause.CALLED_OFF]
    in_clusters = (
        Machine.select(*lean_machine()).join(Hold).where(Hold.purpose == Purpose.CLUSTER, ~Machine.maintenance)
    )
    machines = list(where_in(in_clusters, Machine.name, names))
    obeyed = [
        machine_id
        for machine_id, status in read_statuses(machines).items()
        if not isinstance(status, MetalError) and status["power_state"] in (wanted, f"Powering{wanted}")
    ]
    with changing(obeyed) as standings:
        for standing in standings:
            if standing.hold.purpose == Purpose.CLUSTER and standing.work is None:
                standing.record_power(wanted)
                standing.facts.intended_power = wanted


def _preview(operation: Operation) -> dict[str, Any]:
    shown = NodeProgress.select(NodeProgress.name).where(NodeProgress.step.in_(operation.steps))
    return {
        "nodes": [progress.name for progress in shown.order_by(NodeProgress.name)],
        "leave_the_pool": sorted(operation.result_part("quarantined")),
    }


_SET_POWER = StepKind("set_the_power", "Set the power", _await_power)
POWER = Workflow(
    "power_machines",
    [_SET_POWER],
    [StepKind("let_the_machines_go", "Let the machines go", _keep_the_power_as_it_is, Lane.READING)],
    _preview,
    Priority.RELEASE,
)

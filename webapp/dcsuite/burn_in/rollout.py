"""Makes a firmware baseline STABLE, and brings the idle nodes of its profile to it, a few in each round.

Each of them is sanitized, which flashes it and then proves by a boot and a validation that it still works. So a node
that is being updated is not AVAILABLE, and no cluster can take it. The first failure stops the rollout.
"""

from dataclasses import dataclass
from typing import Any

from peewee import JOIN

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..clusters.capacity.admission import count_to_lend
from ..core.database import db, tuples, where_in
from ..core.errors import Conflict, DcsError
from ..events import recording
from ..events.kinds import Kind
from ..fleet import sanitizing
from ..fleet.drivers import fleet
from ..fleet.firmware import comparing, compliance
from ..fleet.firmware.compliance import Survey
from ..fleet.firmware.models import CANARY, DEPRECATED, FIRMWARE_BASELINE, STABLE, FirmwareBaseline, MachineFirmware
from ..fleet.firmware.progress import stop_rollout
from ..fleet.firmware.targets import Targets
from ..fleet.lifecycle import AVAILABLE, Disks, Purpose
from ..fleet.models import Hold, Machine, Node, lean_machine
from ..fleet.standing import Standing, changing
from ..fleet.work import following
from ..fleet.work.models import Work
from ..images import service_image
from ..operations.failures import NodesFailed, summary
from ..operations.lanes import Lane, Priority
from ..operations.models import COMPLETED, Operation
from ..operations.workflows import Context, StepKind, Workflow, request_cancel

NODES_AT_ONCE = 4
_READ_AT_ONCE = 32


@dataclass(frozen=True)
class _Arguments:
    baseline_id: str
    nodes_at_once: int


def _baseline_of(operation: Operation) -> FirmwareBaseline:
    return FirmwareBaseline.find(operation.arguments["baseline_id"])


def _deprecate(baseline: FirmwareBaseline) -> None:
    operation = baseline.open_operation
    if operation:
        request_cancel(operation)
    FIRMWARE_BASELINE.move(baseline, DEPRECATED, canary=None, stopped_at=None, stopped_reason=None)


def deprecate(baseline: FirmwareBaseline) -> FirmwareBaseline:
    """No machine is changed by that. Without a STABLE one, the profile is as if it had never had any."""
    with db.atomic():
        baseline = baseline.fresh()
        _deprecate(baseline)
        return baseline


def request_rollout(baseline: FirmwareBaseline, nodes_at_once: int) -> Operation:
    """Begin or resume it. A profile's rollouts run in turn, so that a rollback waits for the nodes in progress."""
    with db.atomic():
        if baseline.state != STABLE:
            raise Conflict(f"the firmware baseline {baseline} is {baseline.state}; only a STABLE one is rolled out")
        baseline.require_no_operation()
        operation = ROLLOUT.start(f"firmware of {baseline.profile.name}", _Arguments(baseline.id, nodes_at_once))
        baseline.change(operation=operation, stopped_at=None, stopped_reason=None)
        recording.record(
            Kind.ROLLOUT_STARTED,
            f"The firmware baseline {baseline} is being rolled out, {nodes_at_once} nodes at a time",
            operation_id=operation.id,
            details={"baseline": str(baseline)},
        )
        return operation


def make_stable(baseline: FirmwareBaseline, nodes_at_once: int) -> Operation:
    with db.atomic():
        assert baseline.state == CANARY or baseline.was_stable
        old = FirmwareBaseline.get_or_none(profile=baseline.profile_id, state=STABLE)
        if old:
            _deprecate(old)
        FIRMWARE_BASELINE.move(baseline, STABLE, was_stable=True, canary=None)
        details = {"baseline": str(baseline), "state": STABLE}
        recording.record(Kind.BASELINE_PROMOTED, f"The firmware baseline {baseline} is STABLE", details=details)
        return request_rollout(baseline, nodes_at_once)


def _remaining(operation: Operation, baseline: FirmwareBaseline) -> list[Machine]:
    """Return the free nodes that are not known to have the firmware baseline, and have not had their turn."""
    known = MachineFirmware
    has_it = (known.baseline == baseline) & (known.compared_with == baseline) & ~known.differs & known.error.is_null()
    nodes = Machine.select(Machine.id, Machine.name, Machine.profile, Machine.bmc_address).join(Node)
    nodes = nodes.switch(Machine).join(Hold, JOIN.LEFT_OUTER).where(Machine.profile == baseline.profile_id)
    is_free = (Node.state == AVAILABLE) & Hold.holder.is_null() & Machine.id.not_in(Work.select(Work.machine))
    free = nodes.where(is_free, Machine.id.not_in(known.select(known.machine).where(has_it))).order_by(Machine.name)
    parts = operation.result_part("updated"), operation.result_part("confirmed"), operation.result_part("skipped")
    targets = Targets()
    return [one for one in free if targets.of(one) == baseline and not any(one.name in part for part in parts)]


def _require_not_stopped(baseline: FirmwareBaseline) -> None:
    if baseline.stopped_at:
        raise DcsError(f"the rollout has stopped, since a release failed: {baseline.stopped_reason}")


def _why_skipped(standing: Standing, found: Survey | MetalError) -> str | None:
    if isinstance(found, MetalError):
        return str(found)
    if standing.facts.state != AVAILABLE or standing.hold.purpose != Purpose.NONE or standing.work:
        return "it is in use by now"
    if not found.is_off and standing.facts.disks != Disks.WARM:
        return "it is running, which we did not cause"
    return None


def _begin_with(context: Context, machines: list[Machine], room: int) -> int:
    """Read the machines, and start as many of those that need an update as there is room for. Return how many."""
    baseline = _baseline_of(context.operation)
    whole = where_in(Machine.select(*lean_machine()), Machine.id, [machine.id for machine in machines])
    surveys = {machine.id: found for machine, found in compliance.survey(dict.fromkeys(whole, baseline)).items()}
    skipped: dict[str, str] = {}
    confirmed: dict[str, str] = {}
    started = 0
    with changing(surveys) as standings:
        context.stop_if_cancelled()
        _require_not_stopped(baseline.fresh())
        for standing in standings:
            found = surveys[standing.machine.id]
            why = _why_skipped(standing, found)
            if why or isinstance(found, MetalError):
                skipped[str(standing)] = str(why)
            elif not (comparing.fixable(found.differences) or found.hides_what_has_a_file):
                confirmed[str(standing)] = comparing.in_words(found.differences) or "it has it already"
            elif started < room:
                sanitizing.begin_erasing(standing, context.operation.id, context)
                started += 1
        having_it = Machine.select(Machine.id).where(Machine.name.in_(list(confirmed)))
        MachineFirmware.update(baseline=baseline).where(MachineFirmware.machine.in_(having_it)).execute()
        if skipped:
            context.operation.add_to_result("skipped", skipped)
        if confirmed:
            context.operation.add_to_result("confirmed", confirmed)
    return started


def _start_round(context: Context) -> None:
    baseline = _baseline_of(context.operation)
    room = count_to_lend(fleet().profile(baseline.profile_id), context.arguments(_Arguments).nodes_at_once)
    names = [] if room else [machine.name for machine in _remaining(context.operation, baseline)]
    if names:
        context.operation.add_to_result("skipped", dict.fromkeys(names, "it is promised to a reservation"))
    at_once = room
    while room and (remaining := _remaining(context.operation, baseline)):
        room -= _begin_with(context, remaining[:at_once], room)
        at_once = max(at_once, _READ_AT_ONCE)  # some had it already, so more may


def _record_round(context: Context, baseline: FirmwareBaseline) -> None:
    names = [progress.name for progress in context.step.nodes if progress.status == COMPLETED]
    having_it = Machine.select(Machine.name).join(MachineFirmware).where(MachineFirmware.baseline == baseline)
    updated = {name: baseline.version for (name,) in where_in(tuples(having_it), Machine.name, names)}
    if updated:
        context.operation.add_to_result("updated", updated)


def _update_next_nodes(context: Context) -> None:
    if not following.has_begun(context):
        _start_round(context)
    failures = following.await_jobs(context)
    with db.atomic():
        baseline = _baseline_of(context.operation)
        _record_round(context, baseline)
        if failures:
            context.operation.add_to_result("failed", {failure.node: failure.text for failure in failures})
            stop_rollout(baseline, summary(failures), context.operation.id)
    NodesFailed.raise_for(failures)
    with db.atomic():
        _require_not_stopped(baseline)
        if _remaining(context.operation, baseline):
            context.start_over()


def _report(context: Context) -> None:
    operation = context.operation
    baseline = _baseline_of(operation)
    updated = len(operation.result_part("updated"))
    skipped = len(operation.result_part("skipped"))
    recording.record(
        Kind.ROLLOUT_COMPLETED,
        f"The firmware baseline {baseline} has been rolled out. Nodes updated: {updated}, skipped: {skipped}",
        operation_id=operation.id,
        details={"baseline": str(baseline), "updated": updated, "skipped": skipped},
        once=operation.id,
    )


def _stop(context: Context) -> None:
    """The nodes in progress are finished, since one that is half updated is of use to nobody."""
    operation = context.operation
    with db.atomic():
        baseline = FirmwareBaseline.get_or_none(operation=operation)
        if baseline:
            stop_rollout(baseline, str(operation.reason), operation.id)
    following.await_all_jobs(context)


def _preview(operation: Operation) -> dict[str, Any]:
    baseline = _baseline_of(operation)
    in_clusters = Hold.select(Hold.machine).join(Machine).where(Hold.purpose == Purpose.CLUSTER)
    count = in_clusters.where(Machine.profile == baseline.profile_id).count()
    return {
        "nodes": [machine.name for machine in _remaining(operation, baseline)],
        "warning": "Each of these nodes that differs is flashed, erased and validated. "
        f"The profile's nodes in clusters ({count}) get it at their release, or in a maintenance window",
    }


ROLLOUT = Workflow(
    "roll_out_baseline",
    [
        service_image.PREPARE,
        StepKind("update_the_next_nodes", "Update the next nodes", _update_next_nodes, Lane.READING),
        StepKind("report_the_rollout", "Report the rollout", _report),
    ],
    [StepKind("finish_the_nodes_in_progress", "Finish the nodes in progress", _stop)],
    _preview,
    Priority.BACKGROUND,
)

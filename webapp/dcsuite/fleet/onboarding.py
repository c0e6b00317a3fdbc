"""Takes a registered machine into the pool: BMC check, inspection, erase, power off."""

from ..core.bulk import insert_all
from ..core.database import where_in
from ..core.errors import Conflict, DcsError
from ..images import service_image
from ..operations.failures import Cause, NodesFailed, Stop
from ..operations.lanes import Lane, Priority
from ..operations.models import Operation
from ..operations.workflows import Context, StepKind, Workflow
from . import bmcs
from .discovery import record_discovery
from .lifecycle import DECOMMISSIONED, ERROR, MACHINE, ONBOARDING, QUARANTINE, READY, VALIDATING, Purpose
from .models import Machine
from .quarantine import require_free_for, require_our_bmc, users_of_all
from .selection import Report
from .standing import Standing, changing, changing_one
from .work import following, jobs
from .work.endings import retry_erase_later
from .work.models import Job


def request_onboarding(report: Report) -> None:
    """Start an operation for each machine. Call it in the transaction that accepts the request."""
    users = users_of_all()
    lacking_a_profile = where_in(Machine.select().where(Machine.profile.is_null()), Machine.id, report.machine_ids)
    without_profile = {machine.id: machine for machine in lacking_a_profile}

    def check(standing: Standing) -> None:
        machine = standing.machine
        require_our_bmc(machine, "it needs no onboarding")
        if machine.id in users or (standing.node and standing.node.state != QUARANTINE):
            raise Conflict(f"{machine} is {machine.state}. Only a new, failed or quarantined machine can be onboarded")
        require_free_for(standing, Purpose.ONBOARDING)
        MACHINE.require(standing, machine.state, ONBOARDING)
        if machine.id in without_profile:
            _ = without_profile[machine.id].onboarded_profile  # which refuses, and suggests one

    operations = []
    with changing(report.machine_ids) as standings:
        for standing in report.admitted(standings, check):
            MACHINE.assign(standing.machine, ONBOARDING, standing)
            standing.machine.last_error = None
            standing.take(standing.machine.id, Purpose.ONBOARDING)
            if standing.node:
                standing.leave_to_an_operator("its onboarding has not finished")
                standing.give_hardware_another_chance()
            operations.append(Operation(kind=ONBOARD.kind, subject=standing.machine.id))
            report.started(standing.machine.id, operations[-1].id)
    insert_all(operations)


def _check_bmc(context: Context) -> None:
    machine = Machine.get_by_id(context.operation.subject)
    (found,) = bmcs.read([machine], lambda bmc: bmc.describe())
    problem = record_discovery(machine, found)
    if problem:
        raise DcsError(f"{machine}: {problem}")
    MACHINE.move(machine, VALIDATING)


def _inspect_and_erase(context: Context) -> None:
    with changing_one(context.operation.subject) as standing:
        if standing.machine.state != READY and following.not_begun(context, [str(standing)]):
            jobs.start(standing, Job.ONBOARD, context)
    NodesFailed.raise_for(following.await_jobs(context))


def record_failure(context: Context) -> None:
    """End the operation's work, and mark the machine as failed. Its node stays out of the pool for the same reason."""
    following.call_off_and_await(context)
    reason = str(context.operation.reason)
    with changing_one(context.operation.subject) as standing:
        if standing.machine.state in (READY, DECOMMISSIONED, ERROR):  # it was cancelled when all was done
            return
        MACHINE.assign(standing.machine, ERROR, standing)
        standing.machine.last_error = reason
        if standing.node:
            standing.condemn_hardware(reason)
            if standing.machine.is_started_by_us:
                retry_erase_later(standing, Stop(Cause.TASK_FAILED, reason))
            else:
                standing.facts.disks_note = reason
        standing.end_hold()


RECORD_FAILURE = StepKind("record_the_failure", "Record the failure", record_failure)
ONBOARD = Workflow(
    "onboard",
    [
        StepKind("check_the_bmc", "Check the BMC", _check_bmc, Lane.READING),
        service_image.PREPARE,
        StepKind("inspect_and_erase_the_machine", "Inspect and erase the machine", _inspect_and_erase),
    ],
    [RECORD_FAILURE],
    priority=Priority.BACKGROUND,
)

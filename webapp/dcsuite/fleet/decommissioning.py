"""Takes a machine out of the fleet for good: a last erase, and a record that stays."""

from dataclasses import asdict, dataclass
from typing import Any

from ..core import secrets, typed_json
from ..core.bulk import insert_all
from ..core.database import tuples, where_in
from ..core.errors import Busy
from ..operations.failures import NodesFailed
from ..operations.lanes import Priority
from ..operations.models import Operation
from ..operations.workflows import Context, StepKind, Workflow
from .isolation.models import Binding
from .lifecycle import DECOMMISSIONED, DECOMMISSIONING, HOLD, MACHINE, Purpose
from .models import Machine
from .onboarding import RECORD_FAILURE
from .quarantine import require_no_maintenance, require_our_bmc, require_unused, users_of_all
from .selection import Report
from .standing import Standing, changing, changing_one
from .work import following, jobs
from .work.models import Job

NEVER_ONBOARDED = (
    "nothing is erased, because it was never onboarded and its disks are not known. "
    "To erase it, onboard it with erase_disks first"
)
NOT_ASKED = "nothing is erased, because erase_disks is false"
LEFT_TO_IRONIC = "nothing is erased, and its node stays in Ironic as it is"
_MAY_BE_RUNNING = ". It may still run its last cluster's system, and we can no longer stop it. Unplug it first"


@dataclass(frozen=True)
class _Arguments:
    erase: bool


def _operation_for(standing: Standing, erase: bool, is_onboarded: bool) -> Operation:
    """A machine that was never onboarded holds nothing of ours, and nobody has agreed to erase it."""
    arguments = _Arguments(erase=erase and is_onboarded)
    operation = Operation(kind=DECOMMISSION.kind, subject=standing.machine.id, arguments=asdict(arguments))
    if not arguments.erase:
        why = NEVER_ONBOARDED if erase else NOT_ASKED
        if standing.machine.is_in_ironic:
            why = LEFT_TO_IRONIC
        if standing.node and standing.node.attachment:
            why += _MAY_BE_RUNNING
        operation.result = {"not_erased": {standing.machine.name: why}}
    return operation


def request_decommissioning(report: Report, erase: bool) -> None:
    """Start an operation for each machine. Call it in the transaction that accepts the request."""
    users = users_of_all()
    known_disks = where_in(tuples(Machine.select(Machine.id, Machine.disks)), Machine.id, report.machine_ids)
    onboarded = {machine_id for machine_id, disks in known_disks if disks}

    def check(standing: Standing) -> None:
        if standing.machine.id in users:
            raise Busy(f"the operation {users[standing.machine.id]} is using {standing}; wait for it")
        if erase:
            require_no_maintenance(standing)
        if erase and standing.node and standing.node.attachment:
            require_our_bmc(standing.machine, "has not cleaned it since its last cluster. Sanitize it first")
        MACHINE.require(standing, standing.machine.state, DECOMMISSIONING)
        require_unused(standing)
        HOLD.require(standing, standing.hold.purpose, Purpose.DECOMMISSIONING)

    operations = []
    with changing(report.machine_ids) as standings:
        for standing in report.admitted(standings, check):
            MACHINE.assign(standing.machine, DECOMMISSIONING, standing)
            standing.take(standing.machine.id, Purpose.DECOMMISSIONING)
            if standing.node:
                standing.leave_to_an_operator("its decommissioning has not finished")
            operation = _operation_for(standing, erase, standing.machine.id in onboarded)
            operations.append(operation)
            report.started(standing.machine.id, operation.id)
            for why in operation.result_part("not_erased").values():
                report.explain(standing.machine.id, why)
    insert_all(operations)


def _erases(operation: Operation) -> bool:
    return typed_json.load(_Arguments, operation.arguments).erase


def _do_job(context: Context, job: Job) -> None:
    with changing_one(context.operation.subject) as standing:
        if following.not_begun(context, [str(standing)]):
            jobs.start(standing, job, context)
    NodesFailed.raise_for(following.await_jobs(context))


def _erase(context: Context) -> None:
    _do_job(context, Job.LAST_ERASE)


def _detach(context: Context) -> None:
    """Without an erase its ports may still be in a cluster's network, which the record's end would free for another."""
    _do_job(context, Job.DETACH)


def _close(context: Context) -> None:
    with changing_one(context.operation.subject) as standing:
        if standing.work:  # a forced stop, which needs the BMC's password
            raise Busy(f"the operation {standing.work.operation_id} is using {standing}; try again")
        if standing.machine.state == DECOMMISSIONED:
            return
        MACHINE.assign(standing.machine, DECOMMISSIONED, standing)
        standing.machine.last_error = None if _erases(context.operation) else "decommissioned without an erase"
        standing.node = None
        Binding.delete().where(Binding.machine == standing.machine.id).execute()
        standing.machine.maintenance = False
        standing.end_allocation()
        standing.end_hold()
        secrets.forget(standing.machine.id)
        for name, why in context.operation.result_part("not_erased").items():
            context.log(f"{name}: {why}")


def _preview(operation: Operation) -> dict[str, Any]:
    if _erases(operation):
        return {"erases": [{"name": Machine.get_by_id(operation.subject).name}]}
    ((name, why),) = operation.result_part("not_erased").items()
    return {"erases": [], "warning": f"{name}: {why}"}


DECOMMISSION = Workflow(
    "decommission",
    [
        StepKind("erase_the_machine", "Erase the machine", _erase, applies_to=_erases),
        StepKind("detach_the_switch_ports", "Detach the switch ports", _detach),
        StepKind("close_the_record", "Close the record", _close),
    ],
    [RECORD_FAILURE],
    _preview,
    Priority.BACKGROUND,
)

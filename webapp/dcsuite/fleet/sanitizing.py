"""The way back to the pool: a verified erase and a new validation, or else quarantine. And the erases that are owed."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core.database import Condition, db, now, tuples
from ..identity import audit
from ..operations.failures import Cause, Failure, NodesFailed, Stop
from ..operations.lanes import Priority
from ..operations.models import FAILED, NodeProgress, Operation
from ..operations.workflows import Context, StepKind, Workflow
from .lifecycle import Purpose
from .models import Hold, Machine, Node, lean_machine
from .standing import FOUND_RUNNING, Standing, changing, changing_held
from .statuses import read_statuses
from .work import following, jobs
from .work.endings import retry_erase_later
from .work.models import Job, Work

_MAX_OWED_AT_ONCE = 256


def begin_erasing(standing: Standing, holder: str, context: Context) -> None:
    """Hold an idle or released node, and start its erase and validation in the context's step."""
    standing.take(holder, Purpose.RELEASE)
    standing.mark_dirty()
    standing.facts.erase_due_at = None
    jobs.start(standing, Job.RELEASE, context)


def begin_validating(standing: Standing, holder: str, context: Context) -> None:
    standing.take(holder, Purpose.VALIDATION)
    jobs.start(standing, Job.VALIDATE, context)


def begin_operations(standings: list[Standing], job: Job) -> dict[str, Operation]:
    """Send each node on its way back in an operation of its own, by a RELEASE or a VALIDATE. Return them by machine."""
    contexts = SANITIZE.begin_each([standing.machine.id for standing in standings])
    for standing in standings:
        context = contexts[standing.machine.id]
        if job == Job.RELEASE:
            begin_erasing(standing, context.operation.id, context)
        else:
            begin_validating(standing, context.operation.id, context)
    return {machine_id: context.operation for machine_id, context in contexts.items()}


def go_on_alone(standing: Standing, why: str) -> None:
    """Give a release that is under way an operation of its own, so that the one that began it can end."""
    context = SANITIZE.begin_each([standing.machine.id])[standing.machine.id]
    standing.hold.holder = context.operation.id
    jobs.hand_over(standing, context, why)


def _start_what_has_no_work(context: Context, holder: str) -> None:
    """Start the erases that an upgrade has interrupted. The migration gave those nodes their holds, and no work."""
    workless = Hold.select().where(Hold.holder == holder, Hold.machine.not_in(Work.select(Work.machine)))
    if workless.where(Hold.purpose == Purpose.RELEASE).exists():
        with changing_held(holder, Purpose.RELEASE) as standings:
            for standing in standings:
                if standing.work is None:
                    jobs.start(standing, Job.RELEASE, context)


def await_sanitizing(context: Context, holder: str) -> dict[str, str]:
    """Wait for the step's nodes. Return why each that went to quarantine did, which the operation's result says too."""
    _start_what_has_no_work(context, holder)
    following.await_jobs(context)
    outcomes = tuples(NodeProgress.select(NodeProgress.name, NodeProgress.results).filter(step=context.step))
    quarantined = {name: results["quarantined"] for name, results in outcomes if "quarantined" in results}
    if quarantined:
        context.operation.add_to_result("quarantined", quarantined)
    return quarantined


def _sanitize(context: Context) -> None:
    quarantined = await_sanitizing(context, context.operation.id)
    node = Node.get_or_none(machine=context.operation.subject)
    if node and node.retest_at:  # it is clean, and on its way
        return
    causes = {failure.node: failure.cause for failure in following.failures(context)}
    NodesFailed.raise_for(
        [Failure(name, causes.get(name, Cause.TASK_FAILED), why) for name, why in quarantined.items()]
    )


def _give_up(context: Context) -> None:
    _start_what_has_no_work(context, context.operation.id)
    following.call_off_and_await(context)


SANITIZE = Workflow(
    "sanitize",
    [StepKind("return_the_node_to_the_pool", "Return the node to the pool", _sanitize)],
    [StepKind("quarantine_the_node", "Quarantine the node", _give_up)],
    priority=Priority.RELEASE,
)


def _is_owed_now() -> Condition:
    held = Hold.select(Hold.machine).where(Hold.purpose != Purpose.NONE)
    is_free = Node.machine.not_in(held) & Node.machine.not_in(Work.select(Work.machine))
    return (Node.erase_due_at <= now()) & is_free


def _may_be_erased_now(standing: Standing, status: Any) -> bool:
    """Judge a node whose erase is due by its BMC's status. One that must wait gets its next time."""
    facts = standing.facts
    if standing.machine.is_in_ironic:  # its job asks Ironic whose it is
        return True
    if isinstance(status, MetalError):
        cause = Cause.BMC_REFUSED_LOGIN if isinstance(status, LoginRefused) else Cause.BMC_UNREACHABLE
        retry_erase_later(standing, Stop(cause, facts.disks_note or str(status)))
        return False
    runs_what_we_started = standing.machine.is_started_by_us or facts.attachment is not None
    if status["power_state"] != "Off" and not runs_what_we_started:
        standing.leave_to_an_operator(FOUND_RUNNING)
        return False
    return True


def forget_earlier_attempt(machine_id: str) -> None:
    """Of the attempts that nobody asked for, only the latest is kept."""
    is_automatic = (Operation.kind == SANITIZE.kind) & Operation.request_id.is_null() & (Operation.status == FAILED)
    for operation in Operation.select().where(Operation.subject == machine_id, is_automatic):
        operation.delete_with_its_records()


def start_owed_erases() -> None:
    """Start the erases that are due. One read of each BMC comes first, so that an outage costs no playbook."""
    due = Machine.select(*lean_machine()).join(Node).where(_is_owed_now())
    machines = list(due.order_by(Node.erase_due_at).limit(_MAX_OWED_AT_ONCE))
    if not machines:
        return
    statuses = dict.fromkeys(machine.id for machine in machines)
    statuses |= read_statuses([machine for machine in machines if not machine.is_in_ironic])
    with db.atomic():
        still_due = Node.select(Node.machine).where(Node.machine.in_(list(statuses)), _is_owed_now())
        with changing(machine_id for (machine_id,) in tuples(still_due)) as standings:
            ready = [standing for standing in standings if _may_be_erased_now(standing, statuses[standing.machine.id])]
            for standing in ready:
                if standing.facts.erase_attempts > 1:
                    forget_earlier_attempt(standing.machine.id)
            for machine_id, operation in begin_operations(ready, Job.RELEASE).items():
                audit.by_system("erase_node", f"/v1/nodes/{machine_id}", operation_id=operation.id)

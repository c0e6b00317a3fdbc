"""Starting a job, moving it from phase to phase, and ending it.

A job does not end, and powers nothing off, while its machine is being flashed. It waits in the phase AWAIT_FLASH.
"""

from dataclasses import asdict
from datetime import timedelta

from ...core import typed_json
from ...core.database import now
from ...operations.failures import Cause, Stop
from ...operations.journal import Place
from ...operations.workflows import Context
from ..firmware.models import fail_flash_if_overdue
from ..firmware.progress import note_end, progress_of
from ..isolation import bindings
from ..lifecycle import FOR_A_CLUSTER, QUARANTINE, Network
from ..standing import Standing
from .endings import ENDINGS
from .models import (
    BOOTING,
    BY_OUR_DRIVERS,
    BY_THE_OPERATORS_PLAYBOOKS,
    FOR_FIRMWARE,
    SERVICE_JOBS,
    Job,
    Orders,
    Phase,
    Work,
    route_of,
)

WAITING_TITLE = "Wait for its turn"
BOOTING_TITLE = "Wait for the host to answer"
IN_MAINTENANCE = Stop(Cause.IN_MAINTENANCE, "it is in maintenance, so it was left alone")
FORCED_STOP = Stop(Cause.FORCED_STOP, "an operator has forced it to stop")
_AWAITING_A_FLASH_TITLE = "Wait for a flash to end"
_RELEASED = Stop(Cause.CALLED_OFF, "the node has been released")
# A login is tried this often even if SSH is not seen to answer, for sites that reach their nodes through a proxy.
_BLIND_LOGIN_SECONDS = 180
_SECONDS_AFTER_A_FAILED_VISIT = 30


def place_of(standing: Standing, work: Work) -> Place:
    hidden = standing.machine.bmc_address if work.tenant_id else None
    return Place(work.operation_id, work.step_id, work.job, standing.machine.name, hidden)


def orders_of(work: Work) -> Orders:
    return typed_json.load(Orders, work.orders)


def _stored_failure(work: Work) -> Stop | None:
    return Stop(Cause(work.failure_cause), str(work.failure_text)) if work.failure_cause else None


def _store_failure(work: Work, stop: Stop | None) -> None:
    work.failure_cause = stop.cause if stop else None
    work.failure_text = stop.text if stop else None


def _is_needed(standing: Standing, work: Work, phase: Phase) -> bool:
    node = standing.node
    if phase == Phase.FIRMWARE:
        return standing.effects.firmware_targets.has_work_for(standing.machine)
    if phase == Phase.RECHECK_FIRMWARE:
        return standing.effects.firmware_targets.of(standing.machine) is not None
    if work.job == Job.UPDATE_FIRMWARE:
        is_meant_to_run = standing.facts.intended_power == "On"
        return progress_of(work).has_touched and (phase == Phase.FENCE or is_meant_to_run)
    if phase in (Phase.FENCE, Phase.IRONIC_FENCE):
        return bool(standing.machine.is_started_by_us or (node and node.attachment))
    if phase in BY_OUR_DRIVERS:
        return node is not None and bool(node.has_bindings)
    if phase in BY_THE_OPERATORS_PLAYBOOKS:
        return node is not None and node.network != Network.DETACHED
    return True


def _enter(standing: Standing, work: Work, phase: Phase) -> None:
    if work.phase in BOOTING:
        standing.effects.ended_boots.add(standing.machine.id)
    work.phase = phase
    work.due_at = now()
    work.ssh_answers = False
    work.ironic_progress = None
    title = _AWAITING_A_FLASH_TITLE if phase == Phase.AWAIT_FLASH else WAITING_TITLE
    standing.effects.journal.show_task(place_of(standing, work), title)


def _go_on(standing: Standing, work: Work, remaining: tuple[Phase, ...]) -> None:
    for phase in remaining:
        if _is_needed(standing, work, phase):
            _enter(standing, work, phase)
            return
    _conclude(standing, work, _stored_failure(work))


def _phases_after(standing: Standing, work: Work, phase: Phase) -> tuple[Phase, ...]:
    route = route_of(work.job, standing.machine)
    return route[route.index(Phase.START if phase in BOOTING else phase) + 1 :]


def _conclude(standing: Standing, work: Work, stop: Stop | None) -> None:
    effects = standing.effects
    place = place_of(standing, work)
    if standing.work is work:
        standing.work = None
    if work.phase in BOOTING:
        effects.ended_boots.add(standing.machine.id)
    stop = ENDINGS[Job(work.job)](standing, work, stop)
    note_end(standing, work, stop)

    if work.job in (Job.RELEASE, Job.VALIDATE):
        shown = standing.derive()
        effects.journal.log(place, f"{shown.state}: {shown.reason}" if shown.reason else shown.state)
        if shown.state == QUARANTINE:
            effects.journal.note_quarantine(place, str(shown.reason))
    if stop:
        effects.journal.fail(place, stop.cause, stop.text)
        effects.operations_to_wake.add(work.operation_id)
    else:
        effects.journal.complete(place)
    effects.steps_with_ended_work[work.step_id] = work.operation_id
    if standing.hold.purpose in FOR_A_CLUSTER and work.job not in (Job.PROVISION, Job.ATTACH):
        effects.holders_to_wake.add(standing.holder)  # a create may be waiting for the machine to be free


def _reason_to_yield(job: Job, earlier: Work) -> Stop | None:
    """Return what the earlier work is told if the new job takes its place. Only what is urgent does that."""
    if job == Job.FORCED_STOP:
        return FORCED_STOP
    if job == Job.RELEASE and earlier.job != Job.FORCED_STOP:
        return _RELEASED
    return None


def start(standing: Standing, job: Job, context: Context, orders: Orders | None = None) -> None:
    """Begin a job, whose progress is shown in the context's step. One that cannot begin ends at once as failed."""
    work = Work(
        machine=standing.machine.id,
        job=job,
        phase=route_of(job, standing.machine)[0],
        generation=standing.hold.generation,
        orders=asdict(orders) if orders else {},
        is_staged=bool(orders and orders.staged_sha256),
        operation_id=context.operation.id,
        step_id=context.step.id,
        tenant_id=context.operation.tenant_id,
    )
    standing.effects.journal.open(place_of(standing, work))
    earlier = standing.work
    if earlier:
        yielding = _reason_to_yield(job, earlier)
        if yielding is None:
            _conclude(standing, work, Stop(Cause.BUSY, f"the operation {earlier.operation_id} is using it"))
            return
        _conclude(standing, earlier, yielding)
        work.shard_id = earlier.shard_id
        work.is_called_off = earlier.shard_id is not None
        work.generation = standing.hold.generation
        work.is_flashing = earlier.is_flashing and not (orders and orders.interrupt_flash)
    standing.work = work
    if standing.machine.maintenance and job not in (Job.FORCED_STOP, Job.DETACH):
        fail(standing, IN_MAINTENANCE)
    elif work.is_flashing:
        _enter(standing, work, Phase.AWAIT_FLASH)
    else:
        _go_on(standing, work, route_of(job, standing.machine))


def _current(standing: Standing) -> Work:
    assert standing.work, f"{standing} has no work"
    return standing.work


def hand_over(standing: Standing, context: Context, why: str) -> None:
    """Show the rest of the job in another operation's step. The earlier step no longer waits for it."""
    work = _current(standing)
    effects = standing.effects
    effects.journal.log(place_of(standing, work), why)
    effects.journal.complete(place_of(standing, work))
    effects.steps_with_ended_work[work.step_id] = work.operation_id
    work.operation_id = context.operation.id
    work.step_id = context.step.id
    work.tenant_id = context.operation.tenant_id
    effects.journal.open(place_of(standing, work))


def finish_phase(standing: Standing) -> None:
    """Go on, now that the playbook of the current phase has succeeded."""
    work = _current(standing)
    failure = _stored_failure(work)
    if work.phase == Phase.PUT_DOWN:
        _conclude(standing, work, failure)
        return
    if failure and work.phase in (Phase.AWAIT_FLASH, Phase.RECHECK_FIRMWARE):
        fail(standing, failure)
        return
    if work.phase == Phase.AWAIT_FLASH:
        _go_on(standing, work, route_of(work.job, standing.machine))
        return
    if work.phase in BY_OUR_DRIVERS and not bindings.are_confirmed(standing.machine.id):
        fail(standing, Stop(Cause.NOT_READ_BACK, "not all of its switch ports have been read back"))
        return
    if work.phase == Phase.PARK:
        standing.facts.has_bindings = False
    if work.phase == Phase.DETACH:
        standing.set_network(Network.DETACHED)
    _go_on(standing, work, _phases_after(standing, work, Phase(work.phase)))


def come_back(standing: Standing, title: str, seconds: float) -> None:
    """Stay in a phase of visits, whose next visit is due after a while."""
    work = _current(standing)
    work.due_at = now() + timedelta(seconds=seconds)
    shown = _AWAITING_A_FLASH_TITLE if work.phase == Phase.AWAIT_FLASH else title
    standing.effects.journal.show_task(place_of(standing, work), shown)


def erase_again(standing: Standing) -> None:
    """Begin a release anew, since the boot of its erase has shown firmware or settings that must be put right."""
    work = _current(standing)
    standing.effects.journal.log(place_of(standing, work), "its firmware has changed, so it is erased once more")
    standing.mark_dirty()
    _store_failure(work, None)
    work.staging_image_id = None
    work.firmware_progress = asdict(progress_of(work).for_a_second_pass())
    _go_on(standing, work, route_of(work.job, standing.machine))


def await_boot(standing: Standing, phase: Phase, seconds_left: float) -> None:
    work = _current(standing)
    work.phase = phase
    work.ssh_answers = False
    work.due_at = now() + timedelta(seconds=min(seconds_left, _BLIND_LOGIN_SECONDS))


def note_answer(standing: Standing) -> None:
    """The machine has booted, so from now on it waits only for a shard."""
    work = _current(standing)
    work.ssh_answers = True
    work.due_at = now()
    standing.effects.journal.show_task(place_of(standing, work), WAITING_TITLE)


def needs_putting_down(standing: Standing) -> bool:
    """Say whether a job that fails leaves the machine running, and may do something about that."""
    machine = standing.machine
    is_ours_to_stop = machine.is_started_by_us and not (machine.maintenance or machine.is_in_ironic)
    return bool(_current(standing).job in (*SERVICE_JOBS, Job.WARM, Job.TRY_FIRMWARE) and is_ours_to_stop)


def _phase_before_failing(standing: Standing, work: Work, stop: Stop) -> Phase | None:
    """Return the phase that a job must still go through because of firmware, if there is one."""
    if work.is_flashing:
        return Phase.AWAIT_FLASH
    is_first_drift = stop.cause == Cause.DRIFT and work.phase in BOOTING and not progress_of(work).is_second_pass
    if work.job == Job.RELEASE and is_first_drift and _is_needed(standing, work, Phase.RECHECK_FIRMWARE):
        return Phase.RECHECK_FIRMWARE
    may_be_switched = stop.cause != Cause.BMC_REFUSED_LOGIN and not standing.machine.maintenance
    is_updating = work.job == Job.UPDATE_FIRMWARE and work.phase in FOR_FIRMWARE
    if is_updating and may_be_switched and _is_needed(standing, work, Phase.FENCE):
        return Phase.FENCE  # and then its tenant has it running again
    return None


def fail(standing: Standing, stop: Stop) -> None:
    """End the job as failed. First its shard must let go of the machine, and what the job started must be off."""
    work = _current(standing)
    phase = _phase_before_failing(standing, work, stop)
    if phase:
        work.is_called_off = work.shard_id is not None and (work.is_called_off or work.phase != phase)
        _store_failure(work, stop)
        _enter(standing, work, phase)
        return
    if work.phase == Phase.PUT_DOWN:
        if work.shard_id is None:  # the machine cannot be powered off either
            finish_phase(standing)
        return
    could_not_power_off = work.phase == Phase.FENCE and stop.cause != Cause.CALLED_OFF
    would_lock_the_account = stop.cause == Cause.BMC_REFUSED_LOGIN
    can_put_down = needs_putting_down(standing) and not (could_not_power_off or would_lock_the_account)
    if work.shard_id is None and not can_put_down:
        _conclude(standing, work, stop)
        return
    work.is_called_off = work.shard_id is not None
    _store_failure(work, stop)
    _enter(standing, work, Phase.PUT_DOWN)


def fail_visit(standing: Standing, stop: Stop) -> None:
    """Go on after a visit for firmware that has failed.

    A flash is watched until its deadline even so. And a job that only waits for a flash does not fail with it, since a
    release must power off and detach whatever became of that.
    """
    work = _current(standing)
    if work.is_flashing and fail_flash_if_overdue(standing.machine.id, stop.text):
        work.is_flashing = False
    if work.is_flashing:
        standing.effects.journal.log(place_of(standing, work), stop.text)
        come_back(standing, _AWAITING_A_FLASH_TITLE, _SECONDS_AFTER_A_FAILED_VISIT)
    elif work.phase == Phase.AWAIT_FLASH and work.failure_cause is None:
        finish_phase(standing)
    else:
        fail(standing, stop)


def call_off(standing: Standing, why: str) -> None:
    """Have a job end that is no longer wanted, unless it is ending already."""
    work = _current(standing)
    is_starting_again = work.job == Job.UPDATE_FIRMWARE and work.phase not in FOR_FIRMWARE
    is_ending = work.failure_cause is not None and work.phase != Phase.RECHECK_FIRMWARE
    if not (is_ending or is_starting_again):
        fail(standing, Stop(Cause.CALLED_OFF, why))


def start_phase_again(standing: Standing) -> None:
    """Go back to where the machine's state is known, after a shard that was cut short."""
    work = _current(standing)
    if work.job == Job.SET_POWER and orders_of(work).power_state == "rebooted":
        fail(standing, Stop(Cause.PLAYBOOK_DIED, "the work was interrupted, and no machine is rebooted twice"))
    elif work.job == Job.WARM and work.phase != Phase.PUT_DOWN:
        fail(standing, Stop(Cause.CALLED_OFF, "the work was interrupted, and a staged disk gets one try"))
    elif work.phase in (Phase.START, Phase.AWAIT_SERVICE_IMAGE, Phase.AWAIT_STAGED_SYSTEM):
        # Nobody knows which keys a staged disk has by now, and writing it anew is always right.
        work.is_staged = False
        _go_on(standing, work, route_of(work.job, standing.machine))

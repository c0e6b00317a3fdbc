"""What the end of each job means for a machine's facts and its hold."""

from collections.abc import Callable

from ansible_collections.dcsuite.metal.plugins.module_utils import disks
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import typed_json
from ...operations.failures import Cause, Stop
from ..firmware.models import forget_firmware
from ..lifecycle import ERROR, MACHINE, READY, WAITS_FOR_AN_OPERATOR, Disks, Hardware, Network, Purpose
from ..models import Machine, Node
from ..standing import FOUND_RUNNING, Standing
from ..swaps.removed_disks import record_vanished
from .models import FOR_FIRMWARE, Job, Orders, Work

# None of these says anything about the machine, so an erase that one has prevented is tried again.
_PASSING_CAUSES = (
    Cause.BMC_UNREACHABLE,
    Cause.BMC_REFUSED_LOGIN,
    Cause.NO_SERVICE_IMAGE,
    Cause.SWITCH_FAILED,
    Cause.NOT_READ_BACK,
    Cause.PLAYBOOK_DIED,
    Cause.BUSY,
)
_FIRST_RETRY_SECONDS = 15
_LONGEST_RETRY_SECONDS = 900
_REFUSED_LOGIN_RETRY_SECONDS = 3600  # more attempts could lock the account


def retry_erase_later(standing: Standing, stop: Stop) -> None:
    """Owe the erase, with a pause that doubles at each attempt."""
    facts = standing.facts
    seconds = min(_FIRST_RETRY_SECONDS * 2 ** min(facts.erase_attempts, 10), _LONGEST_RETRY_SECONDS)
    if stop.cause == Cause.BMC_REFUSED_LOGIN:
        seconds = _REFUSED_LOGIN_RETRY_SECONDS
    facts.erase_attempts += 1
    standing.owe_erase(stop.text, seconds)


def _note_a_strangers_start(standing: Standing, stop: Stop) -> bool:
    """Draw the consequence if the job found that somebody else has started the machine. Return whether it did."""
    if stop.cause == Cause.FOUND_RUNNING:
        standing.leave_to_an_operator(FOUND_RUNNING)
    elif stop.cause == Cause.HAS_RUN:
        standing.note_unexplained_start()
    return stop.cause in (Cause.FOUND_RUNNING, Cause.HAS_RUN)


def _keep_out_of_the_pool(standing: Standing, stop: Stop) -> None:
    facts = standing.facts
    is_left_running = standing.machine.is_started_by_us and stop.cause != Cause.FORCED_STOP
    if stop.cause == Cause.IN_MAINTENANCE and facts.hardware == Hardware.FAULTY:
        standing.leave_to_an_operator(stop.text)
    elif stop.cause == Cause.IN_MAINTENANCE:
        standing.owe_erase(stop.text)
    elif stop.cause in _PASSING_CAUSES or is_left_running:
        retry_erase_later(standing, stop)
    elif facts.disks == Disks.DIRTY:
        standing.leave_to_an_operator(stop.text)
    else:
        standing.condemn_hardware(stop.text, Hardware.DRIFTED if stop.cause == Cause.DRIFT else Hardware.FAULTY)


def _mark_staged_if_it_is(standing: Standing, work: Work) -> None:
    if work.staging_image_id and standing.facts.hardware not in WAITS_FOR_AN_OPERATOR:
        standing.mark_staged(work.staging_image_id)
    else:
        standing.effects.spent_staged_keys.add(standing.machine.id)


def _end_sanitizing(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    if stop is None:
        standing.mark_validated()
        _mark_staged_if_it_is(standing, work)
        if standing.facts.disks != Disks.DIRTY:  # Ironic may have ended its work without a cleaning
            standing.facts.erase_attempts = 0
        if standing.machine.state == ERROR:
            MACHINE.assign(standing.machine, READY, standing)
            standing.machine.last_error = None
    elif not _note_a_strangers_start(standing, stop):
        has_reached_the_firmware = work.firmware_progress or work.phase in FOR_FIRMWARE
        if has_reached_the_firmware and standing.facts.disks == Disks.DIRTY:  # such a failure says nothing of disks
            stop = Stop(stop.cause, f"it has not been erased: {stop.text}")
        _keep_out_of_the_pool(standing, stop)
    standing.end_hold()
    return stop


def _end_validation(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    """A visit to Ironic that has failed says nothing of the node, and a sweep will ask again."""
    if stop and standing.machine.is_in_ironic:
        standing.end_hold()
        return stop
    return _end_sanitizing(standing, work, stop)


def _end_onboarding(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    """After a failure the operation records it, and ends the hold."""
    if stop:
        return stop
    inspected = Machine.get_by_id(standing.machine.id)
    found_disks = inspected.hardware["host"]["disks"]
    try:
        disks.boot_disk(found_disks, inspected.boot_disk_serial)
    except MetalError as error:
        return Stop(Cause.HARDWARE_MISMATCH, str(error))
    MACHINE.assign(standing.machine, READY, standing)
    record_vanished(inspected, found_disks, work.operation_id)
    standing.machine.disks = found_disks
    standing.machine.baseline = inspected.latest_baseline
    forget_firmware(standing.machine.id)
    if standing.node is None:
        standing.node = Node(machine=standing.machine.id, last_reset_time=work.last_reset_time)
        standing.mark_erased()
    standing.mark_validated()
    _mark_staged_if_it_is(standing, work)
    standing.end_hold()
    return None


def _end_last_erase(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    """A failed validation is no matter for a machine that leaves the fleet."""
    return stop if standing.facts.disks == Disks.DIRTY else None


def _end_staging(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    """The node was clean before, and stays in the pool unless the attempt has shown something wrong with it."""
    if stop is None:
        _mark_staged_if_it_is(standing, work)
    elif not _note_a_strangers_start(standing, stop):
        is_harmless = stop.cause in (Cause.CALLED_OFF, Cause.FORCED_STOP, Cause.NOT_STAGED) or not work.has_booted
        if standing.machine.is_started_by_us and stop.cause != Cause.FORCED_STOP:
            retry_erase_later(standing, Stop(stop.cause, f"restaging has left it running: {stop.text}"))
        elif not is_harmless:
            standing.condemn_hardware(f"restaging failed: {stop.text}")
    if standing.hold.purpose == Purpose.RESTAGING:  # else a cluster has reserved it meanwhile
        standing.end_hold()
    return stop


def _end_warming(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    """A failure may be the image's, so it leaves the node in the pool. A fault of its hardware has made it suspect."""
    if stop is None and standing.facts.disks == Disks.CLEAN:
        standing.mark_warm(str(typed_json.load(Orders, work.orders).image_id), work.last_reset_time)
    else:
        standing.effects.spent_staged_keys.add(standing.machine.id)
    is_left_running = standing.machine.is_started_by_us and stop and stop.cause != Cause.FORCED_STOP
    if stop and not _note_a_strangers_start(standing, stop) and is_left_running:
        retry_erase_later(standing, Stop(stop.cause, f"warming has left it running: {stop.text}"))
    if standing.hold.purpose == Purpose.RESTAGING:  # else a cluster has reserved it meanwhile
        standing.end_hold()
    return stop


def _end_provisioning(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    standing.effects.spent_staged_keys.add(standing.machine.id)
    return stop


def _end_attaching(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    """A node whose ports are in doubt does not return to the pool by itself.

    After a failure of our drivers there is no doubt: its release has them read back as parked, however long that takes.
    """
    if stop is None and standing.facts.network == Network.ATTACHING:
        standing.set_network(Network.ATTACHED)
    elif stop and stop.cause in (Cause.SWITCH_FAILED, Cause.MISWIRED):
        standing.condemn_hardware(stop.text)
    return stop


def _end_an_operators_power_command(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    node = standing.node
    wanted = "Off" if typed_json.load(Orders, work.orders).power_state == "powered_off" else "On"
    if node and standing.hold.purpose == Purpose.CLUSTER and standing.machine.power_state == wanted:
        node.intended_power = wanted
    if standing.hold.purpose == Purpose.POWER:
        standing.end_hold()
    if stop and node and standing.hold.purpose == Purpose.NONE and standing.machine.is_started_by_us:
        # A forced stop has interrupted the erase, and has then failed to power the machine off.
        retry_erase_later(standing, stop)
    return stop


def _end_without_consequence(standing: Standing, work: Work, stop: Stop | None) -> Stop | None:
    return stop


# Each is told why the job stopped, if it did not succeed, and returns what its operation is told.
ENDINGS: dict[Job, Callable[[Standing, Work, Stop | None], Stop | None]] = {
    Job.RELEASE: _end_sanitizing,
    Job.VALIDATE: _end_validation,
    Job.ONBOARD: _end_onboarding,
    Job.LAST_ERASE: _end_last_erase,
    Job.STAGE: _end_staging,
    Job.WARM: _end_warming,
    Job.PROVISION: _end_provisioning,
    Job.ATTACH: _end_attaching,
    Job.DETACH: _end_without_consequence,
    Job.INSPECT: _end_without_consequence,
    Job.POWER_ON: _end_without_consequence,
    Job.POWER_OFF: _end_without_consequence,
    Job.SET_POWER: _end_an_operators_power_command,
    Job.FORCED_STOP: _end_an_operators_power_command,
    Job.TRY_FIRMWARE: _end_without_consequence,
    Job.UPDATE_FIRMWARE: _end_without_consequence,
}

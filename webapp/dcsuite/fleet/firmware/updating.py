"""One visit to one machine's BMC: look, do the next thing that its firmware baseline needs, and leave.

A visit waits for no flash and no boot. Each thing that it is about to do to the machine is stored first, so the next
visit, in whichever worker, knows what may have happened.

The order is: a flash that is under way, then the tenant's system off, then each file in turn, then the BIOS settings
(since a new BIOS may reset them), and at last the power off.
"""

import time

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import bios, subsets
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import (
    BmcError,
    FlashUnderWay,
    LoginRefused,
    LostReply,
    Unreachable,
    Unreadable,
)
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.boot import Override
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc, redfish_host
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.plugin_utils.hosts.failure import as_failure

from ...core import site
from ...core.database import now
from ...operations.failures import Stop
from ..models import Machine
from ..work.models import Job, Phase
from . import comparing, compliance, drift_record, flashing
from .comparing import Difference, Reading, in_words
from .drift_record import Inventory
from .models import FirmwareBaseline
from .one_visit import SETUP, End, Outcome, Visit, Wait, failed

_APPLYING = "Restart to apply the BIOS settings"
_APPLYING_EARLIER_CHANGES = "Restart to clear pending BIOS settings"


def _stage_settings(visit: Visit, bmc: Bmc, found: list[Difference]) -> Outcome:
    progress = visit.progress
    wanted = {difference.name: difference.wanted for difference in found}
    progress.staged_settings = list(wanted)
    progress.set_about(found)
    try:
        bios.plan(redfish_host(bmc), wanted)  # a wrong value is refused before the machine counts as changed
        with visit.intending() as standing:
            visit.tell(standing, f"Changing BIOS settings, since {in_words(found)}.")
        needs_a_start = bios.stage(redfish_host(bmc), wanted)
    except (LoginRefused, LostReply, Unreachable, Unreadable):
        raise
    except BmcError as refusal:
        if progress.has_applied_earlier_changes or not isinstance(refusal, bios.EarlierChangesPending):
            return failed(str(refusal))
        visit.start_into_setup(bmc)
        progress.has_applied_earlier_changes = True
        return Wait(_APPLYING_EARLIER_CHANGES)
    if needs_a_start:
        visit.start_into_setup(bmc)
    progress.has_set_settings = True
    return Wait(_APPLYING, None if needs_a_start else 0)


def _set_settings(visit: Visit, bmc: Bmc, found: list[Difference], reading: Reading) -> Outcome:
    progress = visit.progress
    if progress.has_set_settings:
        return Wait(_APPLYING) if visit.is_booting else failed(f"a BIOS setting does not read back: {in_words(found)}")
    if progress.has_applied_earlier_changes and reading.pending_settings and visit.is_booting:
        return Wait(_APPLYING_EARLIER_CHANGES)
    visit.leave_setup(bmc)
    return _stage_settings(visit, bmc, found)


def _wake_for_hidden_components(visit: Visit, bmc: Bmc, baseline: FirmwareBaseline, reading: Reading) -> Wait | None:
    """Many BMCs show adapters and GPUs only while the host runs. What we could flash, or a canary, is worth a boot."""
    progress = visit.progress
    is_canary = visit.work.job == Job.TRY_FIRMWARE
    if not any(entry.sha256 or is_canary for entry in comparing.hidden(baseline, reading)):
        return None
    if reading.is_off and not progress.has_woken:
        visit.start_into_setup(bmc)
        progress.has_woken = True
    return Wait("Wait for its BMC to show all components") if visit.is_booting else None


def _record_reading(visit: Visit, bmc: Bmc, baseline: FirmwareBaseline, reading: Reading) -> None:
    inventory = Inventory(subsets.firmware(redfish_host(bmc)), reading.components) if baseline.firmware else None
    differing = bios.differences(reading.settings, baseline.bios_settings)
    as_wanted = {name: value for name, value in baseline.bios_settings.items() if name not in differing}
    secure_boot = drift_record.secure_boot_among(as_wanted)
    applied = visit.progress.staged_settings
    visit.progress.staged_settings = []
    with visit.recording() as standing:
        compliance.record({visit.machine.id: (baseline, comparing.differences(baseline, reading))})
        if inventory:
            drift_record.follow_firmware(visit.machine.id, inventory, baseline.entries, None)
        if secure_boot is not None:
            drift_record.follow_secure_boot(visit.machine.id, secure_boot)
        if applied:
            visit.tell(standing, "The BIOS settings read back.")


def _bring_closer(visit: Visit, bmc: Bmc, baseline: FirmwareBaseline) -> Outcome:
    host = redfish_host(bmc)
    reading = comparing.read(host, baseline)
    found = comparing.differences(baseline, reading)
    to_fix = comparing.fixable(found)
    if to_fix and SETUP not in Override(host).allowed():
        return failed(f"{in_words(to_fix)}, and its BMC offers no boot to {SETUP}, which a change takes")
    waiting = visit.stop_its_system(bmc) if to_fix else None
    if waiting:
        return waiting
    for entry in baseline.entries:
        ids = {component.id for component in comparing.outdated(reading.components, entry)}
        if entry.sha256 and ids:
            return flashing.begin(visit, bmc, entry, [one for one in to_fix if one.name in ids], reading)
    waiting = _wake_for_hidden_components(visit, bmc, baseline, reading)
    if waiting:
        return waiting
    if to_fix:
        return _set_settings(visit, bmc, to_fix, reading)
    _record_reading(visit, bmc, baseline, reading)
    visit.leave_setup(bmc)
    if found and visit.work.job == Job.TRY_FIRMWARE:
        return failed(f"it differs in what the firmware baseline cannot change: {in_words(found)}")
    return End.DONE


def _recheck(visit: Visit, bmc: Bmc, baseline: FirmwareBaseline) -> Outcome:
    """An erase that has run under another firmware or other settings than we thought does not count."""
    reading = comparing.read(redfish_host(bmc), baseline)
    _record_reading(visit, bmc, baseline, reading)
    to_fix = comparing.fixable(comparing.differences(baseline, reading))
    if visit.progress.is_second_pass:
        return failed(f"it has left its firmware baseline again: {in_words(to_fix)}") if to_fix else End.DONE
    with visit.recording():
        is_drift_explained = visit.work.failure_cause and not Machine.get_by_id(visit.machine.id).drift
    return End.ERASE_AGAIN if to_fix or is_drift_explained else End.DONE


def _do_what_is_next(visit: Visit) -> Outcome:
    if visit.work.phase == Phase.AWAIT_FLASH:
        return (flashing.follow(visit, visit.flash) if visit.flash else None) or End.DONE
    if visit.flash:
        return flashing.follow(visit, visit.flash) or Wait("Compare it with its firmware baseline", 0)
    with visit.session() as bmc:
        if visit.baseline is None:  # it has been deprecated or stopped meanwhile
            visit.leave_setup(bmc)
            return End.DONE
        if visit.work.phase == Phase.RECHECK_FIRMWARE:
            return _recheck(visit, bmc, visit.baseline)
        return _bring_closer(visit, bmc, visit.baseline)


def _after_an_error(visit: Visit, error: MetalError) -> Outcome:
    """A BMC errs while it or its host restarts, so after a change it is given time."""
    progress = visit.progress
    progress.erring_since = progress.erring_since or time.time()
    is_refused = isinstance(error, LoginRefused)  # more attempts could lock the account
    if visit.flash and visit.work.is_flashing:
        if is_refused or now() > visit.flash.deadline:
            return flashing.give_up(visit, visit.flash, f"its BMC has not said how that ended: {error}")
        return Wait("Wait for its BMC to answer again")
    patience_seconds = 0
    if isinstance(error, FlashUnderWay):  # somebody else's
        patience_seconds = flashing.LONGEST_SECONDS
    elif (progress.is_in_setup or progress.flashed) and not is_refused:
        patience_seconds = site.settings.boot_timeout_seconds
    if time.time() < progress.erring_since + patience_seconds:
        return Wait("Wait for its BMC")
    return Stop(as_failure(error).cause, str(error))


def carry_out(visit: Visit) -> Outcome:
    try:
        outcome = _do_what_is_next(visit)
    except MetalError as error:
        return _after_an_error(visit, error)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        return _after_an_error(visit, MetalError(f"the BMC's answer does not have the expected form ({error!r})"))
    visit.progress.erring_since = None
    return outcome

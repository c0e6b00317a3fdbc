"""One visit to one machine's BMC: look, do the next thing that its firmware baseline needs, and leave.

A visit waits for no flash and no boot. Each thing that it is about to do to the machine is stored first, so the next
visit, in whichever worker, knows what may have happened.

The order is: a flash that is under way, then the tenant's system off, then each file in turn, then the BIOS settings
(since a new BIOS may reset them), and at last the power off.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import bios, updating
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import (
    Access,
    BmcError,
    LoginRefused,
    LostReply,
    Unreachable,
    Unreadable,
)
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.boot import Override
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc, connect, redfish_host
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.flashes import FlashUnderWay
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.updating import NotSent, State, Update
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.plugin_utils.bmc_options import require_serial
from ansible_collections.dcsuite.metal.plugins.plugin_utils.hosts.failure import as_failure
from ansible_collections.dcsuite.metal.plugins.plugin_utils.power import wait_for_turn

from ...core import site
from ...core.database import now
from ...operations.failures import Cause, Stop
from .. import history
from ..models import Machine
from ..standing import Standing
from ..work import jobs
from ..work.models import Job, Phase, Work
from . import comparing, compliance, drift_record, files
from .comparing import Difference, Reading, in_words
from .drift_record import Inventory
from .models import Firmware, FirmwareBaseline, Flash
from .progress import Progress

Json = dict[str, Any]
FLASH_SECONDS = 2 * 3600
_COMMAND_SECONDS = 60
_SETUP = "BiosSetup"
_APPLYING = "Restart to apply the BIOS settings"
_APPLYING_EARLIER_CHANGES = "Restart to clear pending BIOS settings"


@dataclass(frozen=True)
class Wait:
    title: str
    seconds: float | None = None  # by default longer the longer the job has lasted


class End(Enum):
    DONE = auto()
    ERASE_AGAIN = auto()


Outcome = Wait | End | Stop


def _failed(text: str) -> Stop:
    return Stop(Cause.FIRMWARE_FAILED, text)


@dataclass
class Visit:
    machine: Machine
    access: Access
    work: Work
    baseline: FirmwareBaseline | None
    flash: Flash | None
    progress: Progress
    # Both are a transaction that also stores the progress. The second raises instead if the work was called off.
    recording: Callable[[Progress], AbstractContextManager[Standing]]
    intending: Callable[[Progress], AbstractContextManager[Standing]]

    def carry_out(self) -> Outcome:
        try:
            outcome = self._do_what_is_next()
        except MetalError as error:
            return self._after_an_error(error)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            return self._after_an_error(MetalError(f"the BMC's answer does not have the expected form ({error!r})"))
        self.progress.erring_since = None
        return outcome

    @contextmanager
    def _session(self) -> Iterator[Bmc]:
        with connect(self.access) as bmc:
            require_serial(bmc, self.machine.serial)
            yield bmc

    def _do_what_is_next(self) -> Outcome:
        if self.work.phase == Phase.AWAIT_FLASH:
            return (self._follow_flash(self.flash) if self.flash else None) or End.DONE
        if self.flash:
            return self._follow_flash(self.flash) or Wait("Compare it with its firmware baseline", 0)
        with self._session() as bmc:
            if self.baseline is None:  # it has been deprecated or stopped meanwhile
                self._leave_setup(bmc)
                return End.DONE
            if self.work.phase == Phase.RECHECK_FIRMWARE:
                return self._recheck(bmc, self.baseline)
            return self._bring_closer(bmc, self.baseline)

    def _after_an_error(self, error: MetalError) -> Outcome:
        """A BMC errs while it or its host restarts, so after a change it is given time."""
        progress = self.progress
        progress.erring_since = progress.erring_since or time.time()
        is_refused = isinstance(error, LoginRefused)  # more attempts could lock the account
        if self.flash and self.work.is_flashing:
            if is_refused or now() > self.flash.deadline:
                return self._give_up(self.flash, f"its BMC has not said how that ended: {error}")
            return Wait("Wait for its BMC to answer again")
        patience_seconds = 0
        if isinstance(error, FlashUnderWay):  # somebody else's
            patience_seconds = FLASH_SECONDS
        elif (progress.is_in_setup or progress.flashed) and not is_refused:
            patience_seconds = site.settings.boot_timeout_seconds
        if time.time() < progress.erring_since + patience_seconds:
            return Wait("Wait for its BMC")
        return Stop(as_failure(error).cause, str(error))

    def _tell(self, standing: Standing, text: str) -> None:
        standing.effects.journal.log(jobs.place_of(standing, self.work), text)
        history.record(self.machine.id, history.Kind.FIRMWARE, text, operation_id=self.work.operation_id)

    def _is_overdue(self) -> bool:
        return self.progress.deadline is not None and time.time() > self.progress.deadline

    def _is_booting(self) -> bool:
        return self.progress.is_in_setup and self.progress.deadline is not None and not self._is_overdue()

    # Power

    def _power_off(self, bmc: Bmc) -> None:
        bmc.switch("Off", _COMMAND_SECONDS)
        last_reset_time = bmc.status()["last_reset_time"]
        self.progress.is_in_setup = False
        self.progress.deadline = None
        with self.recording(self.progress) as standing:
            standing.record_power_off(last_reset_time)

    def _leave_setup(self, bmc: Bmc) -> None:
        if self.progress.is_in_setup:
            self._power_off(bmc)

    def _stop_its_system(self, bmc: Bmc) -> Wait | None:
        """A cluster's node is given time to shut down. Return nothing once no system of a tenant runs."""
        progress = self.progress
        if progress.is_in_setup:
            return None
        if bmc.power_state() == "Off":
            progress.deadline = None
            return None
        if self.work.job != Job.UPDATE_FIRMWARE or self._is_overdue():
            self._power_off(bmc)
            return None
        if progress.deadline is None:
            progress.deadline = time.time() + site.settings.shutdown_timeout_seconds
            progress.has_touched = True
            with self.intending(progress):
                pass
            with suppress(BmcError):  # It is raised since the host is still on. At the deadline the power is cut.
                bmc.switch("Off", 1, graceful=True)
        return Wait("Wait for the system to shut down")

    def _direct_boots_to_setup(self, bmc: Bmc) -> None:
        """From here on the host runs nothing but its firmware's setup, and is ours to power off.

        A lasting override is preferred, since firmware that applies a change often restarts once more.
        """
        self.progress.is_in_setup = True
        self.progress.has_touched = True
        with self.intending(self.progress) as standing:
            standing.record_start()
        override = Override(redfish_host(bmc))
        try:
            wanted = override.wanted("setup", once=False, target=_SETUP)
        except BmcError:
            wanted = override.wanted("setup", once=True, target=_SETUP)
        override.apply(wanted, _COMMAND_SECONDS)

    def _prepare_to_start(self, bmc: Bmc) -> None:
        settings = site.settings
        self.progress.deadline = time.time() + settings.boot_timeout_seconds
        self._direct_boots_to_setup(bmc)
        if self.machine.rack:
            wait_for_turn(str(settings.data_dir / "racks"), self.machine.rack, settings.rack_power_on_interval_seconds)

    def _start_into_setup(self, bmc: Bmc) -> None:
        self._prepare_to_start(bmc)
        bmc.switch("On", _COMMAND_SECONDS)

    # Flashing

    def _set_flashing(self, standing: Standing, is_flashing: bool) -> None:
        """It is set on whatever work the machine has now, which may have taken the place of ours."""
        self.work.is_flashing = is_flashing
        if standing.work:
            standing.work.is_flashing = is_flashing

    def _keep_ticket(self, ticket: Json) -> None:
        assert self.flash
        with self.recording(self.progress):
            self.flash.change(ticket=ticket)

    def _forget_flash(self, standing: Standing) -> None:
        Flash.delete().where(Flash.machine == self.machine.id).execute()
        self.flash = None
        self._set_flashing(standing, False)

    def _give_up(self, flash: Flash, why: str) -> Stop:
        """The flash stays on record, so that nothing but an operator has it sent again."""
        with self.recording(self.progress) as standing:
            if flash.failure is None:
                flash.change(failure=f"the flash of {flash.entry} has failed: {why}")
                self._tell(standing, f"The flash of {flash.entry} has failed: {why}")
            self._set_flashing(standing, False)
        return _failed(str(flash.failure))

    def _begin_flash(self, bmc: Bmc, entry: Firmware, found: list[Difference], reading: Reading) -> Outcome:
        if str(entry) in self.progress.flashed:
            return _failed(f"{entry} was flashed and read back, and has changed again. Another file may set it too")
        self.progress.set_about(found)
        self._direct_boots_to_setup(bmc)  # an iDRAC may start the host by itself
        flash = Flash(
            machine=self.machine.id,
            component=entry.component,
            version=entry.version,
            sha256=entry.sha256,
            file_name=entry.file_name,
            deadline=now() + timedelta(seconds=FLASH_SECONDS),
        )

        def remember(ticket: Json) -> None:
            if self.flash:
                self._keep_ticket(ticket)
                return
            flash.ticket = ticket
            with self.intending(self.progress) as standing:
                flash.save(force_insert=True)
                self._set_flashing(standing, True)
                self._tell(standing, f"Flashing {entry}, since {in_words(found)}.")
            self.flash = flash

        update = Update(
            entry.component, entry.version, flash.sha256, path=str(files.path_of(entry)), url=files.url_of(flash)
        )
        try:
            updating.begin(redfish_host(bmc), update, remember, reading.components)
        except (NotSent, FlashUnderWay) as refusal:
            with self.recording(self.progress) as standing:
                self._forget_flash(standing)
            if isinstance(refusal, FlashUnderWay):
                raise
            return _failed(f"{entry} was not flashed: {refusal}")
        return Wait(f"Flash {entry}")

    def _activate(self, flash: Flash) -> Wait | None:
        """Some files are only staged, and are written during a restart. After a forced stop, a later job does that."""
        if self.work.job == Job.FORCED_STOP or self.machine.maintenance:
            with self.recording(self.progress) as standing:
                self._set_flashing(standing, False)
            return None
        with self._session() as bmc:
            waiting = self._stop_its_system(bmc)
            if waiting:
                return waiting
            with self.intending(self.progress) as standing:
                if not self.work.is_flashing:
                    flash.change(deadline=now() + timedelta(seconds=FLASH_SECONDS))
                self._set_flashing(standing, True)
            if not flash.ticket["is_the_bmc"]:
                self._prepare_to_start(bmc)
            updating.reboot_for(redfish_host(bmc), flash.ticket, self._keep_ticket, _COMMAND_SECONDS)
        return Wait(f"Restart to activate {flash.entry}")

    def _conclude_flash(self, flash: Flash) -> None:
        with self._session() as bmc:
            inventory = Inventory.read(redfish_host(bmc))
        self.progress.flashed.append(str(flash.entry))
        with self.recording(self.progress) as standing:
            drift_record.follow_firmware(self.machine.id, inventory, [flash.entry], flash.entry)
            self._forget_flash(standing)
            self._tell(standing, f"{flash.entry} reads back.")

    def _follow_flash(self, flash: Flash) -> Wait | Stop | None:
        """Return nothing once the machine's power may be cut."""
        seen = updating.look(self.access, flash.ticket)
        if seen.ticket != flash.ticket:
            self._keep_ticket(seen.ticket)
        if seen.state == State.READS_BACK:
            self._conclude_flash(flash)
            return None
        if flash.failure or seen.state == State.FAILED:
            return self._give_up(flash, seen.detail)
        if now() > flash.deadline and (self.work.is_flashing or seen.state != State.NEEDS_REBOOT):
            return self._give_up(flash, f"it does not read back after {FLASH_SECONDS // 60} minutes ({seen.detail})")
        return self._activate(flash) if seen.state == State.NEEDS_REBOOT else Wait(f"Flash {flash.entry}")

    # BIOS settings

    def _stage_settings(self, bmc: Bmc, wanted: Json) -> Outcome:
        progress = self.progress
        try:
            needs_a_start = bios.stage(redfish_host(bmc), wanted)
        except (LoginRefused, LostReply, Unreachable, Unreadable):
            raise
        except BmcError as refusal:
            if progress.has_applied_earlier_changes or not isinstance(refusal, bios.EarlierChangesPending):
                return _failed(str(refusal))
            progress.has_applied_earlier_changes = True
            self._start_into_setup(bmc)
            return Wait(_APPLYING_EARLIER_CHANGES)
        if needs_a_start:
            self._start_into_setup(bmc)
        progress.has_set_settings = True
        return Wait(_APPLYING, None if needs_a_start else 0)

    def _set_settings(self, bmc: Bmc, found: list[Difference], reading: Reading) -> Outcome:
        progress = self.progress
        is_booting = self._is_booting()
        if progress.has_set_settings:
            return Wait(_APPLYING) if is_booting else _failed(f"a BIOS setting does not read back: {in_words(found)}")
        if progress.has_applied_earlier_changes and reading.pending_settings and is_booting:
            return Wait(_APPLYING_EARLIER_CHANGES)
        self._leave_setup(bmc)
        progress.staged_settings = [difference.name for difference in found]
        progress.set_about(found)
        progress.has_touched = True
        with self.intending(progress) as standing:
            self._tell(standing, f"Changing BIOS settings, since {in_words(found)}.")
        return self._stage_settings(bmc, {difference.name: difference.wanted for difference in found})

    # The whole

    def _wake_if_components_are_missing(self, bmc: Bmc, baseline: FirmwareBaseline, reading: Reading) -> Wait | None:
        """Many BMCs show adapters and GPUs only while the host runs. A new firmware baseline is worth a boot."""
        progress = self.progress
        if not (progress.is_new_to_it and comparing.hidden(baseline, reading)):
            return None
        if reading.is_off and not progress.has_woken:
            progress.has_woken = True
            self._start_into_setup(bmc)
        is_booting = self._is_booting() and not progress.staged_settings
        return Wait("Wait for its BMC to list all components") if is_booting else None

    def _record_reading(self, bmc: Bmc, baseline: FirmwareBaseline, found: list[Difference]) -> None:
        progress = self.progress
        host = redfish_host(bmc)
        may_have_moved = progress.is_new_to_it or progress.has_touched or self.work.failure_cause
        inventory = Inventory.read(host) if may_have_moved else None
        applied = {name: baseline.bios_settings.get(name) for name in progress.staged_settings}
        secure_boot = drift_record.secure_boot_among(applied)
        progress.staged_settings = []
        with self.recording(progress) as standing:
            compliance.record({self.machine.id: (baseline, found)})
            if inventory:
                drift_record.follow_firmware(self.machine.id, inventory, baseline.entries, None)
            if secure_boot is not None:
                drift_record.follow_secure_boot(self.machine.id, secure_boot)
            if applied:
                self._tell(standing, "The BIOS settings read back.")

    def _bring_closer(self, bmc: Bmc, baseline: FirmwareBaseline) -> Outcome:
        reading = comparing.read(redfish_host(bmc), baseline)
        found = comparing.differences(baseline, reading)
        to_fix = comparing.fixable(found)
        if to_fix and _SETUP not in Override(redfish_host(bmc)).allowed():
            return _failed(f"{in_words(to_fix)}, and its BMC offers no boot to {_SETUP}, which a change takes")
        waiting = self._stop_its_system(bmc) if to_fix else None
        if waiting:
            return waiting
        for entry in baseline.entries:
            ids = {component.id for component in comparing.outdated(reading.components, entry)}
            if entry.sha256 and ids:
                return self._begin_flash(bmc, entry, [one for one in to_fix if one.name in ids], reading)
        waiting = self._wake_if_components_are_missing(bmc, baseline, reading)
        if waiting:
            return waiting
        if to_fix:
            return self._set_settings(bmc, to_fix, reading)
        self._record_reading(bmc, baseline, found)
        self._leave_setup(bmc)
        if found and self.work.job == Job.TRY_FIRMWARE:
            return _failed(f"it differs in what the firmware baseline cannot change: {in_words(found)}")
        return End.DONE

    def _recheck(self, bmc: Bmc, baseline: FirmwareBaseline) -> Outcome:
        """An erase that has run under another firmware or other settings than we thought does not count."""
        found = comparing.differences(baseline, comparing.read(redfish_host(bmc), baseline))
        self._record_reading(bmc, baseline, found)
        to_fix = comparing.fixable(found)
        if self.progress.is_second_pass:
            return _failed(f"it has left its firmware baseline again: {in_words(to_fix)}") if to_fix else End.DONE
        with self.recording(self.progress):
            was_drift_ours = self.work.failure_cause and not Machine.get_by_id(self.machine.id).drift
        return End.ERASE_AGAIN if to_fix or was_drift_ours else End.DONE

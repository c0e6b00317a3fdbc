"""What a visit to one machine's BMC knows, how it can end, and how it switches the host."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, BmcError
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.boot import Override
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc, connect, redfish_host
from ansible_collections.dcsuite.metal.plugins.plugin_utils.bmc_options import require_serial
from ansible_collections.dcsuite.metal.plugins.plugin_utils.power import wait_for_turn

from ...core import site
from ...operations.failures import Cause, Stop
from .. import history
from ..models import Machine
from ..standing import Standing
from ..work import jobs
from ..work.models import Job, Work
from .models import FirmwareBaseline, Flash
from .progress import Progress

COMMAND_SECONDS = 60
SETUP = "BiosSetup"  # the boot target


@dataclass(frozen=True)
class Wait:
    title: str
    seconds: float | None = None  # by default longer the longer the job has lasted


class End(Enum):
    DONE = auto()
    ERASE_AGAIN = auto()


Outcome = Wait | End | Stop


def failed(text: str) -> Stop:
    return Stop(Cause.FIRMWARE_FAILED, text)


@dataclass
class Visit:
    machine: Machine
    access: Access
    work: Work
    baseline: FirmwareBaseline | None
    flash: Flash | None
    progress: Progress
    transaction: Callable[["Visit", bool], AbstractContextManager[Standing]]

    def recording(self) -> AbstractContextManager[Standing]:
        """Open a transaction for what has happened. It stores the progress too."""
        return self.transaction(self, False)

    def intending(self) -> AbstractContextManager[Standing]:
        """Open a transaction for what is about to be done to the machine. It raises if the work was called off."""
        self.progress.has_touched = True
        return self.transaction(self, True)

    @contextmanager
    def session(self) -> Iterator[Bmc]:
        with connect(self.access) as bmc:
            require_serial(bmc, self.machine.serial)
            yield bmc

    def tell(self, standing: Standing, text: str) -> None:
        standing.effects.journal.log(jobs.place_of(standing, self.work), text)
        history.record(self.machine.id, history.Kind.FIRMWARE, text, operation_id=self.work.operation_id)

    @property
    def is_overdue(self) -> bool:
        return self.progress.deadline is not None and time.time() > self.progress.deadline

    @property
    def is_booting(self) -> bool:
        return self.progress.is_in_setup and self.progress.deadline is not None and not self.is_overdue

    def _power_off(self, bmc: Bmc) -> None:
        bmc.switch("Off", COMMAND_SECONDS)
        last_reset_time = bmc.status()["last_reset_time"]
        self.progress.is_in_setup = False
        self.progress.deadline = None
        with self.recording() as standing:
            standing.record_power_off(last_reset_time)

    def leave_setup(self, bmc: Bmc) -> None:
        if self.progress.is_in_setup:
            self._power_off(bmc)

    def stop_its_system(self, bmc: Bmc) -> Wait | None:
        """A cluster's node is given time to shut down. Return nothing once no system of a tenant runs."""
        progress = self.progress
        if progress.is_in_setup:
            return None
        if bmc.power_state() == "Off":
            progress.deadline = None
            return None
        if self.work.job != Job.UPDATE_FIRMWARE or self.is_overdue:
            self._power_off(bmc)
            return None
        if progress.deadline is None:
            progress.deadline = time.time() + site.settings.shutdown_timeout_seconds
            with self.intending() as standing:
                standing.effects.journal.log(jobs.place_of(standing, self.work), "Ask the system to shut down")
            with suppress(BmcError):  # It is raised since the host is still on. At the deadline the power is cut.
                bmc.switch("Off", 1, graceful=True)
        return Wait("Wait for the system to shut down")

    def direct_boots_to_setup(self, bmc: Bmc) -> None:
        """From here on the host runs nothing but its firmware's setup, and is ours to power off.

        A lasting override is preferred, since firmware that applies a change often restarts once more.
        """
        self.progress.is_in_setup = True
        with self.intending() as standing:
            standing.record_start()
        override = Override(redfish_host(bmc))
        try:
            wanted = override.wanted("disk", once=False, target=SETUP)
        except BmcError:
            wanted = override.wanted("disk", once=True, target=SETUP)
        override.apply(wanted, COMMAND_SECONDS)

    def allow_time_for_a_boot(self) -> None:
        self.progress.deadline = time.time() + site.settings.boot_timeout_seconds

    def prepare_to_start(self, bmc: Bmc) -> None:
        settings = site.settings
        self.allow_time_for_a_boot()
        self.direct_boots_to_setup(bmc)
        if self.machine.rack:
            wait_for_turn(str(settings.data_dir / "racks"), self.machine.rack, settings.rack_power_on_interval_seconds)

    def start_into_setup(self, bmc: Bmc) -> None:
        self.prepare_to_start(bmc)
        bmc.switch("On", COMMAND_SECONDS)

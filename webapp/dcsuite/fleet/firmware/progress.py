"""How far a job has come with a machine's firmware, and what that means when the job ends."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...core import typed_json
from ...core.database import now
from ...events import recording
from ...events.kinds import Kind
from ...operations.failures import Cause, Stop
from ...operations.models import Operation
from .. import history
from ..history import HistoryLine
from ..standing import Standing
from ..work.models import Job, Work
from .models import STABLE, FirmwareBaseline, MachineFirmware

# New firmware can cause these. Others, such as a failed erase, do not stop a rollout from a tenant's release.
_CAUSES_THAT_STOP = (
    Cause.FIRMWARE_FAILED,
    Cause.BOOT_TIMEOUT,
    Cause.HARDWARE_MISMATCH,
    Cause.BMC_FAILED,
    Cause.BMC_UNREACHABLE,
    Cause.BMC_REFUSED_LOGIN,
)


@dataclass
class Progress:
    """It is stored with the job's work. Times are in seconds since the epoch."""

    began_at: float = 0
    baseline_id: str | None = None
    is_new_to_it: bool = False  # the machine has not worked with this firmware baseline before
    is_second_pass: bool = False  # the erase's boot has shown changes, so all is done once more
    has_touched: bool = False  # we have asked the machine to change something, or to shut down
    corrected: list[str] = field(default_factory=list)  # in words, each difference that we have set about
    flashed: list[str] = field(default_factory=list)
    staged_settings: list[str] = field(default_factory=list)  # until they read back
    has_set_settings: bool = False
    has_applied_earlier_changes: bool = False  # a Dell takes no setting while others are pending
    has_woken: bool = False  # it was started once, so that its BMC would list all components
    is_in_setup: bool = False  # we have started it
    deadline: float | None = None  # of the shutdown or the boot that is awaited
    erring_since: float | None = None

    def for_a_second_pass(self) -> "Progress":
        return Progress(self.began_at, self.baseline_id, self.is_new_to_it, True, corrected=self.corrected)

    def set_about(self, differences: Iterable[object]) -> None:
        self.corrected = list(dict.fromkeys([*self.corrected, *map(str, differences)]))


def progress_of(work: Work) -> Progress:
    return typed_json.load(Progress, work.firmware_progress or {})


def has_been_changed(standing: Standing, operation: Operation) -> bool:
    """Say whether the operation has begun a flash or a change of BIOS settings on the machine."""
    is_of_it = (HistoryLine.kind == history.Kind.FIRMWARE) & (HistoryLine.operation_id == operation.id)
    return bool(HistoryLine.select().where(HistoryLine.machine == standing.machine.id, is_of_it).exists())


def stop_rollout(baseline: FirmwareBaseline, reason: str, operation_id: str) -> None:
    """Keep the firmware baseline from further machines, until an operator resumes its rollout."""
    if baseline.state != STABLE or baseline.stopped_at:
        return
    baseline.change(stopped_at=now(), stopped_reason=reason)
    summary = f"The rollout of the firmware baseline {baseline} has stopped: {reason}"
    recording.record(Kind.ROLLOUT_STOPPED, summary, operation_id=operation_id, details={"baseline": str(baseline)})


def note_end(standing: Standing, work: Work, stop: Stop | None) -> None:
    """Draw the consequences of a job that has looked at the machine's firmware."""
    progress = progress_of(work)
    if progress.baseline_id is None or work.job == Job.TRY_FIRMWARE:
        return
    baseline = FirmwareBaseline.get_or_none(id=progress.baseline_id)
    if baseline is None:
        return
    if stop:
        if progress.is_new_to_it and progress.corrected and stop.cause in _CAUSES_THAT_STOP:
            stop_rollout(baseline, f"{standing}: {stop.text}", work.operation_id)
        return
    MachineFirmware.update(baseline=baseline).where(MachineFirmware.machine == standing.machine.id).execute()
    if progress.corrected and not progress.is_new_to_it:
        recording.record(
            Kind.BASELINE_RESTORED,
            f"{standing} had left its firmware baseline {baseline}, and was brought back to it",
            machine=standing.machine.name,
            details={"baseline": str(baseline), "differences": progress.corrected},
        )

"""Works out how far an update has got, from its ticket, the BMC's tasks and the version that reads back.

Only the version makes an update done. A task that has completed may have only staged the image, and one that has gone
may have staged it or failed. Nothing here changes the machine, and nothing waits.
"""

import time
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from . import firmware
from .access import Access, BmcError, Json, LoginRefused
from .connection import connect, redfish_host
from .flashes import RESTART_SECONDS, flash_under_way
from .inventory import last_reset_time
from .system import Host
from .tasks import Stage, Task, Tasks

TASK_GONE_SECONDS = 300  # after this long without its task, the image counts as staged or lost
NO_TASK_SECONDS = 1800  # the same for a BMC that never showed one or hides it, and may be writing unseen
OWN_RESTART_SECONDS = 600  # most BMCs restart by themselves after their own update
STEADY_READINGS = 3  # a BMC that has updated itself comes and goes for minutes
MAX_REFUSED_LOGINS = 4  # meanwhile an iDRAC refuses the right password; five refusals lock a Lenovo's account
REFUSED_LOGIN_SECONDS = 120
LOOK_BUSY_SECONDS = 3


class State(StrEnum):
    FLASHING = "flashing"
    NEEDS_REBOOT = "needs_reboot"
    READS_BACK = "reads_back"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass
class Ticket:
    """All that is known of one update. Callers keep it as JSON. Times are those of this computer."""

    component: str
    version: str
    names: dict[str, str | None]  # of the components, by id
    is_the_bmc: bool
    heard_at: float  # when the file was sent, or the BMC last may have been writing
    earlier_tasks: list[str] = field(default_factory=list)
    task: str | None = None
    answer: str = "none"  # to the file, in the BMC's words
    was_sent: bool = False  # or may have been; if not, the image was there already
    bmc_waits_for_a_restart: bool = False
    reset_time_when_staged: str | None = None  # in the BMC's words
    restarted_at: float | None = None
    is_restart_certain: bool = False
    steady_readings: int = 0
    refused_logins: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    state: State
    detail: str
    ticket: Json
    versions: dict[str, str | None] = field(default_factory=dict)  # by id, if they were read


def _own_task(tasks: Tasks, ticket: Ticket) -> Task | None:
    """Return the update's task. If no reply has named it, it is the first about firmware that has appeared since."""
    task = tasks.read(ticket.task) if ticket.task else None
    if task or not ticket.was_sent:
        return task
    new = (tasks.read(uri) for uri in reversed(tasks.newest_first) if uri not in ticket.earlier_tasks)
    return next((task for task in new if task and task.is_about_firmware), None)


def _versions(host: Host, ticket: Ticket) -> dict[str, str | None]:
    """Read only the ticket's components, unless the BMC has numbered them anew, as iLO may."""
    found = firmware.installed(host, ticket.names)
    if {component.id: component.name for component in found} != ticket.names:
        found = firmware.matching(firmware.installed(host), ticket.component)
    missing = dict.fromkeys(ticket.names) if len(found) < len(ticket.names) else {}
    return missing | {component.id: component.version for component in found}


def _notice_anothers_restart(host: Host, ticket: Ticket) -> None:
    host.refresh()
    reset_time = last_reset_time(host)
    if reset_time and not ticket.is_restart_certain and ticket.reset_time_when_staged not in (None, reset_time):
        ticket.restarted_at = time.time()
        ticket.is_restart_certain = True
    ticket.reset_time_when_staged = reset_time


def _judge_old_version(host: Host, ticket: Ticket, tasks: Tasks, task: Task | None, shown: str) -> tuple[State, str]:
    """Decide for an update that is not being written, has not failed and does not read back."""
    quiet_seconds = time.time() - ticket.heard_at
    who = "the BMC" if ticket.is_the_bmc else "the host"
    if ticket.restarted_at is None:
        patience_seconds = TASK_GONE_SECONDS if ticket.task and not tasks.are_hidden else NO_TASK_SECONDS
        if ticket.was_sent and not task and quiet_seconds < patience_seconds:
            return State.UNKNOWN, f"{shown}, and no task tells of the file (the BMC's answer to it: {ticket.answer})"
        if ticket.is_the_bmc and not ticket.bmc_waits_for_a_restart and quiet_seconds < OWN_RESTART_SECONDS:
            return State.FLASHING, "the BMC has yet to restart itself"
    if not ticket.is_the_bmc:
        _notice_anothers_restart(host, ticket)
    needs_reboot = State.NEEDS_REBOOT, f"{shown} until {who} restarts"
    if ticket.restarted_at is None:
        return needs_reboot
    is_overdue = min(quiet_seconds, time.time() - ticket.restarted_at) > RESTART_SECONDS
    if not ticket.is_restart_certain and (is_overdue or (not ticket.is_the_bmc and host.system["PowerState"] == "Off")):
        return needs_reboot
    if is_overdue:
        return State.FAILED, (
            f"{shown} although {who} has restarted. Either the file holds another version, or the component needs "
            "its mains power cycled"
        )
    return State.FLASHING, f"{who} has restarted, and may be writing the image"


def _judge(host: Host, ticket: Ticket) -> tuple[State, str, dict[str, str | None]]:
    tasks = Tasks(host.session, time.time() - ticket.heard_at)
    task = _own_task(tasks, ticket)
    said = host.session.censor(task.describe()) if task else ""
    if task:
        ticket.task = task.uri
    flash = said if task and task.stage is Stage.RUNNING else flash_under_way(host, tasks)
    if flash:
        if not (task and task.is_idle):  # or one that stays so would never count as waiting
            ticket.heard_at = time.time()
        return State.FLASHING, flash, {}

    versions = _versions(host, ticket)
    if set(versions.values()) == {ticket.version}:
        ticket.steady_readings += 1
        if ticket.is_the_bmc and ticket.was_sent and ticket.steady_readings < STEADY_READINGS:
            return State.FLASHING, "the BMC shows the new version, and has yet to prove steady", versions
        return State.READS_BACK, f"the version {ticket.version} reads back", versions
    ticket.steady_readings = 0
    if task and task.stage is Stage.FAILED:
        return State.FAILED, said, versions
    old = [f"{name} shows {version or 'no version'}" for name, version in versions.items() if version != ticket.version]
    state, detail = _judge_old_version(host, ticket, tasks, task, ", ".join(old))
    return state, detail, versions


def follow(host: Host, ticket: Json) -> Progress:
    """Return how far the update has got. The caller keeps the ticket that comes with that."""
    known = Ticket(**ticket)
    state, detail, versions = _judge(host, known)
    return Progress(state, detail, asdict(known), versions)


def look(access: Access, ticket: Json) -> Progress:
    """Follow the update in a session of its own. The state is unknown while the BMC is away or errs."""
    known = Ticket(**ticket)
    if known.refused_logins and time.time() - known.refused_logins[-1] < REFUSED_LOGIN_SECONDS:
        return Progress(State.UNKNOWN, "the BMC has refused a login after its own update", ticket)
    try:
        with connect(access, busy_seconds=LOOK_BUSY_SECONDS) as bmc:
            return follow(redfish_host(bmc), ticket | {"refused_logins": []})
    except BmcError as error:
        if isinstance(error, LoginRefused):
            known.refused_logins = [*known.refused_logins, time.time()]
            if not known.is_the_bmc or len(known.refused_logins) >= MAX_REFUSED_LOGINS:
                raise
        known.steady_readings = 0
        known.heard_at = time.time()  # a BMC that is away may be writing
        return Progress(State.UNKNOWN, str(error), asdict(known))

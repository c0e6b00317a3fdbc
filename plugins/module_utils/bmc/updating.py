"""Firmware updates that survive a crash, and a reply that is lost.

What must stay true: a file is sent once. So the caller is handed a ticket to store *before* the file goes out, and
whoever has a ticket only follows the update, until the version reads back or the update has failed. The same goes for
the restart that makes a staged image run, since a second one could come while the start is writing it.
"""

import time
from collections.abc import Callable
from dataclasses import asdict
from urllib.parse import urlsplit

from ..waiting import attempts
from . import firmware, power
from .access import Access, FlashUnderWay, Json
from .connection import connect, redfish_host
from .firmware import Component
from .flashes import flash_under_way, wait_for_flashes
from .following import Progress, State, Ticket, follow, look
from .inventory import last_reset_time
from .sending import NotSent, Update, pack
from .session import link
from .system import Host
from .tasks import Stage, Task, Tasks, seconds_between
from .transport import Reply
from .update_parameters import bmc_waits_for_a_restart

__all__ = [
    "FlashUnderWay",
    "NotSent",
    "Progress",
    "State",
    "Update",
    "begin",
    "carry_out",
    "find_staged",
    "follow",
    "look",
    "reboot_for",
]

Remember = Callable[[Json], object]
POWER_SECONDS = 300
LONGEST_PAUSE_SECONDS = 30


def _ticket_for(host: Host, update: Update, components: list[Component]) -> Ticket:
    is_the_bmc = all(component.is_the("bmc") for component in components)
    service = host.session.peek(link(host.session.root, "UpdateService")) if is_the_bmc else {}
    return Ticket(
        component=update.component,
        version=update.version,
        names={component.id: component.name for component in components},
        is_the_bmc=is_the_bmc,
        heard_at=time.time(),
        bmc_waits_for_a_restart=is_the_bmc and bmc_waits_for_a_restart(host, service),
    )


def _task_named_in(reply: Reply) -> str | None:
    """Return the task. Dell and the DGX name it in Location, and the others in the body."""
    named = (link(reply.body) if "TaskState" in reply.body else None) or reply.headers.get("location")
    return urlsplit(named).path if named else None


def begin(host: Host, update: Update, remember: Remember, components: list[Component] | None = None) -> Json:
    """Send the file unless the version is there, and return the ticket without waiting for the flash.

    `remember` must store each ticket durably before it returns. After `NotSent`, that ticket is to be dropped. Whoever
    has just read the installed `components` can save their being read again.
    """
    selected = firmware.select(components or firmware.installed(host), update.component)
    ticket = _ticket_for(host, update, selected)
    outdated = [component for component in selected if component.version != update.version]
    if not outdated:
        return asdict(ticket)
    with pack(host, update, outdated) as parcel:
        tasks = Tasks(host.session)
        flash = flash_under_way(host, tasks)
        if flash:
            raise FlashUnderWay(f"{host.session.name} is writing firmware already ({flash}). Try again later")
        ticket.earlier_tasks = tasks.newest_first
        ticket.was_sent = True
        ticket.heard_at = time.time()
        remember(asdict(ticket))
        reply = parcel.send(host)
    if reply:
        ticket.task = _task_named_in(reply)
        ticket.answer = host.session.describe(reply)
    ticket.heard_at = time.time()
    remember(asdict(ticket))
    return asdict(ticket)


def _has_staged(host: Host, task: Task, ticket: Ticket) -> bool:
    """Return whether a task names this very update, and shows that no restart has made it run yet."""
    arguments = [str(argument) for message in task.messages for argument in message.get("MessageArgs") or []]
    names_the_component = any(argument.rpartition("/")[2] in ticket.names for argument in arguments)
    if not (names_the_component and ticket.version in arguments):
        return False
    if task.stage is Stage.COMPLETED and not ticket.is_the_bmc:  # a BMC's restart would have taken the task away
        seconds_after_the_start = seconds_between(last_reset_time(host), task.body.get("EndTime"))
        return seconds_after_the_start is not None and seconds_after_the_start > 0
    return task.stage is not Stage.FAILED


def find_staged(host: Host, update: Update, components: list[Component]) -> Json | None:
    """Return a ticket for this update if the BMC shows that it has the image already. Not every BMC does."""
    ticket = _ticket_for(host, update, firmware.select(components, update.component))
    tasks = Tasks(host.session)
    for task in tasks.recent_updates():
        if _has_staged(host, task, ticket):
            ticket.was_sent = True
            ticket.earlier_tasks = tasks.newest_first
            ticket.task = task.uri
            return asdict(ticket)
    if any(image.id in ticket.names and image.version == update.version for image in firmware.pending(host)):
        return asdict(ticket)
    return None


def reboot_for(host: Host, ticket: Json, remember: Remember, timeout_seconds: float, graceful: bool = False) -> Json:
    """Restart what an update needs restarted: the BMC for its own firmware, and else the host, which may be off."""
    known = Ticket(**ticket)
    wait_for_flashes(host, timeout_seconds)
    known.restarted_at = time.time()
    remember(asdict(known))
    if known.is_the_bmc:
        power.restart_bmc(host, timeout_seconds)
    else:
        host.refresh()
        power.reboot(host, timeout_seconds, graceful)
    known.is_restart_certain = True
    remember(asdict(known))
    return asdict(known)


def carry_out(
    access: Access,
    update: Update,
    ticket: Json | None,
    remember: Remember,
    may_reboot: bool,
    timeout_seconds: float,
    graceful: bool = False,
) -> Progress:
    """Begin the update unless it has a ticket, and wait until it has ended or needs a reboot that is not allowed.

    When the time is up, this returns the state that it has got to.
    """
    if ticket is None:
        with connect(access) as bmc:
            ticket = begin(redfish_host(bmc), update, remember)
    for _ in attempts(timeout_seconds, LONGEST_PAUSE_SECONDS):
        progress = look(access, ticket)
        ticket = progress.ticket
        remember(ticket)
        if progress.state is State.NEEDS_REBOOT and (may_reboot or ticket["is_the_bmc"]):
            with connect(access) as bmc:
                ticket = reboot_for(redfish_host(bmc), ticket, remember, POWER_SECONDS, graceful)
            progress = Progress(State.FLASHING, "the restart has just begun", ticket, progress.versions)
        elif progress.state not in (State.FLASHING, State.UNKNOWN):
            break
    return progress

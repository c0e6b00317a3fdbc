"""Tells whether a BMC is writing firmware, whoever asked it to, and keeps power changes waiting meanwhile.

Neither a task that was left over nor tasks that cannot be read may take away the control of power.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import jmespath

from ..waiting import attempts
from .access import BmcError, FlashUnderWay, LoginRefused
from .inventory import last_reset_time
from .session import link
from .system import Host
from .tasks import Stage, Tasks, seconds_between

LONGEST_FLASH_SECONDS = 2 * 3600
RESTART_SECONDS = 1800  # for a start that writes firmware, until the new version must show
STANDSTILL_SECONDS = 240  # less than the usual timeout of a power change

_ILO_IS_FLASHING = ("Uploading", "Verifying", "Writing", "Updating")


@dataclass(frozen=True)
class _Sign:
    """What suggests a flash. Two are equal if nothing has moved between them."""

    words: str
    percent: str = ""
    is_old: bool = False


def _may_be_starting(host: Host, tasks: Tasks) -> bool:
    if host.refresh().get("PowerState") == "Off":
        return False
    seconds = seconds_between(last_reset_time(host), tasks.clock)
    return seconds is None or seconds < RESTART_SECONDS


def _signs(host: Host, tasks: Tasks) -> Iterator[_Sign]:
    """An old task counts only during a start: one that was staged for weeks keeps the time of its staging."""
    session = host.session
    for task in tasks.recent_updates():
        is_old = task.age_seconds > LONGEST_FLASH_SECONDS
        if task.stage is Stage.RUNNING and (not is_old or _may_be_starting(host, tasks)):
            yield _Sign(session.censor(task.describe()), str(task.body.get("PercentComplete")), is_old)
    if "Hpe" in (session.root.get("Oem") or {}):  # iLO can flash without a task
        state = jmespath.search("Oem.Hpe.State", session.peek(link(session.root, "UpdateService")))
        if state in _ILO_IS_FLASHING:
            yield _Sign(f"its update service is {state}")


def flash_under_way(host: Host, tasks: Tasks | None = None) -> str | None:
    """Return words that name a flash that is under way on this BMC, or None."""
    return next((sign.words for sign in _signs(host, tasks or Tasks(host.session))), None)


class _Watch:
    """Looks at one BMC again and again."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._began = time.monotonic()
        self._first_seen: dict[_Sign, float] = {}
        self.flash: str | None = None

    def _moving_flash(self, tasks: Tasks) -> str | None:
        found = None
        for sign in _signs(self._host, tasks):
            if not sign.is_old:
                return sign.words
            first_seen = self._first_seen.setdefault(sign, time.monotonic())
            if time.monotonic() - first_seen < STANDSTILL_SECONDS:
                found = sign.words
        return found

    def look(self) -> None:
        """Bring `flash` up to date. Where the tasks cannot be read, what was last seen of them stands."""
        try:
            tasks = Tasks(self._host.session, time.monotonic() - self._began)
            found = self._moving_flash(tasks)
        except LoginRefused:
            raise
        except BmcError:
            self._host.refresh()  # which raises if more than the tasks is out of order
            return
        if found or not tasks.are_hidden:
            self.flash = found


def wait_for_flashes(host: Host, timeout_seconds: float) -> None:
    """Return once no flash is under way, or raise `FlashUnderWay` if there still is one after that long."""
    watch = _Watch(host)
    for attempt in attempts(timeout_seconds, longest_pause=15):
        watch.look()
        if watch.flash is None:
            if attempt:
                host.refresh()  # an update may have switched the host
            return
    raise FlashUnderWay(
        f"{host.session.name} is writing firmware ({watch.flash}). Try again when that has ended. If it does not end, "
        "clear it on the BMC, or cut the power with interrupt_flash, which can ruin the component"
    )

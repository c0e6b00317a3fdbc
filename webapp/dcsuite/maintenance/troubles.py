"""What has gone wrong with windows: machines that are not drained or not back in time, and failed updates."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import fold

from ..clusters.outages import DRAINING, Outage
from ..core.database import now, tuples
from ..core.wording import time_in_words
from ..events.kinds import Kind
from ..events.recording import News, record_all
from ..fleet.windows.models import ACTIVE, ENDING, MaintenanceWindow, WindowMachine

_TO_DRAIN = timedelta(minutes=10)  # beyond the window's own time for that
_TO_RETURN = timedelta(hours=1)


class Cause(StrEnum):
    NOT_DRAINED = "window_not_drained"
    NOT_UPDATED = "window_firmware_failed"
    NOT_BACK = "window_not_ended"


class Trouble(NamedTuple):
    cause: Cause
    window: MaintenanceWindow
    what: str  # a sentence
    since: datetime | None


def _names(window: MaintenanceWindow, *conditions: object) -> str:
    """Return the names of the window's machines whose open outage meets the conditions."""
    named = WindowMachine.select(WindowMachine.machine).where(WindowMachine.window == window)
    out = Outage.select(Outage.name).where(Outage.ended_at.is_null(), Outage.machine_id.in_(named), *conditions)
    return fold([name for (name,) in tuples(out)])


def _of_an_open_window(window: MaintenanceWindow) -> Iterator[Trouble]:
    is_late = (Outage.state == DRAINING) & (Outage.created_at < now() - _TO_DRAIN)
    if now() > window.drains_until + _TO_DRAIN and (names := _names(window, is_late)):
        what = f"The drain of {names} has not finished, though it was due at {time_in_words(window.drains_until)}."
        yield Trouble(Cause.NOT_DRAINED, window, what, window.drains_until)
    if names := _names(window, Outage.firmware_failure.is_null(False)):
        yield Trouble(Cause.NOT_UPDATED, window, f"The firmware of {names} was not updated.", None)


def find() -> Iterator[Trouble]:
    for window in MaintenanceWindow.select().where(MaintenanceWindow.state.in_([ACTIVE, ENDING])):
        if window.state == ACTIVE:
            yield from _of_an_open_window(window)
        elif now() > window.ends_at + _TO_RETURN:
            ended_at = time_in_words(window.ends_at)
            what = f"Not all is back of {_names(window) or 'its machines'}, though it ended at {ended_at}."
            yield Trouble(Cause.NOT_BACK, window, what, window.ends_at)


def tell_of_overdue_windows() -> None:
    """A failed update is told as the failure of its operation."""
    record_all(
        News(
            Kind.WINDOW_OVERDUE,
            f"The maintenance window {trouble.window.name} is overdue. {trouble.what}",
            details={"window_id": trouble.window.id},
            once=f"{trouble.window.id}:{trouble.cause}",
        )
        for trouble in find()
        if trouble.cause != Cause.NOT_UPDATED
    )

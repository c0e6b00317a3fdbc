"""What Ironic's history proves of a node's cleaning.

A conductor with `automated_clean` off makes a node `available` without a word. One that has cleaned it writes that into
the node's history. It names the steps there only if it knew them before the agent had booted.

Events are read in the order in which they were written, since their times come from the clocks of several conductors.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from . import api
from .api import Json
from .nodes import AVAILABLE, IronicNode

# The agent's other steps for disks may remove only partition tables and signatures, and leave the data readable.
FULL_ERASE = "erase_devices"
_BEGAN = "automated_cleaning_start"
_ENDED = "automated_cleaning_end"
_ALL_FLOWS = ("automated_cleaning_", "manual_cleaning_", "deployment_", "servicing_")
_EVENTS_READ = 50
_LONGEST_UNTIL_AVAILABLE = timedelta(minutes=1)  # the state changes just after the event is written


@dataclass(frozen=True)
class Cleaning:
    """An automated cleaning that has succeeded. Its times are by Ironic's clock."""

    began_after: datetime | None  # when the event before its end was written
    finished_at: datetime
    steps: list[str] | None  # if they are known
    followed_at: list[datetime]  # by the beginnings and ends of other work on the node

    @property
    def has_erased(self) -> bool:
        return FULL_ERASE in (self.steps or [])

    @property
    def has_left_the_disks_alone(self) -> bool:
        """It has where all steps that erase are turned off, which is as good as no cleaning."""
        return self.steps is not None and not any("erase" in step for step in self.steps)

    def is_after(self, moment: str | None) -> bool:
        """Work that has followed it, and is dated earlier, shows that its own time is too late."""
        return moment is None or min([self.finished_at, *self.followed_at]) > datetime.fromisoformat(moment)

    def was_running_at(self, moment: str) -> bool:
        then = datetime.fromisoformat(moment)
        return (self.began_after is None or self.began_after < then) and then <= self.finished_at

    def has_made_available(self, node: IronicNode) -> bool:
        """Say whether nothing has happened to the node since."""
        delay = datetime.fromisoformat(node.changed_at) - self.finished_at
        return node.state == AVAILABLE and not self.followed_at and delay < _LONGEST_UNTIL_AVAILABLE


def _time_of(event: Json) -> datetime:
    return datetime.fromisoformat(event["created_at"])


def _is_an_error(event: Json) -> bool:
    return bool(event["severity"] == "ERROR")


def _is_of_a_flow(event: Json) -> bool:
    return (event["event_type"] or "").startswith(_ALL_FLOWS)


def _cleaning_of(later: list[Json], end: Json, earlier: list[Json]) -> Cleaning:
    """A cleaning that times out leaves an error and no end, so a start before an error may be another cleaning's."""
    steps = None
    if earlier and earlier[0]["event_type"] == _BEGAN:
        steps = re.findall(r"'step': '(\w+)'", earlier[0]["event"])
    began_after = _time_of(earlier[0]) if earlier else None
    return Cleaning(began_after, _time_of(end), steps, [_time_of(event) for event in later if _is_of_a_flow(event)])


def latest(node: IronicNode) -> Cleaning | None:
    newest_first = {"sort_key": "id", "sort_dir": "desc", "limit": _EVENTS_READ}
    history = islice(api.list_all(f"/nodes/{node.id}/history", detail=True, **newest_first), _EVENTS_READ)
    events = [event for event in history if _is_of_a_flow(event) or _is_an_error(event)]
    for position, event in enumerate(events):
        if event["event_type"] == _ENDED and not _is_an_error(event):
            return _cleaning_of(events[:position], event, events[position + 1 :])
    return None

"""What Ironic's history proves of a node's cleaning.

A conductor with `automated_clean` off makes a node `available` without a word. One that has cleaned it writes that into
the node's history. It names the steps there only if it knew them before the agent had booted.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from . import api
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
    """An automated cleaning that has succeeded."""

    finished_at: str  # by Ironic's clock
    steps: list[str] | None  # if they are known
    is_the_last_event: bool

    @property
    def has_erased(self) -> bool:
        return FULL_ERASE in (self.steps or [])

    def is_after(self, moment: str | None) -> bool:
        return moment is None or datetime.fromisoformat(self.finished_at) > datetime.fromisoformat(moment)

    def has_made_available(self, node: IronicNode) -> bool:
        """Say whether nothing has happened to the node since."""
        delay = datetime.fromisoformat(node.changed_at) - datetime.fromisoformat(self.finished_at)
        return node.state == AVAILABLE and self.is_the_last_event and delay < _LONGEST_UNTIL_AVAILABLE


def latest(node: IronicNode) -> Cleaning | None:
    newest_first = {"sort_key": "created_at", "sort_dir": "desc", "limit": _EVENTS_READ}
    history = islice(api.list_all(f"/nodes/{node.id}/history", detail=True, **newest_first), _EVENTS_READ)
    events = [event for event in history if (event["event_type"] or "").startswith(_ALL_FLOWS)]
    for position, event in enumerate(events):
        if event["event_type"] == _ENDED and event["severity"] != "ERROR":
            earlier = events[position + 1 :]
            has_its_start = earlier and earlier[0]["event_type"] == _BEGAN
            steps = re.findall(r"'step': '(\w+)'", earlier[0]["event"]) if has_its_start else None
            return Cleaning(event["created_at"], steps, is_the_last_event=position == 0)
    return None

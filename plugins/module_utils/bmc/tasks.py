"""Reads a BMC's tasks in few requests, and tells how far each has got."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

import jmespath

from .access import Json, LoginRefused, StillBusy, Unreadable
from .session import Session, link
from .transport import Reply

# The newest tasks are read until this many have been met that have ended. An iDRAC keeps hundreds.
ENDED_TASKS_TO_READ = 5
MOST_TASKS_TO_READ = 20
# A task that has not got beyond its start by then is waiting for the host to restart, as a NIC's may.
STARTING_SECONDS = 120

_ABOUT_FIRMWARE = re.compile(r"update|firmware|flash|upload|verify", re.IGNORECASE)
_AWAITS_A_RESTART = re.compile(r"AwaitTo|ResetRequired|RestartRequired", re.IGNORECASE)
_DELL_HAS_SCHEDULED = "successfully scheduled"
_COUNTED_ID = re.compile(r"/[A-Za-z_-]*([0-9]+)/?$")


class Stage(Enum):
    RUNNING = auto()
    AWAITS_A_RESTART = auto()
    COMPLETED = auto()
    FAILED = auto()


def seconds_between(earlier: object, later: object) -> float | None:
    """Return the time between two of a BMC's timestamps, or None if either cannot be read."""
    try:
        return (datetime.fromisoformat(str(later)) - datetime.fromisoformat(str(earlier))).total_seconds()
    except (TypeError, ValueError):
        return None


@dataclass(frozen=True)
class Task:
    uri: str
    body: Json
    age_seconds: float

    @property
    def messages(self) -> list[Json]:
        return jmespath.search("Messages[?type(@) == 'object']", self.body) or []

    @property
    def is_about_firmware(self) -> bool:
        """Dell and Supermicro say so in the name, and OpenBMC only in the request that the task came from."""
        signs = jmespath.search("[Name, Payload.TargetUri, Messages[].MessageId]", self.body)
        return bool(_ABOUT_FIRMWARE.search(json.dumps(signs)))

    @property
    def is_idle(self) -> bool:
        return self.body.get("TaskState") in ("New", "Starting", "Pending", "Suspended", "Interrupted")

    @property
    def stage(self) -> Stage:
        state = self.body.get("TaskState")
        if state in ("Exception", "Killed", "Cancelled"):
            return Stage.FAILED
        if state == "Completed":
            return Stage.FAILED if self.body.get("TaskStatus") == "Critical" else Stage.COMPLETED
        latest = json.dumps(self.messages[-1:])
        if _DELL_HAS_SCHEDULED in latest:
            return Stage.AWAITS_A_RESTART
        # While a task runs, one part of a bundle may await its activation and the next be written.
        if self.is_idle and (_AWAITS_A_RESTART.search(latest) or self.age_seconds > STARTING_SECONDS):
            return Stage.AWAITS_A_RESTART
        return Stage.RUNNING

    def describe(self) -> str:
        said = [str(message.get("Message") or message.get("MessageId")) for message in self.messages[-2:]]
        return " ".join([f"its task {self.uri} is {self.body.get('TaskState')}.", *said]).rstrip(".")[:500]


def _number_of(uri: str) -> int | None:
    counted = _COUNTED_ID.search(uri)
    return int(counted[1]) if counted else None


class Tasks:
    """A BMC's tasks at one moment. `watched_seconds` stands in for a task's age where the BMC does not tell that."""

    def __init__(self, session: Session, watched_seconds: float = 0) -> None:
        self._session = session
        self._watched_seconds = watched_seconds
        self.are_hidden = False  # some at least, because the BMC errs or our account may not read them
        service = self._get(link(session.root, "Tasks"))
        self.clock = service.body.get("DateTime") if service else None
        listed = self._list(link(service.body, "Tasks")) if service else []
        self._are_counted = None not in map(_number_of, listed)  # the order of UUIDs tells nothing
        by_number = sorted(listed, key=lambda uri: _number_of(uri) or 0)
        self.newest_first = list(reversed(by_number if self._are_counted else listed))

    def _note_a_refusal(self, refusal: LoginRefused) -> None:
        """A 401 in a session that has just been opened means that the account lacks a right, and not the password."""
        if not self._session.is_open:
            raise refusal
        self.are_hidden = True

    def _get(self, uri: str | None) -> Reply | None:
        if uri is None:
            return None
        try:
            reply = self._session.request("GET", uri)
        except LoginRefused as refusal:
            self._note_a_refusal(refusal)
            return None
        if not reply.ok and "TaskState" not in reply.body and reply.status not in (404, 410):
            self.are_hidden = True
        return reply

    def _list(self, uri: str | None) -> list[str]:
        try:
            return [member for member in map(link, self._session.entries(uri)) if member]
        except LoginRefused as refusal:
            self._note_a_refusal(refusal)
        except StillBusy:
            raise
        except Unreadable:
            self.are_hidden = True
        return []

    def read(self, uri: str) -> Task | None:
        """Return a task, or None if it has gone or is hidden. A monitor may answer 202 and no more while it runs."""
        reply = self._get(uri)
        if reply is None or ("TaskState" not in reply.body and reply.status != 202):
            return None
        body = reply.body if "TaskState" in reply.body else {"TaskState": "Running"}
        age = seconds_between(body.get("StartTime"), self.clock)
        return Task(uri, body, self._watched_seconds if age is None or age < 0 else age)

    def recent_updates(self) -> Iterator[Task]:
        ended = 0
        for uri in self.newest_first[:MOST_TASKS_TO_READ]:
            task = self.read(uri)
            if task and task.is_about_firmware:
                yield task
            if task is None or task.stage in (Stage.COMPLETED, Stage.FAILED):
                ended += 1
                if ended == ENDED_TASKS_TO_READ and (self._are_counted or self.are_hidden):
                    return

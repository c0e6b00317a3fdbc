"""Reads a BMC's tasks, to tell whether it is writing firmware, whoever asked it to."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

import jmespath

from ..waiting import attempts
from .access import Json, StillBusy, Unreadable
from .session import Session, link
from .system import Host

# A power change reads the newest tasks until it has met this many that have ended. An iDRAC keeps hundreds.
ENDED_TASKS_TO_READ = 5
# A task that has not got beyond its start by then is waiting for the host to restart, as a NIC's may.
STARTING_SECONDS = 120

_ABOUT_FIRMWARE = re.compile(r"update|firmware|flash|upload|verify", re.IGNORECASE)
_AWAITS_A_RESTART = re.compile(r"AwaitTo|ResetRequired|RestartRequired", re.IGNORECASE)
_DELL_HAS_SCHEDULED = "successfully scheduled"
_ILO_IS_FLASHING = ("Uploading", "Verifying", "Writing", "Updating")


class FlashUnderWay(StillBusy):
    """Nothing was sent, because the BMC is writing firmware."""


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


def _numbers_in(uri: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", uri)]


class Tasks:
    """A BMC's tasks at one moment. `watched_seconds` stands in for a task's age where the BMC does not tell that."""

    def __init__(self, session: Session, watched_seconds: float = 0) -> None:
        self._session = session
        self._watched_seconds = watched_seconds
        self._service = session.peek(link(session.root, "Tasks"))
        try:
            listed = [uri for uri in map(link, session.entries(link(self._service, "Tasks"))) if uri]
        except StillBusy:
            raise
        except Unreadable:  # a list that is always broken must not take away the control of power
            listed = []
        self.newest_first = sorted(listed, key=_numbers_in, reverse=True)

    def read(self, uri: str) -> Task | None:
        """Return a task, or None if it has gone. A task's monitor may answer 202 and nothing else while it runs."""
        reply = self._session.request("GET", uri)
        body = reply.body
        if "TaskState" not in body:
            if reply.status != 202:
                return None
            body = {"TaskState": "Running"}
        age = seconds_between(body.get("StartTime"), self._service.get("DateTime"))
        return Task(uri, body, self._watched_seconds if age is None or age < 0 else age)

    def recent_updates(self) -> Iterator[Task]:
        ended = 0
        for uri in self.newest_first:
            task = self.read(uri)
            if task and task.is_about_firmware:
                yield task
            if task is None or task.stage in (Stage.COMPLETED, Stage.FAILED):
                ended += 1
                if ended == ENDED_TASKS_TO_READ:
                    return

    def flash_under_way(self) -> str | None:
        """Return words that name a flash that is under way, or None."""
        session = self._session
        for task in self.recent_updates():
            if task.stage is Stage.RUNNING:
                return session.censor(task.describe())
        if "Hpe" in (session.root.get("Oem") or {}):  # iLO can flash without a task
            state = jmespath.search("Oem.Hpe.State", session.peek(link(session.root, "UpdateService")))
            if state in _ILO_IS_FLASHING:
                return f"its update service is {state}"
        return None


def flash_under_way(host: Host) -> str | None:
    """Return words that name a flash that is under way on this BMC, or None."""
    return Tasks(host.session).flash_under_way()


def wait_for_flashes(host: Host, timeout_seconds: float) -> None:
    """Return once no flash is under way, or raise `FlashUnderWay` if there still is one after that long."""
    began = time.monotonic()
    for attempt in attempts(timeout_seconds, longest_pause=15):
        flash = Tasks(host.session, time.monotonic() - began).flash_under_way()
        if flash is None:
            if attempt:
                host.refresh()  # an update may have switched the host
            return
    raise FlashUnderWay(
        f"{host.session.name} is writing firmware ({flash}), and nothing may interrupt that. Try again when it has "
        "ended. A task that never ends must be cleared on the BMC"
    )

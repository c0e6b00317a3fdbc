"""Waiting for a condition, always with a deadline."""

import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar

UNTIL_THE_TASK_ENDS_SECONDS = 7 * 24 * 3600  # the task's own deadline comes long before this

# Where one process works on many hosts, each host's thread has an event by which its work is called off.
called_off: ContextVar[threading.Event] = ContextVar("called_off")


class CalledOff(BaseException):
    """The work on this host is no longer wanted. No handler of ordinary errors may swallow that."""


def stop_if_called_off() -> None:
    event = called_off.get(None)
    if event and event.is_set():
        raise CalledOff


def sleep(seconds: float) -> None:
    """Wait for that long, unless the work is called off first."""
    event = called_off.get(None)
    if event:
        event.wait(seconds)
    else:
        time.sleep(seconds)
    stop_if_called_off()


def attempts(timeout_seconds: float, longest_pause: float = 5.0) -> Iterator[int]:
    """Yield at once, then after growing pauses, and a last time when the deadline is reached."""
    deadline = time.monotonic() + timeout_seconds
    number = 0
    pause = 0.2
    while True:
        yield number
        left = deadline - time.monotonic()
        if left <= 0:
            return
        sleep(min(pause, left))
        number = number + 1
        pause = min(pause * 1.5, longest_pause)

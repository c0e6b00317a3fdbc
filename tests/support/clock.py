"""Lets a test do without the pauses of the code that it tries."""

import threading
import time
from functools import partial


def replace_sleep(monkeypatch, instead):
    """Threads that earlier tests have left in this process go on sleeping, or their loops would spin."""
    left_over = set(threading.enumerate()) - {threading.current_thread()}
    real = time.sleep

    def sleep(seconds):
        if threading.current_thread() in left_over:
            real(seconds)
        else:
            instead(seconds)

    monkeypatch.setattr(time, "sleep", sleep)


def skip_pauses(monkeypatch):
    """Time jumps over each pause, so deadlines hold and take no time."""
    skipped_seconds = 0

    def skip(seconds):
        nonlocal skipped_seconds
        skipped_seconds += seconds

    for name in ("monotonic", "time"):
        monkeypatch.setattr(time, name, partial(lambda real: real() + skipped_seconds, getattr(time, name)))
    replace_sleep(monkeypatch, skip)

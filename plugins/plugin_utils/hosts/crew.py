"""Gives each host a thread, and calls work off when the control plane or a signal says so."""

import contextvars
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from ...module_utils import waiting
from .. import reports
from ..reports import Cause
from .failure import HOST_ERRORS, HostFailure, as_failure
from .host import Host

Work = Callable[[Host], None]
_SWITCH_SECONDS = 0.02  # each thread that waits for the interpreter wakes up this often, which adds up for hundreds
_UNWINDING_SECONDS = 2.5  # for the threads to close their BMC sessions after SIGTERM


def _work_on(host: Host, work: Work) -> None:
    waiting.called_off.set(host.called_off)
    try:
        waiting.stop_if_called_off()
        work(host)
    except waiting.CalledOff:
        host.fail(HostFailure(Cause.CALLED_OFF, "the work was called off"))
    except HOST_ERRORS as error:
        host.fail(as_failure(error))
    except Exception as error:
        host.fail(HostFailure(Cause.TASK_FAILED, f"an error in the playbook's own code: {error!r}"))


class Crew:
    def __init__(self, at_once: int, run_directory: Path | None) -> None:
        self._at_once = at_once
        self._run_directory = run_directory
        self._is_terminated = False

    def for_each(self, hosts: Iterable[Host], work: Work) -> None:
        """Do the work for each host that has not failed, and report each failure as it happens."""
        healthy = [host for host in hosts if host.failure is None]
        queue = deque(healthy)
        threads = [
            threading.Thread(target=contextvars.copy_context().run, args=(self._take_from, queue, work), daemon=True)
            for _ in healthy[: self._at_once]
        ]
        sys.setswitchinterval(_SWITCH_SECONDS)
        ansibles_own = signal.signal(signal.SIGTERM, self._note_termination)
        try:
            self._pass_on_call_offs(healthy)
            for thread in threads:
                thread.start()
            self._supervise(threads, healthy)
        finally:
            signal.signal(signal.SIGTERM, ansibles_own)

    def _take_from(self, queue: deque[Host], work: Work) -> None:
        while True:
            try:
                host = queue.popleft()
            except IndexError:
                return
            _work_on(host, work)
            # After a signal, whoever sent it knows better why the work ended.
            if host.failure and not self._is_terminated:
                host.send(reports.Failed(host.name, host.failure.cause, str(host.failure)))

    def _note_termination(self, *_: object) -> None:
        self._is_terminated = True

    def _pass_on_call_offs(self, hosts: list[Host]) -> None:
        names = set(os.listdir(reports.call_off_folder(self._run_directory))) if self._run_directory else set()
        for host in hosts:
            if self._is_terminated or host.name in names:
                host.called_off.set()

    def _supervise(self, threads: list[threading.Thread], hosts: list[Host]) -> None:
        for thread in threads:
            while thread.is_alive() and not self._is_terminated:
                thread.join(0.2)
                if thread.is_alive():
                    self._pass_on_call_offs(hosts)
        if self._is_terminated:
            self._pass_on_call_offs(hosts)
            deadline = time.monotonic() + _UNWINDING_SECONDS
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))
            sys.exit(1)

"""One console being recorded into memory, by a thread that does not use the database."""

import threading
import time
from contextlib import closing

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.serial_console import SSH, ConsoleWay, locate
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from . import viewers
from .models import MAX_CHARACTERS
from .plain_text import plain_text

_MAX_BYTES = 2 * MAX_CHARACTERS  # escapes take room too
_MAX_CONNECTIONS = 5  # some BMCs drop the console when the host is reset
_PAUSE_SECONDS = 5
_PATIENCE_SECONDS = 30
# A BMC may first send what it has kept, which can be from the machine's previous holder.
STALE_SECONDS = 1.0
_BREATH_SECONDS = 0.02  # after each chunk, so that a console that floods cannot take the worker's processor


class Tape:
    def __init__(self, access: Access, host_key: str | None, earlier_text: str, is_resumed: bool) -> None:
        self._access = access
        self._is_resumed = is_resumed
        self._printed = bytearray(earlier_text.encode())
        self._stopping = threading.Event()
        self.host_key = host_key  # its fingerprint, which the first contact sets
        self.protocol: str | None = None
        self.problem: str | None = None
        self.has_logged_in = False  # to the console itself
        self.refused_password: str | None = None
        self.changed_at: float | None = None  # of the oldest change that is not stored yet
        self._thread = threading.Thread(target=self._record, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopping.set()

    def take_text(self) -> str:
        self.changed_at = None
        return plain_text(bytes(self._printed)).replace(self._access.password, "********")

    def _note_change(self) -> None:
        self.changed_at = self.changed_at or time.monotonic()

    def _note_problem(self, problem: str | None) -> None:
        self.problem = problem and " ".join(plain_text(problem.encode(errors="replace")).split())
        self._note_change()

    def _note_failure(self, error: Exception) -> None:
        self._note_problem(str(error))
        if isinstance(error, LoginRefused):
            self.refused_password = self._access.password

    def _check_host_key(self, shown: str) -> None:
        self.host_key = self.host_key or shown
        if shown != self.host_key:
            raise viewers.WrongHostKey(
                f"its BMC's SSH shows the host key {shown}, not the one of the first contact. "
                "If the BMC was reset or replaced, have that key forgotten"
            )

    def _view(self, way: ConsoleWay, may_take_over: bool) -> None:
        if way.protocol == SSH:
            chunks = viewers.view_by_ssh(way, self._access, self._check_host_key)
        else:
            chunks = viewers.view_by_ipmi(way, self._access, may_take_over)
        fresh_from = None
        with closing(chunks):
            for chunk in chunks:
                if self._stopping.is_set():
                    return
                if chunk and fresh_from is None:
                    fresh_from = time.monotonic() + STALE_SECONDS
                    self.has_logged_in = True
                    self._note_problem(None)
                elif chunk and fresh_from and time.monotonic() > fresh_from:
                    self._printed += chunk
                    del self._printed[:-_MAX_BYTES]
                    self._note_change()
                    time.sleep(_BREATH_SECONDS)

    def _record(self) -> None:
        try:
            with connect(self._access, _PATIENCE_SECONDS, _PATIENCE_SECONDS) as bmc:
                way = locate(bmc, self._access.address)
        except MetalError as error:
            self._note_failure(error)
            return
        self.protocol = way.protocol
        for attempt in range(_MAX_CONNECTIONS):
            try:
                self._view(way, may_take_over=self._is_resumed and attempt == 0)
            except (MetalError, OSError) as error:
                self._note_failure(error)
                if isinstance(error, LoginRefused | viewers.WrongHostKey | OSError):
                    return
            if self._stopping.wait(_PAUSE_SECONDS):
                return

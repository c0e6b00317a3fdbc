"""What a lab machine prints on its serial port. As on a real one, a viewer misses what came before it connected."""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_POLL_SECONDS = 0.1
_REPEAT_SECONDS = 0.5


class SerialPort:
    def __init__(self) -> None:
        self._printed = bytearray()
        self._repeated = b""
        self._repeated_at = 0.0
        self._lock = threading.Lock()
        self.viewers = 0
        self.typed = b""  # what viewers have sent to the host

    def print(self, text: bytes) -> None:
        if self.viewers:
            self._printed += text

    def repeat(self, text: bytes) -> None:
        """Print this again and again from now on, as firmware does that finds nothing to boot."""
        self._repeated = text

    def _size(self) -> int:
        return len(self._printed)

    def _read_from(self, offset: int) -> bytes:
        if time.monotonic() > self._repeated_at + _REPEAT_SECONDS:
            self._repeated_at = time.monotonic()
            self.print(self._repeated)
        return bytes(self._printed[offset:])

    def follow(self, is_watching: Callable[[], bool]) -> Iterator[bytes]:
        """Yield what is printed from now on."""
        offset = self._size()
        with self._lock:
            self.viewers += 1
        try:
            while is_watching():
                more = self._read_from(offset)
                offset += len(more)
                if more:
                    yield more
                time.sleep(_POLL_SECONDS)
        finally:
            with self._lock:
                self.viewers -= 1


class LoggedSerialPort(SerialPort):
    """The port of a virtual machine, which QEMU appends to a file."""

    def __init__(self, log: Path) -> None:
        super().__init__()
        self._log = log
        log.touch()

    def _size(self) -> int:
        return self._log.stat().st_size

    def _read_from(self, offset: int) -> bytes:
        with self._log.open("rb") as file:
            file.seek(offset)
            return file.read()

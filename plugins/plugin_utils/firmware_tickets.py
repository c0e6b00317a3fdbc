"""Where `bmc_firmware` keeps its tickets on the controller, so that a run after a crash follows the update."""

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..module_utils.bmc.access import Access, Json, origin, system_in
from ..module_utils.files import write_atomically


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class TicketFile:
    """The ticket of the open update of one component of one machine."""

    def __init__(self, directory: str, access: Access, component: str) -> None:
        bmc = _digest(origin(access.address))
        system = access.system_id or system_in(access.address) or ""
        self._lock = Path(directory, f"{bmc}.lock")
        self._path = Path(directory, f"{bmc}-{_digest(f'{system} {component.lower()}')}.json")

    @contextmanager
    def taking_turns(self) -> Iterator[None]:
        """Wait until no other run on this controller is updating through the same BMC."""
        self._lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def read(self) -> Json | None:
        return json.loads(self._path.read_text()) if self._path.exists() else None

    def write(self, ticket: Json) -> None:
        write_atomically(self._path, json.dumps(ticket), mode=0o600)

    def drop(self) -> None:
        self._path.unlink(missing_ok=True)

"""Locks for work that is too slow for the database's write lock. They are files in the data directory."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from . import site
from .errors import DcsError

_LOCK_SECONDS = 900


@contextmanager
def locked(folder: str, key: str, what: str) -> Iterator[None]:
    """Hold the lock of one thing. `what` names it in the error."""
    directory = site.settings.data_dir / folder
    directory.mkdir(exist_ok=True)
    with (directory / f"{key}.lock").open("w") as file:
        for _ in attempts(_LOCK_SECONDS, longest_pause=0.5):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                continue
        else:
            raise DcsError(f"another change of {what} has not ended within {_LOCK_SECONDS} s")
        yield

"""Private directories for keys that a command needs, in memory where possible."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core import site


def place() -> tuple[Path, str]:
    """Return the parent directory, and how this site's names start in it."""
    parent = "/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir()
    return Path(parent), f"dcs-{hashlib.sha256(bytes(site.settings.data_dir)).hexdigest()[:8]}-"


@contextmanager
def _locked(directory: Path, how: int) -> Iterator[None]:
    handle = os.open(directory, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)


@contextmanager
def private_directory() -> Iterator[Path]:
    """Yield a new directory, and hold a shared lock on it that tells others that it is in use."""
    parent, prefix = place()
    directory = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with _locked(directory, fcntl.LOCK_SH):
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def remove_leftovers(wait: bool) -> None:
    """Remove the directories of killed processes. With `wait`, return only when their playbooks have ended."""
    parent, prefix = place()
    for directory in parent.glob(f"{prefix}*"):
        with suppress(OSError):
            if directory.lstat().st_uid == os.getuid() and any(directory.iterdir()):  # else it is being made
                with _locked(directory, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)):
                    shutil.rmtree(directory)

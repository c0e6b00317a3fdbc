"""What the lab installs or builds once, and keeps in the checkout's .lab/cache."""

import fcntl
import shutil
from collections.abc import Callable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def made_once(name: str, make: Callable[[Path], None]) -> Path:
    """Return the directory of this name. Unless an earlier call has got through, `make` is first given it, empty."""
    directory = (CHECKOUT / ".lab/cache").resolve() / name
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "installed").exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            make(directory)
            (directory / "installed").touch()
    return directory

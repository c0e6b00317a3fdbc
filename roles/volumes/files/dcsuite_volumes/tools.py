"""What the parts of the program share."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_PAUSE_SECONDS = 2


class Failure(Exception):
    """Its text is shown to people."""


def run(*argv: str | Path, ok: tuple[int, ...] = (0,), timeout_seconds: int = 120) -> str:
    try:
        done = subprocess.run(argv, input="", capture_output=True, text=True, timeout=timeout_seconds)
    except FileNotFoundError:
        raise Failure(f"the image lacks {argv[0]}; build it anew, and re-image the cluster") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"{argv[0]} did not end within {timeout_seconds} s") from None
    if done.returncode not in ok:
        raise Failure(f"{argv[0]} failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout


def keep_trying(action: Callable[[], object], seconds: float) -> None:
    """Raise the last failure once the time is over."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            action()
            return
        except (Failure, OSError) as error:
            if time.monotonic() > deadline:
                raise Failure(str(error)) from None
        time.sleep(_PAUSE_SECONDS)


def write(path: Path, text: str, mode: int = 0o644, group_id: int = 0) -> bool:
    """Return whether the file was different."""
    if path.exists() and path.read_text() == text:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}.{os.getpid()}")
    new.touch(mode)
    os.chown(new, 0, group_id)
    new.write_text(text)
    new.replace(path)
    return True


def is_mounted(path: str) -> bool:
    """It asks the kernel's table, since a look at the directory hangs while its server is away."""
    return any(line.split()[4] == path for line in Path("/proc/self/mountinfo").read_text().splitlines())

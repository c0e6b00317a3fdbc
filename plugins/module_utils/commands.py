"""Running a tool on a node."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from .errors import MetalError

# As a shell reports them.
TIMED_OUT = 124
MISSING = 127
MAX_BYTES = 4 << 20


class Output(NamedTuple):
    tool: str
    status: int
    text: str

    @property
    def problem(self) -> str:
        if self.status == MISSING:
            return f"{self.tool} is not installed"
        how = {TIMED_OUT: "did not end in time", 0: "printed no result"}.get(self.status, f"exited with {self.status}")
        return f"{self.tool} {how}: {' '.join(self.text[-2000:].split())[-300:]}".rstrip(": ")


class CommandFailed(MetalError):
    """The tool ran, and ended with a status that is not a success."""

    def __init__(self, command: str, status: int, words: str) -> None:
        super().__init__(f"{command} exited with {status}: {words}")
        self.status = status
        self.words = words


Shell = Callable[[Sequence[str], float], Output]


def _environment() -> dict[str, str]:
    path = os.environ.get("PATH", "") + ":/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    return os.environ | {"LC_ALL": "C", "PATH": path}


def capture(argv: Sequence[str], timeout_seconds: float) -> Output:
    """Output and errors together, whatever the status. A tool that hangs in a driver cannot be ended, and is left."""
    with tempfile.TemporaryFile() as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file.fileno(), "stderr": file.fileno()}
        try:
            process = subprocess.Popen(argv, cwd="/", env=_environment(), start_new_session=True, **streams)  # type: ignore[call-overload]
            status = process.wait(timeout_seconds)
        except OSError as error:
            return Output(argv[0], MISSING, str(error))
        except subprocess.TimeoutExpired:
            status = TIMED_OUT
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        file.seek(max(os.fstat(file.fileno()).st_size - MAX_BYTES, 0))
        return Output(argv[0], status, file.read(MAX_BYTES).decode(errors="replace"))


def _shown(argv: Sequence[str]) -> str:
    """Leave out the text of a script, which would bury the cause of its failure."""
    return " ".join("..." if "\n" in word else word for word in argv)


def run(
    *argv: str,
    stdin: str = "",
    timeout_seconds: float = 300,
    ok: tuple[int, ...] = (0,),
    environment: dict[str, str] | None = None,
) -> str:
    """Return the tool's output, or raise with its own last words."""
    environment = _environment() | (environment or {})
    try:
        done = subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_seconds,
            env=environment,
        )
    except FileNotFoundError:
        raise MetalError(f"{argv[0]} is not installed") from None
    except subprocess.TimeoutExpired:
        raise MetalError(f"{_shown(argv)} did not end within {timeout_seconds:g} s") from None
    if done.returncode not in ok:
        words = " ".join((done.stderr.strip() or done.stdout).split())[-500:]
        raise CommandFailed(_shown(argv), done.returncode, words)
    return done.stdout

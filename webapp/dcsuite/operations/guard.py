"""A process between the worker and ansible-playbook: `guard DIRECTORY COMMAND...`.

It ends the playbook and all that it started on SIGTERM, on SIGHUP (the worker died), and when the worker's
lease lapses, which a frozen worker could not see to. Without a worker it also removes the run's keys.
"""

import ctypes
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ansible_collections.dcsuite.metal.plugins.module_utils import lease

_PR_SET_CHILD_SUBREAPER = 36
_NICENESS = 10  # so that busy playbooks delay neither the API nor a worker that holds the write lock
GRACE_SECONDS = 3  # in which a task can close its BMC session


def command(directory: Path, pid_file: Path) -> list[str]:
    """Return what goes in front of a command to guard it. The guard's process id is written to the file."""
    write_pid = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', str(pid_file)]
    return [*write_pid, "setpriv", "--pdeathsig", "HUP", sys.executable, "-m", __name__, str(directory)]


def _children() -> list[int]:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return [int(pid) for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()]


def _end_descendants() -> None:
    """Ansible's forks and SSH's shared connections leave the process group, and come to us as orphans."""
    deadline = time.monotonic() + GRACE_SECONDS
    asked: set[int] = set()
    while children := _children():
        for pid in children:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
            elif pid not in asked:
                os.kill(pid, signal.SIGTERM)
        asked.update(children)
        time.sleep(0.02)


def _give_way() -> None:
    os.nice(_NICENESS)
    with suppress(OSError):  # some kernels share the processors among sessions first, and this is a session of its own
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


def main(directory: str, *guarded: str) -> int:
    heard: set[int] = set()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: heard.add(number))
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _give_way()
    fcntl.flock(os.open(directory, os.O_RDONLY), fcntl.LOCK_SH)
    playbook = subprocess.Popen(["setpriv", "--pdeathsig", "TERM", *guarded])
    while not heard and playbook.poll() is None:
        # A second later than the worker, so that one which is still awake never takes this for the nodes' failure.
        if lease.has_lapsed(slack_seconds=1):
            heard.add(signal.SIGHUP)
        time.sleep(0.05)
    _end_descendants()
    if signal.SIGHUP in heard:
        shutil.rmtree(directory, ignore_errors=True)
    return 1 if playbook.returncode is None else playbook.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

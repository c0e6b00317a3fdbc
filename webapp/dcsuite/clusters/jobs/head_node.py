"""Runs a short command on a cluster's head node, as the cluster's user, while a request waits.

The node is the tenant's, so it may hang or answer without end. Time, output and callers at once are all limited.
"""

import shlex
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from ansible_collections.dcsuite.metal.plugins.module_utils.ssh import pinned_options
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from ...core import secrets
from ...core.errors import Conflict, Unavailable
from ...operations.redaction import storable
from ...operations.scratch import private_directory
from ..lifecycle import IN_USE
from ..models import Cluster

SECONDS = 60
MAX_BYTES = 24 << 20  # room for the most job records that we ask for
_all = threading.Semaphore(16)
_each: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()  # so one that hangs cannot take them all
_SSH_FAILED = 255
_TIMED_OUT = 124


@contextmanager
def _slot(slots: threading.Semaphore) -> Iterator[None]:
    if not slots.acquire(timeout=15):
        raise Unavailable("too many requests are waiting for the head node; try again")
    try:
        yield
    finally:
        slots.release()


def run(cluster: Cluster, script: str, stdin: str = "") -> tuple[int, str]:
    """Return the status, and the output with the errors."""
    if cluster.state not in IN_USE:
        raise Conflict(f"the cluster is {cluster.state}, so it runs no jobs")
    if cluster.slurm is None:
        raise Conflict("the cluster has no Slurm; apply that template to run jobs this way")
    head = cluster.running_head()
    as_user = ["runuser", "-l", cluster.ssh_user, "-s", "/bin/sh", "-c", script]
    with _slot(_each.setdefault(cluster.id, threading.Semaphore(3))), _slot(_all), private_directory() as directory:
        for name, content in {"key": secrets.get(cluster.id, "admin"), "stdin": stdin}.items():
            write_private(directory / name, content)
        command = [
            *("timeout", str(SECONDS), "ssh", "-i", str(directory / "key"), "-p", str(head.node.ssh_port), "-lroot"),
            *pinned_options(directory / "known_hosts", head.host_public_key),
            *("-oBatchMode=yes", "-oConnectTimeout=20", "-oLogLevel=ERROR", "-oControlPath=none"),
            *(head.node.ssh_host, shlex.join(as_user)),
        ]
        with (
            (directory / "stdin").open("rb") as given,
            subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ssh,
        ):
            assert ssh.stdout
            output = ssh.stdout.read(MAX_BYTES)
    if ssh.returncode in (_SSH_FAILED, _TIMED_OUT):
        raise Unavailable(f"the head node {head.hostname} does not answer")
    return ssh.returncode, storable(output.decode(errors="replace"))

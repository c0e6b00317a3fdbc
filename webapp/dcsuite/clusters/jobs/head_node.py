"""Runs a short command on a cluster's head node, while a request waits.

The node is the tenant's, so it may hang or answer without end. Time, output and callers at once are all limited.
"""

import re
import shlex
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ansible_collections.dcsuite.metal.plugins.module_utils.ssh import pinned_options
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from ...core import seats, secrets
from ...core.errors import Conflict, Unavailable
from ...operations.redaction import storable
from ...operations.scratch import private_directory
from ..lifecycle import IN_USE
from ..models import Cluster

SECONDS = 60
MAX_BYTES = 24 << 20  # room for the most job records that we ask for
_WAIT_SECONDS = 15
# Nodes that hang can take all places of their cluster and their tenant, and never all that there are.
_of_a_cluster = seats.Places(3)
_of_a_tenant = seats.Places(8)
_all = threading.Semaphore(64)
_NEVER_CONNECTED = re.compile(
    rb"connect to host|Could not resolve|banner exchange|kex_exchange_identification|Permission denied|Host key verif"
)
_SSH_FAILED = 255
_TIMED_OUT = 124
_NO_ACCOUNT = 67


class NoAnswer(Unavailable):
    """The command may have run."""


@contextmanager
def _turn(cluster: Cluster) -> Iterator[None]:
    with seats.standing_aside(), ExitStack() as held:
        for places in (_of_a_cluster.of(cluster.id), _of_a_tenant.of(str(cluster.tenant_id)), _all):
            if not places.acquire(timeout=_WAIT_SECONDS):
                raise Unavailable("too many requests are waiting for the head node; try again")
            held.callback(places.release)
        yield


def run(cluster: Cluster, script: str, stdin: str = "", user: str | None = None) -> tuple[int, str]:
    """Run it as this user, or else as the cluster's shared one. Return the status, and the output with the errors."""
    if cluster.state not in IN_USE:
        raise Conflict(f"the cluster is {cluster.state}, so it runs no jobs")
    if cluster.slurm is None:
        raise Conflict("the cluster has no Slurm; apply that template to run jobs this way")
    head = cluster.running_head()
    as_user = shlex.join(["runuser", "-l", user or cluster.ssh_user, "-s", "/bin/sh", "-c", script])
    if user:
        as_user = f"id {shlex.quote(user)} >/dev/null 2>&1 || exit {_NO_ACCOUNT}; {as_user}"
    files = {"key": secrets.get(cluster.id, "admin"), "stdin": stdin}
    with _turn(cluster), private_directory() as directory:
        for name, content in files.items():
            write_private(directory / name, content)
        command = [
            *("timeout", str(SECONDS), "ssh", "-i", str(directory / "key"), "-p", str(head.node.ssh_port), "-lroot"),
            *pinned_options(directory / "known_hosts", head.host_public_key),
            *("-oBatchMode=yes", "-oConnectTimeout=20", "-oLogLevel=ERROR", "-oControlPath=none"),
            *(head.node.ssh_host, as_user),
        ]
        with (
            (directory / "stdin").open("rb") as given,
            subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ssh,
        ):
            assert ssh.stdout
            output = ssh.stdout.read(MAX_BYTES)
    if ssh.returncode in (_SSH_FAILED, _TIMED_OUT):
        failure = Unavailable if ssh.returncode == _SSH_FAILED and _NEVER_CONNECTED.search(output) else NoAnswer
        raise failure(f"the head node {head.hostname} does not answer")
    if ssh.returncode == _NO_ACCOUNT and not output:
        raise Unavailable(f"the account {user} has not reached the head node yet; try again in a minute")
    return ssh.returncode, storable(output.decode(errors="replace"))

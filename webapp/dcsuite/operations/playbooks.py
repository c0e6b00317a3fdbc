"""Runs one of the collection's playbooks through ansible-runner, as an operator would by hand.

Each run gets a private directory, in memory where possible, that holds its inventory and the state
directory with just the keys that it needs. The playbook ends with the worker or its lease, at its deadline,
or on cancel.
"""

import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.unsafe import as_text
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from ..core import site
from ..core.errors import DcsError
from . import guard, lease, scratch
from .models import COMPLETED, NodeProgress
from .progress import Progress
from .workflows import CANCELLED, Context

BYSTANDER = "stopped because another node failed"
_INHERITED = ("HOME", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH", "http_proxy", "https_proxy", "no_proxy")


@dataclass
class Run:
    playbook: str  # its name in the collection, or the path of an operator's own
    timeout_seconds: float  # for one node
    hosts: dict[str, dict[str, Any]] = field(default_factory=lambda: {"localhost": {"ansible_connection": "local"}})
    variables: dict[str, Any] = field(default_factory=dict)
    head: str | None = None
    state_files: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # each is named by the variable that gets its path
    secrets: list[str] = field(default_factory=list)  # to strike out of the log
    keep_confidential: Callable[[Any], None] = lambda _: None  # gets what is reported as that, in place of the results
    why_stop: Callable[[], str] = lambda: ""  # asked twice a second
    node_local: bool = False  # nodes do not need each other, so a second run leaves out those that ended
    fail_fast: bool = False
    check_mode: bool = False

    @property
    def is_the_operators(self) -> bool:
        return self.playbook.startswith("/")


def _guarded(directory: Path, media_dir: Path) -> list[str]:
    return [
        *("sh", "-c", 'echo $$ >"$0"; exec "$@"', str(directory / "pid"), "setpriv", "--pdeathsig", "HUP"),
        *(sys.executable, "-m", guard.__name__, str(directory), str(media_dir)),
    ]


def _launch(context: Context, run: Run, names: list[str], progress: Progress, directory: Path) -> str:
    """Return what ended the playbook, for the nodes that it left unfinished."""
    import ansible_runner  # slow to import, and only the worker gets here

    settings, pid_file = site.settings, directory / "pid"
    earlier_failures = progress.failures()
    media_dir = settings.media_dir / f"{context.operation.id}-{directory.name}"
    for left in settings.media_dir.glob(f"{context.operation.id}-*"):  # by a worker whose host died
        shutil.rmtree(left, ignore_errors=True)
    shared = run.variables | {
        "dcs_state_dir": directory / "state",
        "dcs_media_dir": media_dir,
        "dcs_network_boot_dir": settings.media_dir,
        "dcs_media_url": f"{settings.media_url}/{media_dir.name}",
        "dcs_node_media_url": f"{settings.media_url_for_nodes}/{media_dir.name}",
    }
    for name, data in run.files.items():
        (directory / name).write_bytes(data)
        shared[name] = directory / name
    inventory = {
        "nodes": {"hosts": {name: as_text(run.hosts[name]) for name in names}, "vars": as_text(shared)},
        "head": {"hosts": {run.head: {}} if run.head in names else {}},
    }
    write_private(directory / "hosts.json", json.dumps(inventory))
    for name, content in run.state_files.items():
        write_private(directory / "state" / name, content)

    forks = min(len(names), settings.parallel_nodes)
    timeout_seconds = run.timeout_seconds * -(-len(names) // forks)
    deadline, stopped, stopped_at = time.monotonic() + timeout_seconds, "", 0.0

    def watch() -> bool:
        """SIGTERM ends the whole tree. The runner's own cancel leaves the current task running, so it comes last."""
        nonlocal stopped, stopped_at
        if stopped:
            return time.monotonic() > stopped_at + 30
        if context.is_cancelled():
            stopped = CANCELLED
        elif time.monotonic() > deadline:
            stopped = f"not finished within the deadline of {timeout_seconds:g} s"
        elif run.fail_fast and progress.failures():
            stopped = BYSTANDER
        else:
            stopped = run.why_stop()
        if stopped:
            stopped_at = time.monotonic()
            try:
                os.kill(int(pid_file.read_text()), signal.SIGTERM)
            except (OSError, ValueError):
                return True
        return False

    runner = ansible_runner.interface.init_runner(
        private_data_dir=str(directory),
        playbook=run.playbook if run.is_the_operators else f"dcsuite.metal.{run.playbook}",
        cmdline="--check" if run.check_mode else None,
        inventory=str(directory / "hosts.json"),
        forks=forks,
        quiet=True,
        fact_cache_type="memory",
        event_handler=progress.handle,
        cancel_callback=watch,
        settings={"pexpect_timeout": 0.5},
    )
    runner.config.env = {
        **{name: value for name, value in runner.config.env.items() if name not in os.environ or name in _INHERITED},
        **{name: runner.config.env[name] for name in ("ANSIBLE_STDOUT_CALLBACK", "ANSIBLE_CALLBACK_PLUGINS")},
        "PATH": f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}",
        "LC_ALL": "C.UTF-8",
        "PYTHONWARNINGS": "ignore",
        "ANSIBLE_INJECT_FACT_VARS": "False",
        "ANSIBLE_PIPELINING": "True",
        "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01",  # each poll goes through all hosts, also while they boot
        "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
        "ANSIBLE_INVENTORY_UNPARSED_FAILED": "True",
        "ANSIBLE_LOCAL_TEMP": str(directory / "tmp"),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(directory / "ssh"),
        **({"ANSIBLE_CONFIG": settings.ansible_config_file} if settings.ansible_config_file else {}),
        **lease.environment(),
    }
    runner.config.command[:0] = _guarded(directory, media_dir)
    try:
        _, code = runner.run()
    finally:
        with suppress(OSError, ValueError):
            if runner.rc is None:  # our own failure must not leave it running
                os.kill(int(pid_file.read_text()), signal.SIGHUP)
        shutil.rmtree(media_dir, ignore_errors=True)
    if stopped or progress.failures() > earlier_failures:
        return stopped or BYSTANDER
    if run.is_the_operators and not code:
        return "" if progress.ran_a_task else "the playbook has no task for the group nodes"
    return f"the playbook ended early with status {code}. {progress.error}"


def play(context: Context, run: Run, label: str = "") -> dict[str, NodeProgress]:
    """Return each node's outcome: COMPLETED, or FAILED with a reason. `label` tells two runs in one step apart."""
    progress = Progress(
        context,
        f"{Path(run.playbook).name} {label}".strip(),
        run.hosts,
        run.is_the_operators,
        run.secrets,
        run.keep_confidential,
    )
    while unfinished := progress.unfinished():
        names, cause = [node.name for node in unfinished] if run.node_local else list(run.hosts), BYSTANDER
        if run.node_local or not progress.failures():  # else it failed just before a restart
            with scratch.private_directory() as directory:
                cause = _launch(context, run, names, progress, directory)
        # An operator's playbook does not say which nodes it finished, so the rest need a run in which none fails.
        for node in [] if run.is_the_operators and cause == BYSTANDER else progress.unfinished():
            progress.fail(node, cause) if cause else progress.complete(node)
    return progress.nodes


def failures(outcomes: Iterable[NodeProgress]) -> dict[str, str]:
    """Each failed node's own reason, the earliest first."""
    failed = sorted((node for node in outcomes if node.status != COMPLETED), key=lambda node: str(node.finished_at))
    causes = [node for node in failed if BYSTANDER not in str(node.reason)] or failed
    return {node.name: str(node.reason) for node in causes}


def summary(reasons: dict[str, str]) -> str:
    more = f"; and {len(reasons) - 3} more" * (len(reasons) > 3)
    return "; ".join(f"{name}: {reason}" for name, reason in list(reasons.items())[:3]) + more


def require(outcomes: Iterable[NodeProgress]) -> None:
    if reasons := failures(outcomes):
        raise DcsError(summary(reasons))

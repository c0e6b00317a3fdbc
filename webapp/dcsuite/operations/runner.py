"""Runs one of the collection's playbooks through ansible-runner, as an operator would by hand.

Each run gets a private directory, in memory where possible, that holds its inventory and the state directory with just
the keys that it needs. The playbook ends with the worker or its lease, at its deadline, or when its listener says so.
"""

import json
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from ansible_collections.dcsuite.metal.plugins.module_utils.unsafe import as_text
from ansible_collections.dcsuite.metal.plugins.plugin_utils import reports
from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Began, Failed, Found, Report, Said

from ..core import site
from . import guard, lease, sandbox, scratch
from .events import Events
from .failures import Cause, Stop
from .redaction import Redactor, storable

Json = dict[str, Any]
_INHERITED = ("HOME", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH", "http_proxy", "https_proxy", "no_proxy")
_WRITTEN_BY_A_RUN = ("state", "tmp", "ssh")
_LISTEN_SECONDS = 0.5
_STATUSES_OF_FAILED_HOSTS = (2, 4)  # of ansible-playbook: some host failed, or was unreachable
_SECONDS_TO_END = 30  # after SIGTERM, before ansible-runner kills what is left
# These playbooks are ordinary tasks for one host. All others do their hosts in one process, and write reports.
_MADE_OF_TASKS = ("build_image", "build_service_image", "import_image", "drain", "template")


@dataclass
class Run:
    playbook: str  # its name in the collection, or the path of an operator's own
    timeout_seconds: float  # for one node
    hosts: dict[str, Json] = field(default_factory=lambda: {"localhost": {"ansible_connection": "local"}})
    variables: Json = field(default_factory=dict)
    head: str | None = None
    state_files: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # each is named by the variable that gets its path
    secrets: list[str] = field(default_factory=list)  # to strike out of the log
    keep_confidential: Callable[[Any], None] = lambda _: None  # gets what is reported as that, in place of the results
    at_once: int | None = None  # by default, the setting parallel_nodes
    check_mode: bool = False
    is_confined: bool = False  # it logs in to a tenant's nodes

    @property
    def is_the_operators(self) -> bool:
        return self.playbook.startswith("/")

    def only_for(self, names: Collection[str]) -> "Run":
        return replace(self, hosts={name: self.hosts[name] for name in names})


class Listener(Protocol):
    """Follows a run. It is asked about twice a second."""

    def hear(self, heard: list[Report]) -> None:
        """Take the reports that have come in. Their text is free of the run's secrets."""

    def reason_to_stop(self) -> Stop | None: ...

    def hosts_to_call_off(self) -> Collection[str]: ...


def _write_inputs(run: Run, directory: Path) -> None:
    """The directory is private, so what is in it need not be."""
    shared = run.variables | {"dcs_state_dir": directory / "state", "dcs_one_process": True}
    for name, data in run.files.items():
        (directory / name).write_bytes(data)
        shared[name] = directory / name
    inventory = {
        "nodes": {"hosts": as_text(run.hosts), "vars": as_text(shared)},
        "head": {"hosts": {run.head: {}} if run.head in run.hosts else {}},
    }
    (directory / "hosts.json").write_text(json.dumps(inventory))
    for name, content in run.state_files.items():
        path = directory / "state" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # which SSH demands of a key
        path.write_text(content)
    for name in _WRITTEN_BY_A_RUN:
        (directory / name).mkdir(mode=0o700, exist_ok=True)
    reports.call_off_folder(directory).mkdir()
    reports.report_file(directory).touch()


def _environment(from_runner: dict[str, str], directory: Path) -> dict[str, str]:
    """Leave out most of the worker's own, which may hold the site's secrets."""
    config_file = site.settings.ansible_config_file
    return {
        **{name: value for name, value in from_runner.items() if name not in os.environ or name in _INHERITED},
        **{name: from_runner[name] for name in ("ANSIBLE_STDOUT_CALLBACK", "ANSIBLE_CALLBACK_PLUGINS")},
        "PATH": f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}",
        "LC_ALL": "C.UTF-8",
        "PYTHONWARNINGS": "ignore",
        "ANSIBLE_INJECT_FACT_VARS": "False",
        "ANSIBLE_PIPELINING": "True",
        "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.02",  # it polls for as long as a task runs, which may be hours
        "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
        "ANSIBLE_INVENTORY_ENABLED": "yaml",
        "ANSIBLE_INVENTORY_UNPARSED_FAILED": "True",
        "ANSIBLE_LOCAL_TEMP": str(directory / "tmp"),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(directory / "ssh"),
        reports.VARIABLE: str(directory),
        **({"ANSIBLE_CONFIG": config_file} if config_file else {}),
        **lease.environment(),
    }


class _Playbook:
    """One process of ansible-playbook, from its start to its end."""

    def __init__(self, run: Run, listener: Listener, directory: Path) -> None:
        self._run = run
        self._listener = listener
        self._directory = directory
        self._pid_file = directory / "pid"
        self._forks = min(len(run.hosts), run.at_once or site.settings.parallel_nodes)
        self._timeout_seconds = run.timeout_seconds * math.ceil(len(run.hosts) / self._forks)
        self._deadline = time.monotonic() + self._timeout_seconds
        self._stop: Stop | None = None
        self._has_a_failed_host = False
        self._bytes_heard = 0
        self._listened_at = 0.0
        passwords = [host["bmc_password"] for host in run.hosts.values() if host.get("bmc_password")]
        self._redactor = Redactor(passwords + run.secrets)
        is_made_of_tasks = run.is_the_operators or run.playbook in _MADE_OF_TASKS
        self._events = Events(run.hosts if is_made_of_tasks else (), run.is_the_operators, run.keep_confidential)

    def _cleaned(self, report: Report) -> list[Report]:
        clean = self._redactor.clean
        match report:
            case Began(host, title):
                return [Began(host, clean(title))]
            case Said(host, text):
                return [Said(host, clean(line)) for line in text.splitlines()]
            case Failed(host, cause, text):
                self._has_a_failed_host = True
                return [Failed(host, cause, clean(text))]
            case Found(host, findings):
                output = self._cleaned(Said(host, str(findings.pop("output", ""))))
                if "changes" in findings:
                    findings["changes"] = [clean(str(change)) for change in findings["changes"]]
                return [*output, Found(host, storable(findings))]
        return [report]

    def _pass_reports_on(self) -> None:
        with reports.report_file(self._directory).open("rb") as file:
            file.seek(self._bytes_heard)
            whole_lines = [line for line in file if line.endswith(b"\n")]
        self._bytes_heard += sum(map(len, whole_lines))
        raw = self._events.take_reports() + [reports.parse(line) for line in whole_lines]
        if raw:
            self._listener.hear([cleaned for report in raw for cleaned in self._cleaned(report)])

    def _signal(self, number: signal.Signals) -> None:
        os.kill(int(self._pid_file.read_text()), number)

    def _watch(self) -> bool:
        """Return whether ansible-runner is to kill it. That leaves the current task running, so SIGTERM comes first."""
        if time.monotonic() < self._listened_at + _LISTEN_SECONDS / 2:
            return False
        self._listened_at = time.monotonic()
        self._pass_reports_on()
        if self._stop:
            return time.monotonic() > self._deadline
        for name in self._listener.hosts_to_call_off():
            (reports.call_off_folder(self._directory) / name).touch()
        self._stop = self._listener.reason_to_stop()
        if not self._stop and time.monotonic() > self._deadline:
            self._stop = Stop(Cause.DEADLINE, f"not finished within the deadline of {self._timeout_seconds:g} s")
        if self._stop:
            self._deadline = time.monotonic() + _SECONDS_TO_END
            try:
                self._signal(signal.SIGTERM)
            except (OSError, ValueError):
                return True
        return False

    def _prepare_runner(self) -> Any:
        import ansible_runner  # slow to import, and only the worker gets here

        run = self._run
        directory = self._directory
        runner = ansible_runner.interface.init_runner(
            private_data_dir=str(directory),
            playbook=run.playbook if run.is_the_operators else f"dcsuite.metal.{run.playbook}",
            cmdline="--check" if run.check_mode else None,
            inventory=str(directory / "hosts.json"),
            forks=self._forks,
            quiet=True,
            fact_cache_type="memory",
            event_handler=self._events.handle,
            cancel_callback=self._watch,
            settings={"pexpect_timeout": _LISTEN_SECONDS},
        )
        runner.config.env = _environment(runner.config.env, directory)
        writable = [directory / name for name in _WRITTEN_BY_A_RUN]
        writable += [reports.report_file(directory), Path(runner.config.artifact_dir, "job_events")]
        confinement = sandbox.command(directory, writable) if run.is_confined else []
        runner.config.command[:0] = [*guard.command(directory, self._pid_file), *confinement]
        return runner

    def play(self) -> Stop | None:
        runner = self._prepare_runner()
        try:
            _, status = runner.run()
        finally:
            if runner.rc is None:  # our own failure must not leave it running
                with suppress(OSError, ValueError):
                    self._signal(signal.SIGHUP)
        self._pass_reports_on()
        if self._stop:
            return self._stop
        if status == 0 and self._run.is_the_operators and not self._events.ran_a_task:
            return Stop(Cause.TASK_FAILED, "the playbook has no task for the group nodes")
        if status == 0:
            return None
        if self._has_a_failed_host and status in _STATUSES_OF_FAILED_HOSTS:
            return Stop(Cause.BYSTANDER, "stopped because another node failed")
        text = f"the playbook ended early with status {status}. {self._events.error}"
        return Stop(Cause.PLAYBOOK_DIED, self._redactor.clean(text))


def launch(run: Run, listener: Listener) -> Stop | None:
    """Run the playbook to its end. If hosts that reported no end have not finished, return why."""
    with scratch.private_directory() as directory:
        _write_inputs(run, directory)
        return _Playbook(run, listener, directory).play()

"""One host of a play: its variables, a connection to it, and what has been found and done."""

import contextvars
import json
import re
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.template import is_trusted_as_template
from ansible.utils.display import Display

from ...module_utils.errors import MetalError
from ...module_utils.waiting import stop_if_called_off
from .. import reports
from ..reports import Cause, Findings
from ..state_directory import stored_ssh_key
from .failure import HostFailure
from .link import ANSIBLE_LOCK, Link
from .login import Login

Json = dict[str, Any]
REQUIRED: Any = object()
_MAX_NAMED_CHANGES = 50
_ALIAS = re.compile(r"\{\{ (\w+) \}\}")
_MAX_ALIASES = 5  # in a row; Ansible reports a loop


@dataclass
class Task:
    """What all hosts of one task share."""

    action: ActionBase
    keywords: Json
    check_mode: bool
    run_directory: Path | None
    renderings: dict[str, Any] = field(default_factory=dict)


class Host:
    def __init__(self, name: str, variables: Json, task: Task) -> None:
        self.name = name
        self.check_mode = task.check_mode
        self.changed = False
        self.findings: Findings = {}
        self.failure: HostFailure | None = None
        self.called_off = threading.Event()
        self._title = ""
        self._variables = variables
        self._task = task
        self._templar = task.action._templar.copy_with_new_env(available_variables=variables)
        self._link: Link | None = None

    # Variables

    def value(self, name: str, default: Any = REQUIRED) -> Any:
        """Return a variable, templated. Surveys and inventories say "unset" with an empty string or with null."""
        if name not in self._variables:
            if default is REQUIRED:
                raise AnsibleUndefinedVariable(f"'{name}' is undefined")
            return default
        with ANSIBLE_LOCK:
            found = self._templar.template(self._past_aliases(self._variables[name]))
        return default if default is not REQUIRED and found in ("", None) else found

    def _past_aliases(self, raw: Any) -> Any:
        """Follow variables that only name another. Ansible would compile a template for each, and for each host."""
        for _ in range(_MAX_ALIASES):
            alias = isinstance(raw, str) and is_trusted_as_template(raw) and _ALIAS.fullmatch(raw)
            if not alias or alias[1] not in self._variables:
                break
            raw = self._variables[alias[1]]
        return raw

    def flag(self, name: str) -> bool:
        return bool(boolean(self.value(name, False)))

    def define(self, **values: Any) -> None:
        """Give the role's own variables and templates something that was found out meanwhile."""
        self._variables.update(values)

    def work_out_once(self, *names: str) -> None:
        """Keep these variables' values. Ansible renders a variable anew wherever a template uses it."""
        for name in names:
            self._variables[name] = self.value(name)

    def shared_value(self, name: str, varies_with: Iterable[str] = ()) -> Any:
        """Return a variable that is rendered once for all hosts that agree in the variables of `varies_with`.

        The list of a cluster's members is the same for all of them, and need not be named.
        """
        key = json.dumps([name, *(self.value(other, None) for other in varies_with)], default=str)
        with ANSIBLE_LOCK:
            if key not in self._task.renderings:
                self._task.renderings[key] = self.value(name)
            return self._task.renderings[key]

    # Reports

    def send(self, report: reports.Report) -> None:
        if self._task.run_directory:
            reports.append(self._task.run_directory, report)

    def begin(self, title: str) -> None:
        """Say what is being done now. A failure is reported under the latest title."""
        stop_if_called_off()
        self._title = title
        self.send(reports.Began(self.name, title))
        if not self._task.run_directory:
            Display().display(f"{self.name}: {title}")

    def say(self, text: str) -> None:
        self.send(reports.Said(self.name, text))
        if not self._task.run_directory:
            Display().display("\n".join(f"{self.name} | {line}" for line in text.splitlines()))

    def report(self, findings: Findings) -> None:
        self.findings |= findings
        self.send(reports.Found(self.name, findings))

    def fail(self, failure: HostFailure) -> None:
        """Record why the work on this host ends. The first cause is the one that matters."""
        if self.failure is None:
            self.failure = HostFailure(failure.cause, f"{self._title}: {failure}" if self._title else str(failure))

    def _note_changes(self, result: Json) -> None:
        self.changed = True
        changes = [f"{path} differs" for path in _some(result, "written")]
        changes += [f"it is not so that {condition}" for condition in _some(result, "unmet")]
        self.send(reports.Found(self.name, {"changes": changes or [self._title]}))

    # The node

    def log_in(self, login: Login) -> None:
        """Use these keys from now on."""
        self._variables.update(login.variables())
        self._link = None

    def log_in_to_cluster(self) -> None:
        """Use the cluster's keys if a playbook has named them. A role alone uses the login that its play has."""
        if "__logs_in_to_cluster" not in self._variables:
            return
        keys_dir = Path(self.shared_value("__keys", ["dcs_state_dir", "cluster_id"])).expanduser()
        host_key = stored_ssh_key(keys_dir / "hosts" / self.name)
        self.log_in(Login(stored_ssh_key(keys_dir / "admin")["file"], host_key["public"]))

    @property
    def link(self) -> Link:
        if self._link is None:
            self._link = Link(self._task.action, self._variables, self._task.keywords)
        return self._link

    def run_module(self, name: str, /, **arguments: Any) -> Json:
        """Run one of the collection's modules on the node, and return its result."""
        stop_if_called_off()
        result = self.link.run_module(f"dcsuite.metal.{name}", arguments)
        if result.get("failed"):
            raise MetalError(str(result.get("msg") or "the module failed"))
        if result.get("changed"):
            self._note_changes(result)
        return result

    def run_long_module(self, name: str, timeout_seconds: int, /, **arguments: Any) -> Json:
        """Run a module that may take hours, and stop waiting for it at the deadline or when called off."""
        outcome: Future[Json] = Future()

        def run() -> None:
            try:
                outcome.set_result(self.run_module(name, **arguments))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
        deadline = time.monotonic() + timeout_seconds
        while not wait([outcome], timeout=0.5).done:
            stop_if_called_off()
            if time.monotonic() > deadline:
                raise HostFailure(Cause.DEADLINE, f"it did not end within {timeout_seconds} s")
        return outcome.result()

    def run_command(self, command: str) -> Json:
        """Return `rc`, `stdout` and `stderr`, whatever the status."""
        stop_if_called_off()
        return self.link.run_command(command)


def _some(result: Json, key: str) -> list[Any]:
    return result[key][:_MAX_NAMED_CHANGES] if isinstance(result.get(key), list) else []

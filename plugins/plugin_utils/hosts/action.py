"""The base of the action plugins that work on `Host`s."""

import copy
import gc
from collections.abc import Collection
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from .. import reports
from ..reports import Cause
from .crew import Crew
from .host import Host, Json, Task

_MAX_NAMED_FAILURES = 10


class HostsAction(ActionBase):
    """Validates the task's arguments against `options`, then calls `act` with the task's hosts."""

    _requires_connection = False
    options: dict[str, dict[str, Any]] = {}
    needs_all_hosts = False  # its work is between hosts, so its task must have run_once

    def act(self, hosts: list[Host], crew: Crew, args: Json) -> Json:
        """Do the work, and return what the result has besides the hosts' outcomes."""
        raise NotImplementedError

    def defaults(self) -> Json:
        """Return variables that every other source overrides."""
        return {}

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        task_vars = task_vars or {}
        _, args = self.validate_argument_spec(self.options)
        # The strategies that let hosts run ahead ignore run_once, and start the task for each host.
        is_for_all = bool(self._task.run_once) and self._task.get_play().strategy.endswith(("linear", "debug"))
        if self.needs_all_hosts and not is_for_all:
            return {"failed": True, "msg": "This task works between hosts. It needs run_once and the linear strategy."}

        gc.freeze()  # or each collection would copy the pages that this fork shares with Ansible
        task = Task(self, self._keywords(), self._task.check_mode, reports.run_directory())
        names = list(task_vars["ansible_play_batch"]) if is_for_all else [task_vars["inventory_hostname"]]
        defaults = self.defaults()
        hosts = [Host(name, defaults | self._variables_of(name, task_vars), task) for name in names]
        crew = Crew(args.get("at_once") or task_vars["ansible_forks"], task.run_directory)
        result = self.act(hosts, crew, args)
        result["changed"] = any(host.changed for host in hosts)
        if not is_for_all:
            return result | _outcome_of_one(hosts[0])
        result |= _outcomes_of_all(hosts, is_reported=task.run_directory is not None)
        # A role whose work is between hosts lets each fail in a task of its own, if it has such tasks.
        fails_later = self.needs_all_hosts and not hosts[0].flag("dcs_one_process")
        if result["problem"] and not fails_later:
            return result | {"failed": True, "msg": result["problem"]}
        return result

    @staticmethod
    def require_known(phases: list[str], known: Collection[str]) -> None:
        for name in phases:
            if name not in known:
                raise AnsibleActionFail(f"There is no phase {name}. There are: {', '.join(known)}")

    def _keywords(self) -> Json:
        """Return the task's keywords, as connection and become plugins read them."""
        keywords = self._task.dump_attrs()
        del keywords["retries"]  # which means something else to SSH
        keywords["timeout"] = self._play_context.timeout
        if self._play_context.password:
            keywords["password"] = self._play_context.password
        if self._play_context.become_pass:
            keywords["become_pass"] = self._play_context.become_pass
        return dict(keywords)

    def _variables_of(self, name: str, task_vars: Json) -> Json:
        if name == task_vars["inventory_hostname"]:
            return copy.copy(task_vars)
        manager = self._task.get_variable_manager()
        host = manager._inventory.get_host(name)
        variables = manager.get_vars(
            play=self._task.get_play(),
            host=host,
            task=self._task,
            _hosts=task_vars["ansible_play_hosts"],
            _hosts_all=task_vars["ansible_play_hosts_all"],
        )
        return {"ansible_facts": {}, "ansible_search_path": task_vars["ansible_search_path"]} | variables


def _outcome_of_one(host: Host) -> Json:
    """A task that fails cannot set stats. So one with findings succeeds, and leaves `problem` to the next task."""
    outcome: Json = {"problem": str(host.failure or "")}
    if host.findings:
        return outcome | {"ansible_stats": {"data": host.findings, "per_host": True, "aggregate": False}}
    if host.failure and host.failure.cause == Cause.NODE_UNREACHABLE:
        return outcome | {"unreachable": True, "msg": str(host.failure)}
    if host.failure:
        return outcome | {"failed": True, "msg": str(host.failure)}
    return outcome


def _outcomes_of_all(hosts: list[Host], is_reported: bool) -> Json:
    """The control plane has had the findings already, and they would be large."""
    problems = {host.name: str(host.failure) for host in hosts if host.failure}
    named = [f"{name}: {text}" for name, text in problems.items()][:_MAX_NAMED_FAILURES]
    return {
        "problem": "; ".join(named),
        "problems": problems,
        "findings": {} if is_reported else {host.name: host.findings for host in hosts},
    }

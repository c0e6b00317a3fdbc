"""Turns ansible-runner's events into reports, for playbooks that are made of ordinary tasks.

Only task names, failure messages and what a playbook sets as stats are kept. A node is done when the playbook says so
with set_stats; what a module returns comes from the node, and is never believed for that.
"""

import re
from collections.abc import Callable, Collection
from typing import Any

from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Began, Cause, Done, Failed, Found, Report

from .redaction import storable

Json = dict[str, Any]


def _message(result: Json) -> str:
    """Of a command, the package manager's errors or else its last lines. Of a module, its own message."""
    lines = [line for line in str(result.get("stderr") or result.get("stdout") or "").splitlines() if line.strip()]
    if result.get("rc") and lines:
        errors = [line for line in lines if line.startswith("E: ")]
        return " ".join(errors[:5] or lines[-5:])
    return re.sub(r"^((Task|Action|Module) failed: )+", "", str(result.get("msg", "failed")))


class Events:
    def __init__(self, hosts: Collection[str], may_rescue: bool, keep_confidential: Callable[[Any], None]) -> None:
        """`hosts` are those whose events are theirs. A task that works for all hosts at once reports by itself."""
        self._hosts = set(hosts)
        self._may_rescue = may_rescue  # then only the playbook's summary says whether a failed task failed its host
        self._keep_confidential = keep_confidential
        self._latest_failures: dict[str, Failed] = {}
        self._reports: list[Report] = []
        self.error = ""  # from Ansible itself, or about no host of ours
        self.ran_a_task = False

    def take_reports(self) -> list[Report]:
        reports = self._reports
        self._reports = []
        return reports

    def handle(self, event: Json) -> bool:
        """Return False, so that ansible-runner does not store the event with its arguments."""
        kind = event.get("event")
        data = event.get("event_data", {})
        has_failed = kind in ("runner_on_failed", "runner_on_unreachable") and not data.get("ignore_errors")
        if kind == "runner_on_start":
            self.ran_a_task = True

        if kind == "playbook_on_stats":
            failed = self._latest_failures.keys() & {*data["failures"], *data["dark"]}
            self._reports += [self._latest_failures[name] for name in failed]
        elif data.get("host") in self._hosts:
            self._handle_for_host(str(kind), data, has_failed)
        elif has_failed:
            self.error = f"{data.get('host')}: {data['task']}: {_message(data.get('res') or {})}"
        elif kind == "error" or "[ERROR]" in event.get("stdout", ""):
            self.error = f"{self.error} {event.get('stdout', '')}"
        return False

    def _handle_for_host(self, kind: str, data: Json, has_failed: bool) -> None:
        host = data["host"]
        result = data.get("res") or {}
        if has_failed:
            cause = Cause.NODE_UNREACHABLE if kind == "runner_on_unreachable" else Cause.TASK_FAILED
            failed = Failed(host, cause, f"{data['task']}: {_message(result)}")
            if self._may_rescue:
                self._latest_failures[host] = failed
            else:
                self._reports.append(failed)
        elif kind == "runner_on_start" and not data["task_action"].endswith("validate_argument_spec"):
            self._reports.append(Began(host, data["task"]))
        elif kind == "runner_on_ok" and data["task_action"] == "ansible.builtin.set_stats" and not self._may_rescue:
            self._handle_stats(host, result["ansible_stats"]["data"])
        elif kind == "runner_on_ok" and result.get("changed"):
            self._reports.append(Found(host, {"changes": [data["task"]]}))

    def _handle_stats(self, host: str, stats: Any) -> None:
        if "confidential" in stats:
            self._keep_confidential(storable(stats.pop("confidential")))
        is_done = stats.pop("done", False)
        self._reports.append(Found(host, stats))
        if is_done:
            self._reports.append(Done(host))

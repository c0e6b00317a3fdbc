"""Runs a playbook as part of an operation's step, and keeps each node's progress and outcome in that step."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Began, Done, Failed, Found, Report, Said

from ..core.site import require_room
from . import runner
from .failures import CANCELLED, Cause, Failure, NodesFailed, Stop, own_failures
from .journal import Journal, Place
from .models import FAILED, RUNNING, NodeProgress
from .runner import Run
from .workflows import Context

_BYSTANDER = Stop(Cause.BYSTANDER, "stopped because another node failed")


class _StepListener:
    def __init__(self, context: Context, playbook: str, names: Collection[str], fail_fast: bool) -> None:
        self._context = context
        self._playbook = playbook
        self._fail_fast = fail_fast
        self._journal = Journal()
        self._places = {name: Place(context.operation.id, context.step.id, playbook, name) for name in names}
        self._tasks: dict[str, str] = {}
        known = self.outcomes()
        self._results: dict[str, dict[str, Any]] = {name: {} for name in names}
        self.unfinished = {name for name in names if name not in known or known[name].status == RUNNING}
        self.has_failures = any(progress.status == FAILED for progress in known.values())
        for name in self.unfinished - known.keys():
            self._journal.open(self._places[name])
        self._journal.write()

    def outcomes(self) -> dict[str, NodeProgress]:
        rows = NodeProgress.filter(step=self._context.step, playbook=self._playbook)
        return {progress.name: progress for progress in rows if progress.name in self._places}

    def _keep(self, name: str, findings: Any) -> None:
        results = self._results[name]
        changes = results.get("changes", []) + findings.get("changes", [])
        results |= findings
        if changes:
            results["changes"] = changes
        self._journal.keep_results(self._places[name], results)

    def _end(self, name: str, stop: Stop | None) -> None:
        if name not in self.unfinished:
            return
        self.unfinished.remove(name)
        if stop is None:
            self._journal.complete(self._places[name])
            return
        if "No space left on device" in stop.text:  # the system's words are all that a tool passes on
            require_room()  # if it is our disk that is full, the step runs again
        self.has_failures = True
        self._journal.fail(self._places[name], stop.cause, stop.text)

    def hear(self, heard: list[Report]) -> None:
        for report in heard:
            match report:
                case Began(name, title):
                    self._tasks[name] = title
                    self._journal.begin_task(self._places[name], title)
                case Said(name, text):
                    self._journal.log_output(self._places[name], text)
                case Found(name, findings):
                    self._keep(name, findings)
                case Done(name):
                    self._end(name, None)
                case Failed(name, cause, text):
                    self._end(name, Stop(cause, text))
        self._journal.write()

    def end_the_unfinished(self, stop: Stop | None) -> None:
        for name in sorted(self.unfinished):
            task = self._tasks.get(name)
            self._end(name, Stop(stop.cause, f"{task}: {stop.text}") if stop and task else stop)
        self._journal.write()

    def reason_to_stop(self) -> Stop | None:
        if self._context.is_cancelled():
            return Stop(Cause.CALLED_OFF, CANCELLED)
        return _BYSTANDER if self._fail_fast and self.has_failures else None

    def hosts_to_call_off(self) -> Collection[str]:
        return ()


def play(
    context: Context, run: Run, label: str = "", node_local: bool = False, fail_fast: bool = False
) -> dict[str, NodeProgress]:
    """Return each node's outcome: COMPLETED, or FAILED with a cause.

    `label` tells two runs of a playbook in one step apart. With `node_local` the nodes do not need each other, so after
    a restart those that have ended are left out. With `fail_fast` the first failure ends the run.
    """
    listener = _StepListener(context, f"{Path(run.playbook).name} {label}".strip(), run.hosts, fail_fast)
    if listener.unfinished and listener.has_failures and not node_local:  # it failed just before a restart
        listener.end_the_unfinished(_BYSTANDER)
    elif listener.unfinished:
        names = [name for name in run.hosts if name in listener.unfinished or not node_local]
        stop = runner.launch(run.only_for(names), listener)
        if stop and stop.cause == Cause.BYSTANDER and node_local and not fail_fast:
            # Each would have reported its own end, so the process that worked on them has died.
            stop = Stop(Cause.PLAYBOOK_DIED, "the playbook ended before the node had finished")
        listener.end_the_unfinished(stop)
    return listener.outcomes()


def failures(outcomes: Iterable[NodeProgress]) -> list[Failure]:
    """Return the failures that are the nodes' own, the earliest first."""
    by_time = sorted(outcomes, key=lambda progress: str(progress.finished_at))
    return own_failures([progress.failure for progress in by_time if progress.failure])


def require_success(outcomes: Iterable[NodeProgress]) -> None:
    NodesFailed.raise_for(failures(outcomes))

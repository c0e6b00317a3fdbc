"""Read, compare, change: how every declarative API module works.

A module reads its resource and fills a `Plan`, which changes nothing. Check mode ends there. Otherwise a plan
with a refusal fails whole, and any other is carried out in order, each step after the operation before it has ended.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ansible.utils.display import Display

from ..module_utils.api import Json, Missing, path
from ..module_utils.errors import MetalError
from .api_action import ApiAction, matching


@dataclass
class Plan:
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)
    steps: list[Callable[[], Any]] = field(default_factory=list)  # each returns the API's answer
    refusals: list[str] = field(default_factory=list)

    def compare(self, found: Json | None, wanted: Json) -> Json:
        """Return what differs, which the diff then shows."""
        differing = {name: value for name, value in wanted.items() if found is None or found.get(name) != value}
        self.before |= {name: found.get(name) for name in differing} if found is not None else {}
        self.after |= differing
        return differing

    def require_same(self, found: Json, wanted: Json, advice: str) -> None:
        differing = self.compare(found, wanted)
        if differing:
            changes = ", ".join(f"{name} from {found.get(name)} to {value}" for name, value in differing.items())
            self.refusals.append(f"cannot change {changes}; {advice}")

    def do(self, step: Callable[..., Any], *arguments: Any) -> None:
        self.steps.append(partial(step, *arguments))

    def remove(self, step: Callable[..., Any], *arguments: Any) -> None:
        self.compare({"state": "present"}, {"state": "absent"})
        self.do(step, *arguments)


class Declared(ApiAction):
    def read(self) -> Json | None:
        raise NotImplementedError

    def decide(self, plan: Plan, found: Json | None) -> None:
        raise NotImplementedError

    def under_way(self) -> list[str]:
        """The operations that must end before the resource can be judged."""
        return []

    def report(self, found: Json | None) -> Json:
        return {self.module: found}

    def open_operations(self, subject: str) -> list[str]:
        listed = partial(self.api.every, path("operations"), subject=subject)
        return list({one["id"]: None for status in ("PENDING", "RUNNING") for one in listed(status=status)})

    @property
    def subject(self) -> str:
        return " ".join(["the", self.module.replace("_", " "), *self.pick("name").values()])

    def _plan(self) -> tuple[Plan, Json | None]:
        plan = Plan()
        found = None
        try:
            found = self.read()
        except Missing as error:  # what it would belong to
            if self.args.get("state") != "absent":
                if not self._task.check_mode:
                    raise
                Display().warning(f"{self.subject}: {error}; an earlier task must make it")
        self.decide(plan, found)
        return plan, found

    def _wait(self, operation_id: str) -> Json:
        return self.api.wait(operation_id, self.args["timeout_seconds"])

    def _carry_out(self, plan: Plan) -> None:
        for step in plan.steps:
            answer = step()
            self.result["changed"] = True
            operation_id = (answer or {}).get("operation_id")
            if operation_id:
                self.result["operation_ids"].append(operation_id)
                is_awaited = self.args["wait"] or step is not plan.steps[-1]
                if is_awaited and (ended := self._wait(operation_id))["status"] == "FAILED":
                    raise MetalError(f"{self.subject}: {ended['kind']} failed: {ended['reason']}")

    def act(self) -> None:
        busy: list[str] = []
        if "wait" in self.args:
            with suppress(Missing):
                busy = [] if self._task.check_mode else self.under_way()
            self.result["operation_ids"] = list(busy)
        plan, found = self._plan()
        self.result |= self.report(found)
        if busy and (self.args["wait"] or plan.steps or plan.refusals):
            for operation_id in busy:
                self._wait(operation_id)
            plan, found = self._plan()
            self.result |= self.report(found)
        if plan.after and self._task.diff:
            headers = dict.fromkeys(("before_header", "after_header"), self.subject)
            self.result["diff"] = {"before": plan.before, "after": plan.after} | headers
        refusal = f"{self.subject}: {'. '.join(plan.refusals)}"
        if self._task.check_mode:
            self.result["changed"] = bool(plan.steps or plan.refusals)
            if plan.refusals:
                Display().warning(f"A real run would refuse {refusal}")
        elif plan.refusals:
            raise MetalError(refusal)
        elif plan.steps:
            try:
                self._carry_out(plan)
            except MetalError:
                with suppress(MetalError):  # the first error is the one to tell
                    self.result |= self.report(self.read())
                raise
            self.result |= self.report(self.read())


class Entry(Declared):
    """An item of a list, which can be added and removed but not edited."""

    listing: tuple[str, ...]

    def key(self) -> Json:
        """What tells it from the others, as the API shows that."""
        raise NotImplementedError

    def spelled(self, values: Json) -> Json:
        """In the one spelling in which they are compared."""
        return values

    def body(self) -> Json:
        return self.pick_but()

    def read(self) -> Json | None:
        key = self.key()
        return next((one for one in self.api.every(path(*self.listing)) if matching([self.spelled(one)], key)), None)

    def decide(self, plan: Plan, found: Json | None) -> None:
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", path(*self.listing, found["id"]))
        elif found:
            wanted = {name: value for name, value in self.spelled(self.pick_but()).items() if name in found}
            plan.require_same(self.spelled(found), wanted, "remove it first, with state absent")
        else:
            plan.compare(None, self.pick_but())
            plan.do(lambda: self.api.call("POST", path(*self.listing), self.body()))

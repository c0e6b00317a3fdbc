"""The maintenance_window module."""

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..module_utils.name_ranges import fold
from ..module_utils.waiting import attempts
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.moments import read_moment
from ..plugin_utils.selecting import ChoosingAction, selection_of

_WINDOWS = "maintenance-windows"
_SETTINGS = ("message", "starts_at", "ends_at", "action", "running_jobs", "drain_timeout_seconds", "update_firmware")
_WAYS_OUT = {"SCHEDULED": "cancel", "ACTIVE": "end"}  # by state


class ActionModule(Declared, ChoosingAction):
    rules = {"mutually_exclusive": [("ends_at", "duration_seconds")]}

    def read(self) -> Json | None:
        named = self.api.every(path(_WINDOWS), name=self.args["name"], ended=True)
        latest = max(named, key=lambda window: window["created_at"], default=None)
        return latest and self.api.get(path(_WINDOWS, latest["id"]))

    def _body(self) -> Json:
        self.require_no_empty_choice("starts_at")  # without which it starts now
        return selection_of(self.args) | self.pick(*_SETTINGS, "duration_seconds", "break_reservations")

    def _has_been_held(self, found: Json) -> bool:
        """Say whether the window that the task describes has taken place already."""
        if found["state"] not in ("ENDING", "ENDED") or "starts_at" not in self.args:
            return False
        return bool(read_moment("starts_at", self.args["starts_at"]).isoformat() == found["starts_at"])

    def decide(self, plan: Plan, found: Json | None) -> None:
        """The API's dry runs say which machines are chosen, and how it reads the times."""
        is_in_force = found is not None and found["state"] in _WAYS_OUT
        if self.args["state"] == "absent":
            if found and is_in_force:
                plan.remove(self.api.call, "POST", path(_WINDOWS, found["id"], _WAYS_OUT[found["state"]]))
        elif found and is_in_force:
            target = path(_WINDOWS, found["id"])
            planned = self.api.call("PATCH", target, self._body(), dry_run=True)["plan"]
            if plan.compare(found, {name: planned[name] for name in (*_SETTINGS, "machine_names")}):
                plan.do(self.api.call, "PATCH", target, self._body())
        elif not (found and self._has_been_held(found)):
            body = self._body() | self.pick("name")
            planned = self.api.call("POST", path(_WINDOWS), body, dry_run=True)["plan"]
            names = fold(machine["name"] for machine in planned["machines"])
            times = {name: planned[name] for name in ("starts_at", "ends_at")}
            plan.compare(None, self.pick("name", *_SETTINGS) | times | {"machine_names": names})
            plan.do(self.api.call, "POST", path(_WINDOWS), body)

    def _await_readiness(self) -> None:
        target = path(_WINDOWS, self.result[self.module]["id"])
        for _ in attempts(self.args["timeout_seconds"], longest_pause=5):
            window = self.result[self.module] = self.api.get(target)
            if window["state"] not in _WAYS_OUT:
                raise MetalError(f"{self.subject} is {window['state']}, so its machines may not be powered off")
            if window["ready_count"] == window["machine_count"]:
                return
        late = fold(machine["name"] for machine in window["machines"] if machine["status"] != "ready")
        raise MetalError(f"{self.subject}: after {self.args['timeout_seconds']} s these are not ready: {late}")

    def act(self) -> None:
        super().act()
        if self.args["state"] == "ready" and not self._task.check_mode:
            self._await_readiness()

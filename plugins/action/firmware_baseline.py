"""The firmware_baseline module."""

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..plugin_utils.declared import Declared, Plan

RANKS = {"DRAFT": 0, "CANARY": 1, "STABLE": 2}
CONTENT = ("firmware", "bios_settings", "capture_from", "based_on")


def _firmware_in_words(entries: list[Json]) -> Json:
    return {f"firmware.{entry['component']}": entry["version"] for entry in entries}


def _checksums(entries: list[Json]) -> Json:
    with_files = [entry for entry in entries if entry.get("sha256")]
    return {
        f"firmware.{entry['component']}.sha256": entry["sha256"].lower().removeprefix("sha256:").split()[0]
        for entry in with_files
    }


def _content(baseline: Json) -> Json:
    """Return what a firmware baseline names, in the one spelling in which it is compared. It has no URL."""
    entries = baseline.get("firmware", [])
    settings = {
        f"bios_settings.{name}": None if value is None else str(value)
        for name, value in baseline.get("bios_settings", {}).items()
    }
    return _firmware_in_words(entries) | _checksums(entries) | settings


class ActionModule(Declared):
    @property
    def subject(self) -> str:
        return f"the firmware baseline {self.args['profile']}/{self.args['version']}"

    def _path(self, *parts: str) -> str:
        return path("baselines", self.args["profile"], self.args["version"], *parts)

    def read(self) -> Json | None:
        versions = [entry.get("version") for entry in (self._task.args, *(self._task.args.get("firmware") or []))]
        if any(isinstance(version, float) for version in (*versions, self._task.args.get("based_on"))):
            raise MetalError("version: put it in quotes, since YAML reads 1.10 as the number 1.1")
        return self.api.find(self._path())

    def under_way(self) -> list[str]:
        found = self.read()
        if found is None:
            return self.open_operations(f"baseline {self.args['profile']}/{self.args['version']}")
        latest = found["operation_id"] and self.api.get(path("operations", found["operation_id"]))
        is_open = latest and latest["status"] in ("PENDING", "RUNNING")
        return [latest["id"]] if is_open and self.args["state"] != "deprecated" else []

    def decide(self, plan: Plan, found: Json | None) -> None:
        wanted = self.args["state"].upper()
        if wanted == "ABSENT":
            if found:
                plan.remove(self.api.call, "DELETE", self._path())
        elif wanted == "DEPRECATED":
            if found and plan.compare(found, {"state": wanted}):
                plan.do(self.api.call, "POST", self._path("deprecate"))
        else:
            self._add_unless_there(plan, found)
            self._promote(plan, found, wanted)

    def _add_unless_there(self, plan: Plan, found: Json | None) -> None:
        if found:
            plan.require_same(_content(found), _content(self.args), "a version never changes, so pick another")
            return
        if not self.pick(*CONTENT):
            raise MetalError(f"{self.subject} does not exist; to make it, give one of {', '.join(CONTENT)}")
        origin = self.pick("profile", "version", "capture_from", "based_on")
        plan.compare(None, origin | _content(self.args) | {"state": "DRAFT"})
        plan.do(self.api.call, "POST", path("baselines"), origin | self.pick(*CONTENT))

    def _promote(self, plan: Plan, found: Json | None, wanted: str) -> None:
        """Each step names its target, so that someone else's promotion meanwhile does not take it further."""
        state = found["state"] if found else "DRAFT"
        pace = self.pick("nodes_at_once")
        if RANKS[wanted] > RANKS.get(state, 0):
            plan.compare(found, {"state": wanted})
            following = found["next_state"] if found else "CANARY"
            if RANKS[following] > RANKS[wanted]:
                plan.refusals.append("promoting this DEPRECATED version rolls it out at once, so ask for stable")
            if following == "CANARY":
                canary = {"machine": self.args["canary"]} if "canary" in self.args else {}
                plan.do(self.api.call, "POST", self._path("promote"), {"to": "CANARY"} | canary)
            if wanted == "STABLE":
                plan.do(self.api.call, "POST", self._path("promote"), {"to": "STABLE"} | pace)
        elif found and state == "STABLE" and found["stopped_at"] and wanted == "STABLE":
            plan.compare({"rollout": "stopped"}, {"rollout": "resumed"})
            if not self.args["resume"]:
                plan.refusals.append(f"its rollout has stopped ({found['stopped_reason']}); set resume to go on")
            plan.do(self.api.call, "POST", self._path("rollout"), pace)

"""The published_port module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.stacks import cluster_id


class ActionModule(Declared):
    def _path(self, *parts: str) -> str:
        return path("clusters", cluster_id(self.api, self.args), "ports", *parts)

    def read(self) -> Json | None:
        found: Json | None = self.api.find(self._path(self.args["name"]))
        return found

    def decide(self, plan: Plan, found: Json | None) -> None:
        wanted = self.pick_but("cluster", "tenant")
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", self._path(found["name"]))
        elif found:
            changes = plan.compare(found, wanted)
            if changes:
                plan.do(self.api.call, "PATCH", self._path(found["name"]), changes)
        elif "port" in wanted:
            plan.compare(None, wanted)
            plan.do(lambda: self.api.call("POST", self._path(), wanted))
        else:
            plan.refusals.append("port is required for a new one")

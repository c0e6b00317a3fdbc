"""The stack module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.stacks import cluster_id, inputs_differ, split_inputs, stacks_of


class ActionModule(Declared):
    def read(self) -> Json | None:
        return stacks_of(self.api, cluster_id(self.api, self.args), bool(self._task.no_log)).get(self.args["name"])

    def under_way(self) -> list[str]:
        return self.open_operations(cluster_id(self.api, self.args))

    def _send(self, method: str, body: Json, *parts: str) -> Json:
        return dict(self.api.call(method, path("clusters", cluster_id(self.api, self.args), "stacks", *parts), body))

    def decide(self, plan: Plan, found: Json | None) -> None:
        name = self.args["name"]
        if self.args["state"] == "absent":
            if found:
                plan.remove(self._send, "DELETE", self.pick("force"), name)
            return
        plain, secret = split_inputs(self.api, name, self.args.get("inputs", {}))
        inputs_differ(plan, "inputs", found, plain)
        if "nodes" in self.args:
            plan.compare(found, {"nodes": sorted(set(self.args["nodes"])) or None})
        if not found or found["state"] != "APPLYING":
            plan.compare(found, {"state": "APPLIED"})
        if plan.after or (secret and self.args["update_secrets"] == "always"):
            plan.compare(None, {f"inputs.{key}": "(not shown)" for key in secret})
            plan.do(self._send, "POST", {"name": name, "inputs": plain | secret} | self.pick("nodes"))

"""The volume_attachment module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.stacks import cluster_id


class ActionModule(Declared):
    def read(self) -> Json | None:
        attachments = self.api.every(path("clusters", cluster_id(self.api, self.args), "volumes"))
        return next((one for one in attachments if self.args["volume"] in (one["volume"], one["volume_id"])), None)

    def under_way(self) -> list[str]:
        return self.open_operations(cluster_id(self.api, self.args))

    def _attach(self) -> Json:
        body = self.pick("volume", "path", "node", "read_only")
        return dict(self.api.call("POST", path("clusters", cluster_id(self.api, self.args), "volumes"), body))

    def _detach(self, found: Json) -> Json:
        target = path("clusters", found["cluster_id"], "volumes", found["volume_id"])
        return dict(self.api.call("DELETE", target, force=self.args["force"]))

    def decide(self, plan: Plan, found: Json | None) -> None:
        if self.args["state"] == "absent":
            if found:
                plan.remove(self._detach, found)
        elif found and found["state"] == "FENCING":
            plan.refusals.append("it is FENCING; finish its detach first, with state absent")
        elif found:
            plan.require_same(found, self.pick("path", "node", "read_only"), "detach it first, with state absent")
        else:
            plan.compare(None, self.pick_but("force"))
            plan.do(self._attach)

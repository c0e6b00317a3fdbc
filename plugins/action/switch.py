"""The switch module."""

from ..module_utils.api import Json, path
from ..module_utils.isolation.switches import SECRETS, spelled
from ..plugin_utils.declared import Declared, Plan


class ActionModule(Declared):
    def read(self) -> Json | None:
        return self.api.find(path("switches", self.args["name"]))

    def decide(self, plan: Plan, found: Json | None) -> None:
        target = path("switches", self.args["name"])
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", target)
            return
        wanted = spelled(self.pick_but("update_secrets", *SECRETS))
        if found:
            plan.require_same(found, self.pick("driver"), "remove it first, with state absent")
        changes = plan.compare(found, wanted)
        if not found or self.args["update_secrets"] == "always" or "username" in changes:
            plan.compare(None, dict.fromkeys(self.pick(*SECRETS), "(not shown)"))
            changes |= self.pick(*SECRETS)
        if not found:
            plan.do(self.api.call, "POST", path("switches"), changes)
        elif changes:
            plan.do(self.api.call, "PATCH", target, changes)

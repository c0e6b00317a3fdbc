"""The storage_backend module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Declared, Plan

SECRETS = ("private_key", "key")


class ActionModule(Declared):
    def read(self) -> Json | None:
        return self.api.find(path("storage-backends", self.args["name"]))

    def decide(self, plan: Plan, found: Json | None) -> None:
        target = path("storage-backends", self.args["name"])
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", target)
            return
        wanted = self.pick_but("update_secrets", *SECRETS)
        if "host_key" in wanted:
            wanted["host_key"] = " ".join(wanted["host_key"].split()[:2])  # as it is stored, without its comment
        if found:
            plan.require_same(found, self.pick("driver"), "remove it first, with state absent")
        changes = plan.compare(found, wanted)
        if not found or self.args["update_secrets"] == "always":
            plan.compare(None, dict.fromkeys(self.pick(*SECRETS), "(not shown)"))
            changes |= self.pick(*SECRETS)
        if not found:
            plan.do(self.api.call, "POST", path("storage-backends"), changes)
        elif changes:
            plan.do(self.api.call, "PATCH", target, changes)

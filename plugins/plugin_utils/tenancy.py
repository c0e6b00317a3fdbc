"""What the modules for organizations and tenants share."""

from ..module_utils.api import Json
from .declared import Declared, Plan


class Tenancy(Declared):
    def decide_state(self, plan: Plan, found: Json | None, target: str) -> None:
        if "state" not in self.args:
            return
        wanted = {"state": self.args["state"].upper()}
        if "reason" in self.args and self.args["state"] != "active":
            wanted["state_reason"] = self.args["reason"]
        if plan.compare(found or {"state": "ACTIVE"}, wanted):
            plan.do(self.api.call, "PUT", f"{target}/state", {"state": wanted["state"]} | self.pick("reason"))

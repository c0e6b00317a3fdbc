"""The organization_rate module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Plan
from ..plugin_utils.prices import PriceEntry


class ActionModule(PriceEntry):
    listing = ("billing", "organization-rates")
    prices = ("node_hour_price", "gpu_hour_price", "gib_hour_price")
    rules = {"required_if": [("state", "present", ["currency"]), ("state", "present", prices, True)]}

    def key(self) -> Json:
        return {"profile": None} | self.pick("organization") | super().key()

    def decide(self, plan: Plan, found: Json | None) -> None:
        end = self.spelled(self.pick("ends_at"))
        if found and self.args["state"] == "present" and plan.compare(self.spelled(found), end):
            plan.do(self.api.call, "PATCH", path(*self.listing, found["id"]), end)
            found = found | end
        super().decide(plan, found)

"""The organization module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Plan
from ..plugin_utils.tenancy import Tenancy


class ActionModule(Tenancy):
    def read(self) -> Json | None:
        return self.api.find(path("orgs", self.args["name"]))

    def decide(self, plan: Plan, found: Json | None) -> None:
        target = path("orgs", self.args["name"])
        if not found:
            plan.do(self.api.call, "POST", path("orgs"), plan.compare(None, self.pick("name")))
        if plan.compare(found, self.pick("quota")):
            plan.do(self.api.call, "PUT", f"{target}/quota", self.args["quota"])
        currency = self.args.get("billing_currency")
        if currency and plan.compare(found, {"billing_currency": currency.upper()}):
            plan.do(self.api.call, "PATCH", f"{target}/billing-currency", {"currency": currency})
        self.decide_state(plan, found, target)

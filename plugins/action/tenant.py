"""The tenant module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Plan
from ..plugin_utils.tenancy import Tenancy


class ActionModule(Tenancy):
    def read(self) -> Json | None:
        return self.api.find(path("orgs", self.organization()["id"], "tenants", self.args["name"]))

    def decide(self, plan: Plan, found: Json | None) -> None:
        tenants = ("orgs", self.args["organization"], "tenants")
        if not found:
            plan.do(self.api.call, "POST", path(*tenants), plan.compare(None, self.pick("name")))
        if plan.compare(found, self.pick("quota")):
            plan.do(self.api.call, "PUT", path(*tenants, self.args["name"], "quota"), self.args["quota"])
        self.decide_state(plan, found, path(*tenants, self.args["name"]))

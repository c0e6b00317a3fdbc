"""The closed_month module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Declared, Plan


class ActionModule(Declared):
    def read(self) -> Json | None:
        closed = self.api.every(path("billing", "closed-months"))
        return next((one for one in closed if one["month"] == self.args["month"]), None)

    def decide(self, plan: Plan, found: Json | None) -> None:
        if plan.compare(found, self.pick("month")):
            plan.do(self.api.call, "POST", path("billing", "closed-months"), self.pick("month", "allow_unpriced"))

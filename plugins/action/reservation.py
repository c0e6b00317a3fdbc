"""The reservation module."""

from datetime import UTC, datetime

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.moments import read_moment


class ActionModule(Declared):
    def read(self) -> Json | None:
        found = list(self.api.every(path("reservations"), name=self.args["name"], tenant_id=self.tenant_id()))
        if len(found) > 1:
            raise MetalError(f"several tenants have a reservation {self.args['name']}; give the tenant")
        return found[0] if found else None

    def _wanted(self) -> Json:
        moments = {name: read_moment(name, text) for name, text in self.pick("starts_at", "ends_at").items()}
        return self.pick("node_count") | {name: moment.isoformat() for name, moment in moments.items()}

    def _has_passed(self, name: str) -> bool:
        return name in self.args and read_moment(name, self.args[name]) <= datetime.now(UTC)

    def decide(self, plan: Plan, found: Json | None) -> None:
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", path("reservations", found["id"]))
        elif found:
            self._change(plan, found)
        elif not self._has_passed("ends_at"):  # one that has run its course is not made again
            self._make(plan)

    def _make(self, plan: Plan) -> None:
        if len(self.pick("profile", "node_count", "ends_at")) < 3:
            raise MetalError(f"there is no reservation {self.args['name']}; give profile, node_count and ends_at")
        body = plan.compare(None, self.pick("name", "profile") | self._wanted())
        plan.do(lambda: self.api.call("POST", path("reservations"), body | {"tenant": self.tenant_id()}))

    def _change(self, plan: Plan, found: Json) -> None:
        plan.require_same(found, self.pick("profile"), "that takes a new reservation, so cancel this one first")
        wanted = self._wanted()
        if found["state"] == "ACTIVE" and self._has_passed("starts_at"):  # it started when it was made, at the earliest
            del wanted["starts_at"]
        changes = plan.compare(found, wanted)
        if changes:
            plan.do(self.api.call, "PATCH", path("reservations", found["id"]), changes)

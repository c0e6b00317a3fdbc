"""The volume module."""

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.volumes import find_volume, require_volume


class ActionModule(Declared):
    def read(self) -> Json | None:
        return find_volume(self, self.args["name"])

    def under_way(self) -> list[str]:
        found = self.read()
        return self.open_operations(found["id"]) if found else []

    def decide(self, plan: Plan, found: Json | None) -> None:
        if self.args["state"] == "absent":
            if found:
                plan.remove(self.api.call, "DELETE", path("volumes", found["id"]))
        elif found:
            self._change(plan, found)
        elif not self.pick("size_gib", "restored_from"):
            raise MetalError(f"there is no volume {self.args['name']}; to create it, give size_gib")
        else:
            plan.compare(None, self.pick_but())
            plan.do(self._restore if "restored_from" in self.args else self._create)
            if "restored_from" in self.args and "size_gib" in self.args:
                plan.do(self._grow)

    def _create(self) -> Json:
        body = self.pick("name", "kind", "size_gib") | {"tenant": self.tenant_id()}
        return dict(self.api.call("POST", path("volumes"), body))

    def _restore(self) -> Json:
        volume, _, snapshot = self.args["restored_from"].partition("/")
        if not snapshot:
            raise MetalError("restored_from: must be VOLUME/SNAPSHOT")
        target = path("volumes", require_volume(self, volume)["id"], "snapshots", snapshot, "restore")
        return dict(self.api.call("POST", target, self.pick("name")))

    def _grow(self) -> Json | None:
        volume = require_volume(self, self.args["name"])
        if volume["stored_gib"] == self.args["size_gib"]:
            return None
        return dict(self.api.call("POST", path("volumes", volume["id"], "grow"), self.pick("size_gib")))

    def _change(self, plan: Plan, found: Json) -> None:
        plan.require_same(found, self.pick("kind"), "that takes a new volume")
        if found["state"] == "RECOVERABLE":
            plan.compare(found, {"state": "READY"})
            plan.do(self.api.call, "POST", path("volumes", found["id"], "recover"))
        elif found["state"] in ("FAILED", "DELETING"):
            plan.refusals.append(f"it is {found['state']}; remove it first, with state absent")
        size_gib = self.args.get("size_gib")
        if size_gib is not None and size_gib < found["size_gib"]:
            plan.require_same(found, self.pick("size_gib"), "a volume never shrinks")
        elif size_gib is not None and found["stored_gib"] not in (0, size_gib):
            plan.compare({"size_gib": found["stored_gib"]}, self.pick("size_gib"))
            plan.do(self._grow)

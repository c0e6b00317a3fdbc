"""The volume_snapshot module."""

from ..module_utils.api import Json, path
from ..plugin_utils.declared import Declared, Plan
from ..plugin_utils.volumes import require_volume


class ActionModule(Declared):
    def _volume_id(self) -> str:
        return str(require_volume(self, self.args["volume"])["id"])

    def read(self) -> Json | None:
        snapshots = self.api.every(path("volumes", self._volume_id(), "snapshots"))
        return next((one for one in snapshots if one["name"] == self.args["name"]), None)

    def under_way(self) -> list[str]:
        return self.open_operations(self._volume_id())

    def _send(self, method: str, *parts: str, body: Json | None = None) -> Json:
        return dict(self.api.call(method, path("volumes", self._volume_id(), "snapshots", *parts), body))

    def decide(self, plan: Plan, found: Json | None) -> None:
        if self.args["state"] == "absent":
            if found:
                plan.remove(self._send, "DELETE", found["id"])
        elif not found:
            plan.compare(None, self.pick("volume", "name"))
            plan.do(lambda: self._send("POST", body=self.pick("name")))
        elif found["state"] in ("FAILED", "DELETING"):
            plan.refusals.append(f"it is {found['state']}; remove it first, with state absent")

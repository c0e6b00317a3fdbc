"""The machine_swap module."""

from ansible.utils.display import Display

from ..module_utils.api import path
from ..module_utils.errors import MetalError
from ..plugin_utils.api_action import ApiAction


class ActionModule(ApiAction):
    def _is_recorded(self) -> bool:
        swaps = self.api.every(path("machines", self.args["name"], "history"), kind="part")
        return any(line["ticket"] == self.args["ticket"] for line in swaps)

    def _await(self, operation_id: str) -> None:
        operation = self.result["operation"] = self.api.wait(operation_id, self.args["timeout_seconds"])
        for part in ("not_erased", "burn_in_owed"):
            for text in operation["result"].get(part, {}).values():
                Display().warning(f"{self.args['name']}: {text}")
        if operation["status"] == "FAILED":
            raise MetalError(f"the swap failed: {operation['reason']}")

    def act(self) -> None:
        self.result["operation_ids"] = []
        if self._is_recorded():
            return
        target = path("machines", self.args["name"], "swap")
        request = self.pick_but("name")
        plan = self.api.call("POST", target, request, dry_run=True)["plan"]
        self.result["changes"] = plan["changes"]
        if self._task.diff:
            sides = {"before": "old", "after": "new"}
            self.result["diff"] = {
                side: {one["what"]: one[key] for one in plan["changes"]} for side, key in sides.items()
            }
        if not self._task.check_mode:
            accepted = self.api.call("POST", target, request, {"If-Match": f'"{plan["version"]}"'})
            self.result["operation_ids"] = [accepted["operation_id"]]
        self.result["changed"] = True
        for operation_id in self.result["operation_ids"] if self.args["wait"] else ():
            self._await(operation_id)

"""The machine_host_access module."""

from ..module_utils.api import path
from ..plugin_utils.selecting import ManyAction


class ActionModule(ManyAction):
    def act(self) -> None:
        self.command(path("machines", "host-access"), {"access": self.args["state"]})
        completed = next((line for line in self.result["machines"] if line["outcome"] == "completed"), None)
        if completed:  # all share one operation
            ways = self.api.get(path("operations", completed["operation_id"]))["result"]["ways"]
            self.result |= {"ways": ways, "changed": any(way["changed"] for own in ways.values() for way in own)}

"""The firmware_baseline_info module."""

from ..module_utils.api import path
from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    listing = ("baselines",)
    filters = ("version", "state")
    parameters = ("profile",)

    def act(self) -> None:
        super().act()
        if self.args["compliance"]:
            self.result["compliance"] = list(self.api.every(path("baselines", "compliance"), **self.pick("profile")))

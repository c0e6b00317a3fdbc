"""The support_bundle_info module."""

from ..module_utils.api import path
from ..plugin_utils.api_action import ApiAction


class ActionModule(ApiAction):
    def act(self) -> None:
        self.result["support_bundle"] = self.api.get(path("machines", self.args["machine"], "support-bundle"))

"""The console_log_info module."""

from collections.abc import Iterable

from ..module_utils.api import Json, path
from ..plugin_utils.api_action import InfoAction
from ..plugin_utils.stacks import cluster_id


class ActionModule(InfoAction):
    filters = ()
    plural = "recordings"

    def read(self) -> Iterable[Json]:
        among = ("clusters", cluster_id(self.api, self.args), "nodes") if "cluster" in self.args else ("machines",)
        return self.api.every(path(*among, self.args["machine"], "console-log"))

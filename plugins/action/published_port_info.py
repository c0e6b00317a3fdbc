"""The published_port_info module."""

from collections.abc import Iterable

from ..module_utils.api import Json, path
from ..plugin_utils.api_action import InfoAction
from ..plugin_utils.stacks import cluster_id


class ActionModule(InfoAction):
    def read(self) -> Iterable[Json]:
        return self.api.every(path("clusters", cluster_id(self.api, self.args), "ports"))

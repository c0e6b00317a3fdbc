"""The node_replace module."""

from ..module_utils.api import path
from ..plugin_utils.selecting import ManyAction


class ActionModule(ManyAction):
    def act(self) -> None:
        self.command(path("nodes", "replace"), self.pick("drain_timeout_seconds"))

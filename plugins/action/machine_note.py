"""The machine_note module."""

from ..module_utils.api import path
from ..plugin_utils.selecting import ManyAction


class ActionModule(ManyAction):
    def act(self) -> None:
        self.command(path("machines", "notes"), self.pick("text", "ticket"))

"""The machine_labels module."""

from ..module_utils import labels
from ..module_utils.api import path
from ..plugin_utils.selecting import ManyAction


class ActionModule(ManyAction):
    def act(self) -> None:
        self.command(
            path("machines", "label"), {"add": labels.from_yaml(self.args.get("add", {}))} | self.pick("remove")
        )

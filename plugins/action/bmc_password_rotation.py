"""The bmc_password_rotation module."""

from ..module_utils.api import path
from ..plugin_utils.selecting import ManyAction


class ActionModule(ManyAction):
    def act(self) -> None:
        self.command(path("machines", "rotate-passwords"), self.pick("password"))

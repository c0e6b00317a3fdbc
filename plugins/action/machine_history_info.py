"""The machine_history_info module."""

from collections.abc import Iterable

from ..module_utils.api import Json, path
from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    filters = ()
    plural = "history"

    def read(self) -> Iterable[Json]:
        return self.api.every(path("machines", self.args["machine"], "history"), **self.pick("kind", "ticket"))

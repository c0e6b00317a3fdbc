"""The maintenance_window_info module."""

from collections.abc import Iterable

from ..module_utils.api import Json, path
from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    listing = ("maintenance-windows",)
    parameters = ("name", "cluster_id", "ended")

    def read(self) -> Iterable[Json]:
        return [self.api.get(path(*self.listing, window["id"])) for window in super().read()]

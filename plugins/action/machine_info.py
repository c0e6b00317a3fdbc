"""The machine_info module."""

from collections.abc import Iterable

from ..module_utils.api import Json, path
from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    filters = ("profile", "rack", "state")

    def read(self) -> Iterable[Json]:
        lists = {name: ",".join(values) for name, values in self.pick("machines", "labels").items()}
        if "name" not in self.args:
            return self.api.every(path("machines"), **self.pick(*self.filters), **lists)
        named = self.api.find(path("machines", self.args["name"]))
        if named and lists:
            return [one for one in self.api.every(path("machines"), **lists) if one["id"] == named["id"]]
        return [named] if named else []

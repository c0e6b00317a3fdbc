"""The event_info module."""

from collections.abc import Iterable
from itertools import islice

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..plugin_utils.api_action import InfoAction


class ActionModule(InfoAction):
    filters = ()

    def read(self) -> Iterable[Json]:
        if self.args["limit"] < 1:
            raise MetalError("limit must be at least 1")
        wanted = self.pick("kind", "severity", "machine", "start", "after")
        listed = self.api.every(path("events"), tenant_id=self.tenant_id(), **wanted)
        return sorted(islice(listed, self.args["limit"]), key=lambda event: event["number"])

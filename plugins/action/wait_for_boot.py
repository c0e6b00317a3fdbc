"""The wait_for_boot module."""

from typing import Any

from ..plugin_utils.controller_action import ControllerAction, Result
from ..plugin_utils.hosts.login import NoAnswer, await_answer


class ActionModule(ControllerAction):
    _requires_connection = True
    options = {
        "system": {"required": True},
        "command": {"default": "true"},
        "timeout_seconds": {"type": "int", "default": 1200},
    }

    def act(self, args: dict[str, Any]) -> Result:
        try:
            return {"output": await_answer(self._connection, args["system"], args["command"], args["timeout_seconds"])}
        except NoAnswer as silence:
            raise silence.as_timeout(args["system"], args["timeout_seconds"]) from None

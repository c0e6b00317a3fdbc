"""The media_slot module."""

from pathlib import Path
from typing import Any

from ..plugin_utils import media_slots
from ..plugin_utils.controller_action import ControllerAction, Result


class ActionModule(ControllerAction):
    _supports_check_mode = False
    options = {"directory": {"type": "path", "required": True}, "link": {"type": "path"}, "remove": {}}

    def act(self, args: dict[str, Any]) -> Result:
        directory = Path(args["directory"])
        if args["remove"]:
            return {"changed": media_slots.remove(directory, args["remove"])}
        slot = media_slots.make(directory, Path(args["link"]) if args["link"] else None)
        return {"changed": True, "token": slot.name, "path": str(slot)}

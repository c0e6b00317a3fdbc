"""The machine_record module."""

from pathlib import Path
from typing import Any

from ..plugin_utils import machine_records
from ..plugin_utils.controller_action import ControllerAction, Result


class ActionModule(ControllerAction):
    options = {
        "state_dir": {"type": "path", "required": True},
        "name": {"required": True},
        "update": {"type": "dict", "default": {}},
    }

    def act(self, args: dict[str, Any]) -> Result:
        state_dir = Path(args["state_dir"])
        before = machine_records.read(state_dir, args["name"])
        record = before | args["update"]
        if not self._task.check_mode:
            machine_records.update(state_dir, args["name"], args["update"])
        return {"changed": record != before, "record": record}

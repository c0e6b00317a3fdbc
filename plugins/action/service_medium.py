"""The service_medium module."""

from pathlib import Path
from typing import Any

from ..plugin_utils import service_medium
from ..plugin_utils.controller_action import ControllerAction, Result


class ActionModule(ControllerAction):
    _supports_check_mode = False
    options = {
        "image_dir": {"type": "path", "required": True},
        "dest": {"type": "path", "required": True},
        "client_key_file": {"type": "path", "required": True},
        "network": {"type": "dict", "required": True},
        "network_boot_dir": {"type": "path"},
    }

    def act(self, args: dict[str, Any]) -> Result:
        host_public_key = service_medium.make(
            image_dir=Path(args["image_dir"]),
            dest=Path(args["dest"]),
            client_key_file=Path(args["client_key_file"]),
            network=args["network"],
            network_boot_dir=Path(args["network_boot_dir"]) if args["network_boot_dir"] else None,
        )
        return {"changed": True, "host_public_key": host_public_key}

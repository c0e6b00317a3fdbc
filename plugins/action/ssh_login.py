"""The ssh_login module."""

from typing import Any

from ..plugin_utils.controller_action import ControllerAction, Result
from ..plugin_utils.hosts.login import Login


class ActionModule(ControllerAction):
    options = {"client_key_file": {"type": "path", "required": True}, "host_public_key": {"required": True}}

    def act(self, args: dict[str, Any]) -> Result:
        variables = Login(args["client_key_file"], args["host_public_key"]).variables()
        return {"ssh_args": variables["ansible_ssh_args"], "control_path": variables["ansible_control_path"]}

"""The machine_command module."""

from ..module_utils.api import Json, path
from ..module_utils.errors import MetalError
from ..plugin_utils.selecting import ManyAction

_ERASING = ("onboard", "sanitize", "retest", "accept_drift")


class ActionModule(ManyAction):
    rules = {"required_if": [("command", "quarantine", ["reason"]), ("command", "decommission", ["erase_disks"])]}

    def _request(self, command: str) -> tuple[str, Json]:
        match command:
            case "onboard" | "decommission":
                return path("machines", command), self.pick("erase_disks")
            case "sanitize" | "retest":
                return path("nodes", "sanitize"), {"retest": command == "retest"}
            case "accept_drift":
                return path("nodes", "accept-drift"), {}
            case "quarantine":
                return path("nodes", "quarantine"), self.pick("reason")
            case "start_maintenance" | "end_maintenance":
                return path("machines", "update"), {"changes": {"maintenance": command == "start_maintenance"}}
        return path("machines", "power"), {"action": command} | self.pick("graceful", "interrupt_flash")

    def act(self) -> None:
        command = self.args["command"]
        if command in _ERASING and not self.args.get("erase_disks"):
            raise MetalError(f"{command} erases every local disk, so it needs erase_disks set to true")
        self.command(*self._request(command))

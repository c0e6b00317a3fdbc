"""The switch_ports module."""

from dataclasses import asdict
from typing import Any

from ..module_utils.isolation.converging import converge, port_from
from ..module_utils.isolation.ports import Purpose
from ..module_utils.isolation.switches import networks_from, switch_from
from ..plugin_utils.controller_action import ControllerAction, Result

_PORT_OPTIONS = {
    "name": {"type": "str", "required": True},
    "purpose": {"type": "str", "choices": [purpose.value for purpose in Purpose]},
    "segment": {"type": "int"},
    "mac": {"type": "str"},
    "address": {"type": "str"},
}


class ActionModule(ControllerAction):
    options = {
        "switch": {"type": "dict", "required": True},
        "networks": {"type": "dict"},
        "ports": {"type": "list", "elements": "dict", "required": True, "options": _PORT_OPTIONS},
    }

    def act(self, args: dict[str, Any]) -> Result:
        switch = switch_from(args["switch"])
        networks = networks_from(args["networks"]) if args["networks"] else None
        ports = [port_from(port, switch) for port in args["ports"]]
        check_mode = self._task.check_mode
        outcomes = converge(switch, networks, ports, check_mode)
        stale = [port for port in ports if outcomes[port.name].before.differences]
        result: Result = {
            "changed": bool(stale),
            "ports": {name: asdict(outcome.after) for name, outcome in outcomes.items()},
            "diff": {
                "before": {port.name: outcomes[port.name].as_found for port in stale},
                "after": {port.name: port.in_words for port in stale},
            },
        }
        failed = {name: one.problem for name, one in outcomes.items() if one.after.refusal or not check_mode}
        problems = [f"{switch}:{name} {problem}" for name, problem in failed.items() if problem]
        return result | {"failed": True, "msg": "; ".join(problems)} if problems else result

"""The bmc_host_access module."""

from typing import Any

from ..module_utils.bmc.connection import Bmc
from ..module_utils.bmc.host_access import is_closing, set_host_access
from ..plugin_utils.controller_action import BmcAction, Result, outcome


class ActionModule(BmcAction):
    options = {"state": {"required": True, "choices": ["closed", "open"]}, "lockdown": {"type": "bool"}}

    def act_on(self, bmc: Bmc, args: dict[str, Any]) -> Result:
        ways = set_host_access(bmc, args["state"] == "closed", args["lockdown"], self._task.check_mode)
        changed = [way for way in ways if way.changed]
        before = {way.name: "open" if is_closing(way.state) else "closed" for way in changed}
        result = outcome(bool(changed), before, {way.name: way.state.value for way in changed})
        failures = [f"{way.name}: {way.why}" for way in ways if way.failed]
        if failures:
            result |= {"failed": True, "msg": "; ".join(failures)}
        return result | {"ways": [way.as_json() for way in ways]}

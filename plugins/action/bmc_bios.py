"""The bmc_bios module."""

from typing import Any

from ..module_utils.bmc import bios
from ..module_utils.bmc.connection import Bmc, redfish_host
from ..plugin_utils.controller_action import BmcAction, Result, outcome


class ActionModule(BmcAction):
    options = {
        "attributes": {"type": "dict", "required": True},
        "reboot": {"type": "bool", "default": False},
        "graceful": {"type": "bool", "default": False},
        "timeout_seconds": {"type": "int", "default": 1800},
    }

    def act_on(self, bmc: Bmc, args: dict[str, Any]) -> Result:
        host = redfish_host(bmc)
        wanted = args["attributes"]
        plan = bios.plan(host, wanted)
        current = plan.settings.current
        # An attribute that is right now differs too, if another's change of it is pending.
        differences = bios.differences(current | plan.settings.pending, wanted) | bios.differences(current, wanted)
        before = {name: difference["found"] for name, difference in differences.items()}
        after = {name: difference["wanted"] for name, difference in differences.items()}
        changed = bool(plan.to_send) or (plan.needs_a_start and args["reboot"])
        if changed and not self._task.check_mode:
            if args["reboot"]:
                bios.apply(host, wanted, args["timeout_seconds"], args["graceful"])
            else:
                bios.stage(host, wanted)
        reboot_required = plan.needs_a_start and not args["reboot"]
        if reboot_required:
            self._display.warning(f"{args['address']}: the BIOS attributes change only when the host next starts.")
        return outcome(changed, before, after) | {"reboot_required": reboot_required}

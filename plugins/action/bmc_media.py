"""The bmc_media module."""

from typing import Any

from ..module_utils.bmc import media
from ..module_utils.bmc.connection import Bmc, Redfish
from ..module_utils.errors import MetalError
from ..plugin_utils.controller_action import BmcAction, Result, outcome


class ActionModule(BmcAction):
    options = {
        "image": {},
        "state": {"default": "inserted", "choices": ["inserted", "ejected"]},
        "timeout_seconds": {"type": "int", "default": 120},
    }

    def act_on(self, bmc: Bmc, args: dict[str, Any]) -> Result:
        image = args["image"]
        inserting = args["state"] == "inserted"
        if inserting and not image:
            raise MetalError("state is inserted, which needs an image")
        if not isinstance(bmc, Redfish):
            raise MetalError(f"{bmc.name} speaks IPMI, which offers no virtual CD drive")
        host = bmc.host
        places = media.cd_slots(host)
        if inserting and not places:
            raise MetalError(f"{host.session.name} offers no virtual CD drive")
        full = [slot for slots in places for slot in slots if media.is_inserted(slot)]
        leaving = [slot for slot in full if inserting or not image or slot.get("Image") == image]
        before = sorted({str(slot.get("Image")) for slot in full})
        after = [image] if inserting else sorted({str(slot.get("Image")) for slot in full if slot not in leaving})
        if before != after and not self._task.check_mode:
            if inserting:
                media.insert(host, places, image, args["timeout_seconds"])
            else:
                media.eject(host, leaving, args["timeout_seconds"])
        return outcome(before != after, {"images": before}, {"images": after})

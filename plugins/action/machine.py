"""The machine module."""

from collections.abc import Callable

from ..module_utils import labels
from ..module_utils.api import Json, path
from ..module_utils.bmc.access import system_in
from ..module_utils.errors import MetalError
from ..module_utils.machine_fields import FIELDS, REQUIRED
from ..plugin_utils.declared import Declared, Plan

BUSY = ("ONBOARDING", "VALIDATING", "DECOMMISSIONING")
SPELLINGS: dict[str, Callable[[str], object]] = {field.name: field.clean for field in FIELDS if field.clean}
SPELLINGS |= {"profile": str.lower}


def _spelled(name: str, text: str | list[str]) -> object:
    """As the API would store it. What is not valid stays, for the API to refuse."""
    if isinstance(text, list):
        return [_spelled(name, item) for item in text]
    try:
        return str(SPELLINGS[name](text.strip()))
    except ValueError:
        return text.strip()


class ActionModule(Declared):
    def read(self) -> Json | None:
        return self.api.find(path("machines", self.args["name"]))

    def under_way(self) -> list[str]:
        found = self.read()
        return self.open_operations(found["id"]) if found and found["state"] in BUSY else []

    def decide(self, plan: Plan, found: Json | None) -> None:
        target = path("machines", self.args["name"])
        state = found["state"] if found else None
        if self.args["state"] == "decommissioned":
            if found and state not in ("DECOMMISSIONING", "DECOMMISSIONED"):
                plan.compare(found, {"state": "DECOMMISSIONED"})
                if found["disks"] and "erase_disks" not in self.args:
                    plan.refusals.append("decommissioning erases its disks; set erase_disks to true, or false if dead")
                plan.do(self.api.call, "POST", f"{target}/decommission", self.pick("erase_disks"))
            return
        if found and state in ("DECOMMISSIONING", "DECOMMISSIONED"):
            plan.require_same(found, {"state": self.args["state"]}, "its record is kept, so give it another name")
            return
        onboards = self.args["state"] == "onboarded" and state in (None, "REGISTERED", "ERROR")
        self._record(plan, found, is_retry=onboards and state == "ERROR")
        if onboards:
            plan.compare(found, {"state": "READY"})
            if not self.args.get("erase_disks"):
                plan.refusals.append("onboarding erases every local disk, so it needs erase_disks set to true")
            plan.do(self.api.call, "POST", f"{target}/onboard", {"erase_disks": True})

    def _record(self, plan: Plan, found: Json | None, is_retry: bool) -> None:
        if not found and (missing := [name for name in REQUIRED if name not in self.args]):
            raise MetalError(f"there is no machine {self.args['name']}; to register it, give {', '.join(missing)}")
        wanted = self.pick_but("bmc_password", "update_password", "erase_disks", *(["name"] if found else []))
        if "labels" in wanted:
            wanted["labels"] = labels.from_yaml(wanted["labels"])
        system_id = system_in(wanted.get("bmc_address", ""))
        if system_id:
            wanted.setdefault("bmc_system_id", system_id)
        changes = plan.compare(found, wanted | {key: _spelled(key, wanted[key]) for key in SPELLINGS.keys() & wanted})
        is_due = self.args["update_password"] == "always" or is_retry or "bmc_username" in changes
        if is_due and "bmc_password" in self.args:
            plan.compare(None, {"bmc_password": "(not shown)"})
            changes |= self.pick("bmc_password")
        if not found:
            plan.do(self.api.call, "POST", path("machines"), changes)
        elif changes:
            plan.do(self.api.call, "PATCH", path("machines", found["id"]), changes)

"""Whose BMC a tree belongs to, and what that vendor demands of an update's parameters."""

from enum import Enum, auto

import jmespath

from .trees import ROOT, Json, Tree

APPLY_TIME = "@Redfish.OperationApplyTime"
UPDATE_SERVICE = f"{ROOT}/UpdateService"


class Vendor(Enum):
    STANDARD = auto()
    DELL = auto()
    HPE = auto()
    LENOVO = auto()
    SUPERMICRO = auto()
    DGX = auto()
    GB200 = auto()


def vendor_of(tree: Tree) -> Vendor:
    if "Nvidia" in (tree.get(UPDATE_SERVICE, {}).get("Oem") or {}):
        return Vendor.GB200
    if "Supermicro" in (tree[ROOT].get("Oem") or {}):
        return Vendor.SUPERMICRO
    named = {"Dell": Vendor.DELL, "HPE": Vendor.HPE, "Lenovo": Vendor.LENOVO, "AMI": Vendor.DGX}
    return named.get(tree[ROOT].get("Vendor", ""), Vendor.STANDARD)


def _wanted_target(vendor: Vendor, component: str, kind: str) -> str | None:
    """Return how the one target of a pushed file must end, or None if the BMC takes no target."""
    is_on_the_baseboard = component.startswith("HGX_")
    if vendor is Vendor.SUPERMICRO:
        return {"bios": "/Bios", "bmc": "/Managers/"}.get(kind, f"/{component}")
    if vendor is Vendor.DGX:
        return "/FirmwareInventory/" + ("HGX_FW_BMC_0" if is_on_the_baseboard else component)
    if vendor is Vendor.GB200 and (is_on_the_baseboard or kind == "bios"):
        return "/Chassis/HGX_Chassis_0"
    if vendor is Vendor.GB200 and component.startswith("FW_"):
        return "/Chassis/BMC_0"
    return None


def objection_to_push(vendor: Vendor, parameters: Json, component: str, kind: str) -> str | None:
    """Return why this vendor's BMC refuses the UpdateParameters for a component, if it does."""
    targets = parameters.get("Targets")
    if vendor is Vendor.STANDARD:
        return None
    wanted = _wanted_target(vendor, component, kind)
    if wanted is None and targets != []:
        return "Targets must be an empty list."
    if wanted is not None and not (targets and all(wanted in target for target in targets)):
        return f"Targets must name {wanted}."
    if vendor is Vendor.DELL and not {APPLY_TIME, "Oem"} <= set(parameters):
        return f"{APPLY_TIME} and Oem are required."
    if vendor is not Vendor.DELL and parameters.get(APPLY_TIME, "Immediate") != "Immediate":
        return f"{APPLY_TIME} can only be Immediate."
    if vendor is Vendor.GB200 and not parameters.get("ForceUpdate"):
        return "The image is not newer than the installed one, and ForceUpdate is not set."
    return None


def keeps_bmc_settings(vendor: Vendor, parameters: Json) -> bool:
    """Return whether the BMC's accounts outlive its own update. Supermicro must be told to keep them."""
    return vendor is not Vendor.SUPERMICRO or bool(jmespath.search("Oem.Supermicro.BMC.PreserveCfg", parameters))

"""Small trees that differ from the lab's own as each vendor's update service does. The real ones are far larger."""

from dcsuite_lab.hardware import Spec
from dcsuite_lab.redfish import trees
from dcsuite_lab.redfish.components import INVENTORY
from dcsuite_lab.redfish.trees import ROOT, SYSTEM, collection, to
from dcsuite_lab.redfish.vendors import UPDATE_SERVICE

_INFO = f"{UPDATE_SERVICE}/SimpleUpdateActionInfo"
_INLINE = {"target": f"{UPDATE_SERVICE}/Actions/SimpleUpdate", "TransferProtocol@Redfish.AllowableValues": ["HTTP"]}
_BEHIND_INFO = {"target": f"{UPDATE_SERVICE}/Actions/SimpleUpdate", "@Redfish.ActionInfo": _INFO}
_PROTOCOL = {"Name": "TransferProtocol", "AllowableValues": ["HTTP", "HTTPS"]}


def _tree(root, service, components, simple_update=None, parameters=()):
    """`components` has the name of each, by its id."""
    tree = trees.generate(Spec("vendor", 1))
    tree[ROOT] |= root | {"UpdateService": to(UPDATE_SERVICE)}
    actions = {"#UpdateService.SimpleUpdate": simple_update} if simple_update else {}
    tree[UPDATE_SERVICE] = service | {"FirmwareInventory": to(INVENTORY), "Actions": actions}
    tree[_INFO] = {"Parameters": list(parameters)}
    return tree | collection(INVENTORY, {key: {"Name": name, "Version": "1.0"} for key, name in components.items()})


def _targets(*ids):
    return {"Name": "Targets", "AllowableValues": [f"{INVENTORY}/{one}" for one in ids]}


def dell():
    components = {
        "Current-159-1.0__BIOS.Setup.1-1": "BIOS",
        "Installed-159-1.0__BIOS.Setup.1-1": "BIOS",
        "Previous-159-0.9__BIOS.Setup.1-1": "BIOS",
        "Installed-25227-1.0__iDRAC.Embedded.1-1": "Integrated Dell Remote Access Controller",
    }
    service = {"MultipartHttpPushUri": f"{UPDATE_SERVICE}/MultipartUpload", "MaxImageSizeBytes": None}
    return _tree({"Vendor": "Dell", "Oem": {"Dell": {}}}, service, components, _INLINE)


def hpe():
    components = {"1": "iLO 5", "2": "System ROM", "3": "Redundant System ROM", "4": "An Ethernet adapter"}
    tree = _tree({"Vendor": "HPE", "Oem": {"Hpe": {}}}, {"Oem": {"Hpe": {"State": "Idle"}}}, components, _INLINE)
    del tree[SYSTEM]["LastResetTime"]
    return tree


def lenovo():
    components = {"BMC-Backup": "XCC", "BMC-Primary": "XCC", "UEFI": "UEFI", "UEFI-Pending": "UEFI"}
    service = {"MultipartHttpPushUri": "/mfwupdate", "MaxImageSizeBytes": 250_000_000}
    tree = _tree({"Vendor": "Lenovo"}, service, components, _BEHIND_INFO, [_PROTOCOL, _targets("BMC-Backup")])
    del tree[SYSTEM]["LastResetTime"]
    return tree


def supermicro():
    components = {name: name for name in ("BIOS", "BMC", "Golden_BIOS", "Staging_BIOS", "Backup_BMC")}
    service = {"MultipartHttpPushUri": f"{UPDATE_SERVICE}/upload"}
    return _tree({"Oem": {"Supermicro": {}}}, service, components, _BEHIND_INFO, [_PROTOCOL, _targets("BIOS", "BMC")])


def dgx():
    components = {name: name for name in ("HostBIOS_0", "HostBMC_0", "HGX_FW_BMC_0", "HGX_FW_GPU_1", "HGX_FW_GPU_2")}
    service = {"MultipartHttpPushUri": f"{UPDATE_SERVICE}/upload", "MaxImageSizeBytes": 400 << 20}
    tree = _tree({"Vendor": "AMI"}, service, components, _BEHIND_INFO, [_PROTOCOL | {"Required": True}])
    tree[SYSTEM]["Model"] = "DGXH100"
    return tree


def gb200():
    components = dict.fromkeys(("UEFI", "FW_BMC_0", "HGX_FW_GPU_1", "HGX_FW_GPU_2"), "Software Inventory")
    service = {"MultipartHttpPushUri": f"{UPDATE_SERVICE}/update-multipart", "Oem": {"Nvidia": {}}}
    tree = _tree({"Vendor": "NVIDIA", "Chassis": to(f"{ROOT}/Chassis")}, service, components)
    return tree | collection(f"{ROOT}/Chassis", {"BMC_0": {}, "HGX_Chassis_0": {}})


def lab():
    return trees.generate(Spec("vendor", 1))

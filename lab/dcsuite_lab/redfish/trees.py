"""The Redfish tree of a lab machine: URI to resource, like a captured one."""

from typing import Any

from ..hardware import Spec

Json = dict[str, Any]
Tree = dict[str, Json]

ROOT = "/redfish/v1"
SYSTEM = f"{ROOT}/Systems/Host"
MANAGER = f"{ROOT}/Managers/BMC"
CD = f"{MANAGER}/VirtualMedia/CD"
ACCOUNTS = f"{ROOT}/AccountService/Accounts"


def to(uri: str) -> Json:
    return {"@odata.id": uri}


def collection(uri: str, members: dict[str, Json]) -> Tree:
    listed = {f"{uri}/{name}": {"Id": name, **body} for name, body in members.items()}
    return {uri: {"Members": [to(member) for member in listed]}, **listed}


def cd_slot(uri: str | None) -> Json:
    """With its URI it has actions; without, it is filled by PATCH."""
    actions = {f"#VirtualMedia.{name}": {"target": f"{uri}/Actions/{name}"} for name in ("InsertMedia", "EjectMedia")}
    return {"MediaTypes": ["CD", "DVD"], "Image": None, "Inserted": False, "Actions": actions if uri else {}}


def generate(spec: Spec) -> Tree:
    healthy = {"Status": {"State": "Enabled", "Health": "OK"}}
    system = {
        "Manufacturer": "DC Suite lab",
        "Model": "Emulated server",
        "SerialNumber": spec.serial,
        "UUID": spec.uuid,
        "PowerState": "Off",
        "LastResetTime": "2026-01-01T00:00:00+00:00",
        "Status": {"State": "Enabled", "Health": "OK"},
        "MemorySummary": {"TotalSystemMemoryGiB": spec.memory_gib},
        "Processors": to(f"{SYSTEM}/Processors"),
        "EthernetInterfaces": to(f"{SYSTEM}/EthernetInterfaces"),
        "SecureBoot": to(f"{SYSTEM}/SecureBoot"),
        "BiosVersion": "1.0",
        "Links": {"ManagedBy": [to(MANAGER)]},
        "Boot": {
            "BootSourceOverrideEnabled": "Disabled",
            "BootSourceOverrideMode": "UEFI",
            "BootSourceOverrideTarget": "None",
            "BootSourceOverrideTarget@Redfish.AllowableValues": ["None", *spec.boot_targets, "BiosSetup"],
            **({"HttpBootUri": None} if spec.takes_boot_url else {}),
        },
        "Actions": {
            "#ComputerSystem.Reset": {
                "target": f"{SYSTEM}/Actions/ComputerSystem.Reset",
                "ResetType@Redfish.AllowableValues": ["On", "ForceOff", "ForceRestart", "GracefulShutdown"],
            }
        },
    }
    manager = {
        "FirmwareVersion": "1.0",
        "VirtualMedia": to(f"{MANAGER}/VirtualMedia"),
        "HostInterfaces": to(f"{MANAGER}/HostInterfaces"),
    }
    gpus = {
        f"GPU{n}": {"ProcessorType": "GPU", "Model": spec.gpu_model, "SerialNumber": spec.gpu_serial(n), **healthy}
        for n in range(spec.gpu_count)
    }
    tree = {
        ROOT: {
            "Id": "RootService",
            "RedfishVersion": "1.15.0",
            "Systems": to(f"{ROOT}/Systems"),
            "Managers": to(f"{ROOT}/Managers"),
            "AccountService": to(f"{ROOT}/AccountService"),
            "Links": {"Sessions": to(f"{ROOT}/SessionService/Sessions")},
        },
        **collection(f"{ROOT}/Systems", {"Host": system}),
        f"{SYSTEM}/SecureBoot": {"SecureBootEnable": spec.secure_boot},
        f"{ROOT}/AccountService": {"Accounts": to(ACCOUNTS)},
        **collection(ACCOUNTS, {"1": {"UserName": "admin", "RoleId": "Administrator", "Enabled": True}}),
        **collection(f"{ROOT}/Managers", {"BMC": manager}),
        **collection(f"{MANAGER}/HostInterfaces", {"1": {"InterfaceEnabled": False}}),
        **collection(f"{MANAGER}/VirtualMedia", {"CD": cd_slot(CD)} if "Cd" in spec.boot_targets else {}),
        **collection(f"{SYSTEM}/Processors", {"CPU0": {"ProcessorType": "CPU", **healthy}, **gpus}),
        **collection(f"{SYSTEM}/EthernetInterfaces", {f"NIC{n}": {"MACAddress": m} for n, m in enumerate(spec.macs)}),
    }
    return {uri: to(uri) | {"Name": uri.rpartition("/")[2]} | body for uri, body in tree.items()}

"""What each vendor's BMC wants to be told along with a firmware file.

The parameters of a push are those that NVIDIA's libredfish sends, except that a Dell is told to wait for the next
restart: with the apply time Immediate, iDRAC restarts the host by itself.
"""

from urllib.parse import urlsplit

from .access import Json
from .firmware import Component
from .session import allowed_values, link
from .system import Host

APPLY_TIME = "@Redfish.OperationApplyTime"
_SUPERMICRO_BIOS = {"BIOS": {"PreserveME": True, "PreserveNVRAM": True, "PreserveSMBIOS": True}}
_SUPERMICRO_BMC = {"BMC": {"PreserveCfg": True, "PreserveSdr": True, "PreserveSsl": True}}


def has_oem(resource: Json, vendor: str) -> bool:
    return vendor in (resource.get("Oem") or {})


def _is_dgx(host: Host) -> bool:
    return host.session.root.get("Vendor") == "AMI" and "DGX" in str(host.system.get("Model"))


def bmc_waits_for_a_restart(host: Host, service: Json) -> bool:
    """Return whether the BMC goes on with its old firmware until it is told to restart, as NVIDIA's do."""
    return _is_dgx(host) or has_oem(service, "Nvidia")


def _members_named(host: Host, collection: str | None, name: str) -> list[str]:
    uris = filter(None, map(link, host.session.entries(collection)))
    return [uri for uri in uris if uri.rstrip("/").endswith(f"/{name}")]


def _dells_apply_time(component: Component) -> Json:
    return {APPLY_TIME: "Immediate" if component.is_the("bmc") else "OnReset"}


def _for_supermicro(host: Host, components: list[Component]) -> Json:
    if components[0].is_the("bios"):
        return {"Targets": [link(host.system, "Bios")], "Oem": {"Supermicro": _SUPERMICRO_BIOS}}
    if components[0].is_the("bmc"):
        return {"Targets": [link(host.system, "Links.ManagedBy[0]")], "Oem": {"Supermicro": _SUPERMICRO_BMC}}
    return {"Targets": [component.uri for component in components]}


def _targets_on_grace(host: Host, component: Component) -> list[str]:
    """Return the chassis that a bundle is for. The UEFI of a GB200 comes with the baseboard's."""
    chassis = link(host.session.root, "Chassis")
    if component.id.startswith("HGX_") or component.is_the("bios"):
        return _members_named(host, chassis, "HGX_Chassis_0")
    return _members_named(host, chassis, "BMC_0") if component.id.startswith("FW_") else []


def for_push(host: Host, service: Json, components: list[Component]) -> Json:
    """Return the UpdateParameters of a multipart push."""
    root = host.session.root
    first = components[0]
    if has_oem(root, "Dell"):
        return {"Targets": [], "Oem": {}} | _dells_apply_time(first)
    if has_oem(service, "Nvidia"):
        return {"Targets": _targets_on_grace(host, first), "ForceUpdate": True}
    if has_oem(root, "Supermicro"):
        return _for_supermicro(host, components) | {APPLY_TIME: "Immediate"}
    if _is_dgx(host) and first.id.startswith("HGX_"):
        return {"Targets": _members_named(host, link(service, "FirmwareInventory"), "HGX_FW_BMC_0")}
    if _is_dgx(host):
        return {"Targets": [component.uri for component in components]}
    if root.get("Vendor") == "Lenovo":
        return {"Targets": [], APPLY_TIME: "Immediate"}
    return {"Targets": []}


def for_simple_update(host: Host, action: Json, components: list[Component], url: str) -> Json:
    """Return the body of a SimpleUpdate, with only those parameters that the BMC advertises."""
    session = host.session
    body: Json = {"ImageURI": url}
    if allowed_values(session, action, "TransferProtocol"):
        body["TransferProtocol"] = urlsplit(url).scheme.upper()
    allowed_targets = allowed_values(session, action, "Targets") or []
    targets = [component.uri for component in components if component.uri in allowed_targets]
    if targets:
        body["Targets"] = targets
    if has_oem(session.root, "Dell"):
        body |= _dells_apply_time(components[0])
    if has_oem(session.root, "Supermicro") and (components[0].is_the("bios") or components[0].is_the("bmc")):
        body["Oem"] = _for_supermicro(host, components)["Oem"]
    return body

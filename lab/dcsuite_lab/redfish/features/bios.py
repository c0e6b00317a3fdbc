"""BIOS attributes. A change is pending until the host next starts."""

import jmespath

from ..exchange import Request, Response, error
from ..service import Service
from ..trees import ROOT, SYSTEM, Json, collection, to
from ..vendors import Vendor, vendor_of
from . import Feature

REGISTRY_NAME = "BiosAttributeRegistry.1.0.0"
REGISTRY = f"{ROOT}/Registries/{REGISTRY_NAME}/Content"
_ETAG = '"bios"'


def _choice(*values: str) -> Json:
    return {"Type": "Enumeration", "DefaultValue": values[0], "Value": [{"ValueName": value} for value in values]}


_ATTRIBUTES: dict[str, Json] = {
    "HyperThreading": _choice("Enabled", "Disabled"),
    "Iommu": _choice("Enabled", "Disabled"),
    "PowerProfile": _choice("Performance", "Balanced"),
    "NumaNodesPerSocket": {"Type": "Integer", "DefaultValue": 1, "LowerBound": 1, "UpperBound": 4},
    "QuietBoot": {"Type": "Boolean", "DefaultValue": False},
    "ProcessorCores": {"Type": "Integer", "DefaultValue": 2, "ReadOnly": True},
    "SerialNumber": {"Type": "String", "DefaultValue": "", "ReadOnly": True},
    "SetupPassword": {"Type": "Password", "DefaultValue": None},
}


def _fits(value: object, entry: Json) -> bool:
    if "Value" in entry:
        return value in [choice["ValueName"] for choice in entry["Value"]]
    if "LowerBound" in entry:
        return value in range(entry["LowerBound"], entry["UpperBound"] + 1)
    return not entry.get("ReadOnly")


class Bios(Feature):
    def __init__(self, service: Service, resource: Json, settings_uri: str) -> None:
        self.attributes: Json = resource["Attributes"]  # root on the host can change these, and what is pending
        self.pending: Json = {}
        self.ignored: set[str] = set()  # attributes whose change the BMC takes, and the firmware drops
        self._has_job = False  # Dell applies only what a job has been made for
        self._vendor = vendor_of(service.tree)
        self._settings_uri = settings_uri.rstrip("/")

    def answer(self, request: Request) -> Response | None:
        if request.path.rstrip("/") != self._settings_uri:
            return None
        if request.method == "PATCH":
            return self._patch(request)
        lists_all = self._vendor in (Vendor.HPE, Vendor.LENOVO, Vendor.DGX)
        shown = self.attributes | self.pending if lists_all else dict(self.pending)
        body = to(self._settings_uri) | {"Id": "Settings", "Name": "Pending BIOS settings", "Attributes": shown}
        return Response(200, body, {"ETag": _ETAG})

    def _patch(self, request: Request) -> Response:
        if self._vendor is Vendor.DGX and request.headers.get("if-match") != _ETAG:
            return error(428, "Ami.1.0.PreconditionHeaderMissing")
        if self._has_job:
            return error(400, "IDRAC.2.8.SYS011", "Pending values are already committed to a job.")
        makes_a_job = "@Redfish.SettingsApplyTime" in request.body
        if makes_a_job and self._vendor is not Vendor.DELL:
            return error(400, "Base.1.0.PropertyUnknown", "The property @Redfish.SettingsApplyTime is unknown.")
        changes = request.body.get("Attributes") or {}
        for name, value in changes.items():
            if name not in self.attributes:
                return error(400, "Base.1.0.PropertyUnknown", f"The property {name} is unknown.", name)
            has_its_type = self.attributes[name] is None or type(value) is type(self.attributes[name])
            if not (has_its_type and _fits(value, _ATTRIBUTES.get(name, {}))):
                return error(400, "Base.1.0.PropertyValueNotInList", f"{value} is not allowed for {name}.", name)
        self.pending.update(changes)
        self._has_job = makes_a_job
        return Response(202 if makes_a_job else 204)

    def host_starts(self) -> None:
        if self._vendor is Vendor.DELL and not self._has_job:
            return
        self.attributes.update({name: value for name, value in self.pending.items() if name not in self.ignored})
        self.pending.clear()
        self._has_job = False


def _add_bios(service: Service) -> None:
    uri = f"{SYSTEM}/Bios"
    attributes = {name: entry["DefaultValue"] for name, entry in _ATTRIBUTES.items()}
    service.system["Bios"] = to(uri)
    service.tree[uri] = to(uri) | {
        "Id": "Bios",
        "Name": "BIOS",
        "AttributeRegistry": REGISTRY_NAME,
        "Attributes": attributes | {"SerialNumber": service.system.get("SerialNumber")},
        "@Redfish.Settings": {"SettingsObject": to(f"{uri}/Settings")},
    }
    file = {
        "Name": "BIOS attributes",
        "Registry": REGISTRY_NAME,
        "Languages": ["en"],
        "Location": [{"Language": "en", "Uri": REGISTRY}],
    }
    service.tree[ROOT]["Registries"] = to(f"{ROOT}/Registries")
    service.tree.update(collection(f"{ROOT}/Registries", {REGISTRY_NAME: file}))
    service.tree[f"{ROOT}/Registries"]["Name"] = "Registries"
    service.tree[REGISTRY] = {
        "@odata.type": "#AttributeRegistry.v1_3_6.AttributeRegistry",
        "Id": REGISTRY_NAME,
        "Name": "BIOS attributes",
        "Language": "en",
        "OwningEntity": "DC Suite lab",
        "RegistryVersion": "1.0.0",
        "RegistryEntries": {"Attributes": [{"AttributeName": name} | entry for name, entry in _ATTRIBUTES.items()]},
    }


def install(service: Service) -> None:
    if SYSTEM in service.tree and "Bios" not in service.system:
        _add_bios(service)
    uri = (jmespath.search('Bios."@odata.id"', service.system) or "").rstrip("/")
    in_another_case = service.at(uri.replace("/systems/", "/Systems/"))  # iLO's own link needs the case ignored
    resource = service.at(uri) or in_another_case or {}
    settings_uri = jmespath.search('"@Redfish.Settings".SettingsObject."@odata.id"', resource)
    if settings_uri and resource.get("Attributes"):
        service.tree[uri] = resource
        service.features.append(Bios(service, resource, settings_uri))

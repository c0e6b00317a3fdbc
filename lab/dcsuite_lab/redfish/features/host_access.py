"""Each vendor's switches for the host's ways into the BMC, and the lockdown that blocks all other changes."""

from collections.abc import Iterator
from typing import Any

from ..exchange import Request, Response, error
from ..service import Service
from ..trees import Json
from . import Feature

Keys = tuple[str, ...]
_WORDS = ("Enabled", "Disabled")
_FLAGS = (True, False)
_DELL_LOCKDOWN = ("Attributes", "Lockdown.1.SystemLockdown")
_SUPERMICRO_LOCKDOWN = ("SysLockdownEnabled",)
_DELL_PASS_THROUGH = ("Attributes", "OS-BMC.1.AdminState")
_VIRTUAL_NIC = ("Oem", "Hpe", "VirtualNICEnabled")
_INTERFACE = ("InterfaceEnabled",)
_SWITCHES: dict[Keys, tuple[Any, ...]] = {
    _DELL_LOCKDOWN: _WORDS,
    _DELL_PASS_THROUGH: _WORDS,
    ("Attributes", "Racadm.1.Enable"): _WORDS,
    ("Attributes", "LocalSecurity.1.LocalConfig"): _WORDS,
    _VIRTUAL_NIC: _FLAGS,
    ("Oem", "Hpe", "KcsEnabled"): _FLAGS,
    ("Oem", "Lenovo", "KCSEnabled"): _FLAGS + _WORDS,
    _SUPERMICRO_LOCKDOWN: _FLAGS,
    ("Privilege",): ("Administrator", "Operator", "User", "Callback"),
    _INTERFACE: _FLAGS,
    ("CredentialBootstrapping", "Enabled"): _FLAGS,
    ("CredentialBootstrapping", "EnableAfterReset"): _FLAGS,
}


def _leaves(body: Json, above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in body.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _holder(resource: Json, keys: Keys) -> Json:
    for key in keys[:-1]:
        resource = resource.get(key) or {}
    return resource


class HostAccess(Feature):
    def __init__(self, service: Service) -> None:
        self._service = service

    @property
    def is_locked_down(self) -> bool:
        return any(
            _holder(resource, keys).get(keys[-1]) in (True, "Enabled")
            for resource in self._service.tree.values()
            for keys in (_DELL_LOCKDOWN, _SUPERMICRO_LOCKDOWN)
        )

    def answer(self, request: Request) -> Response | None:
        resource = self._service.at(request.path)
        if request.method != "PATCH" or resource is None:
            return None
        changes = dict(_leaves(request.body))
        if changes.keys() - {_DELL_LOCKDOWN, _SUPERMICRO_LOCKDOWN} and self.is_locked_down:
            return error(400, "IDRAC.2.8.SYS425", "Unable to complete the operation: the system is in lockdown mode.")
        if not changes or changes.keys() - _SWITCHES.keys():
            return None
        for keys, value in changes.items():
            held = _holder(resource, keys).get(keys[-1])
            if held is None:
                return error(400, "Base.1.0.PropertyUnknown")
            if value not in _SWITCHES[keys] or type(value) is not type(held):
                return error(400, "Base.1.0.PropertyValueTypeError", f"{value} is not allowed for {keys[-1]}.")
            _holder(resource, keys)[keys[-1]] = value
            if keys in (_DELL_PASS_THROUGH, _VIRTUAL_NIC) or (keys == _INTERFACE and "ToHost" in request.path):
                self._show_in_host_interfaces(value in (True, "Enabled"))
        return Response(204)

    def _show_in_host_interfaces(self, is_enabled: bool) -> None:
        """A vendor's own switch and the standard resource are one setting."""
        for uri, resource in self._service.tree.items():
            if "/HostInterfaces/" in uri and "InterfaceEnabled" in resource:
                resource["InterfaceEnabled"] = is_enabled


def install(service: Service) -> None:
    service.features.insert(0, HostAccess(service))  # first, since a lockdown blocks what the others would do

"""The firmware that a machine runs. Inventories also list backup and pending images, which are left out here."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from urllib.parse import unquote

from . import refusals
from .access import BmcError
from .inventory import text
from .session import link
from .system import Host

# What each vendor calls the two components that every server has, in an id or a name.
_ALIASES = {
    "bios": re.compile(r"BIOS|BIOS Firmware|UEFI|System ROM|HostBIOS_\d+|Node\d+\.BIOS"),
    "bmc": re.compile(
        r"BMC|BMC-Primary|iDRAC\.Embedded.*|Integrated .*Remote Access Controller|iLO \d+|(Host|FW_)BMC_\d+"
    ),
}
_PENDING = re.compile(r"^Available-|pending", re.IGNORECASE)
_SPARE = re.compile(r"^(Previous|Current)-|backup|golden|staging|^Recovery$|^Redundant ", re.IGNORECASE)
_DELLS_ID = re.compile(r"(?:Installed|Available)-(?P<number>\d+)-.*?(?:__(?P<device>.+))?")


@dataclass(frozen=True)
class Component:
    id: str  # unlike the BMC's own on a Dell, it does not change with the version
    name: str | None
    version: str | None  # None if the BMC does not show it
    updateable: bool | None
    uri: str

    def is_the(self, alias: str) -> bool:
        """Return whether this is the `bios` or the `bmc`."""
        return any(_ALIASES[alias].fullmatch(word or "") for word in (self.id, self.name))


def _last_segment(uri: str) -> str:
    return unquote(uri.rstrip("/").rpartition("/")[2])


def _lasting_id(uri: str) -> str:
    dells = _DELLS_ID.fullmatch(_last_segment(uri))
    return (dells["device"] or dells["number"]) if dells else _last_segment(uri)


def _listed(host: Host) -> list[str]:
    session = host.session
    service = session.read_if_present(link(session.root, "UpdateService"))
    return [uri for uri in map(link, session.entries(link(service, "FirmwareInventory"))) if uri]


def _read(host: Host, uris: list[str]) -> list[Component]:
    """Read components. One that errs, as a DGX's baseboard does while the host is off, has no version."""
    found = []
    for uri in uris:
        reply = host.session.request("GET", uri)
        if not refusals.is_absent(reply):
            body = reply.body
            name = text(body.get("Name"))
            found.append(Component(_lasting_id(uri), name, text(body.get("Version")), body.get("Updateable"), uri))
    return found


def _without_an_inventory(host: Host) -> list[Component]:
    manager = next(host.managers(), {})
    return [
        Component("BIOS", "BIOS", text(host.refresh().get("BiosVersion")), None, host.uri),
        Component("BMC", "BMC", text(manager.get("FirmwareVersion")), None, manager.get("@odata.id", "")),
    ]


def installed(host: Host, ids: Collection[str] | None = None) -> list[Component]:
    """Return the components that run, or those of them with these ids. Each costs a request."""
    listed = _listed(host)
    if not listed:
        return [component for component in _without_an_inventory(host) if ids is None or component.id in ids]
    running = [uri for uri in listed if not (_PENDING.search(_last_segment(uri)) or _SPARE.search(_last_segment(uri)))]
    found = _read(host, [uri for uri in running if ids is None or _lasting_id(uri) in ids])
    return [component for component in found if not _SPARE.search(component.name or "")]


def pending(host: Host) -> list[Component]:
    """Return the images that Dell and Lenovo show as waiting to run, each under the id of its component."""
    found = _read(host, [uri for uri in _listed(host) if _PENDING.search(_last_segment(uri))])
    return [replace(image, id=image.id.removesuffix("-Pending")) for image in found]


def versions(host: Host) -> dict[str, str]:
    return {component.id: component.version for component in installed(host) if component.version}


def matching(components: list[Component], wanted: str) -> list[Component]:
    """Return the components that `bios`, `bmc`, an id, a name, or a pattern of ids or names stands for."""
    if wanted.lower() in _ALIASES:
        return [component for component in components if component.is_the(wanted.lower())]
    exact = [component for component in components if wanted in (component.id, component.name)]
    return exact or [one for one in components if fnmatchcase(one.id, wanted) or fnmatchcase(one.name or "", wanted)]


def select(components: list[Component], wanted: str) -> list[Component]:
    """Return what `matching` does, and raise if that is nothing."""
    found = matching(components, wanted)
    if not found:
        known = ", ".join(component.id for component in components)
        raise BmcError(f"the machine has no firmware component {wanted!r}. It has: {known}")
    return found


def differing(components: list[Component], wanted: str, version: str) -> list[Component]:
    """Return those of the wanted components that do not show this version."""
    return [component for component in select(components, wanted) if component.version != version]

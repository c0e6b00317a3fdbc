"""BIOS attributes. A change is pending until the host next starts, and done when it reads back after that.

Passwords among the attributes are left out of everything that is read, and refused in what is wanted: they do not
read back, so nobody could tell whether they are set.
"""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import jmespath

from ..waiting import attempts
from . import power
from .access import BmcError, Json, LoginRefused, Unreadable
from .session import link
from .settling import SETTING_SECONDS, send_until_taken
from .system import Host
from .update_parameters import has_oem

_SECRET = re.compile(r"(passw(or)?d|passphrase|pwd|secret)(?!status|check)", re.IGNORECASE)
# What names one machine or reports on it. Lenovo also puts a NIC's address into the names of its attributes.
_OF_ONE_MACHINE = re.compile(
    r"(?i:serial_?n(um|o)|(service|asset)_?tag(?!prot)|uuid|guid|wwp?n|mac_?addr|(server|host|initiator)_?name$"
    r"|(bios|cpld|firmware|compliance|efi)_?version|microcode)|MeVersion|_[0-9A-F]{12}_"
)
_SETTINGS_OBJECT = '"@Redfish.Settings".SettingsObject'
_DELLS_JOB_EXISTS = "SYS011"


class NoAttributes(BmcError):
    """The BMC shows no BIOS attributes at all."""


class EarlierChangesPending(BmcError):
    """A Dell takes no change while it has a job for others."""


@dataclass(frozen=True)
class Settings:
    current: Json
    pending: Json  # only what will change at the next start


def is_secret(name: str) -> bool:
    return bool(_SECRET.search(name))


def _shown(resource: Json) -> Json:
    attributes = resource.get("Attributes") or {}
    return {name: value for name, value in attributes.items() if not is_secret(name) and "@" not in name}


def _resource(host: Host) -> Json:
    resource = host.session.read_if_present(link(host.system, "Bios"))
    if not resource.get("Attributes"):
        raise NoAttributes(
            f"{host.session.name} shows no BIOS attributes. Some need a licence for that, or the host started once"
        )
    return resource


def _settings(host: Host, resource: Json) -> Settings:
    """Read what is pending. HPE, Lenovo and AMI list every attribute there, and the others only the changes."""
    current = _shown(resource)
    listed = _shown(host.session.read_if_present(link(resource, _SETTINGS_OBJECT)))
    return Settings(current, {name: value for name, value in listed.items() if value != current.get(name)})


def read(host: Host) -> Settings:
    return _settings(host, _resource(host))


def _registry(host: Host, resource: Json) -> dict[str, Json]:
    """Return what the BMC says of each attribute's values, which is nothing on those that publish no registry."""
    session = host.session
    name = str(resource.get("AttributeRegistry")).partition(".")[0]
    files = filter(None, map(link, session.entries(link(session.root, "Registries"))))
    try:
        file = session.peek(next((uri for uri in files if name in uri), None))
    except Unreadable:  # the BMC still judges what it is sent
        return {}
    registry = session.peek(jmespath.search("Location[?Uri] | [0].Uri | not_null(extref, @)", file))
    entries = jmespath.search("RegistryEntries.Attributes[?AttributeName]", registry) or []
    return {entry["AttributeName"]: entry for entry in entries}


def portable(attributes: Json) -> Json:
    """Return the attributes that can be the same on every machine of a model."""
    return {
        name: value
        for name, value in attributes.items()
        if value is not None and not is_secret(name) and not _OF_ONE_MACHINE.search(name)
    }


def capture(host: Host) -> Json:
    """Return the portable attributes, without those that the BMC's registry calls read-only."""
    resource = _resource(host)
    registry = _registry(host, resource)
    attributes = portable(_shown(resource))
    return {name: value for name, value in attributes.items() if not registry.get(name, {}).get("ReadOnly")}


def _in_the_type_of(current: Any, wanted: Any) -> Any:
    """Convert between text and numbers, since surveys and command lines give only text, and YAML makes numbers."""
    if isinstance(current, bool):
        return {"true": True, "false": False}.get(str(wanted).lower(), wanted)
    if isinstance(current, int) and re.fullmatch(r"-?[0-9]+", str(wanted)):
        return int(wanted)
    if isinstance(current, str) and isinstance(wanted, int) and not isinstance(wanted, bool):
        return str(wanted)
    return wanted


def differences(current: Json, wanted: Json) -> dict[str, Json]:
    """Return the found and the wanted value of each attribute that differs. One that is missing is found as None."""
    typed = {name: _in_the_type_of(current.get(name), value) for name, value in wanted.items() if not is_secret(name)}
    return {
        name: {"found": current.get(name), "wanted": value}
        for name, value in typed.items()
        if name not in current or current[name] != value
    }


def _objection(name: str, current: Any, value: Any, entry: Json) -> str | None:
    if isinstance(current, str) and isinstance(value, bool):
        return f"{name} takes text such as {current!r}, not {value}. In YAML, put On, Off, Yes and No in quotes"
    if current is not None and not isinstance(value, type(current)):
        return f"{name} takes a value such as {current!r}, not {value!r}"
    choices = jmespath.search("Value[].ValueName", entry)
    if choices and value not in choices + jmespath.search("Value[].ValueDisplayName", entry):
        return f"{name} cannot be {value!r}, only {', '.join(map(str, choices))}"
    lowest = entry.get("LowerBound")
    highest = entry.get("UpperBound")
    if isinstance(value, int) and lowest is not None and highest is not None and not lowest <= value <= highest:
        return f"{name} cannot be {value}, only {lowest} to {highest}"
    return None


def _refuse_bad_names(host: Host, current: Json, wanted: Json) -> None:
    problems = []
    for name in wanted:
        if is_secret(name):
            problems.append(f"{name} is a password, which does not read back and is not set this way")
        elif name not in current:
            similar = get_close_matches(name, current, n=3)
            problems.append(f"there is no attribute {name}" + (f" (similar: {', '.join(similar)})" if similar else ""))
    if problems:
        raise BmcError(f"{host.session.name} was not asked to change its BIOS: {'; '.join(problems)}")


@dataclass(frozen=True)
class Plan:
    settings: Settings
    to_send: Json  # what is not wanted as it would be after the next start
    needs_a_start: bool
    settings_uri: str


def plan(host: Host, wanted: Json) -> Plan:
    """Work out what to send, and raise with every unknown attribute or every wrong value. This changes nothing."""
    resource = _resource(host)
    settings = _settings(host, resource)
    _refuse_bad_names(host, settings.current, wanted)
    coming = settings.current | settings.pending
    to_send = {name: difference["wanted"] for name, difference in differences(coming, wanted).items()}
    registry = _registry(host, resource) if to_send else {}
    found = (_objection(name, coming[name], value, registry.get(name, {})) for name, value in to_send.items())
    problems = "; ".join(filter(None, found))
    if problems:
        raise BmcError(f"{host.session.name} was not asked to change its BIOS: {problems}")
    needs_a_start = bool(differences(settings.current, wanted))
    return Plan(settings, to_send, needs_a_start, link(resource, _SETTINGS_OBJECT) or resource["@odata.id"])


def _send(host: Host, planned: Plan) -> None:
    session = host.session
    body: Json = {"Attributes": planned.to_send}
    if has_oem(session.root, "Dell"):  # without it iDRAC makes no job, and the changes stay pending for ever
        body["@Redfish.SettingsApplyTime"] = {"ApplyTime": "OnReset"}
    reply = session.patch(planned.settings_uri, body)
    if not reply.ok and reply.mentions(_DELLS_JOB_EXISTS):
        raise EarlierChangesPending(
            f"{session.name} takes no BIOS change until those that are pending have been applied. Restart the host"
        )
    session.expect(reply, f"take the BIOS attributes {', '.join(list(planned.to_send)[:10])}")


def stage(host: Host, wanted: Json) -> bool:
    """Make the wanted attributes pending, also over another's pending change. Return whether they need a start."""
    planned = plan(host, wanted)
    if not planned.to_send:
        return planned.needs_a_start

    def not_taken() -> list[str]:
        settings = read(host)
        return list(differences(settings.current | settings.pending, wanted))

    send_until_taken(lambda: _send(host, planned), lambda: not not_taken(), 2 * SETTING_SECONDS, SETTING_SECONDS)
    if all(not_taken() for _ in attempts(SETTING_SECONDS)):
        raise BmcError(f"{host.session.name} accepted the BIOS attributes, but dropped {', '.join(not_taken())}")
    return planned.needs_a_start


def _restart_until_shown(host: Host, wanted: Json, timeout_seconds: float, graceful: bool) -> None:
    host.refresh()
    power.reboot(host, timeout_seconds, graceful)
    for _ in attempts(timeout_seconds, longest_pause=15):
        try:
            left = differences(_shown(_resource(host)), wanted)
        except LoginRefused:
            raise
        except BmcError as error:  # some show nothing while the firmware starts
            problem = str(error)
            continue
        if not left:
            return
        problem = "; ".join(f"{name} is {one['found']!r}, not {one['wanted']!r}" for name, one in left.items())
    raise BmcError(f"{host.session.name} does not show the BIOS change {timeout_seconds:g} s after a start: {problem}")


def apply(host: Host, wanted: Json, timeout_seconds: float, graceful: bool = False) -> None:
    """Stage the attributes, start or restart the host if they need it, and wait until they read back."""
    try:
        needs_a_start = stage(host, wanted)
    except EarlierChangesPending:
        _restart_until_shown(host, read(host).pending, timeout_seconds, graceful)
        needs_a_start = stage(host, wanted)
    if needs_a_start:
        _restart_until_shown(host, wanted, timeout_seconds, graceful)

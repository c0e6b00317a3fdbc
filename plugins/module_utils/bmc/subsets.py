"""The parts of bmc_info that cost many requests, so that they are read only when asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

import jmespath

from . import bios as bios_attributes
from . import firmware as firmware_inventory
from .access import Json, StillBusy, Unreadable
from .inventory import gpus, health, positive, present, text
from .session import Session, link, links
from .system import RESET, Host, read_other_system

MAX_SENSORS = 400
MAX_EVENTS = 100
MAX_CHASSIS = 80  # a GB200 tray lists about 50


def _unless_broken(found: Iterable[Json]) -> Iterator[Json]:
    """Go on without one of many collections that always fails. One that is only busy is still an error."""
    try:
        yield from found
    except StillBusy:
        raise
    except Unreadable:
        return


def own_chassis(host: Host) -> Iterable[Json]:
    session = host.session
    uris = links(host.system, "Links.Chassis") or map(link, islice(session.entries(link(session.root, "Chassis")), 8))
    return map(session.peek, uris)


def disks(host: Host) -> list[Json]:
    session = host.session
    uris = dict.fromkeys(
        uri for storage in session.members(link(host.system, "Storage")) for uri in links(storage, "Drives")
    )
    drives = [session.peek(uri) for uri in uris] or [
        drive
        for storage in session.members(link(host.system, "SimpleStorage"))
        for drive in storage.get("Devices") or []
    ]
    return [
        {
            "name": text(drive.get("Name")),
            "model": text(drive.get("Model")),
            "serial": text(drive.get("SerialNumber")),
            "size_bytes": positive(drive.get("CapacityBytes")),
            "media_type": text(drive.get("MediaType")),
            "protocol": text(drive.get("Protocol")),
            "health": health(drive),
        }
        for drive in drives
        if drive and present(drive)
    ]


def firmware(host: Host) -> list[Json]:
    session = host.session
    listed = session.entries(link(session.peek(link(session.root, "UpdateService")), "FirmwareInventory"))
    # Dell lists each part again as Current, and its rollback and staged images as Previous and Available.
    uris = [uri for uri in map(link, listed) if uri and not re.search(r"/(Previous|Available|Current)-[^/]*$", uri)]
    found = [(part.get("Id"), part.get("Name"), part.get("Version")) for part in map(session.peek, uris) if part]
    found = found or [("BIOS", "BIOS", host.system.get("BiosVersion"))] + [
        (manager.get("Id"), manager.get("Name"), manager.get("FirmwareVersion")) for manager in host.managers()
    ]
    return [
        {"id": str(key), "name": text(name), "version": text(version)} for key, name, version in found if text(version)
    ]


def components(host: Host) -> list[Json]:
    """Return the firmware that runs, under the ids that `bmc_firmware` takes."""
    return [asdict(component) for component in firmware_inventory.installed(host)]


def bios(host: Host) -> Json | None:
    try:
        return asdict(bios_attributes.read(host))
    except bios_attributes.NoAttributes:
        return None


def _chassis_of_the_host(host: Host) -> list[Json]:
    """Return every chassis but those of other nodes in the same enclosure. Boards and trays are chassis too."""
    session = host.session
    own = links(host.system, "Links.Chassis")
    listed = filter(None, map(link, session.entries(link(session.root, "Chassis"))))
    uris = {uri.rstrip("/"): uri for uri in (*own, *listed)}
    other_systems = (read_other_system(session, uri) for uri in host.other_uris)
    other_nodes = [system for system in other_systems if jmespath.search(RESET, system)]
    foreign = {uri for node in other_nodes for uri in links(node, "Links.Chassis")} - set(own)
    found = [session.peek(uri) for uri in islice(uris.values(), MAX_CHASSIS) if uri not in foreign]
    return [chassis for chassis in found if link(chassis, "Links.ContainedBy") not in foreign]


def _reading(sensor: Json, value: Any, unit: Any) -> Json:
    name = text(sensor.get("Name")) or text(sensor.get("FanName"))
    number = value if isinstance(value, int | float) else None
    return {"name": name, "reading": number, "unit": text(unit), "health": health(sensor)}


def _readings_in_thermal_and_power(session: Session, chassis: Json) -> list[Json]:
    thermal = session.peek(link(chassis, "Thermal"))
    power = session.peek(link(chassis, "Power"))
    kinds = (
        (thermal.get("Temperatures"), "ReadingCelsius", "Cel"),
        (thermal.get("Fans"), "Reading", None),
        (power.get("Voltages"), "ReadingVolts", "V"),
        (power.get("PowerControl"), "PowerConsumedWatts", "W"),
    )
    return [
        _reading(sensor, sensor.get(key), unit or sensor.get("ReadingUnits"))
        for listed, key, unit in kinds
        for sensor in listed or []
        if sensor and present(sensor)
    ]


def _readings(session: Session, chassis: Json) -> Iterable[Json]:
    """Thermal and Power give all readings in two requests. Newer BMCs have only a resource for each sensor."""
    singly = _unless_broken(session.members(link(chassis, "Sensors")))
    return _readings_in_thermal_and_power(session, chassis) or (
        _reading(sensor, sensor.get("Reading"), sensor.get("ReadingUnits"))
        for sensor in singly
        if sensor and present(sensor)
    )


def sensors(host: Host) -> list[Json]:
    found = (reading for chassis in _chassis_of_the_host(host) for reading in _readings(host.session, chassis))
    return list(islice(found, MAX_SENSORS))


def entry_message(entry: Json) -> str | None:
    return text(entry.get("Message")) or text(entry.get("MessageId"))


def event_logs(host: Host, owner: Json) -> Iterator[tuple[str, list[Json]]]:
    """Yield the name and the entries of each log about hardware that a system, a manager or a chassis has."""
    session = host.session
    for uri in filter(None, map(link, _unless_broken(session.entries(link(owner, "LogServices"))))):
        name = uri.rstrip("/").rsplit("/", 1)[-1]
        if not re.fullmatch(r"(?i)sel|iml|event(log)?|(platform|standard)log|logs?\d*", name):
            continue
        entries = list(_unless_broken(session.entries(link(session.peek(uri), "Entries"))))
        whole = [entry for entry in entries if entry_message(entry)]
        yield name, [entry for entry in whole or map(session.peek, map(link, entries[-MAX_EVENTS:])) if entry]


def event_log(host: Host) -> list[Json]:
    """The newest entries of the logs about hardware, newest first."""
    owners = (host.system, *host.managers(), *own_chassis(host))
    found = [(name, entry) for owner in owners for name, entries in event_logs(host, owner) for entry in entries]
    events = [
        {
            "log": name,
            "created": text(entry.get("Created")),
            "severity": text(entry.get("Severity")),
            "message": entry_message(entry),
        }
        for name, entry in found
    ]
    return sorted(events, key=lambda event: event["created"] or "", reverse=True)[:MAX_EVENTS]


def security(host: Host) -> Json:
    """What a tenant with root could change in-band, and the doors that allow it. Unreadable is None."""
    session = host.session
    listed = list(session.members(link(session.peek(link(session.root, "AccountService")), "Accounts")))
    accounts = [
        {"username": account["UserName"], "role": account.get("RoleId"), "enabled": account.get("Enabled")}
        for account in listed
        if account.get("UserName")
    ]
    doors = [door for manager in host.managers() for door in session.members(link(manager, "HostInterfaces")) if door]

    def any_door(query: str) -> bool | None:
        answers = [answer for door in doors if (answer := jmespath.search(query, door)) is not None]
        return any(answers) if answers else None

    return {
        "accounts": accounts if accounts and all(listed) else None,
        "secure_boot": session.peek(link(host.system, "SecureBoot")).get("SecureBootEnable"),
        "host_interface": any_door("InterfaceEnabled"),
        "credential_bootstrapping": any_door(
            "CredentialBootstrapping.Enabled || CredentialBootstrapping.EnableAfterReset"
        ),
    }


SUBSETS: dict[str, Callable[[Host], Any]] = {
    read.__name__: read for read in (disks, firmware, components, bios, gpus, sensors, event_log, security)
}

"""The parts of bmc_info that cost many requests, so that they are read only when asked for."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import jmespath

from .access import Json
from .inventory import health, positive, present, text
from .session import link, links
from .system import Host

MAX_SENSORS = 400
MAX_EVENTS = 100


def _chassis(host: Host) -> Iterable[Json]:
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


def sensors(host: Host) -> list[Json]:
    """Thermal and Power give all readings in two requests. Newer BMCs have only a resource for each sensor."""
    session = host.session
    found = []

    def add(sensor: Json, reading: Any, unit: Any) -> None:
        if sensor and present(sensor):
            name = text(sensor.get("Name")) or text(sensor.get("FanName"))
            number = reading if isinstance(reading, int | float) else None
            found.append({"name": name, "reading": number, "unit": text(unit), "health": health(sensor)})

    chassis = list(_chassis(host))
    for one in chassis:
        thermal = session.peek(link(one, "Thermal"))
        power = session.peek(link(one, "Power"))
        for sensor in thermal.get("Temperatures") or []:
            add(sensor, sensor.get("ReadingCelsius"), "Cel")
        for sensor in thermal.get("Fans") or []:
            add(sensor, sensor.get("Reading"), sensor.get("ReadingUnits"))
        for sensor in power.get("Voltages") or []:
            add(sensor, sensor.get("ReadingVolts"), "V")
        for sensor in power.get("PowerControl") or []:
            add(sensor, sensor.get("PowerConsumedWatts"), "W")
    if not found:
        every = session.members(link(session.root, "Chassis"))
        for sensor in islice((one for box in every for one in session.members(link(box, "Sensors"))), MAX_SENSORS):
            add(sensor, sensor.get("Reading"), sensor.get("ReadingUnits"))
    return found


def _message(entry: Json) -> str | None:
    return text(entry.get("Message")) or text(entry.get("MessageId"))


def event_log(host: Host) -> list[Json]:
    """The newest entries of the logs about hardware, newest first."""
    session = host.session
    found = []
    for owner in (host.system, *host.managers(), *_chassis(host)):
        for uri in filter(None, map(link, session.entries(link(owner, "LogServices")))):
            name = uri.rstrip("/").rsplit("/", 1)[-1]
            if not re.fullmatch(r"(?i)sel|iml|event(log)?|(platform|standard)log|logs?\d*", name):
                continue
            entries = list(session.entries(link(session.peek(uri), "Entries")))
            whole = [entry for entry in entries if _message(entry)]
            found += [(name, entry) for entry in whole or map(session.peek, map(link, entries[-MAX_EVENTS:])) if entry]
    events = [
        {
            "log": name,
            "created": text(entry.get("Created")),
            "severity": text(entry.get("Severity")),
            "message": _message(entry),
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
    read.__name__: read for read in (disks, firmware, sensors, event_log, security)
}

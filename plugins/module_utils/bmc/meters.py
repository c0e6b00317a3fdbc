"""What a whole machine draws, and how warm the air is that it takes in. A value that is unknown is None."""

import re
from itertools import chain, islice
from typing import Any

import jmespath

from .access import Json
from .inventory import positive, present
from .session import Session, link, links
from .subsets import MAX_CHASSIS
from .system import Host

# The chassis of a GB200's system is its BMC's board, and the meters are on the tray around that.
_TYPES_OF_PARTS = ("Card", "Component", "Module", "Zone")
# The best name comes first. PhysicalContext does not help: a DGX H100 calls each of its 120 sensors an intake.
_INLET_NAMES = ("ambient", "front_io", "inlet|intake")
_INLETS_OF_PARTS = ("GPU", "PowerSupply")
_TOTAL_OF_A_DGX = "/PWR_SYSTEM"  # a DGX H100 leaves PowerConsumedWatts out


def _own_box(host: Host) -> Json:
    """Return the chassis that is the whole machine. An enclosure that it shares would tell of its neighbours."""
    session = host.session
    own = links(host.system, "Links.Chassis")

    def is_the_box(chassis: Json) -> bool:
        systems = {uri.rstrip("/") for uri in links(chassis, "Links.ComputerSystems")}
        is_only_ours = systems == {host.uri.rstrip("/")} if systems else chassis.get("@odata.id") in own
        return is_only_ours and chassis.get("ChassisType") not in _TYPES_OF_PARTS

    box = next(filter(is_the_box, map(session.peek, own)), None)
    if box:
        return box
    listed = islice(session.entries(link(session.root, "Chassis")), MAX_CHASSIS)
    return next(filter(is_the_box, map(session.peek, map(link, listed))), {})


def _watts(session: Session, box: Json) -> float | None:
    def reading(uri: str | None, path: str) -> float | None:
        return positive(jmespath.search(path, session.peek(uri)))

    watts = reading(link(box, "Power"), "PowerControl[0].PowerConsumedWatts")
    watts = watts or reading(link(box, "EnvironmentMetrics"), "PowerWatts.Reading")
    if watts:
        return watts
    sensors = filter(None, map(link, session.entries(link(box, "Sensors"))))
    return reading(next((uri for uri in sensors if uri.endswith(_TOTAL_OF_A_DGX)), None), "Reading")


def _temperatures(session: Session, box: Json) -> list[tuple[str, Any]]:
    """Return each sensor's name and reading, from Thermal or, on newer BMCs, from ThermalMetrics."""
    listed = session.peek(link(box, "Thermal")).get("Temperatures")
    if listed:
        sensors = [one for one in listed if one and present(one) and one.get("PhysicalContext") not in _INLETS_OF_PARTS]
        return [(str(sensor.get("Name")), sensor.get("ReadingCelsius")) for sensor in sensors]
    metrics = session.peek(link(session.peek(link(box, "ThermalSubsystem")), "ThermalMetrics"))
    summary = ("intake", jmespath.search("TemperatureSummaryCelsius.Intake.Reading", metrics))
    singly = [
        (str(one.get("DeviceName")), one.get("Reading")) for one in metrics.get("TemperatureReadingsCelsius") or []
    ]
    return [summary, *singly]


def _inlet_celsius(session: Session, box: Json) -> float | None:
    temperatures = _temperatures(session, box)
    by_preference = chain.from_iterable(
        (reading for name, reading in temperatures if re.search(pattern, name, re.IGNORECASE))
        for pattern in _INLET_NAMES
    )
    return next(filter(None, map(positive, by_preference)), None)


def meters(host: Host) -> Json:
    box = _own_box(host)
    return {"power_watts": _watts(host.session, box), "inlet_celsius": _inlet_celsius(host.session, box)}

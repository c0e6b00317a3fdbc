"""The machine's chassis, with its power draw and the temperature at its inlet."""

from ...readings import INLET_CELSIUS, watts_drawn
from ..exchange import Request
from ..service import Service
from ..trees import ROOT, SYSTEM, collection, to
from . import Feature

BOX = f"{ROOT}/Chassis/Box"
POWER = f"{BOX}/Power"
THERMAL = f"{BOX}/Thermal"


class Meters(Feature):
    def __init__(self, service: Service) -> None:
        self._service = service

    def answer(self, request: Request) -> None:
        if request.path == POWER:
            self._service.tree[POWER]["PowerControl"][0]["PowerConsumedWatts"] = watts_drawn(self._service.chassis)


def install(service: Service) -> None:
    if SYSTEM not in service.tree or "Chassis" in service.tree[ROOT]:
        return
    box = {"ChassisType": "RackMount", "Power": to(POWER), "Thermal": to(THERMAL)}
    inlet = {"MemberId": "0", "Name": "Inlet Temp", "PhysicalContext": "Intake", "ReadingCelsius": INLET_CELSIUS}
    added = collection(f"{ROOT}/Chassis", {"Box": box | {"Links": {"ComputerSystems": [to(SYSTEM)]}}})
    added[POWER] = {"Id": "Power", "PowerControl": [{"MemberId": "0"}]}
    added[THERMAL] = {"Id": "Thermal", "Temperatures": [inlet]}
    service.tree |= {uri: to(uri) | {"Name": uri.rpartition("/")[2]} | body for uri, body in added.items()}
    service.tree[ROOT]["Chassis"] = to(f"{ROOT}/Chassis")
    service.system["Links"]["Chassis"] = [to(BOX)]
    service.features.append(Meters(service))

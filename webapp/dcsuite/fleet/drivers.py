"""Chooses the fleet manager that stands behind the driver protocol."""

from .driver import FleetDriver
from .native import NativeFleet

DRIVERS: dict[str, FleetDriver] = {"native": NativeFleet()}


def fleet() -> FleetDriver:
    return DRIVERS["native"]

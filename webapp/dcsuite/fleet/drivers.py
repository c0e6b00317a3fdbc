"""Gives clusters the fleet, of which they see only the protocol. Each profile's `driver` is honoured behind it."""

from .driver import FleetDriver
from .for_clusters import Fleet

_FLEET = Fleet()


def fleet() -> FleetDriver:
    return _FLEET

"""What the meters of a lab machine show, over Redfish and over IPMI."""

from .hardware import Chassis

INLET_CELSIUS = 22
_WATTS_WHILE_ON = 640
_WATTS_WHILE_OFF = 18


def watts_drawn(chassis: Chassis) -> int:
    return _WATTS_WHILE_ON if chassis.is_on else _WATTS_WHILE_OFF

"""Brings one switch's ports to what is wanted, and says what each reads back as."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Interface
from typing import Any

from .. import lease
from ..errors import MetalError
from ..fabrics import guid
from .eapi import Eapi
from .ethernet import Dialect, EthernetDriver
from .nvue import Nvue
from .opensm import OpenSm
from .ovs import Ovs
from .ports import Driver, Port, Purpose, Reading, SwitchError
from .switches import EAPI, LAST_PKEY, LAST_VLAN_ID, NVUE, OPENSM, OVS, UFM, Networks, Switch, mac_address, port_name
from .ufm import Ufm

Json = dict[str, Any]
_DIALECTS: dict[str, Callable[[Switch], Dialect]] = {NVUE: Nvue, EAPI: Eapi, OVS: Ovs}
_MAX_LISTED_SEGMENTS = 8


@dataclass(frozen=True)
class Outcome:
    before: Reading
    after: Reading
    error: str | None = None  # why the change failed

    @property
    def as_found(self) -> str:
        """Say for an operator how the port was. A trunk of every VLAN would fill a page."""
        segments = self.before.segments
        listed = ", ".join(map(str, segments[:_MAX_LISTED_SEGMENTS])) or "none"
        if len(segments) > _MAX_LISTED_SEGMENTS:
            listed += f" and {len(segments) - _MAX_LISTED_SEGMENTS} more"
        return "; ".join([f"segments: {listed}", *filter(None, [self.before.refusal]), *self.before.differences])

    @property
    def problem(self) -> str | None:
        if self.after.refusal:
            return f"is left alone, since {self.after.refusal}"
        if self.after.differences:
            return f"does not read back as wanted: {self.error or '; '.join(self.after.differences)}"
        return None


def _driver(switch: Switch, networks: Networks | None, other_ports: Sequence[Port] | None) -> Driver:
    switch.require_access()
    if switch.driver == OPENSM:
        return OpenSm(switch, other_ports)
    if switch.driver == UFM:
        return Ufm(switch)
    if networks is None:
        raise MetalError(f"the switch {switch} cannot be used without provisioning_vlan_id and the settings beside it")
    return EthernetDriver(switch, networks, _DIALECTS[switch.driver](switch))


@contextmanager
def _expecting_sense(switch: Switch) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SwitchError(
            f"the switch {switch} answers in a form that we do not know ({type(error).__name__})"
        ) from None


def port_from(given: Json, switch: Switch) -> Port:
    """Check what is wanted of a port. Its values end up in commands and in OpenSM's file."""
    last_segment = LAST_VLAN_ID if switch.is_ethernet else LAST_PKEY
    try:
        segment = None if given.get("segment") in (None, "") else int(str(given["segment"]), 0)
        if segment is not None and not 1 <= segment <= last_segment:
            raise ValueError(f"its segment must be from 1 to {last_segment}")
        return Port(
            name=port_name(given.get("name")) if switch.is_ethernet else guid(given.get("name")),
            purpose=Purpose(given.get("purpose") or (Purpose.CLUSTER if switch.is_ethernet else Purpose.RAIL)),
            segment=segment,
            mac=mac_address(given["mac"]) if given.get("mac") else None,
            address=str(IPv4Interface(given["address"]).ip) if given.get("address") else None,
        )
    except ValueError as error:
        raise MetalError(f"the port {given.get('name')} of {switch}: {error}") from None


def converge(
    switch: Switch,
    networks: Networks | None,
    ports: Sequence[Port],
    check_mode: bool = False,
    other_ports: Sequence[Port] | None = None,
) -> dict[str, Outcome]:
    """Return each port's outcome by its name. It raises only if the switch cannot be read."""
    for name, count in Counter(port.name for port in ports).items():
        if count > 1:
            raise MetalError(f"the port {name} of {switch} is named twice")
    driver = _driver(switch, networks, other_ports)
    with _expecting_sense(switch):
        before = driver.read(ports)
    stale = [port for port in ports if before[port.name].differences]
    if check_mode or not stale:
        return {name: Outcome(reading, reading) for name, reading in before.items()}
    lease.require()
    error = None
    try:
        with _expecting_sense(switch):
            driver.change(stale)
    except SwitchError as failure:
        error = str(failure)  # It may have applied a part, and only reading tells which.
    with _expecting_sense(switch):
        after = driver.read(ports)
    return {name: Outcome(before[name], after[name], error) for name in before}


def concerns_about(switch: Switch) -> list[str]:
    """Log in, and return the switch's own settings that would let a tenant escape."""
    switch.require_access()
    with _expecting_sense(switch):
        if switch.driver == OPENSM:
            return OpenSm(switch, None).concerns()
        if switch.driver == UFM:
            return Ufm(switch).concerns()
        return _DIALECTS[switch.driver](switch).concerns()

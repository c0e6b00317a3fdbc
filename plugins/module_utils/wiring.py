"""Where a machine's cables lead: what it has heard, what was typed, and which switch port is for what.

A wiring is what the module `wiring_info` returns. Only the service image's is recorded, since no tenant controls it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import fabrics
from .addresses import normalize_mac
from .isolation.ports import Purpose
from .isolation.switches import Switch, port_name, switch_name

Json = dict[str, Any]
Wiring = dict[str, Json]  # by MAC address or GUID
_CABLE_FORM = "must be MAC=SWITCH:PORT, such as 3c:ec:ef:12:34:56=leaf-1:swp3, or for InfiniBand GUID=MANAGER"


@dataclass(frozen=True)
class Place:
    switch: str
    port: str

    def __str__(self) -> str:
        return f"{self.switch}:{self.port}"


@dataclass(frozen=True)
class Cable:
    nic: str
    purpose: Purpose
    place: Place | None  # none if no driver looks after it


def cable_text(text: str) -> str:
    """Return a typed cable in its one spelling."""
    found = re.fullmatch(r"\s*([^=]+?)\s*=\s*([^:]+?)\s*(?::\s*(\S+)\s*)?", text)
    mac = normalize_mac(found[1]) if found else None
    if not found or bool(mac) != bool(found[3]):
        raise ValueError(_CABLE_FORM)
    if mac:
        return f"{mac}={switch_name(found[2])}:{port_name(found[3])}"
    return f"{fabrics.guid(found[1])}={switch_name(found[2])}"


def typed_places(cables: Sequence[str]) -> dict[str, Place]:
    places = {}
    for cable in map(cable_text, cables):
        nic, _, place = cable.partition("=")
        switch, _, port = place.partition(":")
        places[nic] = Place(switch, port or nic)
    return places


def _is_the_same_place(one: Json, other: Json) -> bool:
    """A switch that was renamed keeps its chassis, and one that was replaced keeps its name."""
    has_the_same_name = one["system_name"] and one["system_name"] == other["system_name"]
    return bool(one["port"] == other["port"] and (has_the_same_name or one["chassis_id"] == other["chassis_id"]))


@dataclass(frozen=True)
class Cabling:
    """All that is known of one machine's cables."""

    wiring: Wiring
    mac: str
    cluster_mac: str | None = None
    typed: dict[str, Place] = field(default_factory=dict)
    interconnect: str = fabrics.ETHERNET
    fabric: Json = field(default_factory=dict)
    rail_guids: Sequence[str] = ()
    switches: Sequence[Switch] = ()
    isolates_ethernet: bool = False

    @cached_property
    def _names_by_id(self) -> dict[str, str]:
        return {key: switch.name for switch in self.switches for key in (switch.name.lower(), *switch.lldp_ids)}

    def _place_of(self, neighbour: Json) -> Place:
        """A switch is known by one of its `lldp_ids`, or by its host name with or without the domain."""
        name = neighbour["system_name"].lower()
        heard_ids = (neighbour["chassis_id"].lower(), name, name.partition(".")[0])
        known = filter(None, map(self._names_by_id.get, heard_ids))
        return Place(next(known, name.partition(".")[0] or neighbour["chassis_id"]), neighbour["port"])

    def _heard_place(self, nic: str) -> Place | None:
        neighbour = self.wiring.get(nic, {}).get("neighbour")
        return self._place_of(neighbour) if neighbour else None

    def _is_infiniband(self, nic: str) -> bool:
        return nic.startswith("0x")

    def _purpose(self, nic: str) -> Purpose:
        known = self.wiring.get(nic, {})
        rails = self.fabric.get("rails", [])
        if self._is_infiniband(nic) and not rails:
            return Purpose.RAIL if self.interconnect == fabrics.INFINIBAND else Purpose.SPARE
        if nic == self.cluster_mac:
            return Purpose.CLUSTER
        if nic == self.mac or known.get("pci_address") in self.fabric.get("bond_pci_addresses", []):
            return Purpose.PROVISIONING if self.cluster_mac else Purpose.BOTH
        if self.rail_guids:
            is_a_rail = bool(set(self.rail_guids) & set(known.get("guids", [nic])))
        else:
            is_a_rail = any(rail.get("pci_address", "") == known.get("pci_address") for rail in rails)
        return Purpose.RAIL if is_a_rail else Purpose.SPARE

    @property
    def _managers(self) -> list[Switch]:
        return [switch for switch in self.switches if not switch.is_ethernet]

    def _is_managed(self, nic: str) -> bool:
        """A routed rail is in no VLAN, and would need a VRF."""
        if self._is_infiniband(nic):
            return bool(self._managers)
        is_routed = self._purpose(nic) == Purpose.RAIL and fabrics.is_addressed_by_machine(self.fabric)
        return self.isolates_ethernet and not is_routed

    def _place(self, nic: str) -> Place | None:
        if nic in self.typed:
            return self.typed[nic]
        if self._is_infiniband(nic):
            return Place(self._managers[0].name, nic) if len(self._managers) == 1 else None
        return self._heard_place(nic)

    def _fault(self, nic: str) -> str | None:
        place = self._place(nic)
        if place is None and self._is_infiniband(nic):
            return f"the site has several subnet managers, so the machine's cables must name the one of {nic}"
        if place is None:
            return f"the NIC {nic} has heard no switch. Turn on LLDP at its port, or add it to the machine's cables"
        of_its_kind = (one for one in self.switches if one.is_ethernet != self._is_infiniband(nic))
        switch = next((one for one in of_its_kind if one.name == place.switch), None)
        if switch is None:
            return f"{nic} is cabled to {place}, and no such switch is registered"
        if switch.is_uplink(place.port):
            return f"{nic} is cabled to {place}, which is an uplink"
        try:
            if switch.is_ethernet:
                port_name(place.port)
        except ValueError:
            return f"{nic} hears its port as {place.port!r}, which is no port's name. Have LLDP send the name"
        return None

    @property
    def _nics(self) -> list[str]:
        return sorted({self.mac, *([self.cluster_mac] if self.cluster_mac else []), *self.wiring, *self.typed})

    def cables(self) -> list[Cable]:
        return [
            Cable(nic, self._purpose(nic), self._place(nic) if self._is_managed(nic) and not self._fault(nic) else None)
            for nic in self._nics
        ]

    def faults(self) -> list[str]:
        """Return why the machine cannot be isolated as the site wants."""
        found = [self._fault(nic) for nic in self._nics if self._is_managed(nic)]
        rail_count = sum(self._purpose(nic) == Purpose.RAIL for nic in self._nics)
        is_infiniband = self.interconnect == fabrics.INFINIBAND
        needed = len(self.fabric.get("rails", [])) or int(is_infiniband)
        if rail_count < needed and (self._managers if is_infiniband else self.isolates_ethernet):
            found.append(f"{rail_count} of its rails are known to have a link, and it needs {needed}")
        return [fault for fault in found if fault]

    def leaf(self) -> str | None:
        """Return the Ethernet switch that its jobs' traffic enters first. InfiniBand's switches are not heard."""
        if self.interconnect == fabrics.INFINIBAND:
            return None
        rails = [nic for nic in self._nics if self._purpose(nic) == Purpose.RAIL]
        places = filter(None, map(self._place, rails or [self.cluster_mac or self.mac]))
        return min((place.switch for place in places), default=None)

    def contradictions(self, recorded: Wiring) -> Iterator[str]:
        """Yield where the wiring, as it was just heard, differs from what was typed or recorded."""
        for nic, found in self.wiring.items():
            before = recorded.get(nic, {}).get("neighbour")
            place = self._heard_place(nic)
            if place and nic in self.typed and str(place).lower() != str(self.typed[nic]).lower():
                yield f"the NIC {nic} is cabled to {place}, and the machine's cables say {self.typed[nic]}"
            elif place and before and not _is_the_same_place(before, found["neighbour"]):
                yield f"the cable of the NIC {nic} has moved from {self._place_of(before)} to {place}"
        ports = [found for nic, found in self.wiring.items() if self._is_infiniband(nic)]
        guids = {guid for port in ports for guid in port["guids"]}
        # With fewer ports, a link that is down explains a missing GUID, and the checks of a cluster judge that.
        are_all_up = self.interconnect == fabrics.INFINIBAND and len(ports) >= len(self.rail_guids)
        for guid in self.rail_guids if are_all_up else ():
            if guid not in guids:
                yield f"no InfiniBand port with a cable has the GUID {guid}; there are {', '.join(sorted(guids))}"

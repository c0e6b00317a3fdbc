"""What is the same on every Ethernet switch: which VLANs a port gets, which ports are refused, and the comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..errors import MetalError
from .filters import Filter, filter_for
from .ports import ON_PROVISIONING, Port, Purpose, Reading
from .switches import LAST_VLAN_ID, Networks, Switch

EVERY_VLAN = frozenset(range(1, LAST_VLAN_ID + 1))


@dataclass(frozen=True)
class Link:
    """What a switch configures as one: a port, or the bond that a port is a member of."""

    name: str
    members: tuple[str, ...]
    untagged: int | None = None
    tagged: frozenset[int] = frozenset()
    rules: Any = None  # its filter, as its dialect spells it
    is_routed: bool = False  # or in some other way no port of our bridge


@dataclass
class Config:
    links: dict[str, Link]  # by each of their members
    vnis: dict[int, int | None] = field(default_factory=dict)  # of each VLAN that is defined


class Dialect(Protocol):
    defines_vlans: bool

    def configs(self, port_names: Sequence[str]) -> tuple[Config, Config]:
        """Return what is running, and what a restart would bring."""

    def spell(self, link: Link, wanted: Filter) -> Any:
        """Return the filter as `configs` would give it."""

    def apply(self, links: Sequence[Link], vnis: dict[int, int | None]) -> None:
        """Define the VLANs, set the links, and save it."""

    def concerns(self) -> list[str]:
        """Return the switch's own settings that would let a tenant escape."""


def vlans_in(text: str) -> frozenset[int]:
    """Read a list such as 10,20-29."""
    found: set[int] = set()
    for part in text.split(","):
        first, _, last = part.partition("-")
        found.update(range(int(first), int(last or first) + 1))
    return frozenset(found)


def _vlans_of(link: Link) -> set[int]:
    return {*link.tagged, *([link.untagged] if link.untagged else [])}


class EthernetDriver:
    def __init__(self, switch: Switch, networks: Networks, dialect: Dialect) -> None:
        self._switch = switch
        self._networks = networks
        self._dialect = dialect
        self._wanted: dict[str, Link] = {}

    def _as_wanted(self, port: Port, link: Link) -> Link:
        networks = self._networks
        segment = port.joined_segment
        if port.segment in (networks.provisioning_vlan_id, networks.parking_vlan_id):
            raise MetalError(f"the VLAN {port.segment} is the site's own, so no cluster can have it")
        untagged: int | None
        if port.purpose in ON_PROVISIONING:
            untagged = networks.provisioning_vlan_id
        elif segment is None:
            untagged = networks.parking_vlan_id
        else:
            untagged = segment if port.purpose == Purpose.RAIL else None
        tagged = frozenset([segment] if segment and segment != untagged else [])
        return Link(link.name, link.members, untagged, tagged, self._dialect.spell(link, filter_for(port, networks)))

    def _missing_vlans(self, wanted: Link, config: Config) -> dict[int, int | None]:
        """The site's own VLANs get no VNI from us. One has the operator's, and the other must lead nowhere."""
        offset = self._switch.vni_offset
        missing = {}
        for vlan_id in _vlans_of(wanted) if self._dialect.defines_vlans else ():
            is_a_clusters = vlan_id not in (self._networks.provisioning_vlan_id, self._networks.parking_vlan_id)
            vni = vlan_id + offset if is_a_clusters and offset is not None else None
            if vlan_id not in config.vnis or (vni and config.vnis[vlan_id] != vni):
                missing[vlan_id] = vni
        return missing

    def _refusal(self, link: Link | None, names: set[str]) -> str | None:
        if link is None:
            return "the switch has no such port"
        if any(map(self._switch.is_uplink, (link.name, *link.members))):
            return "it is an uplink"
        if link.is_routed:
            return "it is routed, or belongs to another bridge"
        if not names.issuperset(link.members):
            return f"it is in the bond {link.name} with a port that is not registered to the machine"
        return None

    def _differences(self, port: Port, wanted: Link, config: Config) -> list[str]:
        found = config.links.get(port.name) or Link(port.name, ())
        differences = []
        if (found.untagged, found.tagged) != (wanted.untagged, wanted.tagged):
            differences.append("its VLANs differ")
        if found.rules != wanted.rules:
            differences.append("its filter differs")
        if self._missing_vlans(wanted, config):
            differences.append("its VLAN is not defined, or has another VNI")
        return differences

    def read(self, ports: Sequence[Port]) -> dict[str, Reading]:
        self._running, self._saved = self._dialect.configs([port.name for port in ports])
        alike: dict[tuple[Any, ...], set[str]] = {}  # only ports that are wanted the same can share a bond
        for port in ports:
            alike.setdefault((port.purpose, port.segment, port.mac), set()).add(port.name)
        readings = {}
        for port in ports:
            link = self._running.links.get(port.name)
            refusal = self._refusal(link, alike[port.purpose, port.segment, port.mac])
            if refusal or link is None:
                readings[port.name] = Reading(sorted(_vlans_of(link)) if link else [], refusal=refusal)
                continue
            wanted = self._wanted[port.name] = self._as_wanted(port, link)
            differences = self._differences(port, wanted, self._running)
            if not differences and self._differences(port, wanted, self._saved):
                differences = ["it is not saved, so a restart would undo it"]
            readings[port.name] = Reading(sorted(_vlans_of(link)), differences)
        return readings

    def change(self, ports: Sequence[Port]) -> None:
        links = {self._wanted[port.name].name: self._wanted[port.name] for port in ports}
        vnis: dict[int, int | None] = {}
        for link in links.values():
            vnis |= self._missing_vlans(link, self._running)
        self._dialect.apply(list(links.values()), vnis)

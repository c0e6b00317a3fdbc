"""A profile's fabric: its spelling, its rules, and what it means for one node.

A rail is one RDMA adapter of each machine. The profile knows it by its PCI address, or each machine by a GUID. Its IP
address either follows from the node's cluster address, or is the machine's own, as routed fabrics need. The API and
the playbooks both come here, so a static inventory is held to the same rules.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from itertools import combinations
from typing import Any

from .errors import MetalError

Json = dict[str, Any]
INTERCONNECTS = ETHERNET, INFINIBAND, ROCE = "ethernet", "infiniband", "roce"
ADDRESSINGS = BY_CLUSTER, BY_MACHINE = "cluster", "machine"
MAX_RAILS = 32
MAX_BOND_PORTS = 8
MTU_RANGE = (1280, 9216)
TRAFFIC_CLASS_RANGE = (0, 255)
_QUOTE_IT = "in YAML, put it in quotes"


@dataclass(frozen=True)
class Rail:
    """One rail of one node. What does not apply is empty."""

    name: str
    pci_address: str = ""
    guid: str = ""
    network: str = ""
    address: str = ""  # with its prefix length
    gateway: str = ""


def pci_address(text: object) -> str:
    """Return the address as sysfs spells it. The domain may be left out, as lspci does."""
    found = re.fullmatch(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[01][0-9a-f]\.[0-7])", str(text).strip().lower())
    if not found:
        raise ValueError(f"must be a PCI address, such as 0000:19:00.0; {_QUOTE_IT}")
    domain = int(found[1] or "0", 16)
    return f"{domain:04x}:{found[2]}"


def guid(text: object) -> str:
    """Return the GUID as ibstat spells it."""
    digits = str(text).strip().lower().removeprefix("0x").replace(":", "")
    if not isinstance(text, str) or not re.fullmatch("[0-9a-f]{16}", digits) or int(digits, 16) == 0:
        raise ValueError(f"must be a GUID, such as 0xa088c20300da6342; {_QUOTE_IT}")
    return f"0x{digits}"


def rail_network(text: object) -> str:
    """Return the network in its one spelling."""
    if "/" not in str(text):
        raise ValueError("needs its prefix length, as in 10.200.0.0/16")
    network = IPv4Network(str(text).strip())
    if network.prefixlen < 8 or network.is_loopback or network.is_multicast or network.is_link_local:
        raise ValueError("must be an ordinary network, no larger than a /8")
    return str(network)


def rail_address(text: object) -> str:
    """Return the address, with its prefix length, in its one spelling."""
    if "/" not in str(text):
        raise ValueError("needs its prefix length, as in 10.200.0.1/31")
    return str(IPv4Interface(str(text).strip()))


def _gateway(text: object) -> str:
    return str(IPv4Address(str(text).strip()))


def _addressing(text: object) -> str:
    if text not in ADDRESSINGS:
        raise ValueError(f"must be {' or '.join(ADDRESSINGS)}")
    return str(text)


def _number(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if not str(value).isdecimal() or not least <= int(str(value)) <= most:
            raise ValueError(f"must be a whole number from {least} to {most}")
        return int(str(value))

    return read


def _read(place: str, read: Callable[[Any], Any], value: object) -> Any:
    try:
        return read(value)
    except ValueError as error:
        raise MetalError(f"{place}: {error}") from None


def _read_list(place: str, read: Callable[[Any], Any], values: object) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Sequence):
        raise MetalError(f"{place}: must be a list")
    return [_read(f"{place}.{index}", read, value) for index, value in enumerate(values)]


def _given_keys(place: str, mapping: object, known: Sequence[str]) -> Json:
    """Return the keys that have a value, and refuse an unknown one."""
    if not isinstance(mapping, dict):
        raise MetalError(f"{place}: must be a mapping")
    for key in mapping:
        if key not in known:
            raise MetalError(f"{place}.{key}: is unknown; there are {', '.join(known)}")
    return {key: value for key, value in mapping.items() if value not in (None, "", [])}


def _spelled_rail(place: str, rail: object) -> Json:
    readers = {"pci_address": pci_address, "network": rail_network}
    given = _given_keys(place, rail, list(readers))
    return {key: _read(f"{place}.{key}", readers[key], value) for key, value in given.items()}


def spelled(fabric: object) -> Json:
    """Return the fabric in its one spelling, or raise with the field that is wrong."""
    readers = {"addressing": _addressing, "mtu": _number(*MTU_RANGE), "traffic_class": _number(*TRAFFIC_CLASS_RANGE)}
    result: Json = {}
    for key, value in _given_keys("fabric", fabric, ["rails", *readers, "bond_pci_addresses"]).items():
        place = f"fabric.{key}"
        if key == "rails":
            rails = _read_list(place, lambda rail: rail, value)
            result[key] = [_spelled_rail(f"{place}.{index}", rail) for index, rail in enumerate(rails)]
        elif key == "bond_pci_addresses":
            result[key] = _read_list(place, pci_address, value)
        else:
            result[key] = _read(place, readers[key], value)
    return result


def is_addressed_by_machine(fabric: Json) -> bool:
    return fabric.get("addressing") == BY_MACHINE


def networks(fabric: Json) -> list[IPv4Network]:
    return [IPv4Network(rail["network"]) for rail in fabric.get("rails", []) if "network" in rail]


def pci_addresses(fabric: Json) -> list[str]:
    """Return the addresses of the rails and of the bond's ports."""
    of_rails = [rail["pci_address"] for rail in fabric.get("rails", []) if "pci_address" in rail]
    return [*of_rails, *fabric.get("bond_pci_addresses", [])]


def _profile_faults(interconnect: str, fabric: Json) -> Iterator[str]:
    rails = fabric.get("rails", [])
    if rails and interconnect == ETHERNET:
        yield f"interconnect: must be {INFINIBAND} or {ROCE}, since the fabric has rails"
    if not rails and interconnect == ROCE:
        yield f"fabric.rails: the interconnect {ROCE} needs its rails listed"
    if "traffic_class" in fabric and interconnect != ROCE:
        yield f"fabric.traffic_class: is for the interconnect {ROCE} only"
    if "mtu" in fabric and not networks(fabric):
        yield "fabric.mtu: is for rails with a network; the cluster network's MTU is a setting of the site"
    for index, rail in enumerate(rails):
        if "network" not in rail and (interconnect == ROCE or is_addressed_by_machine(fabric)):
            yield f"fabric.rails.{index}.network: is needed, since this rail must have an address"
    for first, second in combinations(pci_addresses(fabric), 2):
        if first == second:
            yield f"fabric: names the PCI address {first} twice"
    if not is_addressed_by_machine(fabric):
        for one, other in combinations(networks(fabric), 2):
            if one.overlaps(other):
                yield f"fabric.rails: {one} and {other} overlap, so two rails would get the same address"


def checked(profile: Json) -> Json:
    """Return a profile's fabric in its one spelling, or raise with the first rule that it breaks."""
    fabric = spelled(profile.get("fabric") or {})
    for fault in _profile_faults(profile.get("interconnect") or ETHERNET, fabric):
        raise MetalError(fault)
    return fabric


def machine_faults(
    fabric: Json, guids: Sequence[str], addresses: Sequence[str], gateways: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each field of a machine that does not fit its profile's fabric, with the reason."""
    rails = fabric.get("rails", [])
    one_each = f"needs one for each of the profile's {len(rails)} rails, in their order"
    needs_guids = any("pci_address" not in rail for rail in rails)
    if rails and (guids or needs_guids) and len(guids) != len(rails):
        yield "rail_guids", one_each
    if not rails or not is_addressed_by_machine(fabric):
        return
    if len(addresses) != len(rails):
        yield "rail_addresses", one_each
    if gateways and len(gateways) != len(rails):
        yield "rail_gateways", f"{one_each}, or none"
    for rail, address in zip(rails, addresses, strict=False):
        if IPv4Interface(address).ip not in IPv4Network(rail["network"]):
            yield "rail_addresses", f"{address} is not in its rail's network, {rail['network']}"
    for address, gateway in zip(addresses, gateways, strict=False):
        own = IPv4Interface(address)
        if IPv4Address(gateway) not in own.network or IPv4Address(gateway) == own.ip:
            yield "rail_gateways", f"{gateway} is not a neighbour of {address}"


def block_of(subnet: IPv4Network, network: IPv4Network) -> IPv4Network:
    """Return a cluster's part of a rail's network: the one whose low bits are those of the cluster's subnet."""
    if subnet.prefixlen < network.prefixlen:
        raise MetalError(f"the rail network {network} is smaller than the cluster's subnet, {subnet}")
    offset = int(subnet.network_address) % network.num_addresses
    return IPv4Network((int(network.network_address) + offset, subnet.prefixlen))


def _address_by_cluster(network: str, node_address: str, cluster_subnet: str) -> str:
    subnet = IPv4Network(cluster_subnet)
    block = block_of(subnet, IPv4Network(network))
    number = int(IPv4Address(node_address)) % subnet.num_addresses
    return f"{block[number]}/{block.prefixlen}"


def rails_of_node(
    profile: Json,
    node_address: str,
    cluster_subnet: str,
    guids: Sequence[str] = (),
    addresses: Sequence[str] = (),
    gateways: Sequence[str] = (),
) -> list[Json]:
    """Return the rails of one node of a cluster, each with the fields of `Rail`."""
    fabric = checked(profile)
    guids = _read_list("rail_guids", guid, guids)
    addresses = _read_list("rail_addresses", rail_address, addresses)
    gateways = _read_list("rail_gateways", _gateway, gateways)
    for field, fault in machine_faults(fabric, guids, addresses, gateways):
        raise MetalError(f"{field}: {fault}")
    rails = []
    for index, described in enumerate(fabric.get("rails", [])):
        values = dict(described)
        if guids:
            values |= {"guid": guids[index], "pci_address": ""}
        if is_addressed_by_machine(fabric):
            values["address"] = addresses[index]
            values["gateway"] = gateways[index] if gateways else ""
        elif "network" in described:
            values["address"] = _address_by_cluster(described["network"], node_address, cluster_subnet)
        rails.append(asdict(Rail(name=f"rail{index}", **values)))
    return rails


def missing_adapters(fabric: Json, adapters: dict[str, list[str]], has_guids: bool) -> list[str]:
    """Return the fabric's PCI addresses at which a machine has no network adapter. GUIDs replace those of rails."""
    wanted = fabric.get("bond_pci_addresses", []) if has_guids else pci_addresses(fabric)
    return [address for address in wanted if address not in adapters]


def would_collide(subnet: IPv4Network, others: Iterable[IPv4Network], network: IPv4Network) -> bool:
    """Say whether a cluster would get a part of a rail's network that one of the other clusters has."""
    block = block_of(subnet, network)
    fitting = (other for other in others if other.prefixlen >= network.prefixlen)
    return any(block.overlaps(block_of(other, network)) for other in fitting)

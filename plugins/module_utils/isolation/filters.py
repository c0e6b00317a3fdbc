"""The filters on what a node sends into its switch port.

All nodes share the provisioning VLAN, so there a VLAN isolates nothing. Instead each frame must pass two lists, in
which the first rule that matches decides. The first lets a node speak to the gateways only, and so to no neighbour.
The second keeps it from having a gateway route it back to a neighbour, or on to a BMC. Both act where the frame
enters the fabric, so they hold across any number of switches.

The second list only denies, but for the cluster's own VLAN. Cumulus reads it first and stops at any rule that matches,
so a frame that it permitted would never meet the first list.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, collapse_addresses

from .ports import ON_PROVISIONING, Port, Purpose
from .switches import Networks

ARP = "arp"
IPV4 = "ipv4"
_BROADCAST_MAC = "ff:ff:ff:ff:ff:ff"
_LACP_MAC = "01:80:c2:00:00:02"
_BROADCAST = IPv4Network("255.255.255.255/32")
_MULTICAST = IPv4Network("224.0.0.0/4")
_DHCP_SERVER_PORT = 67
_DHCP_CLIENT_PORT = 68


@dataclass(frozen=True)
class Rule:
    """What is None matches anything. Only Open vSwitch can also look at addresses in the list for frames."""

    permits: bool
    vlan_id: int | None = None
    source_mac: str | None = None
    destination_mac: str | None = None
    protocol: str | None = None
    source: IPv4Network | None = None
    destination: IPv4Network | None = None
    udp_port: int | None = None


@dataclass(frozen=True)
class Filter:
    """What matches no rule of a list passes that list."""

    frames: tuple[Rule, ...] = ()
    packets: tuple[Rule, ...] = ()  # for IPv4


_DENY = Rule(permits=False)
_LACP = Rule(permits=True, destination_mac=_LACP_MAC)


def _frame_rules(port: Port, own: IPv4Network | None, networks: Networks) -> list[Rule]:
    rules = [_LACP]
    if not port.mac:
        rules += [Rule(permits=False, source_mac=gateway) for gateway in networks.gateway_macs]
    for gateway in networks.gateway_macs:
        rules.append(Rule(permits=True, source_mac=port.mac, destination_mac=gateway, protocol=IPV4))
    for receiver in (*networks.gateway_macs, _BROADCAST_MAC):
        rules.append(Rule(permits=True, source_mac=port.mac, destination_mac=receiver, protocol=ARP, source=own))
    dhcp = Rule(
        permits=True,
        source_mac=port.mac,
        destination_mac=_BROADCAST_MAC,
        protocol=IPV4,
        destination=_BROADCAST,
        udp_port=_DHCP_SERVER_PORT,
    )
    return [*rules, _DENY] if own else [*rules, dhcp, _DENY]


def _without(networks: Sequence[IPv4Network], addresses: Sequence[IPv4Address]) -> list[IPv4Network]:
    """Return the fewest networks that hold all of these but the addresses."""
    remaining = list(collapse_addresses(networks))
    for address in addresses:
        holding = [network for network in remaining if address in network]
        for network in holding:
            remaining.remove(network)
            remaining += network.address_exclude(IPv4Network(address))
    return sorted(remaining)


def _packet_rules(own: IPv4Network | None, networks: Networks) -> list[Rule]:
    others = _without(networks.closed_networks, [own.network_address]) if own else []
    closed = [*_without(networks.closed_networks, networks.open_addresses), _MULTICAST]
    return [
        Rule(permits=False, udp_port=_DHCP_CLIENT_PORT),  # a DHCP client hears offers to any address
        *(Rule(permits=False, source=network) for network in others),
        *(Rule(permits=False, destination=network) for network in closed),
    ]


def filter_for(port: Port, networks: Networks) -> Filter:
    if port.purpose not in ON_PROVISIONING:
        # Parked ports share a VLAN, and must not reach each other there.
        return Filter() if port.joined_segment else Filter(frames=(_LACP, _DENY))
    own = IPv4Network(port.address) if port.address else None
    is_tagging = port.purpose == Purpose.BOTH and port.segment is not None
    in_its_cluster = [Rule(permits=True, vlan_id=port.segment)] if is_tagging else []
    return Filter(
        frames=(*in_its_cluster, *_frame_rules(port, own, networks)),
        packets=(*in_its_cluster, *_packet_rules(own, networks)),
    )

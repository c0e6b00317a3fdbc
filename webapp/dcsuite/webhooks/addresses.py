"""Which addresses a tenant's webhook may reach. Nothing here touches the network."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python takes these for global, or did so in some of the versions that we run on.
_SPECIAL = [
    ip_network("168.63.129.16/32"),  # Azure's platform services
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("224.0.0.0/4"),  # multicast
    ip_network("2001::/23"),  # protocol assignments, Teredo among them
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
]


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 address stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _SPECIAL)


def _is_within(address: Address, networks: Sequence[str]) -> bool:
    return any(address in ip_network(network, strict=False) for network in networks)


@dataclass(frozen=True)
class Guard:
    """Allows public addresses outside the closed networks, and all in the opened ones."""

    opened_networks: Sequence[str] = ()
    closed_networks: Sequence[str] = ()

    def allows(self, text: str) -> bool:
        """Judge an address as a resolver gives it. Anything else, such as a name, is refused."""
        try:
            address = _unwrapped(ip_address(text))
        except ValueError:
            return False
        if _is_within(address, self.opened_networks):
            return True
        return _is_public(address) and not _is_within(address, self.closed_networks)


def spelled_by(host: str) -> str | None:
    """Return the address that a URL's host stands for without any lookup, as `0x7f.1` and `localhost` do."""
    name = host.lower().removesuffix(".")
    if name == "localhost" or name.endswith(".localhost"):
        return "127.0.0.1"
    try:
        return str(IPv6Address(name) if ":" in name else IPv4Address(socket.inet_aton(name)))
    except (OSError, ValueError):
        return None

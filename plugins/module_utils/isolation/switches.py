"""How a switch and the site's networks are described. The API and the playbooks hold both to the same rules."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from ipaddress import IPv4Address, IPv4Network
from typing import Any
from urllib.parse import urlsplit

from ..addresses import normalize_mac
from ..bmc.access import normalize_fingerprint
from ..errors import MetalError
from ..fabrics import guid

Json = dict[str, Any]
NVUE = "nvue"
EAPI = "eapi"
OVS = "ovs"
OPENSM = "opensm"
UFM = "ufm"
ETHERNET_DRIVERS = (NVUE, EAPI, OVS)
SUBNET_MANAGERS = (OPENSM, UFM)
DRIVERS = (*ETHERNET_DRIVERS, *SUBNET_MANAGERS)
SECRETS = ("password", "private_key")
LAST_VLAN_ID = 4094
LAST_PKEY = 0x7FFE  # the next is the default partition
_LAST_VNI = (1 << 24) - 1
_MAX_LISTED = 12
_OVER_SSH = (OVS, OPENSM)
_NEEDED = {
    NVUE: ("username", "password"),
    EAPI: ("username", "password"),
    OVS: ("username", "private_key", "host_key", "bridge"),
    OPENSM: ("username", "private_key", "host_key"),
    UFM: ("password",),
}


def _matching(pattern: str, what: str) -> Callable[[object], str]:
    def read(text: object) -> str:
        if not re.fullmatch(pattern, str(text), re.ASCII):
            raise ValueError(f"must be {what}")
        return str(text)

    return read


switch_name = _matching(r"\w[\w.-]{0,62}", "up to 63 letters, digits, dots, hyphens and underscores")
port_name = _matching(r"[A-Za-z][\w./-]{0,39}", "a port's name, such as swp1 or Ethernet1/1")
_path = _matching(r"(/[\w.@-]+)+", "an absolute path without spaces")


def host_public_key(text: object) -> str:
    words = str(text).split()
    return _matching(r"(ssh|ecdsa)-[\w-]+ [\w+/=]+", "a public key, as in ssh_host_ed25519_key.pub")(
        " ".join(words[:2])
    )


def _vni_offset(value: object) -> int:
    if not str(value).isdecimal() or int(str(value)) > _LAST_VNI - LAST_VLAN_ID:
        raise ValueError(f"must be a whole number up to {_LAST_VNI - LAST_VLAN_ID}")
    return int(str(value))


def _vlan_id(value: object) -> int:
    if not str(value).isdecimal() or not 1 <= int(str(value)) <= LAST_VLAN_ID:
        raise ValueError(f"must be a VLAN id, from 1 to {LAST_VLAN_ID}")
    return int(str(value))


def mac_address(text: object) -> str:
    mac = normalize_mac(text)
    if not mac:
        raise ValueError("must be a MAC address, such as 3c:ec:ef:12:34:56; in YAML, put it in quotes")
    return mac


def _each(read: Callable[[Any], Any]) -> Callable[[object], tuple[Any, ...]]:
    def read_all(values: object) -> tuple[Any, ...]:
        if not isinstance(values, list | tuple):
            raise ValueError("must be a list")
        return tuple(dict.fromkeys(map(read, values)))

    return read_all


def _read(given: Json, readers: dict[str, Callable[[Any], Any]]) -> Json:
    """Return the values that are set, each in its one spelling."""
    values = {}
    for name, value in given.items():
        if name not in readers:
            raise MetalError(f"{name}: is unknown; there are {', '.join(readers)}")
        try:
            if value not in (None, ""):
                values[name] = readers[name](value)
        except ValueError as error:
            raise MetalError(f"{name}: {error}") from None
    return values


@dataclass(frozen=True, repr=False)
class Switch:
    """An Ethernet switch, or an InfiniBand subnet manager."""

    name: str
    driver: str
    address: str = ""
    username: str = ""
    password: str = ""
    fingerprint: str = ""
    ca_path: str = ""
    private_key: str = ""
    host_key: str = ""
    # Ethernet
    uplinks: tuple[str, ...] = ()
    lldp_ids: tuple[str, ...] = ()
    bridge: str = ""
    vni_offset: int | None = None
    # OpenSM
    partitions_file: str = "/etc/opensm/partitions.conf"
    config_file: str = "/etc/opensm/opensm.conf"
    pid_file: str = ""
    full_members: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name

    @property
    def is_ethernet(self) -> bool:
        return self.driver in ETHERNET_DRIVERS

    def is_uplink(self, port: str) -> bool:
        return port.lower() in map(str.lower, self.uplinks)

    def require_access(self) -> None:
        """Refuse a description with which its driver could not log in."""
        for name in ("address", *_NEEDED[self.driver]):
            if not getattr(self, name):
                raise MetalError(f"{name}: the driver {self.driver} needs it")
        scheme = "ssh" if self.driver in _OVER_SSH else "https"
        found = re.fullmatch(rf"(?:{scheme}://)?(?:\w[\w.-]*|\[[0-9a-fA-F:]+\])(?::(\d{{1,5}}))?/?", self.address, re.A)
        if not found or not 0 < int(found[1] or 1) < 65536:
            raise MetalError(f"address: must be a host or host:port, which the driver {self.driver} asks by {scheme}")

    def endpoint(self, usual_port: int) -> tuple[str, int]:
        url = urlsplit(self.address if "://" in self.address else f"//{self.address}")
        return str(url.hostname), url.port or usual_port


_SWITCH_READERS: dict[str, Callable[[Any], Any]] = {known.name: str for known in fields(Switch)} | {
    "name": switch_name,
    "driver": _matching("|".join(DRIVERS), f"one of {', '.join(DRIVERS)}"),
    "username": _matching(r"\w[\w.@-]{0,99}", "a user name"),
    "fingerprint": normalize_fingerprint,
    "host_key": host_public_key,
    "uplinks": _each(port_name),
    "lldp_ids": _each(lambda text: normalize_mac(text) or str(text).lower()),
    "bridge": port_name,
    "vni_offset": _vni_offset,
    "partitions_file": _path,
    "config_file": _path,
    "pid_file": _path,
    "full_members": _each(guid),
}


def spelled(given: Json) -> Json:
    """Return these settings of a switch as JSON, each in its one spelling."""
    values = _read(given, _SWITCH_READERS)
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def switch_from(given: Json) -> Switch:
    values = _read(given, _SWITCH_READERS)
    for name in ("name", "driver"):
        if name not in values:
            raise MetalError(f"{name}: is required")
    return Switch(**values)


def switches_from(given: Json) -> list[Switch]:
    """Read a mapping of switches by their names, as an inventory has it."""
    switches = []
    for name, described in given.items():
        try:
            switches.append(switch_from({**described, "name": name}))
        except MetalError as error:
            raise MetalError(f"the switch {name}: {error}") from None
    return switches


@dataclass(frozen=True)
class Networks:
    """What every Ethernet switch of the site must know."""

    provisioning_vlan_id: int
    parking_vlan_id: int
    gateway_macs: tuple[str, ...]  # the only receivers on the provisioning VLAN that a node may send to
    closed_networks: tuple[IPv4Network, ...]  # of the nodes and the BMCs
    open_addresses: tuple[IPv4Address, ...] = ()  # the exceptions in them


_NETWORK_READERS: dict[str, Callable[[Any], Any]] = {
    "provisioning_vlan_id": _vlan_id,
    "parking_vlan_id": _vlan_id,
    "gateway_macs": _each(mac_address),
    "closed_networks": _each(lambda text: IPv4Network(str(text))),
    "open_addresses": _each(lambda text: IPv4Address(str(text))),
}


def networks_from(given: Json) -> Networks:
    values = _read(given, _NETWORK_READERS)
    for name in _NETWORK_READERS:
        if name != "open_addresses" and not values.get(name):
            raise MetalError(f"{name}: is required for isolation at Ethernet switches")
    for name in ("gateway_macs", "closed_networks", "open_addresses"):
        if len(values.get(name, ())) > _MAX_LISTED:
            raise MetalError(f"{name}: may have up to {_MAX_LISTED} entries, since each costs rules on every port")
    networks = Networks(**values)
    if networks.parking_vlan_id == networks.provisioning_vlan_id:
        raise MetalError("parking_vlan_id: must be a VLAN that nothing else uses")
    return networks

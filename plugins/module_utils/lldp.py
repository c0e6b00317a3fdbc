"""Listens for what the switches say of themselves, on every Ethernet NIC of a node."""

import select
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from . import commands, sysfs

_ETHERTYPE = 0x88CC
_NEAREST_BRIDGE = bytes.fromhex("0180c200000e")  # no switch passes frames to this address on
_HEADER_BYTES = 14
_SOL_PACKET = 263
_PACKET_ADD_MEMBERSHIP = 1
_PACKET_MR_MULTICAST = 0
_IFF_UP = 0x1
# The types of the fields that we read, and the subtypes by which the first two say that they hold a MAC address.
_CHASSIS = 1
_PORT = 2
_PORT_DESCRIPTION = 4
_SYSTEM_NAME = 5
_MAC_SUBTYPES = {_CHASSIS: 4, _PORT: 3}
_CARRIER_SECONDS = 15  # a fast link needs a while to train


class Neighbour(TypedDict):
    chassis_id: str
    system_name: str
    port: str


def _fields(frame: bytes) -> dict[int, bytes]:
    """Each field has seven bits of type and nine of length."""
    fields: dict[int, bytes] = {}
    rest = frame[_HEADER_BYTES:]
    while len(rest) >= 2 and rest[:2] != bytes(2):
        kind, length = divmod(int.from_bytes(rest[:2], "big"), 1 << 9)
        fields.setdefault(kind, rest[2 : 2 + length])
        rest = rest[2 + length :]
    return fields


def _text(value: bytes) -> str:
    return "".join(filter(str.isprintable, value.decode(errors="replace"))).strip()[:100]


def parse(frame: bytes) -> Neighbour | None:
    fields = _fields(frame)
    if not frame.startswith(_NEAREST_BRIDGE) or any(len(fields.get(kind, b"")) < 2 for kind in _MAC_SUBTYPES):
        return None
    is_a_mac = {kind: fields[kind][0] == subtype for kind, subtype in _MAC_SUBTYPES.items()}
    ids = {kind: fields[kind][1:].hex(":") if is_a_mac[kind] else _text(fields[kind][1:]) for kind in _MAC_SUBTYPES}
    # A switch that gives its port as a MAC address, as lldpd does by default, has the name in the description.
    described = _text(fields.get(_PORT_DESCRIPTION, b"")) if is_a_mac[_PORT] else ""
    return Neighbour(
        chassis_id=ids[_CHASSIS], system_name=_text(fields.get(_SYSTEM_NAME, b"")), port=described or ids[_PORT]
    )


@contextmanager
def _raised(link: Path) -> Iterator[None]:
    """Bring a link up that is down, so that it can listen. It gets no address and answers nobody meanwhile."""
    if int(sysfs.read(link / "flags"), 16) & _IFF_UP:
        yield
        return
    switch = Path("/proc/sys/net/ipv6/conf", link.name, "disable_ipv6")
    before = sysfs.read(switch)
    with suppress(FileNotFoundError):
        switch.write_text("1")
    commands.run("ip", "link", "set", link.name, "arp", "off", "up")
    try:
        yield
    finally:
        commands.run("ip", "link", "set", link.name, "arp", "on", "down")
        with suppress(FileNotFoundError):
            switch.write_text(before)


def _listener(link: Path) -> socket.socket:
    listener = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    listener.bind((link.name, _ETHERTYPE))
    group = struct.pack("iHH8s", socket.if_nametoindex(link.name), _PACKET_MR_MULTICAST, 6, _NEAREST_BRIDGE)
    listener.setsockopt(_SOL_PACKET, _PACKET_ADD_MEMBERSHIP, group)
    return listener


def _has_carrier(link: Path) -> bool:
    return sysfs.read(link / "carrier") == "1"


def listen(links: list[Path], timeout_seconds: float) -> dict[Path, Neighbour | None]:
    """Return what each link that has a cable hears. It ends as soon as all of those have heard something."""
    heard: dict[Path, Neighbour | None] = {}
    with ExitStack() as stack:
        waiting = {}
        for link in links:
            stack.enter_context(_raised(link))
            waiting[stack.enter_context(_listener(link))] = link
        began = time.monotonic()
        while waiting and time.monotonic() < began + timeout_seconds:
            if time.monotonic() > began + _CARRIER_SECONDS and not any(map(_has_carrier, waiting.values())):
                break
            for listener in select.select(list(waiting), [], [], 0.5)[0]:
                neighbour = parse(listener.recv(9216))
                if neighbour:
                    heard[waiting.pop(listener)] = neighbour
        return heard | {link: None for link in waiting.values() if _has_carrier(link)}

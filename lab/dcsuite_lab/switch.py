"""The rack's Ethernet switch. It learns addresses, passes any VLAN tag and any frame size, and speaks LLDP.

It needs no root: QEMU sends each frame over a stream socket, behind its length in four bytes.

Each machine also has a gateway of its own: QEMU's user-mode network, which serves DHCP and leads to the lab's servers.
It resets every connection that is not meant for it, so it must not hear what guests say to each other. The switch
therefore hands it only its own machine's broadcasts, and frames for its address. Its answers go straight to the
guest, so that an image does not pass through Python.
"""

import asyncio
import socket
import threading
from dataclasses import dataclass, field
from typing import Self, cast

from . import lldp
from .lacp import Bundle, is_lacp

_LENGTH_BYTES = 4
_GATEWAY_MAC_PREFIX = b"\x52\x55"
_BRIDGE_CONTROL_MAC_PREFIX = b"\x01\x80\xc2"  # no switch passes these on
_MAX_WAITING_BYTES = 4 << 20
_LLDP_SECONDS = 3  # a real switch speaks this often only just after a link has come up


class _Outlet(asyncio.Protocol):
    """Takes frames to QEMU. Like a real port, it drops them when the other side does not keep up."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def send(self, frame: bytes) -> None:
        if not self._transport.is_closing() and self._transport.get_write_buffer_size() < _MAX_WAITING_BYTES:
            self._transport.write(len(frame).to_bytes(_LENGTH_BYTES) + frame)

    def keep_announcing(self, frame: bytes) -> None:
        if not self._transport.is_closing():
            self.send(frame)
            asyncio.get_running_loop().call_later(_LLDP_SECONDS, self.keep_announcing, frame)


@dataclass(eq=False)
class _Port:
    """One cable, or all the cables of a bundle."""

    guest: _Outlet | Bundle
    gateway: _Outlet | None = None


@dataclass
class _Segment:
    ports: set[_Port] = field(default_factory=set)
    learned: dict[bytes, _Port] = field(default_factory=dict)

    def forward(self, origin: _Port, frame: bytes) -> None:
        destination = frame[:6]
        source = frame[6:12]
        if destination.startswith(_BRIDGE_CONTROL_MAC_PREFIX):
            return
        self.learned[source] = origin
        is_for_gateway = destination.startswith(_GATEWAY_MAC_PREFIX)
        is_broadcast = destination == b"\xff" * 6
        if origin.gateway and (is_for_gateway or is_broadcast):
            origin.gateway.send(frame)
        if is_for_gateway:
            return
        known = self.learned.get(destination)
        receivers = {known} if known in self.ports else self.ports
        for port in receivers:
            if port and port is not origin:
                port.guest.send(frame)


class _Inlet(asyncio.Protocol):
    """Reads what a guest sends. Its port goes away when QEMU ends."""

    def __init__(self, segment: _Segment, port: _Port, way_back: _Outlet) -> None:
        self._segment = segment
        self._port = port
        self._way_back = way_back
        self._unread = bytearray()
        segment.ports.add(port)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= _LENGTH_BYTES:
            end = _LENGTH_BYTES + int.from_bytes(self._unread[:_LENGTH_BYTES])
            if len(self._unread) < end:
                return
            self._take(bytes(self._unread[_LENGTH_BYTES:end]))
            del self._unread[:end]

    def _take(self, frame: bytes) -> None:
        bundle = self._port.guest
        if not isinstance(bundle, Bundle):
            self._segment.forward(self._port, frame)
        elif is_lacp(frame):
            bundle.answer(self._way_back.send, frame)
        elif bundle.accepts_from(self._way_back.send):
            self._segment.forward(self._port, frame)

    def connection_lost(self, error: Exception | None) -> None:
        self._segment.ports.discard(self._port)


@dataclass(frozen=True)
class Cable:
    """QEMU's ends of one port's sockets. Whoever starts QEMU closes them afterwards."""

    from_guest: socket.socket
    to_guest: socket.socket
    to_gateway: socket.socket | None

    @property
    def sockets(self) -> list[socket.socket]:
        return [end for end in (self.from_guest, self.to_guest, self.to_gateway) if end]


class Switch:
    def __init__(self) -> None:
        self._segments: dict[str, _Segment] = {}
        self._transports: list[asyncio.BaseTransport] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._unplug_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def plug(self, segment: str, port_name: str, bundle: Bundle | None = None, with_gateway: bool = False) -> Cable:
        """Add a cable to the segment of this name. Frames never pass from one segment to another."""
        plugging = self._plug(segment, port_name, bundle, with_gateway)
        return asyncio.run_coroutine_threadsafe(plugging, self._loop).result()

    async def _plug(self, name: str, port_name: str, bundle: Bundle | None, with_gateway: bool) -> Cable:
        segment = self._segments.setdefault(name, _Segment())
        outlet = _Outlet()
        to_guest = await self._connect(outlet)
        outlet.keep_announcing(lldp.announcement(name.replace(" ", "-"), port_name))
        port = next((port for port in segment.ports if port.guest is bundle), _Port(bundle or outlet))
        to_gateway = None
        if with_gateway:
            port.gateway = _Outlet()
            to_gateway = await self._connect(port.gateway)
        from_guest = await self._connect(_Inlet(segment, port, outlet))
        return Cable(from_guest, to_guest, to_gateway)

    async def _connect(self, protocol: asyncio.Protocol) -> socket.socket:
        ours, theirs = socket.socketpair()
        transport, _ = await self._loop.create_unix_connection(lambda: protocol, sock=ours)
        self._transports.append(transport)
        return theirs

    async def _unplug_all(self) -> None:
        for transport in self._transports:
            cast(asyncio.Transport, transport).abort()

"""A switch's side of LACP (IEEE 802.1AX), without fallback. It only answers the host's frames."""

import struct
from collections.abc import Callable

Send = Callable[[bytes], None]

_SWITCH_MAC = bytes.fromhex("02dc00000001")
_DESTINATION = bytes.fromhex("0180c2000002")
_ETHERTYPE_AND_SUBTYPE = bytes.fromhex("880901")
_FRAME_BYTES = 124
_VERSION = b"\x01"
_PRIORITY = 0x8000
# Each side is described by its system's priority and address, its key, its port's priority and number, and its state.
_SIDE = struct.Struct("!H6sHHHB3x")
_HOST_SIDE = slice(18, 18 + _SIDE.size)
# The type and length of each part.
_ACTOR = b"\x01\x14"
_PARTNER = b"\x02\x14"
_COLLECTOR = b"\x03\x10"
_IN_SYNC = 0x08
_READY = 0x3F  # active, with a short timeout, aggregated, in sync, collecting and distributing


def is_lacp(frame: bytes) -> bool:
    return frame.startswith(_DESTINATION) and frame[12:15] == _ETHERTYPE_AND_SUBTYPE and len(frame) >= _FRAME_BYTES


class Bundle:
    """The switch ports of one machine, which count as one. Each is known by the function that sends on it."""

    def __init__(self, key: int) -> None:
        self._key = key
        self._ports: list[Send] = []
        self._in_sync: list[Send] = []

    def answer(self, port: Send, frame: bytes) -> None:
        if port not in self._ports:
            self._ports.append(port)
        if port in self._in_sync:
            self._in_sync.remove(port)
        *_, state = _SIDE.unpack(frame[_HOST_SIDE])
        if state & _IN_SYNC:
            self._in_sync.append(port)
        ours = _SIDE.pack(_PRIORITY, _SWITCH_MAC, self._key, _PRIORITY, self._ports.index(port) + 1, _READY)
        header = _DESTINATION + _SWITCH_MAC + _ETHERTYPE_AND_SUBTYPE + _VERSION
        port((header + _ACTOR + ours + _PARTNER + frame[_HOST_SIDE] + _COLLECTOR).ljust(_FRAME_BYTES, b"\0"))

    def accepts_from(self, port: Send) -> bool:
        return port in self._in_sync

    def send(self, frame: bytes) -> None:
        """Use the port that spoke last. Each speaks every second, so one whose cable is pulled soon gets nothing."""
        if self._in_sync:
            self._in_sync[-1](frame)

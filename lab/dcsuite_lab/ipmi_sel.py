"""The system event log of the lab's IPMI BMC, as chapters 31 and 32 of IPMI 2.0 describe it."""

import struct
import time
from typing import Any

_STORAGE = 0x0A  # the network function
_GET_INFO = 0x40
_RESERVE = 0x42
_GET_ENTRY = 0x43
_CLEAR = 0x47
_VERSION = 0x51
_FIRST = 0x0000
_LAST = 0xFFFF
_NOT_PRESENT = 0xCB
_CAPACITY = 1024
_RECORD_BYTES = 16
_SYSTEM_EVENT = 0x02
_FROM_THE_BMC = 0x20
_MESSAGE_FORMAT = 0x04
_SENSOR_SPECIFIC = 0x6F


class SystemEventLog:
    def __init__(self) -> None:
        self.records: list[bytes] = []

    def add(self, sensor_type: int, offset: int, timestamp: int | None = None) -> None:
        """Log that a sensor has asserted one of its type's states. Ids start at 1 again after a clearing."""
        when = int(time.time()) if timestamp is None else timestamp
        header = struct.pack("<HBIHB", len(self.records) + 1, _SYSTEM_EVENT, when, _FROM_THE_BMC, _MESSAGE_FORMAT)
        self.records.append(header + bytes([sensor_type, 1, _SENSOR_SPECIFIC, offset, 0xFF, 0xFF]))

    def _info(self) -> bytes:
        free_bytes = (_CAPACITY - len(self.records)) * _RECORD_BYTES
        can_be_reserved = 0x02
        return struct.pack("<BHHIIB", _VERSION, len(self.records), free_bytes, 0, 0, can_be_reserved)

    def _entry(self, asked: bytes) -> bytes | None:
        (wanted,) = struct.unpack_from("<H", asked, 2)
        record_id = {_FIRST: 1, _LAST: len(self.records)}.get(wanted, wanted)
        if not 1 <= record_id <= len(self.records):
            return None
        next_id = record_id + 1 if record_id < len(self.records) else _LAST
        return struct.pack("<H", next_id) + self.records[record_id - 1]

    def answer(self, request: dict[str, Any], session: Any) -> bool:
        """Answer one of pyghmi's requests if it is about the log. Return whether it was."""
        command = request["command"]
        if request["netfn"] != _STORAGE or command not in (_GET_INFO, _RESERVE, _GET_ENTRY, _CLEAR):
            return False
        data: bytes | None = b"\x01\x00"  # a reservation's id
        if command == _GET_INFO:
            data = self._info()
        elif command == _GET_ENTRY:
            data = self._entry(bytes(request["data"]))
        elif command == _CLEAR:
            self.records.clear()
            data = b"\x01"  # the erasure is complete
        session.send_ipmi_response(code=_NOT_PRESENT if data is None else 0, data=list(data or b""))
        return True

"""What a switch says of itself on each port (IEEE 802.1AB)."""

_HEADER = bytes.fromhex("0180c200000e02dc0000000188cc")
_CHASSIS_MAC = bytes.fromhex("02dc00000001")
_SHORTEST_FRAME_BYTES = 60


def _field(kind: int, value: bytes) -> bytes:
    return (kind << 9 | len(value)).to_bytes(2) + value


def announcement(system_name: str, port_name: str) -> bytes:
    fields = [
        _field(1, b"\x04" + _CHASSIS_MAC),
        _field(2, b"\x05" + port_name.encode()),
        _field(3, (120).to_bytes(2)),  # seconds to live
        _field(5, system_name.encode()),
        _field(0, b""),
    ]
    return b"".join([_HEADER, *fields]).ljust(_SHORTEST_FRAME_BYTES, b"\0")

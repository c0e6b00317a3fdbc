"""Firmware files for the lab's BMC: a line that says what the file installs, and then filler."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

_MAGIC = b"DC Suite lab firmware\n"


@dataclass(frozen=True)
class Image:
    component: str  # an id in the firmware inventory, or a pattern such as NIC*
    version: str
    fails: bool = False  # the BMC takes the file, and its task ends badly


def write(path: Path, component: str = "BIOS", version: str = "2.0", fails: bool = False, size_bytes: int = 0) -> str:
    """Write a firmware file, and return its SHA-256."""
    with path.open("w+b") as file:
        file.write(_MAGIC + json.dumps(asdict(Image(component, version, fails))).encode() + b"\n")
        file.truncate(max(size_bytes, file.tell()))
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def parse(content: bytes) -> Image | None:
    """Return what a file installs, or None if it is no lab firmware."""
    if not content.startswith(_MAGIC):
        return None
    return Image(**json.loads(content[len(_MAGIC) : content.index(b"\n", len(_MAGIC))]))

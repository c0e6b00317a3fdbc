"""Reaching Ceph with the kernel's own clients, so that the image needs none of Ceph's tools."""

import ctypes
import os
from pathlib import Path

from .tools import Failure, Json, run

_RBD = Path("/sys/bus/rbd")
# The flags of mount(2).
_READ_ONLY = 1
_NOSUID_NODEV_NOATIME = 2 | 4 | 1024


def _options(source: Json) -> str:
    return f"name={source['username']},secret={source['key']},ms_mode=prefer-crc"


def mount_cephfs(source: Json, path: str, is_read_only: bool) -> None:
    """It calls the kernel itself, since others on the node could read the key among the arguments of mount."""
    run("modprobe", "ceph")
    device = f"{','.join(source['monitors'])}:{source['path']}"
    options = f"{_options(source)},mds_namespace={source['filesystem']}"
    flags = ctypes.c_ulong(_NOSUID_NODEV_NOATIME | (_READ_ONLY if is_read_only else 0))
    if ctypes.CDLL(None, use_errno=True).mount(device.encode(), path.encode(), b"ceph", flags, options.encode()):
        raise Failure(f"Ceph did not let the volume be mounted: {os.strerror(ctypes.get_errno())}")


def _number_of(source: Json) -> str | None:
    for mapping in _RBD.glob("devices/*"):
        if (mapping / "pool_ns").read_text().strip() == source["namespace"]:
            return mapping.name
    return None


def connect_rbd(source: Json, is_read_only: bool) -> Path:
    """Return the device, with the size that the volume has now."""
    run("modprobe", "rbd")
    if _number_of(source) is None:
        options = f"{_options(source)},_pool_ns={source['namespace']},{'ro' if is_read_only else 'rw'}"
        request = f"{','.join(source['monitors'])} {options} {source['pool']} {source['image']} -"
        try:
            (_RBD / "add_single_major").write_text(request)
        except OSError as error:
            raise Failure(f"Ceph did not let the volume be mapped: {error.strerror}") from None
        run("udevadm", "settle")
    number = _number_of(source)
    (_RBD / f"devices/{number}/refresh").write_text("1")
    return Path(f"/dev/rbd{number}")


def disconnect_rbd(source: Json) -> None:
    number = _number_of(source)
    if number is not None:
        (_RBD / "remove_single_major").write_text(f"{number} force")

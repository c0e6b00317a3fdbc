"""Erasing with proof. A command can succeed and erase nothing, so markers go in first and must be gone after."""

import os
import random
import time
from collections.abc import Sequence
from typing import Any

from .block_io import CHUNK, ZEROS, open_device
from .erase_methods import Method
from .errors import MetalError

BLOCK = 4096
MARKERS = 256


def _write_markers(path: str) -> dict[int, bytes]:
    with open_device(path) as device:
        inner = range(BLOCK, device.size - 2 * BLOCK, BLOCK)
        offsets = [0, device.size - BLOCK, *random.SystemRandom().sample(inner, min(MARKERS - 2, len(inner)))]
        markers = {offset: os.urandom(32) for offset in offsets}
        for offset, marker in markers.items():
            device.write(offset, marker * (BLOCK // len(marker)))
    with open_device(path) as device:
        if not all(bytes(device.read(offset, BLOCK)).startswith(marker) for offset, marker in markers.items()):
            raise OSError("what is written does not read back")
    return markers


def _verify(path: str, markers: dict[int, bytes], zeros: bool, full: bool) -> int:
    """Return how many bytes were read back."""
    with open_device(path) as device:
        blocks = {offset: bytes(device.read(offset, BLOCK)) for offset in markers}
        left = sum(markers[offset] in block or (zeros and any(block)) for offset, block in blocks.items())
        if left:
            raise MetalError(f"{left} of {len(markers)} markers were not erased")
        if not full:
            return len(markers) * BLOCK
        for offset in range(0, device.size, CHUNK):
            if not ZEROS.startswith(device.read(offset, min(CHUNK, device.size - offset))):
                raise MetalError(f"the disk does not read as zeros near byte {offset}")
        return device.size


def erase(path: str, methods: list[Method], full: bool, obstacles: Sequence[str] = ()) -> dict[str, Any]:
    """Try each method until one is proved to have worked. The obstacles are reported among the rejected methods."""
    started = time.monotonic()
    rejected = list(obstacles)
    for method in methods:
        try:
            markers = _write_markers(path)
        except OSError as error:
            # After a failed sanitize a disk refuses all writes, and the cause is in what it said then.
            causes = [*rejected, str(error.strerror or error)]
            raise MetalError(f"it is locked or cannot be written ({'; '.join(causes)})") from None
        try:
            method.apply()
            verified = _verify(path, markers, method.leaves_zeros, full)
        except (MetalError, OSError) as error:
            rejected.append(f"{method.name}: {error}")
            continue
        return {
            "method": method.name,
            "coverage": {"kind": "full" if full else "markers", "markers": len(markers), "bytes_read": verified},
            "rejected_methods": rejected,
            "seconds": round(time.monotonic() - started, 1),
        }
    raise MetalError(f"no method erased it ({'; '.join(rejected)})")

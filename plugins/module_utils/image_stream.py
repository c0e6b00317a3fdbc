"""Streams a compressed image onto a disk, in constant memory.

The checksum is known only at the end, so the start of the image, which holds its partition table, is
written last. A corrupt image therefore never leaves a disk that boots.
"""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from contextlib import closing
from typing import IO, cast

import zstandard

from .block_io import CHUNK, ZEROS, Device
from .errors import MetalError

LARGEST_SECTOR_BYTES = 4096
RETRY_PAUSES = (0, 1, 2, 4, 8, 15, 30, 60)  # in a row without a byte; enough for a restart of the server


class _Download:
    """Carries on where a connection broke off, and waits its turn at a busy server for as long as the task may take."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._offset = 0
        self.digest = hashlib.sha256()
        try:
            self._reply = self._open()
        except (OSError, http.client.HTTPException) as error:
            raise MetalError(f"the image cannot be downloaded: {error}") from None

    def _open(self) -> http.client.HTTPResponse:
        request = urllib.request.Request(self._url, headers={"Range": f"bytes={self._offset}-"} if self._offset else {})
        while True:
            try:
                reply: http.client.HTTPResponse = urllib.request.urlopen(request, timeout=120)
            except urllib.error.HTTPError as error:
                with error:
                    if error.code != 503 or not (pause := error.headers.get("Retry-After", "")).isdecimal():
                        raise
                time.sleep(min(int(pause), 60))
                continue
            if self._offset and not reply.headers.get("Content-Range", "").startswith(f"bytes {self._offset}-"):
                raise MetalError("the download of the image broke off, and its server cannot resume it")
            return reply

    def read(self, size: int) -> bytes:
        for pause in (None, *RETRY_PAUSES):
            try:
                if pause is not None:
                    self.close()
                    time.sleep(pause)
                    self._reply = self._open()
                data = self._reply.read(size)
                if not data and self._reply.length:
                    raise ConnectionError("the server closed the connection")
            except (OSError, http.client.HTTPException) as error:
                last = error
                continue
            self._offset += len(data)
            self.digest.update(data)
            return data
        raise MetalError(f"the download of the image broke off: {last}")

    def close(self) -> None:
        self._reply.close()


def _copy(source: _Download, device: Device, start: int) -> tuple[bytes, int]:
    """Write all but the first chunk. Return that chunk, and the image's size."""
    image = zstandard.ZstdDecompressor().stream_reader(cast(IO[bytes], source), CHUNK, read_across_frames=True)
    head = b""
    offset = 0
    while True:
        length = 0
        while length < CHUNK and (more := image.readinto(device.buffer[length:])):
            length += more
        if not length:
            return head, offset
        padding = -length % LARGEST_SECTOR_BYTES  # a disk takes whole sectors only
        padded = length + padding
        device.buffer[length:padded] = bytes(padding)
        if start + offset + padded > device.size:
            raise MetalError(f"the image is larger than the disk's {device.size} bytes")
        if length % 512:
            raise zstandard.ZstdError("it ends in the middle of a sector")
        if not offset:
            head = bytes(device.buffer[:padded])
        elif ZEROS.startswith(device.buffer[:padded]):
            device.zero(start + offset, padded)
        else:
            device.write_buffer(start + offset, padded)
        offset += length


def write_image(url: str, sha256: str, device: Device, start: int = 0) -> int:
    """Write the image from that byte of the disk on, and return its size once unpacked."""
    with closing(_Download(url)) as source:
        for offset in (0, device.size - CHUNK):  # both copies of an old partition table
            device.write(offset, ZEROS)
        try:
            head, size = _copy(source, device, start)
        except zstandard.ZstdError as error:
            raise MetalError(f"the image is corrupt and cannot match its checksum: {error}") from None
    if source.digest.hexdigest() != sha256.lower():
        raise MetalError(f"the image is corrupt: its checksum is {source.digest.hexdigest()}, not {sha256}")
    device.write(start, head)
    return size

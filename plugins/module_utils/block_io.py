"""Reading and writing a disk past the page cache, so that what is read is what the disk holds."""

import fcntl
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

CHUNK = 4 << 20
ZEROS = bytes(CHUNK)
_BLKDISCARD = 0x1277
_BLKZEROOUT = 0x127F


class Device:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.size = os.lseek(descriptor, 0, os.SEEK_END)
        self.buffer = memoryview(mmap.mmap(-1, CHUNK))  # direct I/O needs aligned memory

    def read(self, offset: int, length: int) -> memoryview:
        """Valid until the next read or write."""
        if os.preadv(self.descriptor, [self.buffer[:length]], offset) != length:
            raise OSError(f"short read at byte {offset}")
        return self.buffer[:length]

    def write_buffer(self, offset: int, length: int) -> None:
        if os.pwrite(self.descriptor, self.buffer[:length], offset) != length:
            raise OSError(f"short write at byte {offset}")

    def write(self, offset: int, data: bytes) -> None:
        self.buffer[: len(data)] = data
        self.write_buffer(offset, len(data))

    def zero(self, offset: int, length: int) -> None:
        """The kernel guarantees zeros here, unlike after a discard."""
        fcntl.ioctl(self.descriptor, _BLKZEROOUT, struct.pack("QQ", offset, length))

    def discard(self) -> None:
        fcntl.ioctl(self.descriptor, _BLKDISCARD, struct.pack("QQ", 0, self.size))


@contextmanager
def open_device(path: str) -> Iterator[Device]:
    """Exclusively: the kernel refuses a disk that is mounted."""
    descriptor = os.open(path, os.O_RDWR | os.O_DIRECT | os.O_EXCL)
    try:
        yield Device(descriptor)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

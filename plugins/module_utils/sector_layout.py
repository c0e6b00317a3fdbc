"""Lays an image out on a disk with 4 KiB sectors.

Every image is made for 512-byte sectors. Two of its parts count in sectors, and firmware reads neither on another
disk: the partition table and the EFI partition's FAT. Nor can that FAT be made anew in its place, because FAT32 needs
65,525 clusters of at least one sector, which is more than most images' EFI partitions hold.

So the whole image is written IMAGE_OFFSET bytes into the disk. The space before it becomes a new EFI partition with
the same files, and a new table points at it and at the image's other partitions. Every number, name and UUID stays,
so the image's boot loader and fstab find what they name. The table comes last: a disk boots only when all is done.
"""

import re
import struct
import tempfile
from pathlib import Path
from typing import Any

from . import partitions
from .commands import run
from .errors import MetalError

MIB = 1 << 20
SECTOR_BYTES = 4096
IMAGE_SECTOR_BYTES = 512
EFI_OFFSET = 1 * MIB
EFI_BYTES = 300 * MIB
IMAGE_OFFSET = EFI_OFFSET + EFI_BYTES

_BIOS_BOOT = "21686148-6449-6E6F-744E-656564454649"
_EXT4_SUPERBLOCK_OFFSET = 1024
_EXT4_MAGIC = 0xEF53


def _read(disk: str, offset: int, length: int) -> bytes:
    with open(disk, "rb") as file:
        file.seek(offset)
        return file.read(length)


def _image_table(disk: str, image_bytes: int) -> dict[str, Any]:
    """Read the image's own table from a plain file, for which sfdisk takes sectors to have 512 bytes."""
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(_read(disk, IMAGE_OFFSET, MIB))
        copy.truncate(image_bytes)
        return partitions.table(copy.name)


def _offset_on_disk(partition: dict[str, Any]) -> int:
    return IMAGE_OFFSET + int(partition["start"]) * IMAGE_SECTOR_BYTES


def _require_whole_sectors(disk: str, partition: dict[str, Any]) -> None:
    offset = _offset_on_disk(partition)
    refusal = f"the image does not suit a disk with 4 KiB sectors: its partition {partitions.number(partition)}"
    if offset % SECTOR_BYTES:
        raise MetalError(f"{refusal} does not start at a multiple of 4 KiB")
    superblock = _read(disk, offset + _EXT4_SUPERBLOCK_OFFSET, 58)
    block_size_exponent, magic = struct.unpack("<24xI28xH", superblock)
    block_bytes = 1024 << block_size_exponent if magic == _EXT4_MAGIC else SECTOR_BYTES
    if block_bytes < SECTOR_BYTES:
        raise MetalError(f"{refusal} has a filesystem with blocks of {block_bytes} bytes")


def _mtools(command: str, disk: str, offset: int, *arguments: str) -> str:
    return run("mtools", "-c", command, "-i", f"{disk}@@{offset}", *arguments, environment={"MTOOLS_SKIP_CHECK": "1"})


def _copy_efi_partition(disk: str, source_offset: int) -> None:
    listing = _mtools("mdir", disk, source_offset, "::")
    identity = []
    label = re.search(r"Volume in drive : is (.{1,11})", listing)
    if label:
        identity += ["-n", label[1].strip()]
    serial = re.search(r"Volume Serial Number is (\w{4})-(\w{4})", listing)
    if serial:
        identity += ["-i", serial[1] + serial[2]]
    first_sector = str(EFI_OFFSET // SECTOR_BYTES)
    shape = "-F", "32", "-S", str(SECTOR_BYTES), "-s", "1"
    place = "-I", "--mbr=n", f"--offset={first_sector}", "-h", first_sector
    run("mkfs.fat", *shape, *identity, *place, disk, str(EFI_BYTES // 1024))
    with tempfile.TemporaryDirectory() as files:
        _mtools("mcopy", disk, source_offset, "-s", "-m", "-Q", "::*", files)
        _mtools("mcopy", disk, EFI_OFFSET, "-s", "-m", "-Q", *map(str, Path(files).iterdir()), "::")


def _script_line(partition: dict[str, Any], offset: int, size_bytes: int) -> str:
    """Describe a partition to sfdisk, which takes its number from the digits before the colon."""
    whole_sectors = -(-size_bytes // SECTOR_BYTES)
    escaped_name = "".join(f"\\x{byte:02x}" for byte in partition.get("name", "").encode())
    fields = [
        f"start={offset // 1024}KiB",
        f"size={whole_sectors * SECTOR_BYTES // 1024}KiB",
        f"type={partition['type']}",
        f"uuid={partition['uuid']}",
    ]
    if escaped_name:
        fields.append(f'name="{escaped_name}"')
    if "attrs" in partition:
        fields.append(f'attrs="{partition["attrs"]}"')
    return f"part{partitions.number(partition)} : {', '.join(fields)}"


def lay_out(disk: str, image_bytes: int) -> None:
    """Make a disk bootable that holds an image at IMAGE_OFFSET."""
    table = _image_table(disk, image_bytes)
    efi = partitions.efi_system(table)
    script = ["label: gpt", f"label-id: {table['id']}", _script_line(efi, EFI_OFFSET, EFI_BYTES)]
    for partition in table["partitions"]:
        # Code for a legacy BIOS is of no use on such a disk, and often starts in the middle of a sector.
        if partition != efi and partition["type"] != _BIOS_BOOT:
            _require_whole_sectors(disk, partition)
            script.append(_script_line(partition, _offset_on_disk(partition), partition["size"] * IMAGE_SECTOR_BYTES))
    _copy_efi_partition(disk, _offset_on_disk(efi))
    run("sfdisk", "--quiet", "--wipe-partitions=never", disk, stdin="\n".join(script) + "\n")

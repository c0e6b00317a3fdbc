#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: disk_image
short_description: Stream a golden image onto the boot disk
description:
  - Verifies the checksum, grows the root filesystem, and adds a firmware boot entry. Runs in the service image only.
  - The boot disk is the named one; else, of the local disks of 8 GiB or more, solid state before spinning, then the
    smallest, then the lowest serial. It is chosen from the recorded disks.
  - On a disk with 4 KiB sectors, the partition table and the EFI partition are made anew from the image's.
author: [DC Suite maintainers]
options:
  url:
    description: The zstd-compressed raw image.
    type: str
    required: true
  sha256:
    description: Checksum of the compressed file.
    type: str
    required: true
  disks:
    description: The disks as hardware_info returned them at onboarding.
    type: list
    elements: dict
    required: true
  serial:
    description: The disk to write.
    type: str
  root_size_gib:
    description: Size of the root filesystem. It takes at most half of the disk.
    type: int
    default: 100
"""

EXAMPLES = r"""
- name: Write the image
  dcsuite.metal.disk_image:
    url: http://media.example.com/disk.raw.zst
    sha256: "{{ manifest.sha256 }}"
    disks: "{{ known.record.disks }}"
"""

RETURN = r"""
serial:
  description: The disk that was written.
  returned: success
  type: str
root_device:
  description: The root partition.
  returned: success
  type: str
image_bytes:
  description: The image's size once unpacked.
  returned: success
  type: int
"""

import re
from typing import Any

from ..module_utils import disks, partitions, sector_layout
from ..module_utils.block_io import open_device
from ..module_utils.commands import run
from ..module_utils.errors import MetalError
from ..module_utils.image_stream import write_image
from ..module_utils.node_module import RECORDED_DISKS, require_service_image, run_module

LABEL = "DC Suite"


def write(disk: disks.Disk, url: str, sha256: str) -> int:
    """Return the image's size once unpacked."""
    needs_new_layout = disk["sector_bytes"] != sector_layout.IMAGE_SECTOR_BYTES
    with open_device(disk["path"]) as device:
        size = write_image(url, sha256, device, sector_layout.IMAGE_OFFSET if needs_new_layout else 0)
    if needs_new_layout:
        sector_layout.lay_out(disk["path"], size)
    return size


def grow_root(path: str, size_gib: int) -> str:
    run("sfdisk", "--relocate", "gpt-bak-std", path)
    table = partitions.table(path)
    root = table["partitions"][-1]
    sectors = max(root["size"], size_gib * disks.GIB // table["sectorsize"])
    run("sfdisk", "--quiet", "-N", partitions.number(root), path, stdin=f",{sectors}\n")
    node = partitions.await_node(root)
    run("e2fsck", "-f", "-p", node, ok=(0, 1))
    run("resize2fs", node, timeout_seconds=1800)
    return node


def add_boot_entry(path: str) -> list[str]:
    """Firmware can boot the disk without one, so a refusal is only a warning."""
    try:
        for old in re.findall(rf"(?m)^Boot([0-9A-F]{{4}})\*? +{LABEL}\b", run("efibootmgr")):
            run("efibootmgr", "--bootnum", old, "--delete-bootnum")
        place = "--disk", path, "--part", partitions.number(partitions.efi_system(partitions.table(path)))
        run("efibootmgr", "--create", *place, "--label", LABEL, "--loader", r"\EFI\BOOT\BOOTX64.EFI")
    except MetalError as error:
        return [f"no boot entry was added: {error}"]
    return []


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    require_service_image()
    found, _ = disks.settle(params["disks"])
    changed = disks.differences(params["disks"], found)
    if changed:
        raise MetalError("; ".join(f"the disk {serial} {reason}" for serial, reason in changed.items()))
    serial = disks.boot_disk(params["disks"], params["serial"])["serial"]
    disk = next(disk for disk in found if disk["serial"] == serial)
    result = {"changed": True, "serial": serial}
    if check_mode:
        return result
    size = write(disk, params["url"], params["sha256"])
    root = grow_root(disk["path"], disks.root_gib(disk, params["root_size_gib"]))
    return result | {"root_device": root, "image_bytes": size, "notes": add_boot_entry(disk["path"])}


def main() -> None:
    options = {
        "url": {"required": True, "no_log": True},
        "sha256": {"required": True},
        "disks": RECORDED_DISKS,
        "serial": {},
        "root_size_gib": {"type": "int", "default": 100},
    }
    run_module(options, act)


if __name__ == "__main__":
    main()

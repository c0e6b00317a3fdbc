#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: shared_volume
short_description: Make a filesystem of an exact size behind the root partition
description:
  - Adds one partition to the disk that the system booted from. It never resizes or reformats an existing one.
author: [DC Suite maintainers]
options:
  size_gib:
    description: The size, which is also the quota.
    type: int
    required: true
  label:
    description: The name of both partition and filesystem.
    type: str
    default: dcs-shared
  directories:
    description: Names of directories that a new filesystem starts with. One that exists already does not get them.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Make the shared volume
  dcsuite.metal.shared_volume:
    size_gib: 512
"""

RETURN = r"""
device:
  description: The partition.
  returned: success
  type: str
"""

import os
import tempfile
from pathlib import Path
from typing import Any

from ..module_utils import partitions
from ..module_utils.commands import run
from ..module_utils.disks import GIB
from ..module_utils.errors import MetalError
from ..module_utils.node_module import run_module


def make_filesystem(device: str, label: str, directories: list[str]) -> None:
    with tempfile.TemporaryDirectory() as content:
        for name in directories:
            Path(content, name).mkdir()
            Path(content, name).chmod(0o755)
        partitions.make_ext4(device, label, content)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    disk = partitions.root_disk()
    size_gib = params["size_gib"]
    label = params["label"]
    table = partitions.table(disk)
    sectors_per_gib = GIB // table["sectorsize"]
    last = table["partitions"][-1]

    if last.get("name") != label:
        start = last["start"] + last["size"]
        free_gib = (table["lastlba"] - start) // sectors_per_gib
        if not 0 < size_gib <= free_gib:
            raise MetalError(f"a quota of {size_gib} GiB does not fit: the head node's disk has {free_gib} GiB free")
        if check_mode:
            return {"changed": True}
        layout = f"start={start},size={size_gib * sectors_per_gib},type=linux,name={label}\n"
        run(
            "sfdisk",
            "--quiet",
            "--append",
            "--no-reread",
            "--no-tell-kernel",
            "--wipe-partitions=always",
            disk,
            stdin=layout,
        )
        last = partitions.table(disk)["partitions"][-1]
    elif last["size"] != size_gib * sectors_per_gib:
        raise MetalError(f"the shared volume exists with {last['size'] // sectors_per_gib} GiB, and is not resized")

    if not os.path.exists(last["node"]):
        run("partx", "--add", "--nr", partitions.number(last), disk)
    node = partitions.await_node(last)
    blank = not run("blkid", "--probe", "--match-tag", "TYPE", "--output", "value", node, ok=(0, 2)).strip()
    if blank and not check_mode:
        make_filesystem(node, label, params["directories"])
    return {"changed": blank, "device": node}


def main() -> None:
    options = {
        "size_gib": {"type": "int", "required": True},
        "label": {"default": "dcs-shared"},
        "directories": {"type": "list", "elements": "str", "default": []},
    }
    run_module(options, act)


if __name__ == "__main__":
    main()

"""Runs at the first boot of a node that Ironic has deployed, and does what imaging does for any other node.

It reads the config drive, destroys it, grows the root filesystem, and writes the node's name, keys and network
settings. Those come last, so a node that answers over SSH is wholly prepared.

Only a partition of the boot disk counts, since Ironic has just written that disk's table. Anybody may have labelled
another disk or a volume. The collection's module_utils/identity.py makes what the drive holds.
"""

import fcntl
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

LABEL = "config-2"  # in capitals where the agent has made the drive a FAT filesystem
GIB = 1 << 30


def run(*command: str, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def boot_disk() -> str:
    root = os.stat("/").st_dev
    return "/dev/" + Path(f"/sys/dev/block/{os.major(root)}:{os.minor(root)}").resolve().parent.name


def number_of(partition: dict[str, Any]) -> str:
    return re.findall(r"\d+", partition["node"])[-1]


def is_config_drive(partition: dict[str, Any]) -> bool:
    probe = ["blkid", "--probe", "--match-tag", "LABEL", "--output", "value", partition["node"]]
    return subprocess.run(probe, stdout=subprocess.PIPE, text=True).stdout.strip().lower() == LABEL


def read_identity(drive: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(dir="/run") as mounted:
        run("mount", "-o", "ro", drive["node"], mounted)
        try:
            return dict(json.loads(Path(mounted, "openstack/latest/user_data").read_text())["dcsuite"])
        except (OSError, ValueError, KeyError, TypeError):
            sys.exit("dcsuite: the config drive was not made by DC Suite, so this node has no identity")
        finally:
            run("umount", mounted)


def destroy(disk: str, drive: dict[str, Any], sector_bytes: int) -> None:
    """Overwrite the private key, and make room for the shared storage, which must be the last partition."""
    with open(drive["node"], "r+b") as device:
        device.write(bytes(drive["size"] * sector_bytes))
        device.flush()
        os.fsync(device.fileno())
    run("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "--delete", disk, number_of(drive))
    run("partx", "--delete", "--nr", number_of(drive), disk)


def grow(disk: str, root: dict[str, Any], sector_bytes: int, wanted_gib: int) -> None:
    """The root filesystem takes at most half of the disk."""
    size_gib = min(wanted_gib, int(run("blockdev", "--getsize64", disk)) // GIB // 2)
    sectors = max(root["size"], size_gib * GIB // sector_bytes)
    run("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "-N", number_of(root), disk, stdin=f",{sectors}\n")
    run("partx", "--update", "--nr", number_of(root), disk)
    run("resize2fs", root["node"])


def write(files: list[dict[str, str]]) -> None:
    for file in files:
        path = Path(file["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a link
        path.touch(int(file.get("mode", "0644"), 8))
        path.write_text(file["content"])
    os.sync()


def take_identity(disk: str) -> None:
    table = json.loads(run("sfdisk", "--json", disk))["partitiontable"]
    root, drive = sorted(table["partitions"], key=lambda partition: partition["start"])[-2:]
    if not is_config_drive(drive):
        sys.exit(f"dcsuite: {disk} does not end with a config drive, so this node has no identity")
    identity = read_identity(drive)
    destroy(disk, drive, table["sectorsize"])
    grow(disk, root, table["sectorsize"], identity["root_size_gib"])
    write(identity["files"])
    socket.sethostname(Path("/etc/hostname").read_text().strip())


if __name__ == "__main__":
    with open(boot_disk(), "rb") as boot:
        fcntl.flock(boot, fcntl.LOCK_EX)  # keeps udev away, since a partition that it has open cannot be removed
        take_identity(boot.name)

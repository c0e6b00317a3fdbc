"""GPT partitions, through sfdisk."""

import json
import os
from pathlib import Path
from typing import Any

from .commands import run
from .errors import MetalError
from .waiting import attempts

EFI_SYSTEM = "C12A7328-F81F-11D2-BA4B-00A0C93EC93B"


def table(disk: str) -> dict[str, Any]:
    """With the partitions in their order on the disk. Cloud images give the last one the number 1."""
    found = dict(json.loads(run("sfdisk", "--json", disk))["partitiontable"])
    return found | {"partitions": sorted(found.get("partitions", []), key=lambda partition: partition["start"])}


def efi_system(found: dict[str, Any]) -> dict[str, Any]:
    efi = next((partition for partition in found["partitions"] if partition["type"] == EFI_SYSTEM), None)
    if efi:
        return dict(efi)
    raise MetalError("the image has no EFI system partition")


def number(partition: dict[str, Any]) -> str:
    node: str = partition["node"]
    return node[len(node.rstrip("0123456789")) :]


def await_node(partition: dict[str, Any]) -> str:
    if not any(os.path.exists(partition["node"]) for _ in attempts(30)):
        raise MetalError(f"the kernel did not create {partition['node']}")
    return str(partition["node"])


def root_disk() -> str:
    root = os.stat("/").st_dev
    return "/dev/" + Path(f"/sys/dev/block/{os.major(root)}:{os.minor(root)}").resolve().parent.name


def make_ext4(device: str, label: str, content_dir: str | None = None) -> None:
    content = ["-d", content_dir] if content_dir else []
    lazily = "nodiscard,lazy_itable_init=1,lazy_journal_init=1"
    run("mkfs.ext4", "-q", "-m", "0", "-L", label, "-E", lazily, *content, device)

"""File volumes, over NFS."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from . import pool
from .tools import Json, run

_FILE = Path("/etc/exports.d/dcsuite.exports")
_CLIENTS = Path("/proc/fs/nfsd/clients")


def _line(volume_id: str, grants: list[Json]) -> str:
    """The fsid keeps nodes' file handles valid when the device's number changes."""
    fsid = hashlib.sha256(volume_id.encode()).hexdigest()[:32]
    options = f"sync,mountpoint,no_subtree_check,no_root_squash,fsid={fsid}"
    clients = [f"{grant['address']}({'ro' if grant['is_read_only'] else 'rw'},{options})" for grant in grants]
    return f"{pool.directory_of(volume_id)} {' '.join(clients)}\n"


def _forget_clients(admitted_addresses: set[str]) -> None:
    """The server would keep a silent client's files open for a day, and their volume could not be erased."""
    for client in _CLIENTS.glob("*"):
        with suppress(FileNotFoundError):  # it has left meanwhile
            address = re.search(r'(?m)^address: "([0-9.]+):', (client / "info").read_text(errors="replace"))
            if address and address[1] not in admitted_addresses:
                (client / "ctl").write_text("expire\n")


def export(grants: list[Json]) -> None:
    """The server checks each request against the exports, so a node that has one mounted loses it at once."""
    by_volume = defaultdict(list)
    for grant in grants:
        if pool.directory_of(grant["volume_id"]).is_mount():
            by_volume[grant["volume_id"]].append(grant)
    _FILE.parent.mkdir(exist_ok=True)
    _FILE.write_text("".join(_line(volume_id, own) for volume_id, own in sorted(by_volume.items())))
    run("exportfs", "-r")
    _forget_clients({grant["address"] for grant in grants})

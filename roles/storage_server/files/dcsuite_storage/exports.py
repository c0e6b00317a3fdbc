"""File volumes, over NFS."""

import hashlib
from collections import defaultdict
from pathlib import Path

from . import pool
from .tools import Json, run

_FILE = Path("/etc/exports.d/dcsuite.exports")


def _line(volume_id: str, grants: list[Json]) -> str:
    """The fsid keeps nodes' file handles valid when the device's number changes."""
    fsid = hashlib.sha256(volume_id.encode()).hexdigest()[:32]
    options = f"sync,mountpoint,no_subtree_check,no_root_squash,fsid={fsid}"
    clients = [f"{grant['address']}({'ro' if grant['is_read_only'] else 'rw'},{options})" for grant in grants]
    return f"{pool.directory_of(volume_id)} {' '.join(clients)}\n"


def export(grants: list[Json]) -> None:
    """The server checks each request against the exports, so a node that has one mounted loses it at once."""
    by_volume = defaultdict(list)
    for grant in grants:
        if pool.directory_of(grant["volume_id"]).is_mount():
            by_volume[grant["volume_id"]].append(grant)
    _FILE.parent.mkdir(exist_ok=True)
    _FILE.write_text("".join(_line(volume_id, own) for volume_id, own in sorted(by_volume.items())))
    run("exportfs", "-r")

"""Reads one request and carries it out."""

import fcntl
import json
import os
import sys
from collections.abc import Callable

from . import exports, pool, tunnel
from .tools import CONFIG_DIR, Json, Refusal

_ADMITTED = CONFIG_DIR / "admitted.json"


def status() -> Json:
    return pool.capacity() | {"tunnel": tunnel.describe()}


def _enforce(peers: dict[str, str], files: list[Json], blocks: list[Json]) -> None:
    """A node that leaves is cut off first, and one that comes is let in last. An address may pass between them."""
    from . import targets  # its library is slow to import

    tunnel.keep_only(peers)
    exports.export(files)
    targets.serve(blocks)
    tunnel.admit(peers)


def admit(peers: dict[str, str], files: list[Json], blocks: list[Json]) -> None:
    """Give exactly these nodes access. They are stored first, so that a restart brings back none that has left."""
    with (CONFIG_DIR / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with _ADMITTED.with_suffix(".new").open("w") as file:
            json.dump({"peers": peers, "files": files, "blocks": blocks}, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, _ADMITTED)
        _enforce(peers, files, blocks)


def resume() -> None:
    """Serve what was served before the host was restarted."""
    pool.activate()
    tunnel.bring_up()
    with (CONFIG_DIR / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        nobody: Json = {"peers": {}, "files": [], "blocks": []}
        _enforce(**json.loads(_ADMITTED.read_text()) if _ADMITTED.exists() else nobody)


_ACTIONS: dict[str, Callable[..., Json | None]] = {
    "status": status,
    "admit": admit,
    "resume": resume,
    "create": pool.create,
    "grow": pool.grow,
    "snapshot": pool.snapshot,
    "delete_snapshot": pool.delete_snapshot,
    "delete": pool.delete,
}


def main() -> None:
    request = json.load(sys.stdin)
    action = request.pop("action")
    if action not in _ACTIONS:
        sys.exit(f"this server does not know {action!r}; run the role storage_server on it again")
    try:
        print(json.dumps(_ACTIONS[action](**request) or {}))
    except Refusal as refusal:
        sys.exit(str(refusal))


main()

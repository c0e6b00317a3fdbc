"""What the state directory knows of each machine."""

import json
import shutil
from pathlib import Path
from typing import Any

from .state_directory import write_private

Json = dict[str, Any]
UNKNOWN: Json = {
    "disks": None,
    "cluster": None,
    "provisioned": False,
    "baseline": None,
    "staged": None,
    "wiring": None,
    "bindings": None,
}


def _path(state_dir: Path, name: str) -> Path:
    return state_dir / "machines" / f"{name}.json"


def read(state_dir: Path, name: str) -> Json:
    path = _path(state_dir, name)
    return UNKNOWN | (json.loads(path.read_text()) if path.exists() else {})


def read_all(state_dir: Path) -> list[Json]:
    return [read(state_dir, path.stem) for path in state_dir.glob("machines/*.json")]


def _forget_keys(cluster: Path, name: str) -> None:
    """The node's host key goes with it, and the cluster's keys with its last node."""
    (cluster / "hosts" / name).unlink(missing_ok=True)
    if not any(cluster.glob("hosts/*")):
        shutil.rmtree(cluster, ignore_errors=True)


def update(state_dir: Path, name: str, changes: Json) -> bool:
    """Change the record, and remove the keys that it no longer needs. Return whether anything differed."""
    before = read(state_dir, name)
    record = before | changes
    if record == before:
        return False
    if before["cluster"] and not record["cluster"]:
        _forget_keys(state_dir / "clusters" / before["cluster"], name)
    if before["staged"] and not record["staged"]:
        shutil.rmtree(state_dir / "staged" / name, ignore_errors=True)
    write_private(_path(state_dir, name), json.dumps(record, indent=2))
    return True

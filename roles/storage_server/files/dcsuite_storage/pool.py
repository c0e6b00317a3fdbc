"""Volumes and snapshots in the thin pool. A volume gets its name only once it is whole."""

import json
import re
from pathlib import Path

from .tools import Json, Refusal, run

GROUP = "dcsuite"
MOUNTS = Path("/srv/dcsuite/volumes")
_POOL = f"{GROUP}/pool"
_FILE_TAG = "dcsuite_file"
# It closes what a node that has other volumes left open on this one. Linux does that for NFS 4 from 6.9 on.
_UNLOCK = Path("/proc/fs/nfsd/unlock_filesystem")
# A volume that was restored has the UUID of the one that it comes from.
_MOUNT_OPTIONS = "noatime,nosuid,nodev,noexec,nouuid,discard"


def _checked(key: str) -> str:
    if not re.fullmatch("[0-9a-f]{16}", key):
        raise Refusal(f"{key!r} is not an id")
    return key


def _volume_name(volume_id: str) -> str:
    return f"volume-{_checked(volume_id)}"


def _snapshot_name(snapshot_id: str) -> str:
    """LVM keeps names that begin with "snapshot" for itself."""
    return f"snap-{_checked(snapshot_id)}"


def device_of(volume_id: str) -> str:
    return f"/dev/{GROUP}/{_volume_name(volume_id)}"


def directory_of(volume_id: str) -> Path:
    return MOUNTS / _checked(volume_id)


def _listed() -> dict[str, Json]:
    columns = "lv_name,lv_size,lv_tags,data_percent,metadata_percent,zero"
    report = run("lvs", "--reportformat=json", "--units=b", "--nosuffix", "--binary", f"--options={columns}", GROUP)
    return {row["lv_name"]: row for row in json.loads(report)["report"][0]["lv"]}


def capacity() -> Json:
    """The pool is as full as the fuller of its data and its metadata, since either stops all writes."""
    pool = _listed()["pool"]
    share = max(float(pool["data_percent"]), float(pool["metadata_percent"])) / 100
    return {"total_bytes": int(pool["lv_size"]), "used_bytes": int(int(pool["lv_size"]) * share)}


def _mount(device: str, directory: Path) -> None:
    if not directory.is_mount():
        directory.mkdir(exist_ok=True)
        run("mount", "--types=xfs", f"--options={_MOUNT_OPTIONS}", device, directory)


def _unmount(directory: Path) -> None:
    if directory.is_mount():
        if _UNLOCK.exists():
            _UNLOCK.write_text(f"{directory}\n")
        run("umount", directory)
    if directory.exists():
        directory.rmdir()


def _remove(name: str) -> None:
    if name in _listed():
        run("lvremove", "--yes", f"{GROUP}/{name}")


def _make_filesystem(device: str, directory: Path) -> None:
    run("mkfs.xfs", "-q", "-K", device)
    _mount(device, directory)
    directory.chmod(0o1777)
    _unmount(directory)


def create(volume_id: str, is_file: bool, size_gib: int, snapshot_id: str | None) -> None:
    """Make an empty volume, or one with the contents of a snapshot."""
    name = _volume_name(volume_id)
    known = _listed()
    if known["pool"]["zero"] != "1":
        raise Refusal(f"the pool does not zero its blocks; run lvchange --zero y {_POOL}")
    if name not in known:
        unfinished = f"{name}.new"
        if unfinished in known:
            _unmount(directory_of(volume_id))
            _remove(unfinished)
        made = ["lvcreate", "--yes", "--quiet", f"--name={unfinished}", *([f"--addtag={_FILE_TAG}"] if is_file else [])]
        if snapshot_id:
            run(*made, "--snapshot", "--setactivationskip=n", f"{GROUP}/{_snapshot_name(snapshot_id)}")
        else:
            run(*made, "--thin", f"--virtualsize={size_gib}g", _POOL)
        if is_file and not snapshot_id:
            _make_filesystem(f"/dev/{GROUP}/{unfinished}", directory_of(volume_id))
        run("lvrename", GROUP, unfinished, name)
    if is_file:
        _mount(device_of(volume_id), directory_of(volume_id))


def grow(volume_id: str, size_gib: int) -> None:
    name = _volume_name(volume_id)
    volume = _listed()[name]
    if int(volume["lv_size"]) < size_gib << 30:
        run("lvextend", f"--size={size_gib}g", f"{GROUP}/{name}")
    if _FILE_TAG in volume["lv_tags"]:
        run("xfs_growfs", directory_of(volume_id))


def snapshot(volume_id: str, snapshot_id: str) -> None:
    name = _snapshot_name(snapshot_id)
    if name not in _listed():
        run("lvcreate", "--quiet", "--snapshot", f"--name={name}", f"{GROUP}/{_volume_name(volume_id)}")


def delete_snapshot(snapshot_id: str) -> None:
    _remove(_snapshot_name(snapshot_id))


def delete(volume_id: str) -> None:
    """The discard tells the disks to forget the blocks that no other volume shares."""
    name = _volume_name(volume_id)
    if directory_of(volume_id).is_mount():
        run("exportfs", "-f")  # the kernel's cache of exports keeps a filesystem busy
    _unmount(directory_of(volume_id))
    if Path(device_of(volume_id)).exists():
        run("blkdiscard", "--force", device_of(volume_id))
    _remove(name)
    _remove(f"{name}.new")


def activate() -> None:
    """Bring all volumes back after a start of the host."""
    run("vgchange", "--activate=y", GROUP)
    for name, volume in _listed().items():
        found = re.fullmatch("volume-([0-9a-f]+)", name)
        if found and _FILE_TAG in volume["lv_tags"]:
            _mount(device_of(found[1]), directory_of(found[1]))

"""Attaching and detaching one volume. Each can be repeated."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from . import ceph, server
from .tools import Failure, Json, is_mounted, run

_DEVICES = Path("/dev/dcsuite")
_BLANK_BYTES = 16 << 20
_FORMAT_SECONDS = 1800


def _kept(volume: Json) -> dict[str, str]:
    """An image may lack one of the directories, and then has nothing that would write to it."""
    return {name: local for name, local in volume["keeps"].items() if is_mounted(local) or os.path.isdir(local)}


def mount_points(volume: Json) -> list[str]:
    """Return them in the order in which they are mounted."""
    return [volume["path"], *_kept(volume).values()] if volume["path"] else []


def _is_block(volume: Json) -> bool:
    return volume["source"]["protocol"] in ("iscsi", "rbd")


def is_attached(volume: Json) -> bool:
    has_its_device = not _is_block(volume) or (_DEVICES / volume["name"]).exists()
    return has_its_device and all(map(is_mounted, mount_points(volume)))


def _make_mount_point(path: str) -> None:
    """Unmounted, the directory refuses writes, so that nothing lands on the local disk unnoticed."""
    if os.path.realpath(path) != path:
        raise Failure(f"{path} leads through a symbolic link")
    Path(path).mkdir(parents=True, exist_ok=True)
    Path(path).chmod(0o555)


def _filesystem_on(device: Path) -> str:
    return run("blkid", "--probe", "--match-tag=TYPE", "--output=value", device, ok=(0, 2)).strip()


def _mount_device(device: Path, path: str, is_read_only: bool) -> None:
    """Only a volume that begins with nothing but zeros gets a filesystem."""
    with device.open("rb") as content:
        is_blank = not content.read(_BLANK_BYTES).strip(b"\0")
    if is_blank and not is_read_only:
        run("mkfs.ext4", "-q", "-m0", "-E", "nodiscard", device, timeout_seconds=_FORMAT_SECONDS)
    if not _filesystem_on(device):
        raise Failure("the volume has no filesystem, and is read-only or not blank; attach it without a path")
    _make_mount_point(path)
    run("mount", f"--options=noatime,nosuid,nodev,{'ro' if is_read_only else 'rw'}", device, path)
    if is_blank:
        Path(path).chmod(0o1777)


def _attach_block(volume: Json) -> None:
    source = volume["source"]
    is_read_only = volume["is_read_only"]
    device = server.connect_iscsi(source) if source["protocol"] == "iscsi" else ceph.connect_rbd(source, is_read_only)
    link = _DEVICES / volume["name"]
    _DEVICES.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(device)
    if not volume["path"]:
        return
    if not is_mounted(volume["path"]):
        _mount_device(device, volume["path"], is_read_only)
    if not is_read_only and _filesystem_on(device) == "ext4":
        run("resize2fs", device, timeout_seconds=_FORMAT_SECONDS)


def _attach_files(volume: Json) -> None:
    if not is_mounted(volume["path"]):
        _make_mount_point(volume["path"])
        mount = server.mount_nfs if volume["source"]["protocol"] == "nfs" else ceph.mount_cephfs
        mount(volume["source"], volume["path"], volume["is_read_only"])


def _keep_on_the_volume(kept: Path, local: Path) -> None:
    """Mount a directory of the volume over one of the node. A new one starts as a copy of the node's."""
    if not os.path.lexists(kept):
        with tempfile.TemporaryDirectory(dir=kept.parent, prefix=".new") as scratch:
            run("cp", "--archive", local, f"{scratch}/copy")
            with suppress(OSError):  # another node has been quicker
                os.rename(f"{scratch}/copy", kept)
    found = kept.lstat()
    # Anyone may write to a volume's top, and could else choose what the homes are.
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != local.stat().st_uid:
        raise Failure(f"{kept} is not a directory of {local.owner()}, so it cannot hold {local}")
    run("mount", "--bind", kept, local)


def attach(volume: Json) -> None:
    if _is_block(volume):
        _attach_block(volume)
    else:
        _attach_files(volume)
    if volume["is_private"]:
        Path(volume["path"]).chmod(0o700)
    for name, local in _kept(volume).items():
        if not is_mounted(local):
            _keep_on_the_volume(Path(volume["path"], name), Path(local))


def unmount(volume: Json) -> None:
    """Fail while something on the node uses the volume."""
    for path in filter(is_mounted, reversed(mount_points(volume))):
        run("umount", path)
    link = _DEVICES / volume["name"]
    if _is_block(volume) and link.exists():
        try:
            os.close(os.open(link, os.O_RDONLY | os.O_EXCL))
        except OSError:
            raise Failure(f"{link} is in use") from None


def _unmount_lazily(volume: Json) -> None:
    for path in filter(is_mounted, reversed(mount_points(volume))):
        with suppress(Failure):
            run("umount", "--no-canonicalize", "--internal-only", "--lazy", path, timeout_seconds=30)


def _disconnect(volume: Json) -> None:
    source = volume["source"]
    if source["protocol"] == "iscsi":
        server.disconnect_iscsi(source)
    elif source["protocol"] == "rbd":
        ceph.disconnect_rbd(source)
    (_DEVICES / volume["name"]).unlink(missing_ok=True)


def release(volume: Json) -> None:
    """Write what is left to write, and let go of the volume even if it is in use."""
    _unmount_lazily(volume)
    _disconnect(volume)


def abandon(volume: Json) -> None:
    """Let go of a volume whose server may no longer admit the node. An unmount would wait for it for ever."""
    _disconnect(volume)
    _unmount_lazily(volume)

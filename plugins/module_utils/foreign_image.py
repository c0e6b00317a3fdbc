"""Turns a raw or qcow2 disk image that was made elsewhere into a golden image."""

import hashlib
import http.client
import json
import os
import re
import struct
import tempfile
import urllib.request
from pathlib import Path

from . import partitions
from .commands import run
from .errors import MetalError
from .identity import CONFIG_DRIVE_UNIT, TAKES_CONFIG_DRIVE

MAX_BYTES = 256 << 30
CHUNK = 1 << 20
SECONDS = 7200
_OTHER_FORMATS = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"KDMV": "VMDK",
    b"vhdxfile": "VHDX",
}
_PROGRAMS = ("sshd", "python3", "sudo", "nft", "sfdisk", "ping", "iperf3", "exportfs", "munged", "slurmd", "slurmctld")
_PLACES = ("/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/local/sbin", "/usr/local/bin")
_NETWORKD = "/etc/systemd/system/multi-user.target.wants/systemd-networkd.service"


def _download(url: str, sha256: str, path: Path) -> None:
    if not re.match("https?://", url):
        raise MetalError("the image's URL must be http or https")
    digest = hashlib.sha256()
    try:
        with urllib.request.urlopen(url, timeout=120) as source, path.open("wb") as file:
            while data := source.read(CHUNK):
                if file.tell() + len(data) + (source.length or 0) > MAX_BYTES:
                    raise MetalError(f"the image is larger than {MAX_BYTES >> 30} GiB")
                digest.update(data)
                file.write(data) if data.strip(b"\0") else file.seek(len(data), os.SEEK_CUR)
            file.truncate()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise MetalError(f"the image cannot be downloaded: {error}") from None
    if digest.hexdigest() != sha256.lower():
        raise MetalError(f"the download's checksum is {digest.hexdigest()}, not {sha256}")


def _as_raw(path: Path) -> Path:
    with path.open("rb") as file:
        header = file.read(80).ljust(80, b"\0")
    other = next((name for magic, name in _OTHER_FORMATS.items() if header.startswith(magic)), None)
    if other:
        raise MetalError(f"the file is {other}; give a raw or qcow2 image")
    if not header.startswith(b"QFI\xfb"):
        return path
    # Read here, since qemu-img would open the files of this host that such a header names.
    version, backing_file, size, encryption, features = struct.unpack(">4xIQ8xQI36xQ", header)
    if backing_file or encryption or (version > 2 and features & 4):
        raise MetalError("the qcow2 image is encrypted or refers to another file; convert it to a plain one")
    if size > MAX_BYTES:
        raise MetalError(f"the image is larger than {MAX_BYTES >> 30} GiB")
    run("qemu-img", "convert", "-f", "qcow2", "-O", "raw", str(path), f"{path}.raw", timeout_seconds=SECONDS)
    return Path(f"{path}.raw")


def _root_filesystem(disk: Path) -> str:
    """As debugfs names it. What could not be written and booted is refused."""
    try:
        table = partitions.table(str(disk))
    except MetalError:
        table = {}
    if table.get("label") != "gpt" or disk.stat().st_size % 512:
        raise MetalError("the image is not a whole disk with a GPT and 512-byte sectors")
    efi = f"{disk}@@{partitions.efi_system(table)['start'] * 512}"
    if not run("mdir", "-b", "-i", efi, "::/EFI/BOOT/BOOTX64.EFI", ok=(0, 1), environment={"MTOOLS_SKIP_CHECK": "1"}):
        raise MetalError("the image's EFI partition has no EFI/BOOT/BOOTX64.EFI")
    root = f"{disk}?offset={table['partitions'][-1]['start'] * 512}"
    if not _has(root, "/etc"):
        raise MetalError("the last partition on the image's disk is not an ext4 root filesystem")
    return root


def _has(root: str, path: str) -> bool:
    return "Inode:" in run("debugfs", "-R", f"stat {path}", root, ok=(0, 1))


def _packages(root: str) -> str:
    entries = run("debugfs", "-R", "cat /var/lib/dpkg/status", root).split("\n\n")
    found = (dict(re.findall(r"(?m)^(Package|Version|Status): (.*)", entry)) for entry in entries)
    installed = (one for one in found if one.get("Status", "").endswith(" installed"))
    return "".join(f"{one.get('Package')}\t{one.get('Version')}\n" for one in installed)


def import_image(url: str, sha256: str, dest: Path) -> list[str]:
    """Return what the image lacks of the things that clusters need. Its burn-in has the last word on those."""
    dest.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{dest.name}.work-", dir=dest.parent) as work:
        download = Path(work, "download")
        out = Path(work, "out")
        _download(url, sha256, download)
        root = _root_filesystem(disk := _as_raw(download))
        lacking = [name for name in _PROGRAMS if not any(_has(root, f"{place}/{name}") for place in _PLACES)]
        lacking += ["an enabled systemd-networkd"] * (not _has(root, _NETWORKD))
        out.mkdir(mode=0o755)
        (out / "packages.txt").write_text(_packages(root))
        packed = out / "disk.raw.zst"
        run("zstd", "-q", "-3", "-T0", "--no-check", str(disk), "-o", str(packed), timeout_seconds=SECONDS)
        with packed.open("rb") as file:
            manifest = {"file": packed.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
        found = {"size_bytes": packed.stat().st_size, TAKES_CONFIG_DRIVE: _has(root, CONFIG_DRIVE_UNIT)}
        (out / "manifest.json").write_text(json.dumps(manifest | found))
        run("chmod", "-R", "a+rX", str(out))
        run("sync", "-f", str(out), timeout_seconds=SECONDS)
        out.rename(dest)
    return lacking

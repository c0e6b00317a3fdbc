"""Keeps firmware files in the data directory, each under its checksum, and says where a BMC can fetch one."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import requests

from ...core import site
from ...core.database import db
from ...core.errors import DcsError
from ...operations.models import Operation, open_operations
from .models import Firmware, FirmwareBaseline, Flash

FOLDER = "firmware"
ADDING_KIND = "add_baseline"
MAX_BYTES = 4 << 30
_CHUNK_BYTES = 1 << 20
_SILENCE_SECONDS = 60


def _folder_of(sha256: str) -> Path:
    return site.settings.data_dir / FOLDER / sha256


def kept(sha256: str) -> Path | None:
    """A file keeps the name under which it first came, since some BMCs go by its ending."""
    return next(_folder_of(sha256).glob("*"), None)


def path_of(entry: Firmware) -> Path:
    return _folder_of(str(entry.sha256)) / str(entry.file_name)


def url_of(flash: Flash) -> str:
    return f"{site.settings.media_url}/firmware/{flash.token}/{flash.file_name}"


def offered(token: str) -> Path | None:
    """Return the file of the flash that has this token, for as long as its BMC may need it."""
    flash = Flash.get_or_none(Flash.token == token, Flash.failure.is_null())
    return path_of(flash.entry) if flash else None


def _download(url: str, target: Path, go_on: Callable[[], None]) -> str:
    """Return the checksum."""
    digest = hashlib.sha256()
    with requests.get(url, stream=True, timeout=_SILENCE_SECONDS) as reply, target.open("wb") as file:
        if not reply.ok:
            raise DcsError(f"its server answers {reply.status_code} {reply.reason}")
        for chunk in reply.iter_content(_CHUNK_BYTES):
            go_on()
            site.require_room()
            digest.update(chunk)
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                raise DcsError(f"it is larger than {MAX_BYTES >> 30} GiB")
        file.flush()
        os.fsync(file.fileno())
    return digest.hexdigest()


def fetch(url: str, sha256: str, name: str, go_on: Callable[[], None]) -> None:
    """Download the file and check it, unless it is kept already. `go_on` is called now and then, and may raise."""
    if kept(sha256):
        return
    folder = _folder_of(sha256)
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        try:
            found = _download(url, Path(scratch, name), go_on)
        except requests.RequestException as error:  # its own words hold the URL, whose query may be a credential
            raise DcsError(f"the file {name} cannot be fetched ({type(error).__name__})") from None
        except DcsError as error:
            raise DcsError(f"the file {name} cannot be fetched: {error}") from None
        if found != sha256:
            raise DcsError(f"the file {name} has the SHA-256 {found}, and not {sha256}")
        with db.atomic():
            if not kept(sha256):
                folder.mkdir(exist_ok=True)
                Path(scratch, name).rename(folder / name)


def in_use() -> set[Path]:
    entries = [entry for baseline in FirmwareBaseline.select() for entry in baseline.entries]
    entries += [flash.entry for flash in Flash.select()]
    return {path_of(entry) for entry in entries if entry.sha256}


def remove_unused() -> int:
    """Remove what no firmware baseline names, unless one is being added. Return how many files that were."""
    with db.atomic():
        if open_operations().where(Operation.kind == ADDING_KIND).exists():
            return 0
        unused = set((site.settings.data_dir / FOLDER).glob("*")) - {path.parent for path in in_use()}
        for folder in unused:
            shutil.rmtree(folder, ignore_errors=True)
    return len(unused)

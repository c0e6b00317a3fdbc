"""The one site that this process serves."""

import errno
import hashlib
import secrets
import shutil
from pathlib import Path

import peewee
from cryptography.fernet import Fernet

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored

from . import database
from .errors import DcsError
from .settings import Settings

LEAST_FREE_BYTES = 256 << 20  # for a step to start: room for a boot medium

settings: Settings
config_file: Path | None = None  # where a server has read them
process_id = f"dcsuite-{secrets.token_hex(8)}"


class Installation(database.Record):
    """One row, by which every process proves that it has the site's key and files."""

    key_digest = peewee.TextField()


def key_file() -> Path:
    return Path(settings.secret_key_file or settings.data_dir / "secret.key")


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def require_room() -> None:
    free = shutil.disk_usage(settings.data_dir).free
    if free < LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, f"operations wait, since {settings.data_dir} has only {free >> 20} MiB free")


def connect(chosen: Settings, migrate: bool = True) -> None:
    global settings
    settings = chosen
    if migrate:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if migrate and not (settings.database_url or settings.sqlite_file.exists()):
        settings.sqlite_file.touch(mode=0o600)
    database.connect(settings.database_url or settings.sqlite_file, process_id, migrate)


def pool_connections() -> None:
    """Keep connections for the next request. None is open afterwards, so the process may fork."""
    database.connect(settings.database_url or settings.sqlite_file, process_id, migrate=False, is_pooled=True)


def open_site(chosen: Settings, migrate: bool = True) -> None:
    """Without `migrate`, it must exist in this release's format."""
    connect(chosen, migrate)
    marker = settings.data_dir / "site-id"
    with database.db.connection_context(), database.db.atomic():
        known = Installation.get_or_none()
        if known and not (marker.exists() and marker.read_text() == known.id):
            raise DcsError(f"{settings.data_dir} is not this site's data_dir; all processes must share that one")
        if known and not key_file().exists():
            raise DcsError(f"{key_file()} is missing, and the site's secrets cannot be read without it")
        keys = stored(key_file(), lambda: Fernet.generate_key().decode()).split() or [""]
        if not known:
            Installation.create(id=stored(marker, lambda: secrets.token_hex(8)), key_digest=digest(keys[0]))
        elif known.key_digest not in map(digest, keys):
            raise DcsError(f"{key_file()} is not the key of this site's secrets; restore the original")

"""A backup is one zip file: a manifest, the records as an SQLite database, the secret key, images and firmware files.

It is the same from either database, and goes into either.
"""

import json
import os
import pickle
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import peewee

from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from ..core import database, site
from ..core.bulk import inserting
from ..core.database import db, now
from ..core.errors import DcsError
from ..core.settings import Settings
from ..fleet.firmware import files as firmware_files
from ..fleet.standing import changing_one
from ..fleet.work import jobs
from ..fleet.work.models import Job, Shard, Work
from ..identity import audit
from ..images.building import encrypt_stored_recipes
from ..images.models import Image
from ..operations.models import PENDING, RUNNING, Operation, Pause, Worker
from .catalogue import tables

Rows = list[list[Any]]  # each has a value for each of its model's fields
Batches = Iterator[tuple[Any, Rows]]
Progress = Callable[[str, int, int], None]  # what is being done, and how much of how much

MANIFEST = "manifest.json"
RECORDS = "dcsuite.db"
KEY = "secret.key"
_ROWS_AT_ONCE = 200


def _silently(doing: str, done: int, total: int) -> None:
    pass


def _read_in_batches(model: Any) -> Iterator[Rows]:
    key = model._meta.primary_key
    key_index = model._meta.sorted_field_names.index(key.name)
    in_order = model.select().order_by(key).limit(_ROWS_AT_ONCE).tuples()
    rows = list(in_order)
    while rows:
        # PostgreSQL gives binary columns as views, which cannot be set aside.
        yield [[bytes(value) if isinstance(value, memoryview) else value for value in row] for row in rows]
        rows = list(in_order.where(key > rows[-1][key_index]))


def _read_back(spool: IO[bytes], row_count: int, progress: Progress) -> Batches:
    models = {model._meta.table_name: model for model in tables()}
    done = 0
    while done < row_count:
        table_name, rows = pickle.load(spool)
        yield models[table_name], rows
        done += len(rows)
        progress("Writing the records", done, row_count)


def _is_on_postgresql() -> bool:
    return isinstance(db.obj, peewee.PostgresqlDatabase)


@contextmanager
def _rows(directory: Path, progress: Progress) -> Iterator[Batches]:
    """Yield all that the open database holds at one moment, from a copy, so that another can be opened."""
    with tempfile.TemporaryFile(dir=directory) as spool:
        db.execute_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if _is_on_postgresql() else "BEGIN")
        row_count = sum(model.select().count() for model in tables())
        done = 0
        for model in tables():
            for rows in _read_in_batches(model):
                pickle.dump((model._meta.table_name, rows), spool)
                done += len(rows)
                progress("Reading the records", done, row_count)
        db.close()
        spool.seek(0)
        yield _read_back(spool, done, progress)


def _fill(batches: Batches) -> None:
    """Insert the rows into the open database, and have PostgreSQL count its ids on from the highest."""
    for model, rows in batches:
        inserting(model._meta.sorted_fields, rows).execute()
    if not _is_on_postgresql():
        return
    for model in tables():
        if model._meta.auto_increment:
            table = model._meta.table_name
            db.execute_sql(f"SELECT setval(pg_get_serial_sequence(%s, 'id'), max(id)) FROM \"{table}\"", [table])


def _copy_records(target: Path, progress: Progress) -> None:
    if not site.settings.database_url:
        with closing(sqlite3.connect(target)) as copy:
            db.connection().backup(copy)
        db.close()
        database.connect(target)
        return
    with _rows(target.parent, progress) as batches:
        database.connect(target)
        with db.atomic():
            _fill(batches)


def back_up(path: Path, with_key: bool, progress: Progress = _silently) -> None:
    """Write a backup of the open site, which may keep running."""
    if path.exists():
        raise DcsError(f"{path} exists, and a backup replaces nothing")
    encrypt_stored_recipes()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".dcs-backup-") as scratch:
        began = now()
        key = site.key_file().read_text()
        work = Path(scratch)
        _copy_records(work / RECORDS, progress)
        if site.key_file().read_text() != key:
            raise DcsError("the secret key was rotated meanwhile; try again")
        images = [image.directory for image in Image.select().where(Image.pruned_at.is_null())]
        firmware = sorted(filter(Path.is_file, firmware_files.in_use()))
        manifest = {"format": database.FORMAT, "release": version("dcsuite"), "created_at": began.isoformat()}
        db.close()
        whole = work / "backup"
        whole.touch(mode=0o600)
        with zipfile.ZipFile(whole, "w", strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest))
            archive.write(work / RECORDS, RECORDS, zipfile.ZIP_DEFLATED)
            if with_key:
                archive.writestr(KEY, key)
            for directory in images:
                for file in sorted(filter(Path.is_file, directory.iterdir())):
                    archive.write(file, file.relative_to(site.settings.data_dir))
            for file in firmware:
                archive.write(file, file.relative_to(site.settings.data_dir))
        with whole.open("rb") as written:
            os.fsync(written.fileno())
        whole.rename(path)


def _require_empty(settings: Settings) -> None:
    site.connect(settings)
    if site.Installation.select().exists():
        raise DcsError(
            "the database holds a site, and a restore replaces nothing. Stop DC Suite, move data_dir aside and make an "
            "empty one for the same user; on PostgreSQL, make an empty database"
        )
    db.close()


def _unpack(archive: zipfile.ZipFile, work: Path, progress: Progress) -> str:
    """Extract the backup, and return when it was made."""
    try:
        manifest = json.loads(archive.read(MANIFEST))
        made = str(manifest["created_at"])[: len("2026-01-01T00:00:00")]
        found = int(manifest["format"])
        archive.getinfo(RECORDS)
    except (KeyError, TypeError, ValueError):
        raise DcsError("this zip file is not a backup of DC Suite") from None
    if found > database.FORMAT:
        raise DcsError(f"the backup has format {found}, from a later release; this one knows up to {database.FORMAT}")
    size = sum(entry.file_size for entry in archive.infolist())
    if size > shutil.disk_usage(work).free:
        raise DcsError(f"the backup takes {size >> 20} MiB, and {work.parent} has less free")
    done = 0
    for entry in archive.infolist():
        progress("Unpacking", done, size)
        archive.extract(entry, work)
        done += entry.file_size
    progress("Unpacking", done, size)
    return made


def _choose_key(work: Path, installation: site.Installation) -> str:
    keys = [file.read_text() for file in (site.key_file(), work / KEY) if file.exists()]
    if not keys:
        raise DcsError(f"the backup was made without the secret key; put that at {site.key_file()} first")
    if installation.key_digest not in map(site.digest, keys[0].split()):
        raise DcsError(
            f"{site.key_file()} is not the key of this backup's secrets; move it aside, or put that one there"
        )
    return keys[0]


def restore(settings: Settings, archive: zipfile.ZipFile, progress: Progress = _silently) -> str:
    """Restore into an empty site, and pause it. The records come last, so a restore that failed can be repeated."""
    _require_empty(settings)
    with tempfile.TemporaryDirectory(dir=settings.data_dir, prefix=".restore-") as scratch:
        work = Path(scratch)
        made = _unpack(archive, work, progress)
        database.connect(work / RECORDS)  # which migrates it
        installation = site.Installation.get()
        key = _choose_key(work, installation)
        with _rows(work, progress) as batches:
            if not site.key_file().exists():
                write_private(site.key_file(), key)
            write_private(settings.data_dir / "site-id", installation.id)
            for directory in (*work.glob("images/*"), *work.glob(f"{firmware_files.FOLDER}/*")):
                target = settings.data_dir / directory.relative_to(work)
                shutil.rmtree(target, ignore_errors=True)  # from a restore that failed
                os.renames(directory, target)
            for left in settings.data_dir.glob("workflows.db*"):
                left.unlink()
            os.sync()
            site.connect(settings)
            with db.atomic():
                _fill(batches)
                _start_paused(made)
    return made


def _start_paused(made: str) -> None:
    """DBOS's own state is not in a backup, so operations that were under way are enqueued anew."""
    if site.settings.database_url:
        db.execute_sql("DROP SCHEMA IF EXISTS dbos CASCADE")
    Worker.delete().execute()
    Operation.update(status=PENDING).where(Operation.status == RUNNING).execute()
    Operation.update(ignores_pause=False).execute()  # not even a forced stop may act on old records
    Shard.delete().execute()
    Work.update(shard_id=None, is_called_off=False).execute()
    for work in Work.select().where(Work.job == Job.FORCED_STOP):
        with changing_one(work.get_id()) as standing:
            jobs.call_off(standing, "the site was restored from a backup")
    Pause.delete().execute()
    Pause.create(reason=f"it was restored from a backup of {made}Z", follows_a_restore=True)
    audit.by_system("restore", "site", backup_created_at=made)

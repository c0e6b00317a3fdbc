"""Which workers on PostgreSQL may act.

A worker counts up its row's beats, and may act for a lease from the start of each count. Once that has lapsed
it writes nothing more and starts afresh, and its playbooks end. The others wait half as long again, each by its
own clock, before they delete the row and cut its connections. So no two hosts' clocks are ever compared.
"""

import logging
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ansible_collections.dcsuite.metal.plugins.module_utils.lease import VARIABLE, clock
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import write_private

from ..core import database, site
from ..core.database import db
from .models import Worker

_file: Path | None = None
_until = float("inf")


def environment() -> dict[str, str]:
    """Return the variables by which a playbook finds this worker's lease."""
    return {VARIABLE: str(_file)} if _file else {}


def _start_afresh() -> NoReturn:
    logging.getLogger(__name__).error("this worker's lease has lapsed, so it starts afresh")
    if _file:
        shutil.rmtree(_file.parent, ignore_errors=True)
    os.execv(sys.executable, sys.orig_argv)


def _check() -> None:
    if clock() > _until:
        _start_afresh()


def _renew(file: Path) -> None:
    global _until
    began = clock()
    if not Worker.update(beats=Worker.beats + 1).where(Worker.id == site.process_id).execute():
        _start_afresh()
    _check()
    _until = began + site.settings.worker_lease_seconds
    write_private(file, repr(_until))


def take(directory: Path) -> None:
    """Record this worker, and keep its lease in a file of the directory."""
    global _file
    Worker.create(id=site.process_id, lease_seconds=site.settings.worker_lease_seconds)
    _file = directory / "lease"
    database.before_statement = _check
    _renew(_file)


def _remove_if_unchanged(worker: Worker) -> None:
    """Delete the row of a worker that has stopped renewing, and cut its connections."""
    if Worker.delete().where(Worker.id == worker.id, Worker.beats == worker.beats).execute():
        cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
        db.execute_sql(cut, [worker.id])


def keep() -> NoReturn:
    """Renew our lease, and end those of workers that have stopped renewing. It never waits for the write lock."""
    first_seen: dict[tuple[str, int], float] = {}  # when each worker's current count of beats was first read
    while True:
        time.sleep(site.settings.worker_lease_seconds / 12)
        with suppress(*database.GONE), db.connection_context():
            assert _file
            _renew(_file)
            workers = {(worker.id, worker.beats): worker for worker in Worker.select()}
            first_seen = {beat: first_seen.get(beat, clock()) for beat in workers}
            for beat, worker in workers.items():
                if clock() > first_seen[beat] + 1.5 * worker.lease_seconds:
                    _remove_if_unchanged(worker)
        _check()


def is_eldest() -> bool:
    """Say whether this is the one worker that does what must be done once. On SQLite it is the only one."""
    if not _file:
        return True
    eldest = Worker.select().order_by(Worker.created_at, Worker.id).first()
    return eldest is not None and eldest.id == site.process_id

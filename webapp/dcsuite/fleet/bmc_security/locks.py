"""Keeps everybody else off a BMC while it is being changed, since logins with an old password lock the account."""

import threading
import time
from collections.abc import Collection
from datetime import datetime, timedelta

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import StillBusy

from ...core import seats
from ...core.bulk import insert_all
from ...core.database import batches, db, now, tuples, where_in
from .models import BmcSecurity

LONGEST = timedelta(minutes=5)
# A reader learns of a new lock within the first. The second leaves it time to finish a login that it had begun.
_NOTICE_SECONDS = 0.5
GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.25


class Locked(StillBusy):
    def __init__(self) -> None:
        super().__init__("its BMC is being changed, so it was not asked")


def rows_of(machine_ids: Collection[str]) -> dict[str, BmcSecurity]:
    return {row.get_id(): row for row in where_in(BmcSecurity.select(), BmcSecurity.machine, machine_ids)}


def update(machine_ids: Collection[str], **values: object) -> None:
    for some in batches(machine_ids):
        BmcSecurity.update(**values).where(BmcSecurity.machine.in_(some)).execute()


def add_rows(machine_ids: Collection[str]) -> None:
    """Give each machine a row that has none. Call it in a transaction."""
    known = rows_of(machine_ids)
    insert_all([BmcSecurity(machine=key, locked_until=now()) for key in machine_ids if key not in known])


def lock(machine_ids: Collection[str], operation_id: str | None) -> None:
    """Take or renew the locks. Call it in the transaction that found them free."""
    add_rows(machine_ids)
    update(machine_ids, locked_until=now() + LONGEST, locked_by=operation_id)


def unlock(machine_ids: Collection[str]) -> None:
    update(machine_ids, locked_until=now(), locked_by=None)


def locked_since(moment: datetime) -> dict[str, str | None]:
    """Return the machines that are locked, or have been at any time since then, each with its operation."""
    return dict(
        tuples(BmcSecurity.select(BmcSecurity.machine, BmcSecurity.locked_by).where(BmcSecurity.locked_until > moment))
    )


def await_unlocked(machine_ids: Collection[str], patience: timedelta = LONGEST) -> None:
    """Inside a transaction it cannot wait, since no lock could end."""
    deadline = now() + patience
    while not (locked_since(now()).keys().isdisjoint(machine_ids) or now() > deadline or db.in_transaction()):
        with seats.standing_aside():
            time.sleep(_POLL_SECONDS)


class Watch:
    """Tells the threads of a long visit whose passwords, read after the watch began, may be out of date."""

    def __init__(self) -> None:
        self._began_at = now()
        self._lock = threading.Lock()
        self.refresh()

    def refresh(self) -> None:
        self._read_at = time.monotonic()
        self.locked = locked_since(self._began_at)

    def has_been_locked(self, machine_id: str) -> bool:
        """Call it from a thread that has no connection to the database. Only one at a time opens one."""
        with self._lock:
            if time.monotonic() > self._read_at + _NOTICE_SECONDS:
                with db.connection_context():
                    self.refresh()
            return machine_id in self.locked

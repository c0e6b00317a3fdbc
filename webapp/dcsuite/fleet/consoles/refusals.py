"""Keeps the recorder from locking a BMC's account: after one refused login, that BMC's console is left for a day."""

from collections.abc import Collection
from datetime import timedelta

from ...core import secrets
from ...core.database import db, now, tuples
from ..bmc_security import locks
from ..bmc_security.models import PASSWORD, BmcSecurity
from ..models import Machine

PAUSE = timedelta(days=1)
NOT_TRIED = "its BMC has refused a login to the console, which is tried only once a day so as to lock no account"


def note(machine: Machine, password: str) -> None:
    """It holds for all machines behind that BMC. The refusal of a password that has since been replaced is none."""
    is_same_account = (Machine.bmc_address == machine.bmc_address) & (Machine.bmc_username == machine.bmc_username)
    with db.atomic():
        if secrets.get_many([machine.id], PASSWORD).get(machine.id) == password:
            ids = [key for (key,) in tuples(Machine.select(Machine.id).where(is_same_account))]
            locks.add_rows(ids)
            locks.update(ids, console_refused_at=now())


def forget(machine_ids: Collection[str]) -> None:
    locks.update(machine_ids, console_refused_at=None)


def paused_machine_ids() -> set[str]:
    recent = BmcSecurity.select(BmcSecurity.machine).where(BmcSecurity.console_refused_at > now() - PAUSE)
    return {key for (key,) in tuples(recent)}

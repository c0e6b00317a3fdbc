"""Finds out whether a BMC has the new password that it was sent, and stores what it has."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from enum import Enum, auto

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import passwords
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import ask_all
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import seats, secrets, site
from ...core.database import db, now, tuples
from .. import history
from ..lifecycle import DECOMMISSIONED, REGISTERED
from ..models import Machine, Node
from . import generated, locks
from .models import GENERATED_PASSWORD, NEW_PASSWORD, PASSWORD, BmcSecurity

REFUSAL_PAUSE = timedelta(hours=1)  # before credentials that a BMC refused are tried again
LATEST_EFFECT = timedelta(minutes=2)  # until then a BMC that shows the old password may still take the new
REFUSES_BOTH = "its BMC refuses both the old password and the new one"
_AT_ONCE = 64


class Has(Enum):
    NEW = auto()
    OLD = auto()
    NEITHER = auto()


def find_out(way_in: Access, new_password: str) -> Has:
    """Try the new password first, since a BMC that was sent one nearly always has it."""
    working = passwords.find_working(way_in, [new_password, way_in.password], site.settings.sweep_timeout_seconds)
    if working is None:
        return Has.NEITHER
    return Has.NEW if working == new_password else Has.OLD


def end_doubt(machine_ids: Sequence[str]) -> None:
    locks.update(machine_ids, settle_at=None)
    secrets.forget_each(machine_ids, [NEW_PASSWORD])


def adopt(machines: Sequence[Machine], new_password: str, generated_number: int | None) -> None:
    """Store the password that the BMC has shown to have. One that an operator gave has no number."""
    ids = [machine.id for machine in machines]
    names = (PASSWORD, GENERATED_PASSWORD) if generated_number else (PASSWORD,)
    secrets.forget_each(ids, [GENERATED_PASSWORD])
    secrets.put_each({(machine_id, name): new_password for machine_id in ids for name in names})
    end_doubt(ids)
    locks.update(ids, rotated_at=now(), console_refused_at=None)
    if generated_number:
        locks.update(ids, generated_count=generated_number)
    for machine in machines:
        if machine.bmc_refused_at:  # what failed for that is worth another try
            machine.change(bmc_refused_at=None, bmc_error=None)
            Machine.update(last_error=None).where(Machine.id == machine.id, Machine.state == REGISTERED).execute()
            Node.update(erase_due_at=now()).where(Node.machine == machine.id, Node.erase_due_at > now()).execute()


def _adopt_the_sent_one(machines: Sequence[Machine], row: BmcSecurity) -> None:
    ids = [machine.id for machine in machines]
    number = generated.upcoming(machines)[ids[0]].number if row.is_generated else None
    adopt(machines, secrets.get(ids[0], NEW_PASSWORD), number)
    text = f"Its BMC has a new password, which {'we generated' if row.is_generated else 'an operator gave'}."
    history.record_all(history.line(key, history.Kind.BMC, text, operation_id=row.sent_by) for key in ids)


def record(machines: Sequence[Machine], found: Has | MetalError) -> None:
    """Draw the consequence for the machines behind one BMC. Call it in a transaction."""
    ids = [machine.id for machine in machines]
    row = BmcSecurity.get_by_id(ids[0])
    if found == Has.NEW:
        _adopt_the_sent_one(machines, row)
    elif found == Has.OLD and now() > row.sent_at + LATEST_EFFECT:
        end_doubt(ids)
    elif found == Has.OLD:
        locks.update(ids, settle_at=row.sent_at + LATEST_EFFECT)
    elif found == Has.NEITHER:
        locks.update(ids, settle_at=now() + REFUSAL_PAUSE)
        for machine in machines:
            machine.change(bmc_refused_at=now(), bmc_error=REFUSES_BOTH)


def _lock_due(machines: Sequence[Machine]) -> list[list[Machine]]:
    """Lock the machines whose doubt is due, with the others behind their BMCs, and return them BMC by BMC."""
    is_due = (BmcSecurity.settle_at <= now()) & (BmcSecurity.locked_until <= now())
    due = Machine.select().join(BmcSecurity).where(is_due, Machine.state != DECOMMISSIONED)
    given = {machine.id: machine for machine in machines}
    if given.keys().isdisjoint(key for (key,) in tuples(due.select(Machine.id))):
        return []
    with db.atomic():
        by_account: dict[tuple[str, str], list[Machine]] = {}
        for machine in due:
            by_account.setdefault((machine.bmc_address, machine.bmc_username), []).append(
                given.get(machine.id, machine)
            )
        groups = [group for group in by_account.values() if any(machine.id in given for machine in group)]
        locks.lock([machine.id for group in groups for machine in group], None)
    return groups


def settle(groups: list[list[Machine]], access: Callable[[Machine, str], Access]) -> list[Has | MetalError]:
    """Find out for each locked BMC, and record it."""
    ids = [group[0].id for group in groups]
    old, new = secrets.get_many(ids, PASSWORD), secrets.get_many(ids, NEW_PASSWORD)
    with seats.standing_aside():
        answers = ask_all(
            groups, lambda group: find_out(access(group[0], old[group[0].id]), new[group[0].id]), _AT_ONCE
        )
    for group, found in zip(groups, answers, strict=True):
        with db.atomic():
            record(group, found)
    return answers


def settle_due(machines: Sequence[Machine], access: Callable[[Machine, str], Access]) -> None:
    groups = _lock_due(machines)
    if groups:
        try:
            settle(groups, access)
        finally:
            locks.unlock([machine.id for group in groups for machine in group])

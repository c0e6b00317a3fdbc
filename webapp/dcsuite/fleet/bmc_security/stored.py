"""The passwords as they are stored: trying one that an operator has given, and showing one that we generated."""

from dataclasses import dataclass

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import passwords
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import secrets, site
from ...core.database import db, where_in
from ...core.errors import Conflict
from .. import bmcs
from ..models import Machine, lean_machine
from . import doubts, locks
from .models import GENERATED_PASSWORD, NEW_PASSWORD, PASSWORD, BmcSecurity


@dataclass(frozen=True)
class Trial:
    works: bool | None  # none if the BMC did not tell
    detail: str


@dataclass(frozen=True)
class Revealed:
    username: str
    password: str | None  # the latest that we generated and the BMC took
    is_stored: bool  # else an operator has stored another over it
    new_password: str | None  # the other one that the BMC may have


def _log_in(machine: Machine, way_in: Access) -> None:
    passwords.log_in_once(way_in, site.settings.sweep_timeout_seconds)


def _trial_from(answer: MetalError | None) -> Trial:
    if answer is None:
        return Trial(True, "the BMC accepts it")
    if isinstance(answer, LoginRefused):
        return Trial(False, f"it is stored, but {answer}")
    return Trial(None, f"it is stored, and could not be tried: {answer}")


def try_passwords(names: list[str]) -> dict[str, Trial]:
    """Log in once with each machine's stored password. That changes nothing, so it is done in maintenance too."""
    machines = list(where_in(Machine.select(*lean_machine()), Machine.name, names))
    answers = bmcs.visit(machines, _log_in)
    rows = locks.rows_of([machine.id for machine in machines])
    locks.update(list(rows), console_refused_at=None)
    for machine, answer in zip(machines, answers, strict=True):
        if isinstance(answer, LoginRefused):
            machine.change(bmc_error=str(answer))
        elif answer is None and machine.id in rows and rows[machine.id].is_in_doubt:
            with db.atomic():
                doubts.record([machine], doubts.Has.OLD)
    return {machine.name: _trial_from(answer) for machine, answer in zip(machines, answers, strict=True)}


def security_of(machine: Machine) -> BmcSecurity:
    return locks.rows_of([machine.id]).get(machine.id) or BmcSecurity(machine=machine.id)


def reveal(machine: Machine) -> Revealed:
    """A password that an operator gave stays write-only."""
    if machine.is_in_ironic:
        raise Conflict(f"{machine}: {bmcs.IRONICS}")
    with db.atomic():
        held = secrets.get_named(machine.id, [PASSWORD, GENERATED_PASSWORD, NEW_PASSWORD])
        is_new_generated = security_of(machine).is_generated
    password = held.get(GENERATED_PASSWORD)
    new_password = held.get(NEW_PASSWORD) if is_new_generated else None
    if not (password or new_password):
        raise Conflict(f"the BMC password of {machine} was not generated here, so it is not shown. Rotate it first")
    return Revealed(machine.bmc_username, password, password == held[PASSWORD], new_password)

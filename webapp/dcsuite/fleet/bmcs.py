"""Reads from BMCs, many at once."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc, ask_all, connect
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.trust import shown_fingerprint
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core import seats, secrets, site
from ..core.database import now
from .bmc_security import doubts, locks
from .bmc_security.doubts import REFUSAL_PAUSE
from .bmc_security.models import PASSWORD
from .models import Machine

Json = dict[str, Any]
Answer = TypeVar("Answer")

AT_ONCE = 256  # BMCs that hang hold a thread each, and must leave enough for the rest
IRONICS = "Ironic manages it, and we have no way into its BMC"
_LOCK_PATIENCE = timedelta(seconds=30)  # of a reader, for a BMC that is being changed

_sessions_only: set[str] = set()  # machines whose BMCs have refused Basic authentication


def access(machine: Machine, password: str) -> Access:
    return Access(
        machine.bmc_address,
        machine.bmc_username,
        password,
        machine.bmc_validate_certs,
        site.settings.bmc_ca_path or None,
        machine.bmc_fingerprint,
        machine.bmc_system_id,
        machine.bmc_ciphers,
    )


def _stored_accesses(machines: list[Machine]) -> list[Access]:
    passwords = secrets.get_many([machine.id for machine in machines], PASSWORD)
    return [access(machine, passwords.get(machine.id, "")) for machine in machines]


def accesses(machines: list[Machine]) -> list[Access]:
    """Wait until no BMC of these is being changed. They must have work, so that no other change begins."""
    locks.await_unlocked([machine.id for machine in machines])
    doubts.settle_due(machines, access)
    return _stored_accesses(machines)


def _ask_all(items: list[Any], ask: Callable[[Any], Any]) -> list[Any]:
    if not items:
        return []
    with seats.standing_aside():
        return ask_all(items, ask, AT_ONCE)


def _awaits_first_contact(machine: Machine) -> bool:
    has_a_certificate = machine.bmc_address.startswith("https:")
    return machine.bmc_pin_on_first_contact and has_a_certificate and not machine.bmc_fingerprint


def pin(machines: list[Machine]) -> dict[str, MetalError]:
    """Take the fingerprint of each BMC that waits for its first contact. Return the failures by name."""
    waiting = list(filter(_awaits_first_contact, machines))
    answers = _ask_all(waiting, lambda machine: shown_fingerprint(machine.bmc_address, machine.bmc_ciphers))
    failures = {}
    for machine, answer in zip(waiting, answers, strict=True):
        if isinstance(answer, MetalError):
            failures[machine.name] = answer
            continue
        machine.bmc_fingerprint = answer
        is_unpinned = (Machine.id == machine.id) & Machine.bmc_fingerprint.is_null()
        Machine.update(bmc_fingerprint=answer).where(is_unpinned).execute()
    return failures


def _visit_unlocked(
    machines: list[Machine], ask: Callable[[Machine, Access], Answer], passwords: dict[str, str] | None
) -> list[Answer | MetalError]:
    out_of_reach = pin(machines) | {machine.name: MetalError(IRONICS) for machine in machines if machine.is_in_ironic}
    doubts.settle_due(machines, access)
    watch = locks.Watch()
    if passwords:
        ways_in = [access(machine, passwords[machine.name]) for machine in machines]
    else:
        ways_in = _stored_accesses(machines)

    def ask_one(position: int) -> Answer | MetalError:
        machine = machines[position]
        if watch.has_been_locked(machine.id):
            return locks.Locked()
        return out_of_reach.get(machine.name) or ask(machine, ways_in[position])

    answers = _ask_all(list(range(len(machines))), ask_one)
    watch.refresh()
    return [
        locks.Locked() if isinstance(answer, LoginRefused) and machine.id in watch.locked else answer
        for machine, answer in zip(machines, answers, strict=True)
    ]


def visit(
    machines: list[Machine], ask: Callable[[Machine, Access], Answer], passwords: dict[str, str] | None = None
) -> list[Answer | MetalError]:
    """Return for each machine what `ask` returns, or the error that stopped it. `ask` must not use the database.

    `passwords` are by name, for machines that are not stored. A BMC that is being changed is visited after the others.
    """
    if not machines:
        return []
    answers = _visit_unlocked(machines, ask, passwords)
    put_off = [position for position, answer in enumerate(answers) if isinstance(answer, locks.Locked)]
    if put_off:
        later = [machines[position] for position in put_off]
        locks.await_unlocked([machine.id for machine in later], _LOCK_PATIENCE)
        for position, answer in zip(put_off, _visit_unlocked(later, ask, passwords), strict=True):
            answers[position] = answer
    for machine, answer in zip(machines, answers, strict=True):
        if isinstance(answer, LoginRefused):
            machine.change(bmc_refused_at=now())
        elif machine.bmc_refused_at and not isinstance(answer, MetalError):
            machine.change(bmc_refused_at=None)
    return answers


def read(
    machines: list[Machine], ask: Callable[[Bmc], Json], passwords: dict[str, str] | None = None, **patience: float
) -> list[Json | MetalError]:
    """Ask each BMC in a session of its own. `patience` has the deadlines that `connect` takes."""

    def in_a_session(_: Machine, way_in: Access) -> Json:
        with connect(way_in, **patience) as bmc:  # type: ignore[arg-type]
            return ask(bmc)

    return visit(machines, in_a_session, passwords)


def _health_cause(machine: Machine, bmc: Bmc) -> str | None:
    """It takes many requests, so it is asked for only until it is known."""
    try:
        return machine.health_cause or bmc.health_cause()
    except MetalError:
        return None


def _meters(bmc: Bmc) -> Json:
    """A BMC that fails to show them has still told its power."""
    try:
        return bmc.meters()
    except MetalError:
        return {}


def _poll(machine: Machine, way_in: Access, with_meters: bool) -> Json:
    """Read the status, from the second time on in one request with Basic authentication, which some sites turn off."""
    if machine.bmc_refused_at and now() < machine.bmc_refused_at + REFUSAL_PAUSE:
        raise MetalError(machine.bmc_error or "its BMC refused the credentials")
    tries_basic = machine.id not in _sessions_only and not way_in.address.startswith("ipmi:")
    seconds = site.settings.sweep_timeout_seconds
    try:
        with connect(way_in, seconds, seconds, tries_basic, machine.bmc_system_uri) as bmc:
            status = bmc.status() | (_meters(bmc) if with_meters else {})
            return status | {"health_cause": _health_cause(machine, bmc) if status["health"] == "Critical" else None}
    except LoginRefused:
        if not tries_basic:
            raise
    _sessions_only.add(machine.id)
    return _poll(machine, way_in, with_meters)


def statuses(machines: list[Machine], with_meters: bool = False) -> list[Json | MetalError]:
    """Return each machine's power, health and time of its last start, as cheaply as its BMC allows."""
    return visit(machines, partial(_poll, with_meters=with_meters))

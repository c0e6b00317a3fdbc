"""What the operations that change BMCs do alike: choose whole BMCs, lock a few dozen at a time, and report each.

A machine's progress row says whether it is done, so after a crash the step goes on with the others.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import name_ranges
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import (
    Access,
    BmcError,
    LoginRefused,
    Unreachable,
)
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import ask_all

from ...core import secrets
from ...core.database import batches, db, now, tuples, where_in
from ...core.errors import Busy, Conflict
from ...operations import pause
from ...operations.failures import Cause, NodesFailed
from ...operations.journal import Journal, Place
from ...operations.models import COMPLETED, RUNNING, NodeProgress, Operation, wake
from ...operations.workflows import Context, StepKind, Workflow
from .. import bmcs
from ..lifecycle import DECOMMISSIONED
from ..models import Machine, has_our_bmc, lean_machine
from ..selection import Report
from ..work import following
from ..work.models import Work
from . import locks
from .models import PASSWORD, BmcSecurity

SUBJECT = "bmcs"  # so that these operations run in turn
PATIENCE_SECONDS = 30  # for one answer
BMCS_AT_ONCE = 64


@dataclass
class SharedBmc:
    """The machines that log in to one BMC as one user. Nearly always that is one machine."""

    machines: list[Machine]

    @property
    def first(self) -> Machine:
        return self.machines[0]

    @property
    def ids(self) -> list[str]:
        return [machine.id for machine in self.machines]

    def require_serial(self, reported: str | None) -> None:
        """Refuse the BMC of another machine, which a mistyped address leads to."""
        expected = self.first.serial
        if expected and reported and reported.lower() != expected.lower():
            raise BmcError(f"its BMC reports the serial {reported}, not {expected}. Correct the address, or the serial")


def _grouped(machines: Iterable[Machine]) -> list[SharedBmc]:
    by_account = defaultdict(list)
    for machine in sorted(machines, key=str):
        by_account[machine.bmc_address, machine.bmc_username].append(machine)
    return [SharedBmc(group) for group in by_account.values()]


def bmcs_of(machine_ids: Sequence[str]) -> list[SharedBmc]:
    """Return the BMCs of these machines, each with all the machines behind it."""
    addresses = {
        address for (address,) in where_in(tuples(Machine.select(Machine.bmc_address)), Machine.id, machine_ids)
    }
    in_the_fleet = Machine.select(*lean_machine()).where(Machine.state != DECOMMISSIONED)
    wanted = set(machine_ids)
    return [bmc for bmc in _grouped(where_in(in_the_fleet, Machine.bmc_address, addresses)) if wanted & set(bmc.ids)]


def _objections(chosen: list[SharedBmc]) -> Iterator[Conflict | None]:
    """Yield for each BMC why it must be left alone now."""
    users = dict(tuples(Work.select(Work.machine, Work.operation_id)))
    for bmc in chosen:
        resting = next((machine for machine in bmc.machines if machine.maintenance), None)
        busy = next((machine for machine in bmc.machines if machine.id in users), None)
        if resting:
            yield Conflict(f"{resting} is in maintenance, so its BMC is left alone. End that first")
        elif busy:
            yield Busy(f"the operation {users[busy.id]} is using {busy}; try again when it has ended")
        else:
            yield None


def _place(context: Context, machine: Machine) -> Place:
    return Place(context.operation.id, context.step.id, context.operation.kind, machine.name)


def refuse_those_without_a_bmc(report: Report) -> None:
    in_ironic = {machine_id for (machine_id,) in tuples(Machine.select(Machine.id).where(~has_our_bmc()))}
    for named in report.machines:
        if named.state == DECOMMISSIONED:
            report.refuse(named.id, Conflict(f"{named.name} is decommissioned"))
        elif named.id in in_ironic:
            report.refuse(named.id, Conflict(f"{named.name}: {bmcs.IRONICS}"))


def start(workflow: Workflow, report: Report, arguments: Any) -> Operation | None:
    """Start one operation for the machines that may be touched, if there are any. Call it in a transaction."""
    refuse_those_without_a_bmc(report)
    chosen = bmcs_of(report.machine_ids)
    accepted = []
    for bmc, objection in zip(chosen, _objections(chosen), strict=True):
        asked_for = [key for key in bmc.ids if key in report.lines]
        others = name_ranges.fold(machine.name for machine in bmc.machines if machine.id not in report.lines)
        for machine_id in asked_for:
            if objection:
                report.refuse(machine_id, objection)
            elif others:
                report.explain(machine_id, f"this also holds for {others}, behind the same BMC")
        if not objection:
            accepted += bmc.machines
    if not accepted:
        return None
    operation = workflow.start(SUBJECT, arguments)
    context = workflow.begin_step(operation, workflow.steps[0])
    journal = Journal()
    for machine in accepted:
        journal.open(_place(context, machine))
    journal.write()
    for machine_id in report.machine_ids:
        report.started(machine_id, operation.id)
    return operation


def _cause_of(error: Exception) -> Cause:
    if isinstance(error, Conflict):
        return Cause.BUSY if isinstance(error, Busy) else Cause.IN_MAINTENANCE
    if isinstance(error, LoginRefused):
        return Cause.BMC_REFUSED_LOGIN
    return Cause.BMC_UNREACHABLE if isinstance(error, Unreachable) else Cause.BMC_FAILED


def _record_failure(context: Context, bmc: SharedBmc, error: Exception) -> None:
    journal = Journal()
    for machine in bmc.machines:
        journal.fail(_place(context, machine), _cause_of(error), str(error))
    journal.write()


def fail(context: Context, bmc: SharedBmc, error: Exception) -> None:
    with db.atomic():
        _record_failure(context, bmc, error)
        if isinstance(error, LoginRefused):
            Machine.update(bmc_refused_at=now(), bmc_error=str(error)).where(Machine.id.in_(bmc.ids)).execute()
        locks.unlock(bmc.ids)


def complete(context: Context, bmc: SharedBmc, outcome: str, **more: Any) -> None:
    journal = Journal()
    for machine in bmc.machines:
        journal.log(_place(context, machine), outcome)
        journal.keep_results(_place(context, machine), {"outcomes": outcome, **more})
        journal.complete(_place(context, machine))
    with db.atomic():
        journal.write()
        locks.unlock(bmc.ids)


def ask_each(context: Context, locked: list[SharedBmc], ask: Callable[[SharedBmc, Access], Any]) -> list[Any]:
    """Return for each BMC what `ask` returns, or the error that stopped it. `ask` must not use the database."""
    with db.atomic():
        locks.lock([key for bmc in locked for key in bmc.ids], context.operation.id)
    unpinned = bmcs.pin([bmc.first for bmc in locked])
    stored = secrets.get_many([bmc.first.id for bmc in locked], PASSWORD)

    def ask_one(bmc: SharedBmc) -> Any:
        return unpinned.get(bmc.first.name) or ask(bmc, bmcs.access(bmc.first, stored[bmc.first.id]))

    return ask_all(locked, ask_one, BMCS_AT_ONCE)


def _lock_free_ones(context: Context, machine_ids: list[str]) -> list[SharedBmc]:
    locks.await_unlocked([key for key, owner in locks.locked_since(now()).items() if owner is None])
    free = []
    with db.atomic():
        chosen = bmcs_of(machine_ids)
        owners = locks.locked_since(now())
        for bmc, objection in zip(chosen, _objections(chosen), strict=True):
            is_ours_from_before_a_crash = owners.get(bmc.first.id) == context.operation.id  # so later work is waiting
            if objection and not is_ours_from_before_a_crash:
                _record_failure(context, bmc, objection)
            else:
                free.append(bmc)
        locks.lock([key for bmc in free for key in bmc.ids], context.operation.id)
    return free


def _progress(context: Context, status: str) -> Any:
    steps = context.operation.steps
    return NodeProgress.select().where(NodeProgress.step.in_(steps), NodeProgress.status == status)


def _fail_the_rest(context: Context, why: str) -> None:
    journal = Journal()
    for progress in _progress(context, RUNNING):
        place = Place(context.operation.id, progress.step_id, progress.playbook, progress.name)
        journal.fail(place, Cause.CALLED_OFF, why)
    journal.write()


def change_each(context: Context, change: Callable[[Context, list[SharedBmc]], None]) -> None:
    """Hand the BMCs that are not done to `change`, which calls `complete` or `fail` for each."""
    names = [progress.name for progress in _progress(context, RUNNING)]
    for some in batches(_grouped(where_in(Machine.select(*lean_machine()), Machine.name, names)), BMCS_AT_ONCE):
        context.stop_if_cancelled()
        if pause.current():
            wake(Operation.id == context.operation.id)  # only the pause is to hold it up
            context.wait_for("the pause to end")
        locked = _lock_free_ones(context, [key for bmc in some for key in bmc.ids])
        if locked:
            time.sleep(locks.GRACE_SECONDS)
            change(context, locked)
    _fail_the_rest(context, "it was renamed or decommissioned meanwhile")


def conclude(context: Context) -> list[str]:
    """Put each machine's outcome into the operation's result. Return the names of those that were completed."""
    completed = list(_progress(context, COMPLETED))
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    for progress in completed:
        for part, value in progress.results.items():
            parts[part][progress.name] = value
    context.operation.change(result=context.operation.result | parts)
    return sorted(progress.name for progress in completed)


def raise_failures(context: Context) -> None:
    failures = following.failures(context)
    if failures:
        context.operation.add_to_result("failed", {failure.node: failure.text for failure in failures})
        raise NodesFailed(failures)


def _let_go(context: Context) -> None:
    """After a cancel or an error. A password that is in doubt is settled by whoever next wants that BMC."""
    ours = BmcSecurity.select(BmcSecurity.machine).where(BmcSecurity.locked_by == context.operation.id)
    with db.atomic():
        _fail_the_rest(context, "the operation ended before it was done")
        locks.unlock([key for (key,) in tuples(ours)])
        secrets.forget(context.operation.id)
        conclude(context)


LET_GO = StepKind("let_the_bmcs_go", "Let the BMCs go", _let_go)

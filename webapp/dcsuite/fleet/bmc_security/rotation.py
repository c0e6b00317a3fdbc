"""Gives BMCs new passwords: look at the account, store the new password, send it, and find out which one works."""

from dataclasses import dataclass

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import passwords
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, BmcError, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.accounts import open_accounts, require_account
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.passwords import Limits, PasswordRejected
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import secrets
from ...core.database import db, now
from ...events.kinds import Kind
from ...events.recording import News, record_all
from ...operations.lanes import Lane
from ...operations.models import Operation
from ...operations.workflows import Context, StepKind, Workflow
from .. import bmcs
from ..selection import Report
from ..work import following
from . import doubts, generated, locks, shared
from .doubts import Has
from .models import NEW_PASSWORD
from .shared import PATIENCE_SECONDS, SharedBmc

_GIVEN = "given_password"  # a secret of the operation
_ROTATED = "its BMC has the new password"
_KEPT = "Both passwords are kept"


@dataclass(frozen=True)
class _Arguments:
    is_generated: bool


@dataclass(frozen=True)
class _NotTaken:
    """The BMC was not sent the password, or has said that it does not take it."""

    why: MetalError


def request_rotation(report: Report, password: str | None) -> Operation | None:
    """Without a password, each BMC gets one of its own. Call it in the transaction that accepts the request."""
    operation = shared.start(ROTATION, report, _Arguments(is_generated=password is None))
    if operation and password:
        secrets.put(operation.id, _GIVEN, password)
    return operation


def _problem_with(found: Has | MetalError) -> MetalError:
    if found == Has.OLD:
        return BmcError(
            f"its BMC still has the old password. {_KEPT} for two minutes, in case it takes the new one late"
        )
    if found == Has.NEITHER:
        return LoginRefused(f"{doubts.REFUSES_BOTH}. {_KEPT}, and tried again in an hour")
    return BmcError(f"it is not known which password its BMC has: {found}. {_KEPT} until it answers")


def _settle_earlier_attempts(context: Context, locked: list[SharedBmc]) -> list[SharedBmc]:
    """Return the BMCs whose stored password is known to be the right one, and which still need a new one."""
    rows = locks.rows_of([bmc.first.id for bmc in locked])
    in_doubt = [bmc for bmc in locked if rows[bmc.first.id].is_in_doubt]
    answers = doubts.settle([bmc.machines for bmc in in_doubt], bmcs.access)
    found_by_id = {bmc.first.id: found for bmc, found in zip(in_doubt, answers, strict=True)}
    rows = locks.rows_of(list(rows))
    remaining = []
    for bmc in locked:
        row = rows[bmc.first.id]
        found = found_by_id.get(bmc.first.id)
        is_ours = row.sent_by == context.operation.id
        if is_ours and row.rotated_at and row.rotated_at >= row.sent_at:
            shared.complete(context, bmc, _ROTATED)
        elif found is not None and row.is_in_doubt and not (is_ours and found == Has.OLD):
            shared.fail(context, bmc, _problem_with(found))
        else:
            remaining.append(bmc)
    return remaining


def _read_limits(bmc: SharedBmc, way_in: Access) -> Limits:
    with open_accounts(way_in, PATIENCE_SECONDS) as accounts:
        require_account(accounts, way_in.username)
        bmc.require_serial(accounts.serial())
        return accounts.limits()


def _store_new_passwords(context: Context, ready: list[tuple[SharedBmc, Limits]]) -> dict[str, str]:
    """Return them by the id of each BMC's first machine. One that may be on its way already is sent again."""
    is_generated = context.arguments(_Arguments).is_generated
    given = None if is_generated else secrets.get(context.operation.id, _GIVEN)
    earlier = secrets.get_many([bmc.first.id for bmc, _ in ready], NEW_PASSWORD)
    upcoming = generated.upcoming([bmc.first for bmc, _ in ready])
    new = {
        bmc.first.id: earlier.get(bmc.first.id) or given or upcoming[bmc.first.id].password(limits)
        for bmc, limits in ready
    }
    ids = [key for bmc, _ in ready for key in bmc.ids]
    with db.atomic():
        secrets.put_each({(key, NEW_PASSWORD): new[bmc.first.id] for bmc, _ in ready for key in bmc.ids})
        locks.update(ids, sent_at=now(), sent_by=context.operation.id, is_generated=is_generated, settle_at=now())
    return new


def _send(way_in: Access, new_password: str) -> Has | _NotTaken:
    if new_password == way_in.password:
        return Has.NEW
    is_sent = False
    try:
        with open_accounts(way_in, PATIENCE_SECONDS) as accounts:
            account = require_account(accounts, way_in.username)
            is_sent = True
            accounts.set_password(account, new_password)
    except BmcError as error:
        if not is_sent:
            return _NotTaken(error)
        # A request that a busy BMC had us repeat may be rejected just because the first one was carried out.
        if isinstance(error, PasswordRejected) and passwords.find_working(way_in, [way_in.password], PATIENCE_SECONDS):
            return _NotTaken(error)
    return doubts.find_out(way_in, new_password)


def _rotate(context: Context, locked: list[SharedBmc]) -> None:
    remaining = _settle_earlier_attempts(context, locked)
    ready = []
    for bmc, limits in zip(remaining, shared.ask_each(context, remaining, _read_limits), strict=True):
        if isinstance(limits, MetalError):
            shared.fail(context, bmc, limits)
        else:
            ready.append((bmc, limits))
    sent_before = {key for key, row in locks.rows_of([bmc.first.id for bmc, _ in ready]).items() if row.is_in_doubt}
    new = _store_new_passwords(context, ready)
    sending = [bmc for bmc, _ in ready]
    answers = shared.ask_each(context, sending, lambda bmc, way_in: _send(way_in, new[bmc.first.id]))
    for bmc, found in zip(sending, answers, strict=True):
        with db.atomic():
            if isinstance(found, _NotTaken):
                if bmc.first.id not in sent_before:
                    doubts.end_doubt(bmc.ids)
                shared.fail(context, bmc, found.why)
                continue
            doubts.record(bmc.machines, found)
            if found == Has.NEW:
                shared.complete(context, bmc, _ROTATED)
            else:
                shared.fail(context, bmc, _problem_with(found))


def _tell(context: Context, rotated: list[str]) -> None:
    key = context.operation.id
    news = [
        News(
            Kind.PASSWORD_ROTATION_FAILED,
            f"The BMC password of {failure.node} was not rotated: {failure.text}",
            machine=failure.node,
            operation_id=key,
            once=f"{key}:{failure.node}",
        )
        for failure in following.failures(context)
    ]
    if rotated:
        summary = f"BMC passwords were rotated for {len(rotated)} machines. Earlier backups have the old ones"
        news.append(News(Kind.PASSWORD_ROTATED, summary, operation_id=key, details={"machines": rotated}, once=key))
    record_all(news)


def _rotate_all(context: Context) -> None:
    shared.change_each(context, _rotate)
    with db.atomic():
        secrets.forget(context.operation.id)
        rotated = shared.conclude(context)
        _tell(context, rotated)
        if rotated:
            context.log("Take a new backup now. Earlier ones have the old passwords.")
    shared.raise_failures(context)


ROTATION = Workflow(
    "rotate_passwords",
    [StepKind("change_the_passwords", "Change the passwords", _rotate_all, Lane.READING)],
    [shared.LET_GO],
)

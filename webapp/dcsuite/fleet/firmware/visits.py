"""Carries out a shard of a phase for firmware: one visit to each machine's BMC, side by side."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import ask_all
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core.database import db, where_in
from ...operations.failures import Cause, Stop
from ...operations.redaction import Redactor
from .. import bmcs
from ..models import Machine, lean_machine
from ..standing import Standing, changing_one
from ..work import jobs
from ..work.models import Shard, Work
from . import updating
from .models import FirmwareBaseline, Flash, MachineFirmware
from .one_visit import End, Outcome, Visit, Wait
from .progress import Progress, progress_of
from .targets import Targets

LetGo = Callable[[Standing, Work], bool]  # ends the shard's claim, and returns whether its work was still wanted
_SHORTEST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 30
# The visits of a process take turns at the database, so that they need one connection and not one each.
_turn = threading.Lock()


class _CalledOff(MetalError):
    pass


def _is_wanted(shard: Shard, work: Work | None) -> bool:
    return work is not None and work.shard_id == shard.id and not work.is_called_off


@contextmanager
def _writing(shard: Shard, visit: Visit, is_intent: bool) -> Iterator[Standing]:
    with _turn, db.connection_context(), changing_one(visit.machine.id) as standing:
        is_wanted = _is_wanted(shard, standing.work)
        if is_intent and not is_wanted:
            raise _CalledOff("the work was called off")
        if standing.work and is_wanted:
            standing.work.firmware_progress = asdict(visit.progress)
        yield standing


def _baseline_for(machine: Machine, work: Work, targets: Targets) -> FirmwareBaseline | None:
    """A machine that is half way finishes its update, even if another's failure has stopped the rollout."""
    progress = progress_of(work)
    wanted = targets.wanted_for(machine)
    is_half_way = wanted and wanted.id == progress.baseline_id and progress.has_touched
    return wanted if is_half_way else targets.of(machine)


def _progress(work: Work, baseline: FirmwareBaseline | None, last_baseline_id: str | None) -> Progress:
    progress = progress_of(work)
    progress.began_at = progress.began_at or time.time()
    if baseline is None:
        progress.baseline_id = None
    elif baseline.id != progress.baseline_id:
        progress.baseline_id = baseline.id
        progress.is_new_to_it = baseline.id != last_baseline_id
        progress.has_set_settings = False
    return progress


def _plan_visits(shard: Shard) -> list[Visit]:
    works = {work.get_id(): work for work in Work.select().where(Work.shard_id == shard.id, ~Work.is_called_off)}
    flashes = {flash.get_id(): flash for flash in where_in(Flash.select(), Flash.machine, works)}
    known = where_in(MachineFirmware.select(), MachineFirmware.machine, works)
    last_baseline_ids = {row.get_id(): row.baseline_id for row in known}
    targets = Targets()
    visits = []
    machines = list(where_in(Machine.select(*lean_machine()), Machine.id, works))
    for machine, access in zip(machines, bmcs.accesses(machines), strict=True):
        work = works[machine.id]
        baseline = _baseline_for(machine, work, targets)
        progress = _progress(work, baseline, last_baseline_ids.get(machine.id))
        flash = flashes.get(machine.id)
        visits.append(Visit(machine, access, work, baseline, flash, progress, partial(_writing, shard)))
    return visits


def _pause_seconds(progress: Progress) -> float:
    return min(max((time.time() - progress.began_at) / 10, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)


def _move_on(standing: Standing, visit: Visit, outcome: Outcome) -> None:
    match outcome:
        case Wait(title, seconds):
            jobs.come_back(standing, title, _pause_seconds(visit.progress) if seconds is None else seconds)
        case Stop(cause, text):
            jobs.fail_visit(standing, Stop(cause, Redactor([visit.access.password]).clean(text)))
        case End.ERASE_AGAIN:
            jobs.erase_again(standing)
        case End.DONE:
            jobs.finish_phase(standing)


def visit_all(shard: Shard, let_go: LetGo) -> Stop:
    """Each machine moves on as its own visit ends. Return why a machine that is left over was not visited."""

    def carry_out(visit: Visit) -> None:
        outcome = updating.carry_out(visit)
        with visit.recording() as standing:
            if standing.work and standing.work.shard_id == shard.id and let_go(standing, standing.work):
                _move_on(standing, visit, outcome)

    errors = [error for error in ask_all(_plan_visits(shard), carry_out, bmcs.AT_ONCE) if error]
    return Stop(Cause.TASK_FAILED, str(errors[0])) if errors else Stop(Cause.CALLED_OFF, "the work was called off")

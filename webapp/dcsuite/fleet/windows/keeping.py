"""Brings machines in line with the windows that name them: out of the pool, into the operator's hands, and back."""

from collections import defaultdict
from collections.abc import Iterable

from ...core.database import batches, db, tuples, where_in
from .. import sanitizing
from ..lifecycle import Disks, Purpose, WindowStage
from ..standing import Standing, changing
from ..work import jobs
from ..work.models import Job
from .models import ACTIVE, ENDING, UNFINISHED, MaintenanceWindow, WindowMachine


def windows_by_machine(machine_ids: Iterable[str]) -> dict[str, list[MaintenanceWindow]]:
    """Return the windows that keep each of these machines, the earliest first."""
    unfinished = MaintenanceWindow.select().where(MaintenanceWindow.state.in_(UNFINISHED))
    windows = {window.id: window for window in unfinished}
    kept = WindowMachine.select(WindowMachine.machine, WindowMachine.window).where(~WindowMachine.is_let_go)
    found = defaultdict(list)
    for machine_id, window_id in where_in(tuples(kept), WindowMachine.machine, machine_ids):
        if window_id in windows:
            found[machine_id].append(windows[window_id])
    for own in found.values():
        own.sort(key=lambda window: (window.state == ENDING, window.starts_at, window.id))
    return found


def _stage_for(standing: Standing, windows: list[MaintenanceWindow]) -> WindowStage:
    """After the end, a cluster's node is not judged before its start has begun."""
    states = {window.state for window in windows}
    if ACTIVE in states or (ENDING in states and standing.hold.purpose == Purpose.CLUSTER):
        return WindowStage.OPEN
    return WindowStage.PLANNED if states else WindowStage.NONE


def _enter(standing: Standing, stage: WindowStage) -> None:
    was_open = standing.machine.window_stage == WindowStage.OPEN
    standing.machine.window_stage = stage
    if standing.work and standing.work.job in (Job.STAGE, Job.WARM) and stage != WindowStage.NONE:
        jobs.call_off(standing, "it is kept for a maintenance window")
    if (was_open or stage == WindowStage.OPEN) and standing.hold.purpose in (Purpose.NONE, Purpose.MAINTENANCE):
        standing.end_hold()


def _is_a_spare_no_more(standing: Standing) -> bool:
    is_free = standing.hold.purpose == Purpose.NONE and standing.work is None
    return is_free and standing.node is not None and standing.node.disks == Disks.WARM


def follow(machine_ids: Iterable[str]) -> None:
    """Call it in the transaction that has changed which windows keep these machines, or the state of one."""
    ids = list(machine_ids)
    with db.atomic(), changing(ids) as standings:
        windows = windows_by_machine(ids)
        warm = [one for one in standings if windows[one.machine.id] and _is_a_spare_no_more(one)]
        sanitizing.begin_operations(warm, Job.RELEASE)
        for standing in standings:
            own = windows[standing.machine.id]
            standing.machine.window_id = own[0].id if own else None
            stage = _stage_for(standing, own)
            if stage != standing.machine.window_stage:
                _enter(standing, stage)


def let_go(machine_ids: Iterable[str]) -> None:
    """Take the machines out of those of their windows that are ending."""
    ids = list(machine_ids)
    ending = MaintenanceWindow.select(MaintenanceWindow.id).where(MaintenanceWindow.state == ENDING)
    for some in batches(ids):
        is_theirs = WindowMachine.machine.in_(some) & WindowMachine.window.in_(ending)
        WindowMachine.update(is_let_go=True).where(is_theirs).execute()
    follow(ids)

"""How far each machine of a window has come, and above all whether the operator may touch it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from peewee import JOIN

from ..clusters import outages
from ..clusters.models import Member, NodeGroup
from ..clusters.outages import Outage
from ..fleet.lifecycle import FOR_A_CLUSTER, Purpose
from ..fleet.models import Hold, Machine
from ..fleet.windows.keeping import windows_by_machine
from ..fleet.windows.models import ACTIVE, ENDING, SCHEDULED, UNFINISHED, Action, MaintenanceWindow, WindowMachine
from ..fleet.work.models import Work
from .situation import is_to_be_swapped, is_to_be_updated


class Status(StrEnum):
    PLANNED = "planned"
    DRAINING = "draining"
    SWAPPING = "swapping"
    UPDATING = "updating"  # its firmware
    BUSY = "busy"  # other work is using it, such as an erase
    READY = "ready"  # the operator may power it off
    RETURNING = "returning"
    DONE = "done"


@dataclass
class Progress:
    id: str
    name: str
    status: Status
    note: str | None = None  # in words fit for the tenant
    firmware_failure: str | None = None
    cluster_id: str | None = None  # that has it, or had it in this window
    hostname: str | None = None
    drained_at: datetime | None = None
    back_at: datetime | None = None


def _machines(window: MaintenanceWindow) -> Any:
    columns = [
        *(Machine.id, Machine.name, Machine.maintenance, Hold.purpose, Work.job, WindowMachine.is_let_go),
        *(Member.hostname, Member.is_head, NodeGroup.cluster.alias("cluster_id")),
    ]
    rows: Any = WindowMachine.select(*columns).join(Machine).join(Hold, JOIN.LEFT_OUTER)
    rows = rows.join_from(Machine, Work, JOIN.LEFT_OUTER)
    rows = rows.join_from(Machine, Member, JOIN.LEFT_OUTER, on=Member.machine_id == Machine.id)
    rows = rows.join(NodeGroup, JOIN.LEFT_OUTER)
    return rows.where(WindowMachine.window == window).order_by(Machine.name).namedtuples()


def _outages(window: MaintenanceWindow) -> dict[str, Outage]:
    """Return each machine's latest outage that this window has begun, or shares with another."""
    is_its_own: Any = Outage.window_id == window.id
    if window.state in (ACTIVE, ENDING):
        named = WindowMachine.select(WindowMachine.machine).where(WindowMachine.window == window)
        is_its_own |= Outage.ended_at.is_null() & Outage.machine_id.in_(named)
    return {outage.machine_id: outage for outage in Outage.select().where(is_its_own).order_by(Outage.created_at)}


def _status_in_a_cluster(outage: Outage, windows: list[MaintenanceWindow]) -> Status:
    open_windows = [window for window in windows if window.state == ACTIVE]
    if outage.state == outages.DRAINING:
        return Status.DRAINING
    if outage.state == outages.RETURNING:  # from an earlier window
        return Status.BUSY
    if outage.state == outages.SWAPPING or is_to_be_swapped(outage, open_windows):
        return Status.SWAPPING
    if outage.state == outages.UPDATING or is_to_be_updated(outage, open_windows):
        return Status.UPDATING
    return Status.READY


def _status(window: MaintenanceWindow, row: Any, outage: Outage | None, windows: list[MaintenanceWindow]) -> Status:
    if window.state == SCHEDULED:
        return Status.PLANNED
    if window.state != ACTIVE:
        is_starting = outage is not None and outage.state == outages.RETURNING
        return Status.RETURNING if window.state == ENDING and (is_starting or not row.is_let_go) else Status.DONE
    if row.purpose in FOR_A_CLUSTER and outage and outage.ended_at is None:
        status = _status_in_a_cluster(outage, windows)
        return Status.BUSY if status == Status.READY and row.job else status
    return Status.READY if row.purpose == Purpose.MAINTENANCE and not row.job else Status.BUSY


def _note(window: MaintenanceWindow, row: Any, outage: Outage | None, status: Status) -> str | None:
    notes = []
    if outage and outage.is_swapped:
        notes.append("a spare has taken its place")
    if outage and outage.why_not_swapped:
        notes.append(f"it is not swapped, since {outage.why_not_swapped}")
    if outage and outage.stops_cluster:
        notes.append("it is the head node, so all nodes are drained")
    if status == Status.PLANNED and row.is_head:
        notes.append("it is the head node, so all nodes are drained unless a spare takes its place")
    if status == Status.PLANNED and row.cluster_id and window.action == Action.SWAP:
        notes.append("if a spare takes its place, all that is on its own disks is erased")
    if outage and outage.ended_at is None and row.maintenance:
        notes.append("it is marked for maintenance, so it is left alone until that ends")
    if status == Status.BUSY and row.job:
        notes.append(f"the job {row.job} is using it")
    elif status == Status.BUSY and row.purpose in FOR_A_CLUSTER and outage is None:
        notes.append("a cluster is being formed with it, or it is being tested")
    return "; ".join(notes) or None


def of_machines(window: MaintenanceWindow) -> list[Progress]:
    rows = list(_machines(window))
    own_outages = _outages(window)
    windows = windows_by_machine(own_outages)
    found = []
    for row in rows:
        outage = own_outages.get(row.id)
        status = _status(window, row, outage, windows[row.id])
        progress = Progress(row.id, row.name, status, _note(window, row, outage, status))
        if outage:
            progress.cluster_id = outage.cluster_id
            progress.hostname = outage.hostname
            progress.firmware_failure = outage.firmware_failure
            progress.drained_at = outage.drained_at
            progress.back_at = outage.ended_at
        elif window.state in UNFINISHED and not row.is_let_go:  # else a later cluster may have it by now
            progress.cluster_id = row.cluster_id
            progress.hostname = row.hostname
        found.append(progress)
    return found

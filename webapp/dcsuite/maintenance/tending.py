"""Moves windows on by the clock, and has each cluster that they concern follow."""

from collections.abc import Callable
from datetime import timedelta

from peewee import JOIN, fn

from ..clusters.lifecycle import IN_USE
from ..clusters.models import Cluster, Member, NodeGroup
from ..clusters.outages import RETURNING, Outage
from ..core.database import Condition, Query, db, now, tuples
from ..core.guarding import guarded
from ..core.wording import time_in_words
from ..events.kinds import Kind
from ..events.recording import record
from ..fleet.lifecycle import Purpose, WindowStage
from ..fleet.models import Hold, Machine, Node
from ..fleet.windows import keeping
from ..fleet.windows.models import ACTIVE, ENDED, ENDING, NEAR, SCHEDULED, WINDOW, MaintenanceWindow, WindowMachine
from . import news, notices, outages, requests, troubles
from .models import SchedulerNotice
from .situation import Situation

_ENDS_SOON = timedelta(minutes=30)
_MOST_TOLD_IN_A_ROUND = 8  # each is a playbook, in a lane that has no limit


def _open(window: MaintenanceWindow) -> None:
    WINDOW.move(window, ACTIVE)
    keeping.follow(window.machine_ids())
    news.tell_all(window, Kind.WINDOW_STARTED)


def _remind(window: MaintenanceWindow) -> None:
    window.change(is_reminded=True)
    news.tell_all(window, Kind.WINDOW_APPROACHING)


def _warn_of_ends() -> None:
    """The end starts nodes, in which somebody may still have their hands."""
    is_ending_soon = (MaintenanceWindow.state == ACTIVE) & (MaintenanceWindow.ends_at <= now() + _ENDS_SOON)
    for window in MaintenanceWindow.select().where(is_ending_soon):
        summary = (
            f"The maintenance window {window.name} ends at {time_in_words(window.ends_at)}, and its machines are"
            " then powered on. Extend it if the work is not done."
        )
        record(Kind.WINDOW_ENDING, summary, details={"window_id": window.id}, once=f"{window.id}:{window.ends_at}")


def _still_kept(window: MaintenanceWindow) -> Query:
    kept = WindowMachine.select(WindowMachine.machine)
    return kept.where(WindowMachine.window == window, ~WindowMachine.is_let_go)


def _done_with(window: MaintenanceWindow) -> list[str]:
    """Return the ending window's machines that need it no more: all but those that await their start or their erase."""
    open_windows = MaintenanceWindow.select(MaintenanceWindow.id).where(MaintenanceWindow.state == ACTIVE)
    in_an_open_window = WindowMachine.select(WindowMachine.machine).where(WindowMachine.window.in_(open_windows))
    out = Outage.select(Outage.machine_id).join(Machine, on=Outage.machine_id == Machine.id)
    out = out.where(Outage.ended_at.is_null(), ~Machine.maintenance, Machine.id.not_in(in_an_open_window))
    unheld = Node.select(Node.machine).join(Hold, JOIN.LEFT_OUTER, on=Hold.machine == Node.machine)
    to_erase = unheld.where(Hold.purpose == Purpose.NONE, Node.erase_due_at <= now())
    done = _still_kept(window).where(WindowMachine.machine.not_in(out), WindowMachine.machine.not_in(to_erase))
    return [machine_id for (machine_id,) in tuples(done)]


def _finish_if_all_are_back(window: MaintenanceWindow) -> None:
    keeping.let_go(_done_with(window))
    own = WindowMachine.select(WindowMachine.machine).where(WindowMachine.window == window)
    returning = Outage.select().where(Outage.state == RETURNING, Outage.machine_id.in_(own))
    if not (_still_kept(window).exists() or returning.exists()):
        WINDOW.move(window, ENDED)
        news.tell_all(window, Kind.WINDOW_ENDED)


def _for_each(is_due: Condition, move_on: Callable[[MaintenanceWindow], None]) -> None:
    due = MaintenanceWindow.select().where(is_due)
    for window in due.order_by(MaintenanceWindow.starts_at):
        with guarded(f"tending the maintenance window {window}"), db.atomic():
            for still_due in due.where(MaintenanceWindow.id == window.id):
                move_on(still_due)


def _follow_the_clock() -> None:
    """One opens before another ends, so that a machine which goes from one to the next is not started in between."""
    window = MaintenanceWindow
    is_scheduled = window.state == SCHEDULED
    _for_each(is_scheduled & (window.ends_at <= now()), lambda missed: requests.cancel(missed, actor=None))
    _for_each(is_scheduled & (window.starts_at <= now()), _open)
    _for_each(is_scheduled & ~window.is_reminded & (window.starts_at <= now() + NEAR), _remind)
    _for_each((window.state == ACTIVE) & (window.ends_at <= now()), requests.end)


def _clusters_concerned() -> Query:
    kept = Machine.select(Machine.id).where(Machine.window_stage != WindowStage.NONE)
    with_kept_nodes = NodeGroup.select(NodeGroup.cluster).join(Member).where(Member.machine_id.in_(kept))
    is_concerned = (
        (Cluster.id.in_(with_kept_nodes) & Cluster.state.in_(IN_USE))
        | Cluster.id.in_(Outage.select(Outage.cluster).where(Outage.ended_at.is_null()))
        | Cluster.id.in_(SchedulerNotice.select(SchedulerNotice.cluster))
    )
    return Cluster.select().where(is_concerned, Cluster.tenant.is_null(False))


def _tend_cluster(cluster: Cluster, may_tell: bool) -> bool:
    """Return whether its scheduler is being told. A window can last for months, so only a change takes the lock."""
    seen = Situation(cluster)
    is_to_be_told = may_tell and not notices.is_up_to_date(seen) and notices.can_be_told(cluster)
    if cluster.is_in_use and not (is_to_be_told or outages.may_move_on(seen)):
        return False
    with db.atomic():
        situation = Situation(cluster.fresh())
        outages.move_on(situation)
        if not situation.cluster.is_in_use:
            notices.forget(cluster)
            return False
        return may_tell and notices.tell_if_outdated(situation)


def _tend_clusters() -> None:
    """They come in another order each time, so that none is always among those that must wait."""
    told = 0
    for cluster in _clusters_concerned().order_by(fn.RANDOM()):
        with guarded(f"tending the planned work of the cluster {cluster}"):
            told += _tend_cluster(cluster, may_tell=told < _MOST_TOLD_IN_A_ROUND)


def tend_windows() -> None:
    _follow_the_clock()
    _tend_clusters()
    _for_each(MaintenanceWindow.state == ENDING, _finish_if_all_are_back)
    _warn_of_ends()
    troubles.tell_of_overdue_windows()

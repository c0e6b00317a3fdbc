"""What a restored backup means for windows, which may have been changed, cancelled or planned after it was made."""

from ..clusters.lifecycle import IN_USE
from ..clusters.models import Cluster
from ..clusters.outages import DRAINED, DRAINING, Outage, move_all
from ..core.bulk import insert_all
from ..core.database import now
from ..events.kinds import Kind
from ..fleet.windows.models import IN_FORCE, Action, MaintenanceWindow, RunningJobs
from . import news
from .models import SchedulerNotice


def _make_windows_harmless() -> None:
    """Their tenants may have been told that they are cancelled, so they erase no node and end no job."""
    is_in_force = MaintenanceWindow.state.in_(IN_FORCE) & (MaintenanceWindow.ends_at > now())
    for window in list(MaintenanceWindow.select().where(is_in_force)):
        window.change(action=Action.DRAIN, running_jobs=RunningJobs.WAIT)
        news.tell_all(window, Kind.WINDOW_CHANGED)


def _have_all_schedulers_told_again() -> None:
    """Any of them may have reservations and drained nodes for a window that the records do not know."""
    SchedulerNotice.delete().execute()
    clusters = Cluster.select(Cluster.id).where(Cluster.state.in_(IN_USE), Cluster.tenant.is_null(False))
    insert_all([SchedulerNotice(cluster=cluster) for cluster in clusters])


def doubt_all_windows() -> None:
    """Call it in the transaction that lifts the pause. A node that was drained then may run jobs by now."""
    _make_windows_harmless()
    move_all(list(Outage.select().where(Outage.state == DRAINED)), DRAINING)
    _have_all_schedulers_told_again()

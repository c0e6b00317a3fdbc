"""Plans maintenance windows on a simulated site, and does the worker's chores for them."""

from datetime import timedelta

from dcsuite.clusters.changing.replacing import start_due_repairs
from dcsuite.clusters.health.condition import update_all_states
from dcsuite.clusters.health.passive import answer_alarms
from dcsuite.clusters.health.reviving import revive_lost_heads
from dcsuite.core.database import now
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.windows.models import MaintenanceWindow
from dcsuite.fleet.windows.watching import read_power_in_windows
from dcsuite.maintenance.models import SchedulerNotice
from dcsuite.maintenance.tending import tend_windows
from dcsuite.operations.models import open_operations
from support.baselines import bios

WINDOWS = "/v1/maintenance-windows"
_MOST_ROUNDS = 20


def in_hours(hours):
    return (now() + timedelta(hours=hours)).replace(microsecond=0).isoformat()


def plan(site, machines, **values):
    """Return the path of a window of two hours, which starts now unless it is given a start."""
    values = values if "ends_at" in values else {"duration_seconds": 7200} | values
    return f"{WINDOWS}/{site.api.post(WINDOWS, {'machines': machines} | values)['id']}"


def tend(site):
    """Go round until the chores start nothing more."""
    for _ in range(_MOST_ROUNDS):
        tend_windows()
        start_owed_erases()
        tend_windows()
        if not open_operations().exists():
            return
        site.settle()
    raise AssertionError("the windows do not come to rest")


def watch(site):
    """Do all that finds faults and repairs them, often enough for a silent BMC to count as gone."""
    for _ in range(3):
        sweep()
    read_power_in_windows()
    for chore in (update_all_states, start_due_repairs, revive_lost_heads, answer_alarms):
        chore()
    site.settle()


def let_time_pass(hours):
    """Move the windows and what is due for them into the past."""
    gone = timedelta(hours=hours)
    for window in MaintenanceWindow.select():
        window.change(starts_at=window.starts_at - gone, ends_at=window.ends_at - gone)
    for notice in SchedulerNotice.select():
        notice.change(due_at=notice.due_at - gone)


def statuses(site, window):
    return {machine["name"]: machine["status"] for machine in site.api.get(window)["machines"]}


def open_and_drain(site, names, **values):
    """Leave the operation that follows the drain pending."""
    window = plan(site, names, **values)
    tend_windows()
    site.settle()
    tend_windows()
    return window


# For the step harness, whose cluster has the first two nodes.


def drain_a_node(site):
    plan(site, [site.names[1]])
    tend_windows()


def swap_a_node(site):
    open_and_drain(site, [site.names[1]], action="swap")


def swap_the_head(site):
    open_and_drain(site, [site.names[0]], action="swap")


def update_both_nodes(site):
    for name in site.names[:2]:
        bios(site, name).attributes["Iommu"] = "Disabled"
    open_and_drain(site, site.names[:2], update_firmware=True)

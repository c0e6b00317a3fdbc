"""Maintenance windows as the caller may see them: an operator all of each, and a tenant its own nodes."""

from collections import defaultdict
from typing import Any

from peewee import fn

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import fold

from ..clusters.models import Cluster, Member, NodeGroup
from ..clusters.outages import Outage
from ..core.database import Query, tuples, where_in
from ..fleet.models import Machine
from ..fleet.selection import Chosen
from ..fleet.windows.models import UNFINISHED, MaintenanceWindow, WindowMachine
from ..maintenance import progress
from . import versions
from .guard import caller
from .selection import affected_clusters

Json = dict[str, Any]
_SETTINGS = (
    *("name", "message", "starts_at", "ends_at"),
    *("action", "running_jobs", "drain_timeout_seconds", "update_firmware"),
)


def is_operator() -> bool:
    return caller().may(["baremetal:read"])


def readable_clusters() -> Query:
    clusters = Cluster.select(Cluster.id)
    return clusters if is_operator() else clusters.where(caller().in_tenants(Cluster.tenant, "cluster:read"))


def _naming(clusters: Query) -> Query:
    """Return a query for the windows' rows that name a node of these clusters, or did when they took it out."""
    members = Member.select(Member.machine_id).join(NodeGroup).where(NodeGroup.cluster.in_(clusters))
    unfinished = MaintenanceWindow.select(MaintenanceWindow.id).where(MaintenanceWindow.state.in_(UNFINISHED))
    has_it_now = WindowMachine.machine.in_(members) & WindowMachine.window.in_(unfinished) & ~WindowMachine.is_let_go
    is_this_rows = (Outage.window_id == WindowMachine.window) & (Outage.machine_id == WindowMachine.machine)
    took_it_out = fn.EXISTS(Outage.select(Outage.id).where(is_this_rows, Outage.cluster.in_(clusters)))
    return WindowMachine.select(WindowMachine.window).where(has_it_now | took_it_out)


def concerning(clusters: Query) -> Any:
    return MaintenanceWindow.id.in_(_naming(clusters))


def visible() -> Query:
    windows = MaintenanceWindow.select()
    return windows if is_operator() else windows.where(concerning(readable_clusters()))


def settings_of(window: MaintenanceWindow) -> Json:
    return {name: getattr(window, name) for name in _SETTINGS}


def _shown(window: MaintenanceWindow, names: list[str]) -> Json:
    machines = {"machine_count": len(names), "machine_names": fold(names)}
    if not is_operator():
        return window.__data__ | machines | {"name": None, "version": None}
    return window.__data__ | machines | {"version": versions.version_of(settings_of(window), sorted(names))}


def listed(windows: list[MaintenanceWindow]) -> list[Json]:
    rows = WindowMachine.select() if is_operator() else _naming(readable_clusters())
    rows = tuples(rows.select(WindowMachine.window, Machine.name).join(Machine))
    names = defaultdict(list)
    for window_id, name in where_in(rows, WindowMachine.window, [window.id for window in windows]):
        names[window_id].append(name)
    return [_shown(window, names[window.id]) for window in windows]


def version_of(window: MaintenanceWindow) -> str:
    return str(listed([window])[0]["version"])


def in_detail(window: MaintenanceWindow) -> Json:
    machines = progress.of_machines(window)
    if not is_operator():
        readable = {cluster_id for (cluster_id,) in tuples(readable_clusters())}
        machines = [machine for machine in machines if machine.cluster_id in readable]
    return _shown(window, [machine.name for machine in machines]) | {
        "ready_count": sum(machine.status == progress.Status.READY for machine in machines),
        "machines": machines,
        "clusters": affected_clusters(Chosen(one.id, one.name, one.status, one.cluster_id) for one in machines),
        "warnings": [],
    }

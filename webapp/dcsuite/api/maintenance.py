"""Maintenance windows: planned work on machines."""

from typing import Any

from flask import jsonify

from ..clusters.capacity.risks import keeping_promises
from ..clusters.models import Cluster
from ..core.database import db
from ..core.errors import NotFound
from ..fleet.selection import Report, Selection, select
from ..fleet.windows.models import UNFINISHED, MaintenanceWindow
from ..maintenance import progress, requests
from . import maintenance_schemas as schemas
from . import maintenance_views as views
from . import receipts, selection, versions
from .guard import caller, note, note_changes
from .routing import Presented, Routes, having
from .slow import OptionsSchema

routes = Routes("maintenance-windows", __name__, url_prefix="/v1/maintenance-windows")
Body = dict[str, Any]
_READ = "baremetal:read|cluster:read"
_CHANGED_OR_PLANNED = {"anyOf": [schemas.WindowDetailSchema, schemas.ChangedWindowDryRunSchema]}


def _find(key: str) -> MaintenanceWindow:
    """Of several with that name, it is the latest. Only operators know the names."""
    named = MaintenanceWindow.select().where(MaintenanceWindow.name == key)
    latest_first = named.order_by(MaintenanceWindow.state.in_(UNFINISHED).desc(), MaintenanceWindow.created_at.desc())
    by_name: MaintenanceWindow | None = latest_first.first() if views.is_operator() else None
    return by_name or MaintenanceWindow.find(key, views.visible())


def _actor() -> str:
    return str(caller().user)


def _in_the_audit(window: MaintenanceWindow) -> Body:
    settings = views.settings_of(window) | {"machines": views.listed([window])[0]["machine_names"]}
    return {name: None if value is None else str(value) for name, value in settings.items()}


@routes.on("GET", "", _READ)
@routes.listing(schemas.WindowSchema, schemas.WindowFilterSchema)
def list_maintenance_windows(ended: bool, cluster_id: str | None = None, **equal: str) -> Any:
    """List the maintenance windows, the latest start first. A tenant sees those that name its nodes"""
    if "name" in equal and not views.is_operator():
        return []
    windows = having(views.visible(), equal, state=MaintenanceWindow.state, name=MaintenanceWindow.name)
    if cluster_id is not None:
        cluster = views.readable_clusters().where(Cluster.id == cluster_id)
        if not cluster.exists():
            raise NotFound(f"there is no cluster {cluster_id!r}")
        windows = windows.where(views.concerning(cluster))
    if not (ended or "state" in equal):
        windows = windows.where(MaintenanceWindow.state.in_(UNFINISHED))
    return Presented(windows.order_by(MaintenanceWindow.starts_at.desc(), MaintenanceWindow.id), views.listed)


@routes.on("POST", "", "baremetal:write", OptionsSchema, is_conditional=True)
@routes.arguments(receipts.KeySchema, location="headers")
@routes.arguments(schemas.WindowRequestSchema)
@routes.alt_response(200, schema=schemas.WindowDryRunSchema, description="A dry run", success=True)
@routes.response(201, schemas.WindowDetailSchema)
def plan_maintenance_window(options: Body, headers: Body, body: Body) -> Any:
    """Plan a maintenance window. From now on its machines go to nobody new"""
    key = None if options["dry_run"] else headers.get("key")
    with db.atomic() as transaction:
        receipt = receipts.earlier(key) if key else None
        if receipt:
            return views.in_detail(_find(receipt.answer["id"]))
        report = Report(select(selection.take_selection(body)))
        with keeping_promises(may_break=body.pop("break_reservations")) as harmed:
            window = requests.plan(body, report.machines, _actor())
        for machine in progress.of_machines(window):
            if machine.note:
                report.explain(machine.id, machine.note)
        note(**_in_the_audit(window), broken_reservations=harmed)
        selection.conclude(report)
        if options["dry_run"]:
            times = {"starts_at": window.starts_at, "ends_at": window.ends_at}
            plan = selection.shown(report, is_dry=True) | times | {"warnings": harmed}
            transaction.rollback()
            return jsonify(schemas.WindowDryRunSchema().dump({"dry_run": True, "plan": plan}))
        if key:
            receipts.keep(key, {"id": window.id})
    return views.in_detail(window) | {"warnings": harmed}


@routes.on("GET", "/<window_id>", _READ)
@routes.response(200, schemas.WindowDetailSchema)
def get_maintenance_window(window_id: str) -> Any:
    """Show a maintenance window, and how far each of its machines has come"""
    return views.in_detail(_find(window_id))


@routes.on("PATCH", "/<window_id>", "baremetal:write", OptionsSchema, is_conditional=True)
@routes.arguments(schemas.WindowChangesSchema)
@routes.alt_response(200, schema=_CHANGED_OR_PLANNED, description="The window, or a dry run", success=True)
def change_maintenance_window(options: Body, body: Body, window_id: str) -> Any:
    """Move, extend or otherwise change a maintenance window"""
    wanted = selection.take_selection(body)
    with db.atomic() as transaction:
        window = _find(window_id)
        versions.require_version(views.version_of(window), "the maintenance window")
        before = _in_the_audit(window)
        with keeping_promises(may_break=body.pop("break_reservations")) as harmed:
            requests.change(window, body, None if wanted == Selection() else select(wanted), _actor())
        note_changes(before, _in_the_audit(window))
        changed = schemas.WindowDetailSchema().dump(views.in_detail(window) | {"warnings": harmed})
        if options["dry_run"]:
            transaction.rollback()
            return jsonify(dry_run=True, plan=changed)
    return jsonify(changed)


@routes.on("POST", "/<window_id>/cancel", "baremetal:write")
@routes.response(200, schemas.WindowDetailSchema)
def cancel_maintenance_window(window_id: str) -> Any:
    """Call off a maintenance window that has not started"""
    with db.atomic():
        window = _find(window_id)
        note(name=window.name)
        requests.cancel(window, _actor())
    return views.in_detail(window)


@routes.on("POST", "/<window_id>/end", "baremetal:write")
@routes.response(200, schemas.WindowDetailSchema)
def end_maintenance_window(window_id: str) -> Any:
    """End a maintenance window now. Its nodes are started and resumed, and its idle machines are erased"""
    with db.atomic():
        window = _find(window_id)
        note(name=window.name)
        requests.end(window)
    return views.in_detail(window)

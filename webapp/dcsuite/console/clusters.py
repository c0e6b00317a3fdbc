"""Clusters."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Blueprint, render_template, request
from werkzeug.exceptions import HTTPException

from .gateway import Json, every, get, page
from .moments import moment_asked
from .overview import log_end
from .ports import ports_to_open
from .prices import with_prices
from .sessions import may

pages = Blueprint("clusters", __name__, url_prefix="/clusters")
METRICS = ("gpu_utilization", "gpu_memory_used", "gpu_temperature", "cpu_utilization", "memory_available", "slurm_jobs")
_LONGEST_LOG_MINUTES = 30 * 24 * 60


@pages.get("")
def index() -> str:
    return render_template("clusters/index.html", found=page("clusters", deleted="deleted" in request.args))


def _templates() -> list[Json]:
    return every("stacks") if may("template:read") else []


def _holds_a_state(volume: Json) -> bool:
    return any(attachment["purpose"] == "state" for attachment in volume["attachments"])


@pages.get("/new")
def new() -> str:
    return render_template(
        "clusters/new.html",
        tenants=[one for one in every("tenants") if may("cluster:write", one | {"tenant_id": one["id"]})],
        profiles=with_prices(every("profiles")),
        images=every("images") if may("image:read") else [],
        schedulers=[template for template in _templates() if template["claims_gpus"]],
        keys=every("ssh-keys"),
        volumes=[one for one in every("volumes", state="READY") if one["kind"] == "file" and not _holds_a_state(one)],
    )


def _tab(name: str, key: str, more: Callable[[Json], Json]) -> str:
    """What needs the head node or a backend may fail, and the rest of the page still shows."""
    cluster = get("clusters", key)
    try:
        values = more(cluster) | {"problem": None}
    except HTTPException as error:
        values = {"problem": error.description}
    is_usable = cluster["state"] in ("READY", "READY_DEGRADED")
    rights = {"is_usable": is_usable, "can_write": may("cluster:write", cluster)}
    profiles = every("profiles", tenant=cluster["tenant_id"], ends_at=cluster["ends_at"]) if may("profile:read") else []
    available = {one["name"]: one["available_to_you"] for one in profiles}
    may_retry = cluster["state"] == "FAILED" and rights["can_write"]
    values |= get("clusters", key, "init-script") if may_retry else {}
    return render_template(f"clusters/{name}.html", cluster=cluster, tab=name, available=available, **rights, **values)


@pages.get("/<key>")
def overview(key: str) -> str:
    def more(_: Json) -> Json:
        recent = page("clusters", key, "operations", size=10, number=1, brief=True).items
        latest = get("operations", next((one for one in recent if one["status"] == "RUNNING"), recent[0])["id"])
        about_nodes = {"nodes": page("clusters", key, "nodes"), "faults": every("clusters", key, "faults")}
        return about_nodes | {"recent": recent, "operation": latest, "log": log_end(latest)}

    return _tab("overview", key, more)


@pages.get("/<key>/jobs")
def jobs(key: str) -> str:
    """The list is of the cluster's jobs, or of an array's tasks while the array or one of them is chosen."""

    def more(_: Json) -> Json:
        chosen = request.args.get("job")
        job = get("clusters", key, "jobs", chosen) if chosen else None
        if job and ("_" in job["id"] or job["task_counts"] is not None):
            array_id = job["id"].partition("_")[0]
            tasks = page("clusters", key, "jobs", array_id, "tasks", state=request.args.get("state"))
            return {"job": job, "array_id": array_id, "listed": tasks}
        return {"job": job, "array_id": None, "listed": page("clusters", key, "jobs")}

    return _tab("jobs", key, more)


@pages.get("/<key>/templates")
def templates(key: str) -> str:
    def more(cluster: Json) -> Json:
        stacks = every("clusters", key, "stacks")
        return {"stacks": stacks, "templates": _templates(), "ports": ports_to_open(cluster, stacks)}

    return _tab("templates", key, more)


@pages.get("/<key>/ports")
def ports(key: str) -> str:
    return _tab("ports", key, lambda cluster: {"ports": ports_to_open(cluster, every("clusters", key, "stacks"))})


@pages.get("/<key>/volumes")
def volumes(key: str) -> str:
    def is_attachable(volume: Json) -> bool:
        holders = [attachment["cluster_id"] for attachment in volume["attachments"]]
        return not (key in holders or _holds_a_state(volume) or (holders and volume["kind"] == "block"))

    def more(cluster: Json) -> Json:
        ready = every("volumes", state="READY", tenant_id=cluster["tenant_id"])
        return {"attachments": every("clusters", key, "volumes"), "attachable": list(filter(is_attachable, ready))}

    return _tab("volumes", key, more)


@pages.get("/<key>/logins")
def logins(key: str) -> str:
    def more(_: Json) -> Json:
        try:
            accounting = {"uses": get("clusters", key, "usage"), "why_no_uses": ""}
        except HTTPException as error:
            accounting = {"uses": [], "why_no_uses": error.description}
        return accounting | {"logins": page("clusters", key, "logins")}

    return _tab("logins", key, more)


@pages.get("/<key>/report")
def report(key: str) -> str:
    return _tab("report", key, lambda _: {"report": get("clusters", key, "report")})


@pages.get("/<key>/isolation")
def isolation(key: str) -> str:
    return _tab("isolation", key, lambda _: {"isolation": get("clusters", key, "isolation")})


@pages.get("/<key>/power")
def power(key: str) -> str:
    return _tab("power", key, lambda _: {"readings": get("clusters", key, "power")})


def _window() -> dict[str, Any]:
    hours = min(max(request.args.get("hours", 1, type=int), 1), 720)
    return {"hours": hours, "start": (end := datetime.now(UTC)) - timedelta(hours=hours), "end": end}


@pages.get("/<key>/metrics")
def metrics(key: str) -> str:
    asked = {"cluster_id": key, "start": (window := _window())["start"].isoformat(), "end": window["end"].isoformat()}
    return _tab(
        "metrics", key, lambda _: window | {"metrics": [get("obs", "metrics", query=name, **asked) for name in METRICS]}
    )


@pages.get("/<key>/logs")
def logs(key: str) -> str:
    """The window is some minutes long, or as long as the source likes, and ends now unless an end is given."""
    minutes = min(max(request.args.get("minutes", 0, type=int), 0), _LONGEST_LOG_MINUTES)
    end = moment_asked("until") or datetime.now(UTC)
    start = (end - timedelta(minutes=minutes)).isoformat() if minutes else None
    asked = {"cluster_id": key, "contains": request.args.get("contains"), "start": start, "end": end.isoformat()}
    return _tab("logs", key, lambda _: get("obs", "logs", **asked) | {"minutes": minutes})


@pages.get("/<key>/settings")
def settings(key: str) -> str:
    def more(cluster: Json) -> Json:
        names = {group["image"] for group in cluster["node_groups"]}
        images = [image for image in (every("images") if may("image:read") else []) if image["name"] in names]
        versions = {image["version"] for image in images if image["state"] in ("STABLE", "CANARY")}
        return {"nodes": every("clusters", key, "nodes"), "versions": sorted(versions)}

    return _tab("settings", key, more)

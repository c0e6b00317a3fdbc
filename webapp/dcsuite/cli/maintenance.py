"""`dcs maintenance`."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import click

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import fold
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from .kit import progress
from .kit.connection import Json, api, call_once, path
from .kit.exits import FAILED, STILL_RUNNING, Failure
from .kit.inputs import body, changes, confirm, is_attended, key_option, several, switch, warn, yes_option
from .kit.many import choosing, cluster_lines
from .kit.names import CLUSTER, Kind, cluster_id
from .kit.output import Command, cell, details, say, shows, table

maintenance = click.Group("maintenance")
WINDOW = Kind("maintenance window", "maintenance-windows")
named = click.argument("window", type=WINDOW)
_HOURS = click.FloatRange(0.01, 90 * 24)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what it would mean, and change nothing.")
breaking_option = click.option("--break-reservations", is_flag=True, help="Even if a reservation then lacks nodes.")


def _settings() -> Callable[[Command], Command]:
    return several(
        click.option("--name", help="For operators only."),
        click.option("--message", help="For the tenants whose nodes it names."),
        click.option(
            "--starts-at", metavar="TIME", help="Such as 2027-03-01T08:00+01:00. Without an offset it is UTC."
        ),
        click.option("--ends-at", metavar="TIME"),
        click.option("--hours", type=_HOURS, help="How long it lasts, instead of --ends-at."),
        click.option(
            "--action",
            type=click.Choice(["drain", "swap"]),
            help="For clusters' nodes; by default drain. A swap erases them.",
        ),
        click.option(
            "--running-jobs",
            type=click.Choice(["requeue", "wait"]),
            help="For jobs that still run when the time to drain is up; by default requeue.",
        ),
        click.option("--drain-timeout-seconds", type=int, help="That time, from the start; by default 0."),
        switch("update-firmware", "Bring the drained nodes to their firmware baseline."),
        breaking_option,
        dry_run_option,
    )


def _in_seconds(hours: float | None) -> int | None:
    return None if hours is None else round(hours * 3600)


def _of(window: str, *parts: str) -> str:
    """A name may hold a slash, which no path can."""
    return path("maintenance-windows", WINDOW.id(window) if "/" in window else window, *parts)


def _consequences(plan: Json) -> list[str]:
    names = fold(machine["name"] for machine in plan["machines"])
    return [
        f"This takes {names} out from {cell(plan['starts_at'])} to {cell(plan['ends_at'])}.",
        "From now on they go to nobody new.",
        *cluster_lines(plan["clusters"]),
        *(f"{machine['name']}: {machine['detail']}" for machine in plan["machines"] if machine.get("detail")),
        *plan["warnings"],
    ]


def _show(window: Json) -> None:
    if "plan" in window:
        for line in _consequences(window["plan"]):
            say(line)
        return say("This was a dry run, and changed nothing.")
    details({name: value for name, value in window.items() if name not in ("machines", "clusters", "warnings")})
    click.echo()
    table("name status hostname cluster_id note", note="firmware_failure || note")(window["machines"])
    for warning in window["warnings"]:
        say(warning)
    return None


@maintenance.command("list")
@click.option("--cluster", type=CLUSTER, help="Only those that concern this cluster.")
@click.option("--all", "everything", is_flag=True, help="Those that have ended or were cancelled too.")
@shows(
    table(
        "name state starts_at ends_at action machines message id",
        "No work is planned.",
        machines="machine_names",
    )
)
def list_(cluster: str | None, everything: bool) -> Any:
    """List the maintenance windows. A tenant sees those that name its nodes."""
    return api().every(path("maintenance-windows"), cluster_id=cluster_id(cluster), ended=everything or None)


@maintenance.command()
@named
@shows(_show)
def show(window: str) -> Any:
    """Show a window, and how far each of its machines has come."""
    return api().get(_of(window))


@maintenance.command()
@choosing()
@_settings()
@yes_option
@key_option
@shows(_show)
def plan(selection: Json, hours: float | None, dry_run: bool, yes: bool, idempotency_key: str, **options: Any) -> Any:
    """Plan a window. From now on its machines go to nobody new. Without --starts-at it starts now.

    \b
    dcs maintenance plan 'gpu-[001-040]' --name pdu-7 --starts-at 2027-03-01T08:00Z --hours 4
    dcs maintenance plan --rack r7 --hours 2 --action swap --message 'We replace a power feed'
    """
    target = path("maintenance-windows")
    request = selection | body(duration_seconds=_in_seconds(hours), **options)
    if dry_run:
        return api().call("POST", target, request, dry_run=True)
    headers = None
    if is_attended() and not yes:
        agreed = api().call("POST", target, request, dry_run=True)["plan"]
        confirm(*_consequences(agreed))
        headers = {"If-Match": f'"{agreed["version"]}"'}
    return call_once("POST", target, request, idempotency_key, headers)


@maintenance.command()
@named
@click.option("--machines", multiple=True, metavar="NAME_OR_RANGE", help="In the place of its own. Repeatable.")
@_settings()
@shows(_show)
def update(window: str, hours: float | None, dry_run: bool, break_reservations: bool, **options: Any) -> Any:
    """Move or change a window. Once it has started, its start, its action and its machines stay."""
    request = changes(duration_seconds=_in_seconds(hours), **options) | {"break_reservations": break_reservations}
    return api().call("PATCH", _of(window), request, dry_run=dry_run)


@maintenance.command()
@named
@click.option("--hours", type=_HOURS, required=True, help="So much is added to its end.")
@breaking_option
@shows(_show)
def extend(window: str, hours: float, break_reservations: bool) -> Any:
    """Let a window last longer."""
    found = api().get(_of(window))
    ends_at = datetime.fromisoformat(found["ends_at"]) + timedelta(hours=hours)
    request = {"ends_at": ends_at.isoformat(), "break_reservations": break_reservations}
    return api().call("PATCH", _of(found["id"]), request, {"If-Match": f'"{found["version"]}"'})


@maintenance.command()
@named
@shows(_show)
def cancel(window: str) -> Any:
    """Call off a window that has not started."""
    return api().call("POST", _of(window, "cancel"))


@maintenance.command()
@named
@yes_option
@shows(_show)
def end(window: str, yes: bool) -> Any:
    """End a window now. Its nodes are started and resumed, and its idle machines are erased."""
    found = api().get(_of(window))
    if found["state"] == "ACTIVE":
        warn(yes, f"This powers {found['machine_names']} on. Nobody may be at work on them any more.")
    return api().call("POST", _of(found["id"], "end"))


def _counts(window: Json) -> str:
    statuses = Counter(machine["status"] for machine in window["machines"])
    return ", ".join(f"{count} {status}" for status, count in sorted(statuses.items()))


@maintenance.command()
@named
@click.option("--for", "wanted", type=click.Choice(["ready", "ended"]), default="ready", show_default=True)
@progress.timeout_option
@shows(_show)
def wait(window: str, wanted: str, timeout_seconds: float) -> Any:
    """Wait until all of a window's machines may be powered off, or until it has ended."""
    target = _of(api().get(_of(window))["id"])
    said = None
    for _ in attempts(timeout_seconds, longest_pause=5):
        found = api().get(target)
        if wanted == "ready" and found["state"] not in ("SCHEDULED", "ACTIVE"):
            raise Failure(f"the window is {found['state']}, so its machines are not yours to power off", FAILED)
        is_ready = found["ready_count"] == found["machine_count"]
        if found["state"] in ("ENDED", "CANCELLED") or (is_ready and wanted == "ready"):
            return found
        if _counts(found) != said:
            said = _counts(found)
            say(f"{said}.")
    raise Failure(f"it is not {wanted} yet: {said}", STILL_RUNNING)

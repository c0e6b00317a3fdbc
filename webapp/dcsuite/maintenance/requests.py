"""Planning a window, changing it, and ending or cancelling it. Call each in the transaction that accepts it."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from ..core.bulk import insert_all
from ..core.database import batches, now
from ..core.errors import Conflict, Invalid
from ..core.wording import time_in_words
from ..events.kinds import Kind
from ..fleet.lifecycle import DECOMMISSIONED, DECOMMISSIONING
from ..fleet.selection import Chosen
from ..fleet.windows import keeping
from ..fleet.windows.models import (
    ACTIVE,
    CANCELLED,
    ENDING,
    SCHEDULED,
    UNFINISHED,
    WINDOW,
    MaintenanceWindow,
    WindowMachine,
)
from . import news

Json = dict[str, Any]
LONGEST = timedelta(days=90)
FURTHEST = timedelta(days=300)  # Slurm takes a job without a time limit for one that lasts a year
_LATE_BY_AT_MOST = timedelta(minutes=10)  # a start that lies further back is a mistake, such as of the time zone
_FIXED_ONCE_STARTED = ("starts_at", "action")


def _as_stored(values: Json, starts_at: datetime) -> Json:
    """Return the values with a start, with an end in the place of a duration, and with times in whole seconds."""
    values = {"starts_at": starts_at} | values
    if "duration_seconds" in values:
        values["ends_at"] = values["starts_at"] + timedelta(seconds=values.pop("duration_seconds"))
    return {name: one.replace(microsecond=0) if isinstance(one, datetime) else one for name, one in values.items()}


def _require_sound_times(starts_at: datetime, ends_at: datetime, is_start_new: bool) -> None:
    if is_start_new and starts_at < now() - _LATE_BY_AT_MOST:
        raise Invalid("starts_at", f"{time_in_words(starts_at)} has passed; a time without an offset is in UTC")
    if starts_at > now() + FURTHEST:
        raise Invalid("starts_at", f"must lie within {FURTHEST.days} days")
    if ends_at <= starts_at:
        raise Invalid("ends_at", f"must lie after the start, {time_in_words(starts_at)}")
    if ends_at <= now():
        raise Invalid("ends_at", f"{time_in_words(ends_at)} has passed")
    if ends_at - starts_at > LONGEST:
        raise Invalid("ends_at", f"a window lasts {LONGEST.days} days at most")


def _require_time_to_drain(window: MaintenanceWindow) -> None:
    if window.drains_until >= window.ends_at:
        raise Invalid("drain_timeout_seconds", "must be shorter than the window")


def _require_unused_name(name: str) -> None:
    other = MaintenanceWindow.get_or_none(MaintenanceWindow.name == name, MaintenanceWindow.state.in_(UNFINISHED))
    if other:
        raise Conflict(f"the maintenance window {other.id} is called {name!r} already; change it, or take another name")


def _ids_of(machines: list[Chosen]) -> set[str]:
    gone = [machine for machine in machines if machine.state in (DECOMMISSIONING, DECOMMISSIONED)]
    if gone:
        raise Invalid.of([f"machines: {machine.name} is {machine.state}" for machine in gone])
    return {machine.id for machine in machines}


def _add(window: MaintenanceWindow, machine_ids: Collection[str]) -> None:
    insert_all([WindowMachine(window=window, machine=machine_id) for machine_id in sorted(machine_ids)])


def plan(values: Json, machines: list[Chosen], actor: str) -> MaintenanceWindow:
    """`values` have `ends_at` or `duration_seconds`. Without a start it starts now."""
    values = _as_stored(values, starts_at=now())
    default_name = f"{news.in_brief([machine.name for machine in machines])} at {time_in_words(values['starts_at'])}"
    window = MaintenanceWindow(**{"name": default_name, "message": None} | values)
    _require_sound_times(window.starts_at, window.ends_at, is_start_new=True)
    _require_time_to_drain(window)
    _require_unused_name(window.name)
    machine_ids = _ids_of(machines)
    window.is_reminded = window.is_near
    window.save(force_insert=True)
    _add(window, machine_ids)
    keeping.follow(machine_ids)
    news.tell_all(window, Kind.WINDOW_SCHEDULED, actor)
    return window


def _require_changeable(window: MaintenanceWindow, changes: Json, has_other_machines: bool) -> None:
    if window.state not in (SCHEDULED, ACTIVE):
        raise Conflict(f"the maintenance window is {window.state}; plan another")
    fixed = [name for name in _FIXED_ONCE_STARTED if name in changes] + (["machines"] if has_other_machines else [])
    if window.state == ACTIVE and fixed:
        raise Conflict(f"the maintenance window has started, so its {fixed[0]} cannot change; plan another beside it")
    if "name" in changes:
        _require_unused_name(changes["name"])


def _tell_of_a_change(window: MaintenanceWindow, machines_by_kind: dict[Kind, set[str]], actor: str) -> None:
    news.tell_operators(window, Kind.WINDOW_CHANGED, window.machine_ids())
    for kind, machine_ids in machines_by_kind.items():
        news.tell_tenants(window, kind, machine_ids)
        news.write_history(window, kind, machine_ids, actor)


def change(window: MaintenanceWindow, values: Json, machines: list[Chosen] | None, actor: str) -> None:
    """Without `machines`, they stay as they are. Asking for what is so already changes nothing, and tells nobody."""
    values = _as_stored(values, window.starts_at)
    changes = {name: value for name, value in values.items() if getattr(window, name) != value}
    had = set(window.machine_ids())
    wanted = had if machines is None else _ids_of(machines)
    if not changes and wanted == had:
        return
    _require_changeable(window, changes, wanted != had)
    for name, value in changes.items():
        setattr(window, name, value)
    _require_sound_times(window.starts_at, window.ends_at, is_start_new="starts_at" in changes)
    _require_time_to_drain(window)
    if "starts_at" in changes:
        window.is_reminded = window.is_near
    window.save()
    for some in batches(had - wanted):
        WindowMachine.delete().where(WindowMachine.window == window, WindowMachine.machine.in_(some)).execute()
    _add(window, wanted - had)
    keeping.follow(had | wanted)
    concerns_tenants = bool(changes.keys() - {"name"})
    told = {
        Kind.WINDOW_CANCELLED: had - wanted,
        Kind.WINDOW_SCHEDULED: wanted - had,
        Kind.WINDOW_CHANGED: had & wanted if concerns_tenants else set(),
    }
    _tell_of_a_change(window, told, actor)


def cancel(window: MaintenanceWindow, actor: str | None) -> None:
    """Its idle machines are in the pool again at once, since nobody has touched them."""
    if window.state == CANCELLED:
        return
    if window.state != SCHEDULED:
        advice = "; end it instead" if window.state == ACTIVE else ""
        raise Conflict(f"the maintenance window is {window.state}, so it cannot be cancelled{advice}")
    WINDOW.move(window, CANCELLED)
    keeping.follow(window.machine_ids())
    news.tell_all(window, Kind.WINDOW_CANCELLED, actor)


def end(window: MaintenanceWindow) -> None:
    """Begin to give its machines back. One that is ending or has ended stays as it is."""
    if window.state in (SCHEDULED, CANCELLED):
        advice = "; cancel it instead" if window.state == SCHEDULED else ""
        raise Conflict(f"the maintenance window is {window.state}, so it cannot be ended{advice}")
    if window.state == ACTIVE:
        WINDOW.move(window, ENDING, ends_at=max(window.starts_at, min(window.ends_at, now().replace(microsecond=0))))
        keeping.follow(window.machine_ids())

"""A maintenance window in brief, as it shows on a machine, a node or a cluster. A tenant may know all of it."""

from typing import Any

from flask import g
from marshmallow import Schema, fields

from ..fleet.windows.models import WINDOW, Action, MaintenanceWindow
from .fields import choice_shown, state_of


class WindowNoticeSchema(Schema):
    id = fields.String()
    state = state_of(WINDOW)
    starts_at = fields.DateTime()
    ends_at = fields.DateTime()
    action = choice_shown(Action)
    message = fields.String(allow_none=True)


def _find(window_id: str) -> MaintenanceWindow | None:
    """A request reads each window once, however many nodes it shows."""
    known = g.setdefault("maintenance_windows", {})
    if window_id not in known:
        known[window_id] = MaintenanceWindow.get_or_none(id=window_id)
    found: MaintenanceWindow | None = known[window_id]
    return found


class WindowNotice(fields.Nested):
    """Shows the window whose id the attribute holds."""

    def __init__(self, attribute: str) -> None:
        description = {"description": "The planned work that is under way on it, or else the next."}
        super().__init__(WindowNoticeSchema, attribute=attribute, allow_none=True, dump_only=True, metadata=description)

    def get_value(self, *arguments: Any, **options: Any) -> Any:
        window_id = super().get_value(*arguments, **options)
        return window_id and _find(window_id)


def next_of(window_ids: set[str | None]) -> str | None:
    """Return the id of the earliest of these windows."""
    windows = [window for window_id in window_ids if window_id and (window := _find(window_id))]
    return min(windows, key=lambda window: window.starts_at).id if windows else None

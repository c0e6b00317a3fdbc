"""Reads the power of the machines whose window is open, which the sweep leaves alone. Nothing is judged by it.

Their clusters need it: a node that the operator has switched off counts as stopped, and catches up when it starts.
"""

from datetime import datetime, timedelta
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import site
from ...core.bulk import save_all
from ...core.database import batches, db, now
from ..lifecycle import DECOMMISSIONED, WindowStage
from ..models import MISSES_UNTIL_GONE, Machine, lean_machine
from ..statuses import read_statuses
from ..work.models import Work


def _is_watched() -> Any:
    is_open = (Machine.window_stage == WindowStage.OPEN) & ~Machine.maintenance & (Machine.state != DECOMMISSIONED)
    return is_open & Machine.id.not_in(Work.select(Work.machine))


def _note(machine: Machine, status: Any, began_at: datetime) -> None:
    """A BMC that stays silent has been unplugged, as a rule, so its last word no longer holds."""
    seen_at = machine.last_seen_at
    if seen_at and seen_at > began_at:  # a playbook has switched it meanwhile, and knows better
        return
    patience = timedelta(seconds=MISSES_UNTIL_GONE * site.settings.sweep_interval_seconds)
    if not isinstance(status, MetalError):
        machine.power_state = status["power_state"]
        machine.last_seen_at = now()
    elif seen_at is None or seen_at < began_at - patience:
        machine.power_state = None


def read_power_in_windows() -> None:
    began_at = now()
    machines = list(Machine.select(*lean_machine()).where(_is_watched()))
    statuses = read_statuses(machines)
    for some in batches(statuses):
        with db.atomic():
            current = list(Machine.select(Machine.id, Machine.last_seen_at).where(Machine.id.in_(some), _is_watched()))
            for machine in current:
                _note(machine, statuses[machine.id], began_at)
            save_all(current)

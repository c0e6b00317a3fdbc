"""Which machines cannot be promised to anybody, because a window keeps them."""

from datetime import datetime

from ...core.database import tuples
from ..driver import Absence
from ..models import Machine
from .models import IN_FORCE, MaintenanceWindow, WindowMachine


def absences(profile_id: str, start: datetime, end: datetime) -> list[Absence]:
    window = MaintenanceWindow
    named = WindowMachine.select(WindowMachine.machine, window.created_at, window.starts_at, window.ends_at)
    named = named.join(window).switch(WindowMachine).join(Machine)
    overlaps = window.state.in_(IN_FORCE) & (window.created_at < end) & (window.ends_at > start)
    return [Absence(*row) for row in tuples(named.where(Machine.profile == profile_id, overlaps))]

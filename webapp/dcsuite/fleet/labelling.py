"""Adding labels to many machines, and taking them away."""

from collections.abc import Collection, Mapping

from ansible_collections.dcsuite.metal.plugins.module_utils.labels import MAX_LABELS

from ..core.bulk import save_all
from ..core.database import where_in
from ..core.errors import Conflict
from .lifecycle import DECOMMISSIONED
from .models import Machine
from .selection import Report


def change_labels(report: Report, added: Mapping[str, str], removed: Collection[str]) -> None:
    """Each machine keeps its other labels. Call it in a transaction."""
    columns = Machine.id, Machine.name, Machine.state, Machine.labels
    machines = list(where_in(Machine.select(*columns), Machine.id, report.machine_ids))
    for machine in machines:
        wanted = {key: value for key, value in machine.labels.items() if key not in removed} | dict(added)
        if machine.state == DECOMMISSIONED:
            report.refuse(machine.id, Conflict(f"{machine} is decommissioned, and its record is kept as it is"))
        elif len(wanted) > MAX_LABELS:
            report.refuse(machine.id, Conflict(f"{machine} would have more than {MAX_LABELS} labels"))
        elif wanted == machine.labels:
            report.unchanged(machine.id)
        else:
            machine.labels = wanted
    save_all(machines)

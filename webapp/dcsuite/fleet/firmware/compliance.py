"""Which machines differ from their firmware baseline, and in what. The view shows what was last read of each."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from peewee import JOIN

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import connect, redfish_host
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core.bulk import insert_all, update_each
from ...core.database import Query, batches, db, now, tuples, where_in
from ...operations.redaction import storable
from .. import bmcs
from ..lifecycle import READY
from ..models import Machine, Node, Profile, is_the_operators, lean_machine
from ..work.models import Work
from . import comparing
from .comparing import Difference
from .models import FirmwareBaseline, MachineFirmware
from .targets import Targets

READ_EVERY = timedelta(hours=24)
READ_AFTER_AN_ERROR = timedelta(hours=1)
_READ_AT_ONCE = 64


class Status(StrEnum):
    COMPLIANT = "compliant"
    DIFFERS = "differs"
    UNKNOWN = "unknown"  # it has not been compared with this firmware baseline yet, or its BMC could not be read


@dataclass(frozen=True)
class Survey:
    is_off: bool
    differences: list[Difference]
    hides_what_has_a_file: bool  # so only a start can show whether that must be flashed


@dataclass
class Compliance:
    machine_id: str
    name: str
    profile: str
    node_state: str
    baseline: str  # its version
    status: Status
    read_at: datetime | None
    error: str | None
    differences: list[dict[str, Any]]


def record(found: Mapping[str, tuple[FirmwareBaseline, list[Difference] | MetalError]]) -> None:
    """Store how each machine compares with a firmware baseline, or why it could not be read."""
    rows = []
    for machine_id, (baseline, answer) in found.items():
        error = storable(str(answer)) if isinstance(answer, MetalError) else None
        differences = [] if isinstance(answer, MetalError) else storable([asdict(one) for one in answer])
        rows.append([baseline.id, now(), differences, bool(differences), error, machine_id])
    known = MachineFirmware
    with db.atomic():
        stored = {key for (key,) in where_in(tuples(known.select(known.machine)), known.machine, found)}
        insert_all([known(machine=machine_id) for machine_id in found.keys() - stored])
        changed = [known.compared_with, known.read_at, known.differences, known.differs, known.error]
        update_each(changed, [known.machine], rows)


def survey(baselines: dict[Machine, FirmwareBaseline]) -> dict[Machine, Survey | MetalError]:
    """Compare each machine with its firmware baseline now, and store that. It changes no machine."""

    def look(machine: Machine, access: Access) -> Survey:
        if machine.bmc_refused_at and now() < machine.bmc_refused_at + bmcs.REFUSAL_PAUSE:
            raise MetalError("its BMC refused the credentials")
        baseline = baselines[machine]
        with connect(access) as bmc:
            reading = comparing.read(redfish_host(bmc), baseline)
        hides = any(entry.sha256 for entry in comparing.hidden(baseline, reading))
        return Survey(reading.is_off, comparing.differences(baseline, reading), hides)

    began_at = now()
    answers = dict(zip(baselines, bmcs.visit(list(baselines), look), strict=True))
    with db.atomic():
        later = MachineFirmware.select(MachineFirmware.machine).where(MachineFirmware.read_at > began_at)
        known_better = {machine_id for (machine_id,) in tuples(later)}
        record(
            {
                machine.id: (baselines[machine], answer.differences if isinstance(answer, Survey) else answer)
                for machine, answer in answers.items()
                if machine.id not in known_better
            }
        )
    return answers


def _nodes_with_a_baseline(targets: Targets) -> Query:
    known = MachineFirmware
    columns = Machine.id, Machine.name, Machine.profile, Node.state.alias("node_state")
    read = known.compared_with.alias("compared_with_id"), known.read_at, known.differs, known.error
    nodes = Machine.select(*columns, *read).join(Node).switch(Machine).join(known, JOIN.LEFT_OUTER)
    profile_ids = {baseline.profile_id for baseline in targets.in_force}
    return nodes.where(Machine.profile.in_(profile_ids), Machine.state == READY).order_by(Machine.name).objects()


def of_all(profile: Profile | None = None) -> list[Compliance]:
    """Return each node that has a firmware baseline, with its status and without its differences."""
    targets = Targets()
    profile_names = dict(tuples(Profile.select(Profile.id, Profile.name)))
    nodes = _nodes_with_a_baseline(targets)
    found = []
    for row in nodes.where(Machine.profile == profile) if profile else nodes:
        baseline = targets.wanted_for(row)
        if baseline is None:
            continue
        is_current = row.compared_with_id == baseline.id
        status = Status.DIFFERS if row.differs else Status.COMPLIANT
        compliance = Compliance(
            machine_id=row.id,
            name=row.name,
            profile=profile_names[row.profile_id],
            node_state=row.node_state,
            baseline=baseline.version,
            status=status if is_current and not row.error else Status.UNKNOWN,
            read_at=row.read_at if is_current else None,
            error=row.error if is_current else None,
            differences=[],
        )
        found.append(compliance)
    return found


class Listing:
    """The nodes of `of_all`, as a query that can be paged. Only a page's differences are read."""

    def __init__(self, profile: Profile | None, status: str | None) -> None:
        self._nodes = [node for node in of_all(profile) if status in (None, node.status)]

    def count(self) -> int:
        return len(self._nodes)

    def paginate(self, page: int, size: int) -> list[Compliance]:
        shown = self._nodes[(page - 1) * size : page * size]
        differing = {node.machine_id: node for node in shown if node.status == Status.DIFFERS}
        rows = tuples(MachineFirmware.select(MachineFirmware.machine, MachineFirmware.differences))
        for machine_id, differences in where_in(rows, MachineFirmware.machine, differing):
            differing[machine_id].differences = differences
        return shown


def read_again_soon(machine_ids: Collection[str]) -> None:
    for some in batches(machine_ids):
        MachineFirmware.update(compared_with=None).where(MachineFirmware.machine.in_(some)).execute()


def _is_due(row: Any, baseline: FirmwareBaseline) -> bool:
    if row.compared_with_id != baseline.id:
        return True
    return bool(now() - row.read_at > (READ_AFTER_AN_ERROR if row.error else READ_EVERY))


def read_what_is_due() -> None:
    """Read some of the nodes whose last reading is old, or was for another firmware baseline."""
    targets = Targets()
    if not targets.in_force:
        return
    is_left_alone = is_the_operators() | Machine.id.in_(Work.select(Work.machine))
    wanted = {row: targets.wanted_for(row) for row in _nodes_with_a_baseline(targets).where(~is_left_alone)}
    due = {row.id: baseline for row, baseline in wanted.items() if baseline and _is_due(row, baseline)}
    machines = where_in(Machine.select(*lean_machine()), Machine.id, list(due)[:_READ_AT_ONCE])
    if due:
        survey({machine: due[machine.id] for machine in machines})

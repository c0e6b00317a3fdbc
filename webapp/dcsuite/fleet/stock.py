"""Where each whole allocation unit of a profile is, for those who plan with them."""

from collections import defaultdict
from typing import Any, NamedTuple

from peewee import JOIN

from ..core.database import db
from ..operations.models import Step
from .driver import StockedUnit
from .lifecycle import AVAILABLE, FOR_A_CLUSTER, MAINTENANCE, QUARANTINE, SANITIZING, WAITS_FOR_AN_OPERATOR
from .models import Allocation, Hold, Machine, Node, Profile, unit_name
from .work.models import Work

_CAME_JUST_BEFORE = (Allocation.machine == Hold.machine) & (Allocation.generation == Hold.generation - 1)


class _Row(NamedTuple):
    """A node as the database gives it, which is several times quicker than through peewee's fields."""

    id: str
    name: str
    unit_id: str | None
    rack: str | None
    maintenance: bool
    state: str
    hardware: str
    suspicion: str | None
    suspected_in_id: str | None
    holder: str | None
    purpose: str | None
    work_began_at: Any
    former_tenant_id: str | None

    @property
    def is_unfit(self) -> bool:
        if self.hardware in WAITS_FOR_AN_OPERATOR or self.suspicion is not None:
            return True
        is_stuck = self.state == SANITIZING and self.work_began_at is None
        return is_stuck or (self.state == QUARANTINE and not self.maintenance)

    @property
    def is_kept_for_maintenance(self) -> bool:
        return self.state == MAINTENANCE or (self.state == QUARANTINE and bool(self.maintenance))


def _rows(profile_id: str) -> list[_Row]:
    columns = [
        *(Machine.id, Machine.name, Machine.unit_id, Machine.rack, Machine.maintenance),
        *(Node.state, Node.hardware, Node.suspicion, Node.suspected_in),
        *(Hold.holder, Hold.purpose, Step.started_at, Allocation.tenant),
    ]
    nodes: Any = Node.select(*columns).join(Machine).join(Hold, JOIN.LEFT_OUTER)
    nodes = nodes.join(Allocation, JOIN.LEFT_OUTER, on=_CAME_JUST_BEFORE)
    nodes = nodes.join_from(Machine, Work, JOIN.LEFT_OUTER).join(Step, JOIN.LEFT_OUTER, on=Step.id == Work.step_id)
    return list(map(_Row._make, db.execute(nodes.where(Machine.profile == profile_id)).fetchall()))


def _stocked(nodes: list[_Row]) -> StockedUnit:
    machine_ids = tuple(node.id for node in nodes)
    absent = [node for node in nodes if node.state != AVAILABLE]
    erasing = [node for node in absent if node.state == SANITIZING and node.work_began_at]
    tenant_ids = [node.former_tenant_id for node in erasing] + [node.suspected_in_id for node in absent]
    return StockedUnit(
        machine_ids=machine_ids,
        holder=next((node.holder for node in absent if node.purpose in FOR_A_CLUSTER), None),
        erasing_since=Step.started_at.python_value(max(node.work_began_at for node in erasing)) if erasing else None,
        released_by=next(filter(None, tenant_ids), None),
        is_unfit=any(node.is_unfit for node in absent),
        is_in_maintenance=any(node.is_kept_for_maintenance for node in absent),
    )


def stock_of(profile_id: str) -> list[StockedUnit]:
    unit_size = Profile.get_by_id(profile_id).allocation_unit
    units = defaultdict(list)
    for node in _rows(profile_id):
        units[unit_name(unit_size, node.name, node.unit_id, node.rack)].append(node)
    return [_stocked(nodes) for name, nodes in units.items() if name is not None and len(nodes) == unit_size]

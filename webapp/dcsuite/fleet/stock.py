"""Where each whole allocation unit of a profile is, for those who plan with them."""

from collections import defaultdict
from typing import Any

from peewee import JOIN

from ..operations.models import Step
from .driver import StockedUnit
from .lifecycle import FOR_A_CLUSTER, MAINTENANCE, QUARANTINE, SANITIZING, WAITS_FOR_AN_OPERATOR
from .models import Allocation, Hold, Machine, Node, Profile, unit_name
from .work.models import Work

_CAME_JUST_BEFORE = (Allocation.machine == Hold.machine) & (Allocation.generation == Hold.generation - 1)


def _nodes(profile_id: str) -> Any:
    columns = [
        *(Machine.id, Machine.name, Machine.unit_id, Machine.rack, Machine.maintenance),
        *(
            Node.state,
            Node.hardware,
            Node.suspicion,
            Node.suspected_in.alias("suspected_in_id"),
            Hold.holder,
            Hold.purpose,
        ),
        *(Step.started_at, Allocation.tenant.alias("tenant_id")),
    ]
    nodes: Any = Node.select(*columns).join(Machine).join(Hold, JOIN.LEFT_OUTER)
    nodes = nodes.join(Allocation, JOIN.LEFT_OUTER, on=_CAME_JUST_BEFORE)
    nodes = nodes.join_from(Machine, Work, JOIN.LEFT_OUTER).join(Step, JOIN.LEFT_OUTER, on=Step.id == Work.step_id)
    return nodes.where(Machine.profile == profile_id).namedtuples()


def _is_unfit(node: Any) -> bool:
    if node.hardware in WAITS_FOR_AN_OPERATOR or node.suspicion is not None:
        return True
    return bool(node.state == QUARANTINE and not node.maintenance)


def _is_kept_for_maintenance(node: Any) -> bool:
    return bool(node.state == MAINTENANCE or (node.state == QUARANTINE and node.maintenance))


def _stocked(nodes: list[Any]) -> StockedUnit:
    erasing = [node for node in nodes if node.state == SANITIZING]
    tenant_ids = [*(node.tenant_id for node in erasing), *(node.suspected_in_id for node in nodes)]
    return StockedUnit(
        machine_ids=tuple(node.id for node in nodes),
        holder=next((node.holder for node in nodes if node.purpose in FOR_A_CLUSTER), None),
        erasing_since=max((node.started_at for node in erasing if node.started_at), default=None),
        released_by=next(filter(None, tenant_ids), None),
        is_unfit=any(map(_is_unfit, nodes)) or any(node.started_at is None for node in erasing),
        is_in_maintenance=any(map(_is_kept_for_maintenance, nodes)),
    )


def stock_of(profile_id: str) -> list[StockedUnit]:
    unit_size = Profile.get_by_id(profile_id).allocation_unit
    units = defaultdict(list)
    for node in _nodes(profile_id):
        units[unit_name(unit_size, node.name, node.unit_id, node.rack)].append(node)
    return [_stocked(nodes) for name, nodes in units.items() if name is not None and len(nodes) == unit_size]

"""Swaps spares in for drained nodes. It goes as a replacement does, but takes many at once and blames none."""

from collections import Counter, defaultdict

from ..clusters import requests
from ..clusters.capacity.admission import count_spares
from ..clusters.changing import replacing
from ..clusters.contracts import Arguments
from ..clusters.models import Member
from ..clusters.outages import Outage
from ..operations.models import Operation
from ..operations.workflows import StepKind, Workflow
from .situation import Situation

NO_SPARE = "there is no spare"
Unit = list[Member]


def _units(situation: Situation) -> list[Unit]:
    units = defaultdict(list)
    for member in situation.members.values():
        units[member.group_id, member.node.unit].append(member)
    return list(units.values())


def _has_the_head(unit: Unit) -> bool:
    return any(member.is_head for member in unit)


def obstacles(situation: Situation) -> dict[Outage, str]:
    """Return why each outage whose window asks for a swap can have none, however many spares there are."""
    wanting = {one.allocation_id: one for one in situation.outages if situation.is_to_be_swapped(one)}
    if not wanting:
        return {}
    head = situation.cluster.head
    found: dict[Outage, str] = {}
    for unit in _units(situation):
        outages = [wanting[member.node.allocation_id] for member in unit if member.node.allocation_id in wanting]
        if not outages:
            continue
        if _has_the_head(unit) and situation.why_the_head_stays:
            why = situation.why_the_head_stays
        elif len(outages) < len(unit):
            why = "the rest of its allocation unit is not to be swapped"
        elif head is None or head.is_stopped:
            why = "its cluster's head node is stopped"
        elif not all(outage.is_to_run for outage in outages):
            why = "its tenant has stopped it, or another node of its allocation unit"
        else:
            continue
        found |= dict.fromkeys(outages, why)
    return found


def choose(situation: Situation, candidates: list[Outage]) -> tuple[list[Outage], list[Outage]]:
    """Return those to swap now, and those for which there is no spare. The head node goes after the others."""
    ready = {outage.allocation_id: outage for outage in candidates}
    units = [unit for unit in _units(situation) if all(member.node.allocation_id in ready for member in unit)]
    units = [unit for unit in units if not _has_the_head(unit)] or units
    spares: dict[str, int] = {}
    chosen: list[Outage] = []
    without_a_spare: list[Outage] = []
    for unit in units:
        group = unit[0].group
        if group.profile_id not in spares:
            spares[group.profile_id] = count_spares(situation.cluster, group)
        outages = [ready[member.node.allocation_id] for member in unit]
        if spares[group.profile_id] >= len(unit):
            spares[group.profile_id] -= len(unit)
            chosen += outages
        else:
            without_a_spare += outages
    return chosen, without_a_spare


def start(situation: Situation, outages: list[Outage]) -> Operation:
    leaving = list(map(situation.member_of, outages))
    members = list(situation.members.values())
    sizes = Counter(member.group.name for member in members)
    head = next((member for member in leaving if member.is_head), None)
    leaving_names = {member.name for member in leaving}
    arguments = Arguments(
        node_counts={member.group.name: sizes[member.group.name] for member in leaving},
        leaving=sorted(leaving_names),
        replaced_node=(head or leaving[0]).name,
        former_head=head.name if head else None,
        silent=[one.name for one in members if (one.name in leaving_names or one.may_be_dead) and not one.is_head],
    )
    return requests.start(SWAP_HEAD if head else SWAP, situation.cluster, arguments)


def _without_blame(kind: str, replacement: Workflow) -> Workflow:
    *bringing_the_spare_in, last = replacement.steps
    exchange = StepKind(last.key, last.title, replacing.exchange_nodes)
    return Workflow(kind, [*bringing_the_spare_in, exchange], replacement.on_failure)


SWAP = _without_blame("swap_nodes", replacing.REPLACE)
SWAP_HEAD = _without_blame("swap_head", replacing.REPLACE_HEAD)

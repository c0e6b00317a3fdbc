"""Tells the operators of machines' faults and quarantines, and of their ends."""

from collections.abc import Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from ..core.database import where_in
from ..events.kinds import Kind
from ..events.models import Event, still_open
from ..events.recording import News, record_all
from ..operations.news import SUBJECT_FINDERS, Subject
from .lifecycle import AVAILABLE, IN_CLUSTER, QUARANTINE, WAITS_FOR_AN_OPERATOR, Purpose
from .models import Machine

if TYPE_CHECKING:
    from .standing import Standing


class Quarantine(IntEnum):
    """How grave a node's quarantine is. The operators are told when that rises."""

    NONE = 0  # or it only waits a moment for an erase that is routine, as after a spell as a warm spare
    PASSING = 1  # it comes back by itself
    LASTING = 2


class Before(NamedTuple):
    """How a node stood before a change."""

    state: str
    quarantine: Quarantine
    alert: str | None


def _is_in_maintenance(standing: "Standing") -> bool:
    return standing.hold.purpose == Purpose.MAINTENANCE and standing.facts.hardware not in WAITS_FOR_AN_OPERATOR


def _quarantine_of(standing: "Standing") -> Quarantine:
    node = standing.facts
    if _is_in_maintenance(standing):  # so that its way back from there is no news either
        return Quarantine.PASSING
    if node.state != QUARANTINE:
        return Quarantine.NONE
    if not (node.may_return or node.retest_at):
        return Quarantine.LASTING
    is_routine = node.erase_due_at and not (node.erase_attempts or node.unexplained_starts)
    return Quarantine.NONE if is_routine else Quarantine.PASSING


def before_change(standings: list["Standing"]) -> dict[str, Before]:
    """Return how each node stands, by its name."""
    return {str(one): Before(one.node.state, _quarantine_of(one), one.node.alert) for one in standings if one.node}


def _is_newly_quarantined(standing: "Standing", before: Before) -> bool:
    quarantine = _quarantine_of(standing)
    is_another_failed_erase = quarantine == Quarantine.PASSING and standing.facts.erase_attempts > 1
    return quarantine > before.quarantine and not (is_another_failed_erase or _is_in_maintenance(standing))


def _news_of(standing: "Standing", before: Before) -> Iterator[News]:
    node = standing.facts
    name = str(standing)
    if _is_newly_quarantined(standing, before):
        details = {"reason": node.reason, "may_return": _quarantine_of(standing) == Quarantine.PASSING}
        yield News(Kind.MACHINE_QUARANTINED, f"{name} is in quarantine: {node.reason}", machine=name, details=details)
    if node.state != IN_CLUSTER or node.alert == before.alert:
        return
    if node.alert:
        summary = f"{name} has a fault in a cluster: {node.alert}"
        yield News(Kind.MACHINE_FAULTY, summary, machine=name, cluster_id=node.holder)
    else:
        summary = f"{name} no longer has this fault: {before.alert}"
        yield News(Kind.MACHINE_RECOVERED, summary, machine=name, cluster_id=node.holder)


def _returns_among(names: list[str]) -> Iterator[News]:
    """The way back leads through sanitizing, so only the events tell that a node was in quarantine."""
    if not names:
        return
    quarantined = still_open(Event.machine, Kind.MACHINE_QUARANTINED, Kind.MACHINE_RETURNED)
    for (name,) in where_in(quarantined, Event.machine, names):
        yield News(Kind.MACHINE_RETURNED, f"{name} is back in the pool.", machine=name)


def record_changes(standings: list["Standing"], before: dict[str, Before]) -> None:
    """Call it in the transaction that changes the machines, once their states are derived."""
    nodes = {str(one): one for one in standings if one.node and str(one) in before}
    news = [one for name, standing in nodes.items() for one in _news_of(standing, before[name])]
    back = [name for name, one in nodes.items() if one.facts.state == AVAILABLE and before[name].state != AVAILABLE]
    record_all([*news, *_returns_among(back)])


def _find_machine(subject: str) -> Subject | None:
    name = Machine.select(Machine.name).where(Machine.id == subject).scalar()
    return Subject(f"the machine {name}", machine=name) if name else None


SUBJECT_FINDERS.append(_find_machine)

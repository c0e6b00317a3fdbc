"""Tells the operators of machines' faults and quarantines, and of their ends."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.database import where_in
from ..events.kinds import Kind
from ..events.models import Event, still_open
from ..events.recording import News, record_all
from ..operations.news import SUBJECT_FINDERS, Subject
from .lifecycle import AVAILABLE, IN_CLUSTER
from .models import Machine, Node
from .snapshots import Quarantine, Snapshot, is_only_in_maintenance

if TYPE_CHECKING:
    from .standing import Standing


def _is_newly_quarantined(node: Node, before: Snapshot, after: Snapshot) -> bool:
    """The operators are told when a quarantine becomes graver."""
    is_another_failed_erase = after.quarantine == Quarantine.PASSING and node.erase_attempts > 1
    is_no_news = is_another_failed_erase or is_only_in_maintenance(node, after.purpose)
    return after.quarantine > before.quarantine and not is_no_news


def _news_of(standing: "Standing", before: Snapshot) -> Iterator[News]:
    node = standing.facts
    name = str(standing)
    after = Snapshot.of(standing)
    if _is_newly_quarantined(node, before, after):
        details = {"reason": node.reason, "may_return": after.quarantine == Quarantine.PASSING}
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


def record_changes(standings: list["Standing"], snapshots: list[Snapshot]) -> None:
    """Call it in the transaction that changes the machines, once their states are derived."""
    news: list[News] = []
    newly_available = []
    for standing, before in zip(standings, snapshots, strict=True):
        if not (standing.node and before.node_state):
            continue
        news += _news_of(standing, before)
        if standing.node.state == AVAILABLE and before.node_state != AVAILABLE:
            newly_available.append(str(standing))
    record_all([*news, *_returns_among(newly_available)])


def _find_machine(subject: str) -> Subject | None:
    name = Machine.select(Machine.name).where(Machine.id == subject).scalar()
    return Subject(f"the machine {name}", machine=name) if name else None


SUBJECT_FINDERS.append(_find_machine)

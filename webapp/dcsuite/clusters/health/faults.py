"""The ledger of a cluster's faults, from which the node-hours that were lost to them follow."""

from collections.abc import Sequence

from ...core.database import Query, now
from ...events.recording import record_all
from .. import credits
from ..models import Cluster, Fault, Member
from . import news

RECOVERED = "recovered"
LEFT = "left"  # it was replaced or removed, or the cluster was deleted
OUTCOMES = (RECOVERED, LEFT)


def _cause(member: Member) -> str | None:
    return member.fault or (member.node.alert if member.node.is_lost else None)


def follow(cluster: Cluster, members: Sequence[Member]) -> None:
    """Begin and end faults, so that the open ones are those of these members. Call it in a transaction."""
    by_allocation = {member.node.allocation_id: member for member in members}
    unrecorded = {key: member for key, member in by_allocation.items() if _cause(member)}
    for fault in Fault.select().where(Fault.cluster == cluster, Fault.ended_at.is_null()):
        if unrecorded.pop(fault.allocation_id, None) is None:
            fault.change(ended_at=now(), outcome=RECOVERED if fault.allocation_id in by_allocation else LEFT)
            if fault.outcome == RECOVERED:
                record_all(news.of_recovery(cluster, fault))
    # A node that the operator has switched off in its window has no new fault by that.
    unrecorded = {key: member for key, member in unrecorded.items() if not member.node.is_in_window}
    for key, member in unrecorded.items():
        Fault.create(
            cluster=cluster, allocation_id=key, name=member.name, hostname=member.hostname, cause=_cause(member)
        )
    credits.follow_faults(cluster, members)
    record_all(one for member in unrecorded.values() for one in news.of_fault(cluster, member))


def of(cluster: Cluster) -> Query:
    return Fault.select().where(Fault.cluster == cluster).order_by(Fault.created_at.desc())

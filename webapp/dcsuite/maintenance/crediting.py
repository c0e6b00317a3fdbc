"""A tenant does not pay for a node from its drain until it is back, nor for any while the head node is out."""

from ..clusters import credits
from ..clusters.credits import Credit, CreditCause
from ..clusters.outages import DRAINING
from ..core.database import tuples
from .situation import Situation


def follow(situation: Situation) -> None:
    """Begin and end credits, so that the open ones are those of the nodes that are out. Call it in a transaction."""
    drained = [outage for outage in situation.outages if outage.drained_at]
    is_all_out = any(outage.stops_cluster and outage.state != DRAINING for outage in drained)
    out = set(situation.members) if is_all_out else {outage.allocation_id for outage in drained}
    is_open = (Credit.cause == CreditCause.MAINTENANCE) & Credit.ended_at.is_null()
    open_credits = Credit.select(Credit.allocation_id).where(Credit.cluster == situation.cluster, is_open)
    credited = {key for (key,) in tuples(open_credits)}
    credits.end(credited - out, CreditCause.MAINTENANCE)
    members = [situation.members[key] for key in sorted(out - credited) if key in situation.members]
    credits.begin(situation.cluster, members, CreditCause.MAINTENANCE, "it was out for planned maintenance")

"""A node that has drained itself, or has recovered, asks to be checked. The check decides; the alarm is only a hint."""

import hmac

from ...core import secrets
from ...core.database import now
from ..models import Member, NodeGroup
from ..software.inventory import ALARM_TOKEN


def raise_alarm(cluster_id: str, token: str, hostname: str) -> bool:
    """Return whether the token is the cluster's, and the cluster has that node."""
    expected = secrets.get_named(cluster_id, [ALARM_TOKEN]).get(ALARM_TOKEN)
    if not expected or not hmac.compare_digest(expected.encode(), token.encode()):
        return False
    member = Member.select().join(NodeGroup).where(NodeGroup.cluster == cluster_id, Member.hostname == hostname).first()
    if member and member.alarmed_at is None:  # so that a node which keeps calling causes no writes
        member.change(alarmed_at=now())
    return member is not None

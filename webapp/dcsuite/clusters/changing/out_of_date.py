"""Members that an operator must not start, since they would come up with an old configuration or with revoked keys."""

from collections.abc import Collection

from ...core.database import where_in
from ...core.errors import Conflict
from ..models import Cluster, Member, NodeGroup


def refusals_to_start(machine_ids: Collection[str]) -> dict[str, Conflict]:
    """Return a refusal for each such member among these machines, by the machine's id."""
    is_behind = (Member.applied_version != Cluster.spec_version) | ~Member.ssh_keys_confirmed
    is_behind |= Member.logins_digest != Cluster.logins_digest
    behind = Member.select(Member.name, Member.machine_id).join(NodeGroup).join(Cluster).where(is_behind)
    return {
        member.machine_id: Conflict(
            f"the cluster of {member} has changed since it stopped, so start it through that cluster"
        )
        for member in where_in(behind, Member.machine_id, machine_ids)
    }

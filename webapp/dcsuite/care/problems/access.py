"""Running nodes that a change of their cluster's SSH keys or people has not reached, so a withdrawn key still works."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from peewee import fn

from ansible_collections.dcsuite.metal.plugins.module_utils.name_ranges import fold

from ...clusters.changing.ssh_keys import KEYS
from ...clusters.lifecycle import ACTIVE, IN_USE
from ...clusters.logins import people
from ...clusters.logins.updating import UPDATE
from ...clusters.models import Cluster, Member, NodeGroup
from ...core.database import Condition, tuples, where_in
from ...fleet.driver import ON
from ...fleet.models import Machine, Node
from ...identity.access import Caller
from ...operations.models import COMPLETED, FAILED, Operation
from .problem import Problem, cluster_subject, dcs

_ADVICE = "See to it that the nodes answer, and reconcile the cluster. It is also tried again by itself."


def _hostnames(caller: Caller, is_behind: Condition) -> dict[Cluster, list[str]]:
    """Return the host names of such running nodes, by cluster. A stopped one catches up when it is started."""
    members = Member.select(Member.hostname, NodeGroup.id, Cluster.id, Cluster.name, Cluster.tenant)
    members = members.join(NodeGroup).join(Cluster).join_from(Member, Machine, on=Member.machine_id == Machine.id)
    is_running = (Node.intended_power == ON) & (fn.COALESCE(Machine.power_state, ON) == ON) & ~Member.is_reimaging
    is_in_use = Cluster.state.in_(IN_USE) & (Member.state == ACTIVE)
    is_visible = caller.in_tenants(Cluster.tenant, "cluster:read")
    found = defaultdict(list)
    for member in members.join_from(Machine, Node).where(is_behind, is_running, is_in_use, is_visible):
        found[member.group.cluster].append(member.hostname)
    return found


def _failing_since(kind: str, subjects: list[str]) -> dict[str, datetime]:
    """Return for each subject when the first of its operations failed that no success has followed."""
    ended = Operation.select(Operation.subject, Operation.status, Operation.finished_at)
    ended = ended.where(Operation.kind == kind, Operation.status.in_([COMPLETED, FAILED]))
    since: dict[str, datetime] = {}
    for subject, status, finished_at in where_in(
        tuples(ended.order_by(Operation.finished_at)), Operation.subject, subjects
    ):
        if status == FAILED:
            since.setdefault(subject, finished_at)
        else:
            since.pop(subject, None)
    return since


def _problem(cluster: Cluster, lacking: str, hostnames: list[str], since: datetime) -> Problem:
    return Problem(
        "access_not_updated",
        cluster_subject(cluster.id, cluster.name),
        f"The latest change of its {lacking} has not reached {fold(hostnames)}. A withdrawn key may work there.",
        since,
        _ADVICE,
        dcs("cluster", "reconcile", cluster.id),
        tenant_id=cluster.tenant_id,
        cluster_id=cluster.id,
    )


def _without_the_keys(caller: Caller) -> Iterator[Problem]:
    behind = _hostnames(caller, ~Member.ssh_keys_confirmed)
    since = _failing_since(KEYS.kind, [cluster.id for cluster in behind])
    for cluster, hostnames in behind.items():
        if cluster.id in since:
            yield _problem(cluster, "SSH keys", hostnames, since[cluster.id])


def _without_the_people(caller: Caller) -> Iterator[Problem]:
    behind = _hostnames(caller, Member.logins_digest != Cluster.logins_digest)
    since = _failing_since(UPDATE.kind, list(map(people.subject, behind)))
    for cluster, hostnames in behind.items():
        if people.subject(cluster) in since:
            yield _problem(cluster, "people", hostnames, since[people.subject(cluster)])


def find(caller: Caller) -> Iterator[Problem]:
    """A change that is still on its way is no problem."""
    yield from _without_the_keys(caller)
    yield from _without_the_people(caller)

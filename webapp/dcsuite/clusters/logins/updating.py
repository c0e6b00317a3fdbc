"""Brings each change of a cluster's people to its nodes.

It runs beside the cluster's own operations, under a subject of its own, so that nothing delays a withdrawal.
"""

from dataclasses import dataclass, replace
from datetime import timedelta

from ...core.bulk import save_all
from ...core.database import db, now
from ...core.guarding import guarded
from ...operations.failures import Failure, NodesFailed
from ...operations.lanes import Lane
from ...operations.models import COMPLETED, OPEN, Operation
from ...operations.playbooks import failures, play
from ...operations.workflows import Context, StepKind, Workflow, request_cancel
from ..lifecycle import IN_USE
from ..models import Cluster, Member, cluster_of
from ..software.inventory import cluster_run
from .people import Directory, people_of, subject

_RETRY_PAUSE = timedelta(seconds=20)
_NODE_SECONDS = 300
_NODES_AT_ONCE = 256
_UNKNOWN = ""  # as a member's digest


@dataclass(frozen=True)
class _Arguments:
    digest: str


def _behind(cluster: Cluster, digest: str) -> list[Member]:
    """A node that has not been configured yet gets its people with that."""
    rows = cluster.member_rows().where(Member.logins_digest != digest)
    return [member for member in cluster.with_their_nodes(rows) if not member.is_stopped]


def _update_if_behind(cluster: Cluster, digest: str) -> None:
    """A run for an earlier list is called off, since a node that hangs would hold the new one up."""
    if cluster.logins_digest != digest:
        cluster.change(logins_digest=digest)
    if not _behind(cluster, digest):
        return
    earlier = list(Operation.select().where(Operation.subject == subject(cluster)))
    for operation in earlier:
        is_current = operation.status in OPEN or operation.finished_at > now() - _RETRY_PAUSE
        if is_current and operation.arguments["digest"] == digest and operation.status != COMPLETED:
            return
    for operation in earlier:
        if operation.status in OPEN:
            request_cancel(operation)
        else:
            operation.delete_with_its_records()
    UPDATE.start(subject(cluster), _Arguments(digest), cluster.tenant_id)


def follow_people() -> None:
    """Start an update for each cluster in which a running node lacks today's list."""
    clusters = list(Cluster.select().where(Cluster.has_logins, Cluster.state.in_(IN_USE)))
    if not clusters:
        return
    directory = Directory()
    for cluster in clusters:
        with guarded(f"following the people of the cluster {cluster}"):
            digest = directory.people_of(cluster).digest
            if digest != cluster.logins_digest or _behind(cluster, digest):
                with db.atomic():
                    _update_if_behind(cluster, digest)


def write_people(context: Context, cluster: Cluster, names: set[str] | None = None) -> list[Failure]:
    """Give today's list to the running nodes that lack it, or to the named ones among them.

    A run that fails may have written it. So a node's earlier list is forgotten first, since that may be wanted again.
    """
    if not (cluster.has_logins and cluster.is_in_use):
        return []
    people = people_of(cluster)
    members = [member for member in _behind(cluster, people.digest) if names is None or member.name in names]
    is_configured = Member.logins_digest.is_null(False)
    is_told = Member.id.in_([member.id for member in members])
    Member.update(logins_digest=_UNKNOWN).where(is_told, is_configured).execute()
    run = cluster_run("people", cluster, members, **people.variables())
    outcomes = play(context, replace(run, timeout_seconds=_NODE_SECONDS, at_once=_NODES_AT_ONCE), node_local=True)
    with db.atomic():
        configured = {member.id for member in cluster.member_rows().where(is_configured)}
        for member in members:
            if outcomes[member.name].status == COMPLETED and member.id in configured:
                member.logins_digest = people.digest
        save_all(members)
    return failures(outcomes.values())


def _write(context: Context) -> None:
    NodesFailed.raise_for(write_people(context, cluster_of(context)))


UPDATE = Workflow("update_logins", [StepKind("write_the_accounts", "Write the accounts", _write, Lane.TENANTS)])

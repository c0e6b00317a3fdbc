"""The keys that may log in to a cluster: replacing them, and withdrawing those of people who have lost their access."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from ...core import typed_json
from ...core.bulk import save_all
from ...core.database import db, now
from ...core.guarding import guarded
from ...identity import audit
from ...identity.models import Tenant
from ...operations.failures import Failure, NodesFailed
from ...operations.lanes import Lane
from ...operations.models import COMPLETED, OPEN, Operation
from ...operations.playbooks import failures, play
from ...operations.workflows import Context, StepKind, Workflow
from .. import requests
from ..health import condition
from ..lifecycle import DELETED, DELETING, FAILED
from ..models import Cluster, Member, cluster_of
from ..software.inventory import cluster_run
from . import key_owners

_RETRY_PAUSE = timedelta(hours=1)


@dataclass(frozen=True)
class _Arguments:
    """Keys in words, for the plan and the audit."""

    added_keys: list[str] = field(default_factory=list)
    removed_keys: list[str] = field(default_factory=list)


def _may_go_beside(cluster: Cluster) -> bool:
    """Re-imaging may take days, and must not keep a key valid meanwhile."""
    return cluster.is_in_use and condition.reimaging_of(cluster) is not None


def replace_keys(cluster: Cluster, ssh_keys: list[str]) -> Operation:
    """The record changes at once and for good: a key that is revoked must not come back because a node was down."""
    if not _may_go_beside(cluster):
        requests.require_idle(cluster)
    key_owners.record_owners(cluster)
    removed = key_owners.describe_missing(cluster, cluster.ssh_keys, ssh_keys)
    earlier = cluster.ssh_keys
    cluster.change(ssh_keys=list(dict.fromkeys(ssh_keys)))
    key_owners.record_owners(cluster)
    return _start_writing(cluster, _Arguments(key_owners.describe_missing(cluster, cluster.ssh_keys, earlier), removed))


def _start_writing(cluster: Cluster, arguments: _Arguments | None = None) -> Operation:
    Member.update(ssh_keys_confirmed=False).where(Member.group.in_(cluster.node_groups)).execute()
    operation = requests.start(KEYS, cluster, arguments)
    operation.change(runs_beside=_may_go_beside(cluster))
    return operation


def _preview(operation: Operation) -> dict[str, Any]:
    arguments = typed_json.load(_Arguments, operation.arguments)
    warning = {"warning": f"These keys can no longer log in: {'; '.join(arguments.removed_keys)}"}
    return asdict(arguments) | (warning if arguments.removed_keys else {})


def _is_due_another_try(cluster: Cluster) -> bool:
    """Say whether a running node has missed the keys, and the last attempt was a while ago."""
    unconfirmed = cluster.with_their_nodes(cluster.member_rows().where(~Member.ssh_keys_confirmed))
    if not cluster.is_in_use or all(member.is_stopped for member in unconfirmed):
        return False
    is_recent = (Operation.kind == KEYS.kind) & (Operation.created_at > now() - _RETRY_PAUSE)
    return not Operation.get_or_none(Operation.subject == cluster.id, is_recent | Operation.status.in_(OPEN))


def _withdraw_lapsed_keys(cluster: Cluster, owners: key_owners.Owners) -> None:
    lapsed = owners.lapsed(cluster)
    if lapsed:
        cluster.change(ssh_keys=[key for key in cluster.ssh_keys if key not in lapsed])
        audit.by_system("withdraw_ssh_keys", f"/v1/clusters/{cluster.id}", cluster.scope, ssh_keys=lapsed)
    if cluster.state != FAILED and (lapsed or _is_due_another_try(cluster)):
        _start_writing(cluster)


def follow_access() -> None:
    """Take the saved keys of people who have lost their access out of clusters. It queues behind other operations."""
    with db.atomic():
        owners = key_owners.Owners()
        for cluster in Cluster.select(Cluster, Tenant).join(Tenant).where(Cluster.state.not_in((DELETING, DELETED))):
            with guarded(f"following the access to the cluster {cluster}"), db.atomic():
                _withdraw_lapsed_keys(cluster, owners)


@contextmanager
def following_access() -> Iterator[None]:
    """Surround a change that may end someone's access. The look before it records whose keys are whose."""
    with db.atomic():
        follow_access()
        yield
        follow_access()


def write_keys(context: Context, cluster: Cluster, members: list[Member]) -> list[Failure]:
    """Write the keys to those of the members that run, and have not confirmed them."""
    with_a_system = [member for member in members if member.image_id]
    waiting = [member for member in with_a_system if not (member.ssh_keys_confirmed or member.is_stopped)]
    outcomes = play(context, cluster_run("ssh_keys", cluster, waiting), node_local=True)
    with db.atomic():
        are_todays_keys = cluster.fresh().ssh_keys == cluster.ssh_keys  # else one was withdrawn meanwhile
        for member in waiting:
            member.ssh_keys_confirmed = are_todays_keys and outcomes[member.name].status == COMPLETED
        save_all(waiting)
    return failures(outcomes.values())


def _write_to_all(context: Context) -> None:
    cluster = cluster_of(context)
    if not cluster.is_in_use:
        return
    failed = write_keys(context, cluster, cluster.members())
    if (
        cluster.fresh().ssh_keys != cluster.ssh_keys and context.operation.runs_beside
    ):  # a later one may have ended first
        with db.atomic():
            context.start_over()
        return
    confirmed = {member.name: member.ssh_keys_confirmed for member in cluster.member_rows()}
    context.operation.add_to_result("confirmed", confirmed)
    NodesFailed.raise_for(failed)


KEYS = Workflow(
    "replace_ssh_keys", [StepKind("write_the_keys", "Write the keys", _write_to_all, Lane.TENANTS)], preview=_preview
)

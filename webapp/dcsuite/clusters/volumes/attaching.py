"""Attaching a volume to a running cluster, and detaching it."""

from typing import Any

from ...core import typed_json
from ...core.database import db
from ...core.errors import Conflict, DcsError, Invalid
from ...core.guarding import guarded
from ...operations.failures import CANCELLED, Failure, NodesFailed
from ...operations.lanes import Lane
from ...operations.models import COMPLETED, Operation, open_operation
from ...operations.playbooks import failures, play
from ...operations.workflows import Context, StepKind, Workflow
from ...volumes.lifecycle import ATTACHED, ATTACHING, ATTACHMENT, DETACHING, FENCING, Purpose
from ...volumes.models import Attachment, Volume, open_attachments
from .. import requests
from ..contracts import Arguments
from ..lifecycle import FAILED, IN_USE
from ..models import Cluster, cluster_of
from ..software.inventory import cluster_run
from . import access, placing

_NEVER_CONFIGURED = 0  # as a member's applied version


def request_attaching(
    cluster: Cluster, volume: Volume, path: str | None, node: str | None, read_only: bool
) -> Operation:
    requests.require_idle(cluster)
    member = cluster.member(node, lambda text: Invalid("node", text)) if node else None
    attachment = placing.place(cluster, volume, path, member, read_only)
    return requests.start(ATTACH, cluster, Arguments(attachment_id=attachment.id))


def request_detaching(cluster: Cluster, attachment: Attachment, force: bool) -> Operation:
    requests.require_idle(cluster, *IN_USE, FAILED)
    if attachment.purpose != Purpose.DATA:
        raise Conflict(f"the cluster lives on the volume {attachment}; a delete of the cluster can keep it")
    if attachment.state != FENCING:
        ATTACHMENT.move(attachment, DETACHING if attachment.state == ATTACHED else FENCING)
    return requests.start(DETACH, cluster, Arguments(attachment_id=attachment.id, is_forced=force))


def follow_growth() -> None:
    """Have each node whose block volume has grown take the new size."""
    has_grown = Attachment.hostname.is_null(False) & (Attachment.told_gib != Volume.stored_gib)
    for attachment in open_attachments().where(has_grown, Attachment.state == ATTACHED):
        with guarded(f"following the growth of the volume {attachment.volume_id}"), db.atomic():
            cluster = Cluster.get_by_id(attachment.cluster_id)
            if cluster.is_in_use and not open_operation(cluster.id):
                attachment.change(told_gib=attachment.volume.stored_gib)
                requests.start(FOLLOW_GROWTH, cluster, Arguments(attachment_id=attachment.id))


def _attachment_of(operation: Operation) -> Attachment:
    return Attachment.get_by_id(typed_json.load(Arguments, operation.arguments).attachment_id)


def _tell_nodes(context: Context, spares_the_doubtful: bool = True) -> list[Failure]:
    """Give the nodes that the attachment is for their lists. One that misses it catches up when it is started."""
    cluster = cluster_of(context)
    attachment = _attachment_of(context.operation)
    concerned = [member for member in cluster.members() if access.is_meant_for(attachment, member)]
    running = [member for member in concerned if not member.is_down_on_purpose]
    if spares_the_doubtful:
        running = [member for member in running if not member.may_be_dead]
    run = cluster_run("volumes", cluster, running)
    for name, variables in access.lists_for_nodes(cluster, running).items():
        run.hosts[name] |= variables
    outcomes = play(context, run, node_local=True)
    with db.atomic():
        for member in concerned:
            if member.name not in outcomes or outcomes[member.name].status != COMPLETED:
                member.change(applied_version=_NEVER_CONFIGURED)
    return failures(outcomes.values())


def _admit(context: Context) -> None:
    access.enforce_for(cluster_of(context))


def _mount(context: Context) -> None:
    NodesFailed.raise_for(_tell_nodes(context))
    with db.atomic():
        attachment = _attachment_of(context.operation)
        if attachment.state not in (ATTACHING, ATTACHED):
            raise DcsError(CANCELLED)
        ATTACHMENT.move(attachment, ATTACHED)


def _unmount(context: Context) -> None:
    """Even a node that may be dead is asked, since one that still writes would lose data."""
    failed = _tell_nodes(context, spares_the_doubtful=False)
    if failed:
        raise NodesFailed(failed, f"{NodesFailed(failed)}. End what uses it, or force the detach")


def _fence(context: Context) -> None:
    cluster = cluster_of(context)
    with db.atomic():
        attachment = _attachment_of(context.operation)
        if attachment.state in (ATTACHING, DETACHING):
            access.fence(cluster, [attachment])
        elif attachment.state == FENCING:
            access.note_change(cluster)
    access.enforce_for(cluster)


def _tidy(context: Context) -> None:
    """It no longer matters to the volume whether a node hears this."""
    for failure in _tell_nodes(context):
        context.log(f"{failure.node}: it is told at the cluster's next reconcile")


def _keep_attached(context: Context) -> None:
    with db.atomic():
        attachment = _attachment_of(context.operation)
        if attachment.state == DETACHING:
            ATTACHMENT.move(attachment, ATTACHED)
    _tidy(context)


def _is_gentle(operation: Operation) -> bool:
    return not typed_json.load(Arguments, operation.arguments).is_forced


def _preview_detaching(operation: Operation) -> dict[str, Any]:
    if _is_gentle(operation):
        return {}
    return {"warning": f"What nodes have not yet written to the volume {_attachment_of(operation)} is lost"}


_MOUNT = StepKind("mount_the_volume", "Mount the volume", _mount, Lane.TENANTS)
_FENCE = StepKind("shut_the_nodes_out", "Shut the nodes out", _fence, Lane.STORAGE)
_TIDY = StepKind("tell_the_nodes", "Tell the nodes", _tidy, Lane.TENANTS)
ATTACH = Workflow(
    "attach_volume", [StepKind("admit_the_nodes", "Admit the nodes", _admit, Lane.STORAGE), _MOUNT], [_FENCE, _TIDY]
)
DETACH = Workflow(
    "detach_volume",
    [
        StepKind("unmount_the_volume", "Unmount the volume", _unmount, Lane.TENANTS, applies_to=_is_gentle),
        _FENCE,
        _TIDY,
    ],
    [StepKind("keep_the_volume", "Keep the volume", _keep_attached, Lane.TENANTS)],
    _preview_detaching,
)
FOLLOW_GROWTH = Workflow("follow_volume_growth", [_MOUNT])

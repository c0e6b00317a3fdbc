"""Where on a cluster a volume may go. Each function is called in the transaction that accepts a request."""

from pathlib import PurePosixPath

from ...core.errors import Conflict, Invalid
from ...volumes.lifecycle import Kind, Purpose
from ...volumes.models import Attachment, Volume
from ...volumes.requests import require_ready
from ..models import Cluster, Member, Mount
from . import access

MAX_ATTACHMENTS = 32  # of a cluster


def overlap(path: str, other: str) -> bool:
    return PurePosixPath(path).is_relative_to(other) or PurePosixPath(other).is_relative_to(path)


def _require_free(cluster: Cluster, volume: Volume) -> None:
    if volume.tenant_id != cluster.tenant_id:
        raise Invalid("volume", f"{volume} belongs to another tenant than the cluster")
    require_ready(volume)
    for other in volume.attachments:
        if other.cluster_id == cluster.id:
            raise Conflict(f"the volume {volume} is {other.state} on this cluster")
        if other.purpose == Purpose.STATE:
            raise Conflict(f"the volume {volume} holds the state of the cluster {other.cluster_id}")
        if volume.kind == Kind.BLOCK:
            where = f"{other.hostname} of the cluster {other.cluster_id}"
            raise Conflict(f"the block volume {volume} is {other.state} on {where}, and goes to one node at a time")


def _require_room(cluster: Cluster, path: str | None) -> None:
    present = access.attachments_of(cluster)
    if len(present) >= MAX_ATTACHMENTS:
        raise Conflict(f"a cluster has at most {MAX_ATTACHMENTS} volumes")
    taken = {other.path: f"the volume {other.volume}" for other in present}
    taken |= {mount.path: "an external mount" for mount in Mount.select().where(Mount.tenant == cluster.tenant_id)}
    for other, what in taken.items():
        if path and other and overlap(path, other):
            raise Conflict(f"path: the cluster has {what} at {other}")


def place(
    cluster: Cluster,
    volume: Volume,
    path: str | None,
    member: Member | None = None,
    is_read_only: bool = False,
    purpose: Purpose = Purpose.DATA,
) -> Attachment:
    """Record that the cluster gets a volume that exists."""
    if volume.kind == Kind.FILE and member:
        raise Invalid("node", f"{volume} is a file volume, which every node gets")
    if volume.kind == Kind.FILE and not path:
        raise Invalid("path", "is required for a file volume")
    if volume.kind == Kind.BLOCK and not member:
        raise Invalid("node", f"{volume} is a block volume, which is attached to one node of a running cluster")
    _require_free(cluster, volume)
    _require_room(cluster, path)
    attachment = Attachment.create(
        volume=volume,
        cluster_id=cluster.id,
        purpose=purpose,
        path=path,
        hostname=member.hostname if member else None,
        is_read_only=is_read_only,
        told_gib=volume.stored_gib,
    )
    access.note_change(cluster)
    return attachment

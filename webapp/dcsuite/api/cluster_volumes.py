"""The volumes that are attached to a cluster."""

from typing import Any

from ..clusters.volumes import access, attaching
from ..core.errors import NotFound
from ..volumes.requests import find_among
from . import volume_schemas as schemas
from .cluster_schemas import ClusterAcceptedSchema
from .clusters import answer_with, find_cluster
from .guard import note
from .routing import Routes

routes = Routes("cluster_volumes", __name__, url_prefix="/v1/clusters/<cluster_id>/volumes")
accepted = routes.response(202, ClusterAcceptedSchema)


@routes.on("GET", "", "cluster:read")
@routes.listing(schemas.AttachmentSchema)
def list_attachments(cluster_id: str) -> Any:
    """List a cluster's volumes"""
    return access.attachments_of(find_cluster(cluster_id))


@routes.slow("POST", "", "cluster:write", schemas.AttachmentRequestSchema)
@accepted
def attach_volume(body: dict[str, Any], cluster_id: str) -> Any:
    """Attach a file volume to all nodes of a cluster, or a block volume to one"""
    cluster = find_cluster(cluster_id)
    volume = find_among(cluster.owner, body.pop("volume"), "volume")
    note(volume=volume.name, path=body["path"], read_only=body["read_only"])
    return answer_with(attaching.request_attaching(cluster, volume, **body))


@routes.slow("DELETE", "/<volume_id>", "cluster:write", options=schemas.DetachOptionsSchema)
@accepted
def detach_volume(cluster_id: str, volume_id: str, force: bool) -> Any:
    """Detach a volume, given by id or name. Its data stays"""
    cluster = find_cluster(cluster_id)
    for attachment in access.attachments_of(cluster):
        if volume_id in (attachment.volume_id, attachment.volume.name):
            note(volume=attachment.volume.name, force=force)
            return answer_with(attaching.request_detaching(cluster, attachment, force))
    raise NotFound(f"the cluster has no volume {volume_id!r}")

"""What a cluster needs of its shared storage."""

from dataclasses import dataclass
from typing import Any, Protocol

from ..models import Cluster, Mount


class SharedStorage(Protocol):
    def head_node_gib(self) -> int:
        """Return how much of the head node's disk it takes."""

    def variables(self) -> dict[str, Any]:
        """Return what the playbook `configure` needs to serve and mount it."""


def _external_mounts(cluster: Cluster) -> dict[str, Any]:
    mounts = Mount.select(Mount.path, Mount.source, Mount.type, Mount.options)
    return {"cluster_mounts": list(mounts.where(Mount.tenant == cluster.tenant_id).order_by(Mount.path).dicts())}


@dataclass(frozen=True)
class HeadNodeStorage:
    """A partition of the head node, served by NFS."""

    cluster: Cluster

    def head_node_gib(self) -> int:
        return self.cluster.shared_storage_quota_gib

    def variables(self) -> dict[str, Any]:
        return _external_mounts(self.cluster) | {"cluster_shared_storage_quota_gib": self.head_node_gib()}


@dataclass(frozen=True)
class VolumeStorage:
    """A volume, which each node has in its list of them."""

    cluster: Cluster

    def head_node_gib(self) -> int:
        return 0

    def variables(self) -> dict[str, Any]:
        return _external_mounts(self.cluster) | {"cluster_lives_on_volumes": True}


def storage_of(cluster: Cluster) -> SharedStorage:
    return VolumeStorage(cluster) if cluster.lives_on_volumes else HeadNodeStorage(cluster)

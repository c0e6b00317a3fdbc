"""What a cluster needs of its shared storage."""

from dataclasses import dataclass
from typing import Any, Protocol

from ..models import Cluster, Mount


class SharedStorage(Protocol):
    def head_node_gib(self) -> int:
        """Return how much of the head node's disk it takes."""

    def variables(self) -> dict[str, Any]:
        """Return what the playbook `configure` needs to serve and mount it."""


@dataclass(frozen=True)
class HeadNodeStorage:
    """A partition of the head node, served by NFS, and the tenant's external mounts."""

    cluster: Cluster

    def head_node_gib(self) -> int:
        return self.cluster.shared_storage_quota_gib

    def variables(self) -> dict[str, Any]:
        mounts = Mount.select(Mount.path, Mount.source, Mount.type, Mount.options)
        return {
            "cluster_shared_storage_quota_gib": self.cluster.shared_storage_quota_gib,
            "cluster_mounts": list(mounts.where(Mount.tenant == self.cluster.tenant_id).order_by(Mount.path).dicts()),
        }


def storage_of(cluster: Cluster) -> SharedStorage:
    return HeadNodeStorage(cluster)

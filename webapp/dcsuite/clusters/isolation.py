"""The proof that a cluster is isolated: each of its ports, as the switch read it back."""

from dataclasses import dataclass

from ..fleet.driver import PortProof
from ..fleet.drivers import fleet
from .models import Cluster
from .summaries import level_of_isolation


@dataclass(frozen=True)
class NodeIsolation:
    name: str
    hostname: str
    ports: list[PortProof]


@dataclass(frozen=True)
class Isolation:
    cluster_id: str
    level: str
    vlan_id: int | None
    pkey: int | None
    nodes: list[NodeIsolation]


def isolation_of(cluster: Cluster) -> Isolation:
    members = cluster.members()
    ports = fleet().ports(cluster.id)
    nodes = [NodeIsolation(member.name, member.hostname, ports.get(member.machine_id, [])) for member in members]
    pkey = next((port.pkey for node in nodes for port in node.ports if port.pkey), None)
    return Isolation(cluster.id, level_of_isolation([member.node for member in members]), cluster.vlan_id, pkey, nodes)

"""Nodes that are in a tenant's cluster, and wait for an operator all the same. Their tenant is not told."""

from collections.abc import Iterator

from ...clusters.models import Cluster
from ...core.database import Condition, tuples
from ...fleet.firmware.models import Flash
from ...fleet.lifecycle import IN_CLUSTER, WAITS_FOR_AN_OPERATOR
from ...fleet.models import Machine, Node
from ...identity.access import Caller
from .problem import Problem, dcs, machine_subject, sentence

_ADVICE = (
    "It goes into quarantine when it leaves its cluster. Look into it, and agree on the next step with its tenant."
)


def _with_a_note(note: object, *conditions: Condition) -> list[tuple[str, str, str, str, str]]:
    nodes = Node.select(Machine.id, Machine.name, Cluster.tenant, Cluster.id, note).join(Machine)
    nodes = nodes.left_outer_join(Flash).join_from(Node, Cluster, on=Node.holder == Cluster.id)
    return list(tuples(nodes.where(Node.state == IN_CLUSTER, Cluster.tenant.is_null(False), *conditions)))


def find(caller: Caller) -> Iterator[Problem]:
    """A comparison after a restore condemns nodes, and a maintenance window may leave a failed flash behind."""
    if not caller.may(["baremetal:read"]):
        return
    by_kind = {
        "node_condemned": _with_a_note(Node.hardware_note, Node.hardware.in_(WAITS_FOR_AN_OPERATOR)),
        "flash_failed": _with_a_note(Flash.failure, Flash.failure.is_null(False)),
    }
    for kind, nodes in by_kind.items():
        for machine_id, name, tenant_id, cluster_id, note in nodes:
            what = sentence(f"It is in a cluster, and waits for an operator: {note}")
            command = dcs("machine", "history", name)
            subject = machine_subject(machine_id, name)
            yield Problem(kind, subject, what, None, _ADVICE, command, tenant_id=tenant_id, cluster_id=cluster_id)

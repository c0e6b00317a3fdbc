"""Brings a cluster's drained nodes to their firmware baseline."""

from ..clusters import requests
from ..clusters.contracts import Arguments
from ..clusters.models import Cluster, cluster_of
from ..clusters.outages import Outage
from ..fleet.driver import OFF
from ..fleet.drivers import fleet
from ..operations.failures import NodesFailed
from ..operations.models import Operation
from ..operations.workflows import Context, StepKind, Workflow
from .situation import Situation


def start(cluster: Cluster, outages: list[Outage]) -> Operation:
    """One that is flashed stays off for the operator. The window's end starts it, and waits until it works."""
    names = [outage.name for outage in outages]
    fleet().intend_power(cluster.id, names, OFF)
    return requests.start(UPDATE, cluster, Arguments(nodes=names))


def _update(context: Context, is_head: bool) -> None:
    """No update begins once its window has ended. One that has begun is waited for."""
    cluster = cluster_of(context)
    situation = Situation(cluster)
    named = set(context.arguments(Arguments).nodes)
    seats = [seat for seat in situation.seats if seat.name in named and seat.is_head == is_head]
    names = [seat.name for seat in seats if situation.open_windows(seat.machine_id)]
    failures = fleet().update_firmware(context, cluster.id, names)
    context.operation.add_to_result("failed", {failure.node: failure.text for failure in failures})
    NodesFailed.raise_for(failures)


# The head node goes last, because the others cannot unmount its storage without it.
UPDATE = Workflow(
    "update_nodes_firmware",
    [
        StepKind("update_the_nodes", "Update the nodes", lambda context: _update(context, is_head=False)),
        StepKind("update_the_head_node", "Update the head node", lambda context: _update(context, is_head=True)),
    ],
    [StepKind("let_the_updates_end", "Let the updates end", lambda context: fleet().call_off(context))],
)

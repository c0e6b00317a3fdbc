"""Looks after a head node that has lost its power or its BMC, in a cluster that repairs itself.

It is started first, since after a power cut that is all that it needs. Only one that stays silent gets a fault, and
with that a replacement.
"""

from dataclasses import dataclass
from datetime import timedelta

from ...core import site
from ...core.database import db, now
from ...core.guarding import guarded
from ...fleet.driver import OFF, ON
from ...fleet.drivers import fleet
from ...identity import audit
from ...operations.lanes import Lane
from ...operations.models import COMPLETED, Operation, occupant
from ...operations.playbooks import play
from ...operations.workflows import Context, StepKind, Workflow
from ..lifecycle import READY_DEGRADED
from ..models import Cluster, Member, cluster_of
from ..software.inventory import cluster_run
from . import condition

SILENT = "it does not answer, and could not be started"
_LOGIN_SECONDS = 60
_PAUSE = timedelta(minutes=10)


@dataclass(frozen=True)
class _State:
    is_booting: bool = False


def answers(context: Context, cluster: Cluster, member: Member, is_booting: bool = False) -> bool:
    """Say whether the node lets us log in."""
    boot_seconds = site.settings.boot_timeout_seconds
    seconds = boot_seconds if is_booting else min(_LOGIN_SECONDS, boot_seconds)
    run = cluster_run("wait_for_cluster", cluster, [member], wait_for_services=False, dcs_boot_timeout_seconds=seconds)
    run.timeout_seconds += seconds
    outcome = play(context, run, node_local=True)[member.name]
    context.stop_if_cancelled()
    return bool(outcome.status == COMPLETED)


def _revive_if_lost(cluster: Cluster) -> None:
    head = cluster.head
    if head is None or not head.node.is_lost or head.fault or head.is_reimaging or head.node.is_in_maintenance:
        return
    earlier = list(Operation.select().where(Operation.subject == cluster.id, Operation.kind == REVIVE.kind))
    if occupant(cluster.id) or any(operation.created_at > now() - _PAUSE for operation in earlier):
        return
    for operation in earlier:
        operation.delete_with_its_records()
    operation = REVIVE.start(cluster.id, None, cluster.tenant_id)
    audit.by_system("revive_head", f"/v1/clusters/{cluster.id}", cluster.scope, operation_id=operation.id)


def revive_lost_heads() -> None:
    watched = Cluster.select().where(Cluster.auto_repair, Cluster.lives_on_volumes, Cluster.state == READY_DEGRADED)
    for cluster in watched:
        with guarded(f"reviving the head node of the cluster {cluster}"), db.atomic():
            _revive_if_lost(cluster)


def _start(context: Context) -> None:
    cluster = cluster_of(context)
    head = cluster.running_head()
    if head.node.observed_power == OFF:
        context.keep_state(_State(is_booting=True))
    if fleet().power(context, cluster.id, [head.name], ON):
        context.keep_state(_State(is_booting=False))


def _judge(context: Context) -> None:
    cluster = cluster_of(context)
    head = cluster.running_head()
    if not answers(context, cluster, head, context.state(_State).is_booting):
        head.change(fault=SILENT)
        context.operation.add_to_result("faults", {head.name: SILENT})
    condition.update_state_if_in_use(cluster.id)


REVIVE = Workflow(
    "revive_head",
    [
        StepKind("start_the_head_node", "Start the head node", _start),
        StepKind("wait_for_the_head_node", "Wait for the head node", _judge, Lane.TENANTS),
    ],
)

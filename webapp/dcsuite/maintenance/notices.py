"""Keeps each cluster's scheduler in line with the windows: its reservations, and which nodes are drained.

It runs beside the cluster's own operations, under a subject of its own, and never waits for a job. While nodes still
run some, it looks again each minute. So a window that is moved or ended takes effect at once.
"""

import hashlib
from dataclasses import dataclass, field
from datetime import timedelta

from ..clusters.changing import power
from ..clusters.health import condition, reviving
from ..clusters.models import Cluster, cluster_of
from ..clusters.outages import DRAINING, Outage, mark_drained
from ..clusters.software import stacks
from ..clusters.software.scheduler import PlannedWork, scheduler_of
from ..core.database import db, now
from ..core.errors import DcsError
from ..fleet.driver import OFF
from ..operations.lanes import Lane
from ..operations.models import NodeProgress, Operation, occupant, open_operation
from ..operations.workflows import Context, StepKind, Workflow, request_cancel
from . import crediting, swapping
from .models import SchedulerNotice
from .situation import Situation

_NOTHING = PlannedWork([], [], [])
_WHILE_DRAINING = timedelta(minutes=1)
_WHILE_QUIET = timedelta(hours=1)  # the tenant is root, and may have undone it
_FIRST_RETRY_SECONDS = 15
_LONGEST_RETRY_SECONDS = 600
_POD_SECONDS = 300
_MAY_TAKE_THE_HEAD_DOWN = {
    *(workflow.kind for workflow in power.WORKFLOWS.values()),
    *(condition.REPLACE_HEAD_KIND, reviving.REVIVE.kind, swapping.SWAP_HEAD.kind),
}


@dataclass(frozen=True)
class _State:
    digest: str = ""
    is_the_last: bool = False  # no work is planned any more
    drained: list[str] = field(default_factory=list)  # host names
    clear: list[str] = field(default_factory=list)  # the outages that no job is in the way of any more


def subject(cluster: Cluster) -> str:
    return f"{cluster.id}/maintenance"


def _digest(situation: Situation) -> str:
    """Slurm is told again after it was configured anew, as for another head node."""
    told = situation.planned_work(), [outage.id for outage in situation.outages], situation.cluster.spec_version
    return hashlib.sha256(repr(told).encode()).hexdigest()


def is_up_to_date(situation: Situation) -> bool:
    notice = SchedulerNotice.get_or_none(cluster=situation.cluster)
    if notice is None:
        return situation.planned_work() == _NOTHING
    return bool(notice.digest == _digest(situation) and notice.due_at > now())


def can_be_told(cluster: Cluster) -> bool:
    head = cluster.head
    if head is None or head.is_down_on_purpose or head.node.used_by or head.node.observed_power == OFF:
        return False
    busy = occupant(cluster.id)
    return not (open_operation(subject(cluster)) or (busy and busy.kind in _MAY_TAKE_THE_HEAD_DOWN))


def tell_if_outdated(situation: Situation) -> bool:
    """Return whether it has started that operation, of which only the latest is kept. Call it in a transaction."""
    cluster = situation.cluster
    if is_up_to_date(situation) or not can_be_told(cluster):
        return False
    for earlier in Operation.select().where(Operation.subject == subject(cluster)):
        earlier.delete_with_its_records()
    SchedulerNotice.insert(cluster=cluster).on_conflict_ignore().execute()
    MAKE_WAY.start(subject(cluster), None, cluster.tenant_id)
    return True


def forget(cluster: Cluster) -> None:
    """For a cluster that is being deleted."""
    SchedulerNotice.delete().where(SchedulerNotice.cluster == cluster).execute()
    under_way = open_operation(subject(cluster))
    if under_way:
        request_cancel(under_way)


def _tell_slurm(context: Context) -> None:
    cluster = cluster_of(context)
    if not cluster.is_in_use:
        return
    situation = Situation(cluster)
    work = situation.planned_work()
    digest = _digest(situation)
    # A run that ended just before a restart may have told it something else.
    NodeProgress.delete().where(NodeProgress.step == context.step).execute()
    busy = set(scheduler_of(cluster).make_way(context, work).busy_hostnames)
    clear = [one.id for one in situation.draining() if busy.isdisjoint(situation.hostnames_drained_for(one))]
    context.keep_state(_State(digest, work == _NOTHING, work.drained, clear))


def _tell_kubernetes(context: Context) -> None:
    cluster = cluster_of(context)
    stack = stacks.kubernetes_of(cluster) if cluster.is_in_use else None
    if stack is None:
        return
    state = context.state(_State)
    clear = Outage.select().where(Outage.cluster == cluster, Outage.state == DRAINING)
    variables = {
        "template_out": state.drained,
        "template_to_empty": [outage.hostname for outage in clear if outage.id in state.clear],
        "template_drain_seconds": _POD_SECONDS,
    }
    others = [member.name for member in cluster.member_rows() if not member.is_head]
    reason = stacks.run(context, cluster, stack, "maintenance", silent=others, **variables)
    if reason:
        raise DcsError(reason)


def _record(context: Context) -> None:
    state = context.state(_State)
    with db.atomic():
        cluster = cluster_of(context)
        situation = Situation(cluster)
        if _digest(situation) == state.digest:  # else more nodes may have to drain by now
            clear = set(state.clear)
            mark_drained([outage for outage in situation.in_state(DRAINING) if outage.id in clear])
            crediting.follow(situation)
        notice = SchedulerNotice.get_or_none(cluster=cluster)
        if notice and state.is_the_last:
            notice.delete_instance()
        elif notice:
            pause = _WHILE_DRAINING if situation.in_state(DRAINING) else _WHILE_QUIET
            notice.change(digest=state.digest, due_at=now() + pause, failures=0, failing_since=None)


def _try_again_later(context: Context) -> None:
    with db.atomic():
        notice = SchedulerNotice.get_or_none(cluster=cluster_of(context))
        if notice is None:
            return
        seconds = min(_FIRST_RETRY_SECONDS * 2 ** min(notice.failures, 10), _LONGEST_RETRY_SECONDS)
        notice.change(
            digest=_digest(Situation(notice.cluster)),
            due_at=now() + timedelta(seconds=seconds),
            failures=notice.failures + 1,
            failing_since=notice.failing_since or now(),
        )


MAKE_WAY = Workflow(
    "make_way_for_maintenance",
    [
        StepKind("reserve_and_drain_in_slurm", "Reserve and drain in Slurm", _tell_slurm, Lane.TENANTS),
        StepKind("cordon_in_kubernetes", "Cordon in Kubernetes", _tell_kubernetes, Lane.TENANTS),
        StepKind("record_the_drained_nodes", "Record the drained nodes", _record),
    ],
    [StepKind("plan_another_attempt", "Plan another attempt", _try_again_later)],
)

"""How a spare takes the head node's place, once it has booted with the same name and host key.

Two heads must never work at once. The old one is shut down first, or is found silent if its BMC is gone too. The
storage backend then shuts it out before it lets the new one in, so even one that comes back cannot write.
"""

from collections.abc import Callable

from ...core.database import db
from ...core.errors import DcsError
from ...fleet.driver import OFF, ON
from ...fleet.drivers import fleet
from ...operations.failures import NodesFailed
from ...operations.lanes import Lane
from ...operations.playbooks import require_success
from ...operations.workflows import Context, StepKind
from ..contracts import Arguments, Progress
from ..forming import steps
from ..health import reviving
from ..lifecycle import IMAGED, JOINING, NEW
from ..models import Cluster, Member, cluster_of
from ..software import configuring
from ..volumes import access
from . import renewing, resizing


def _former_head(context: Context) -> Member:
    return renewing.cluster_in_use(context).member(str(context.arguments(Arguments).former_head))


def _was_working(context: Context) -> bool:
    arguments = context.arguments(Arguments)
    return arguments.former_head not in arguments.silent


def _drain(context: Context) -> None:
    """A head node that has just died must not keep itself from being replaced."""
    if not _was_working(context):
        return
    try:
        resizing.drain_leavers(context)
    except NodesFailed as failure:
        context.stop_if_cancelled()
        context.log(f"it is not drained: {failure}")


def _shut_down(context: Context) -> None:
    former = _former_head(context)
    cluster = cluster_of(context)
    failed = fleet().power(context, cluster.id, [former.name], OFF)
    if failed and reviving.answers(context, cluster, former):
        raise DcsError(f"{former} still runs and cannot be powered off, so no other node may take its place")


def _give_role(cluster: Cluster, head: Member) -> None:
    """Call it in a transaction."""
    Member.update(is_head=Member.id == head.id).where(Member.group.in_(cluster.node_groups)).execute()
    access.note_change(cluster)


def _crown(context: Context) -> None:
    with db.atomic():
        cluster = renewing.cluster_in_use(context)
        spares = cluster.members(*NEW)
        former = _former_head(context)
        _give_role(cluster, next(spare for spare in spares if spare.address == former.address))
        steps.move_all([spare for spare in spares if spare.state == IMAGED], JOINING)
        renewing.mark(context, spares)
    access.enforce_for(cluster)


def _configure(context: Context) -> None:
    require_success(configuring.configure(context, renewing.cluster_in_use(context)).values())


def _restore_members(context: Context) -> None:
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.is_in_use:
            _give_role(cluster, _former_head(context))
            renewing.mark(context, [])
        resizing.restore_members(context)


def _if_it_was_working(action: Callable[[Context], None]) -> Callable[[Context], None]:
    def act(context: Context) -> None:
        if cluster_of(context).is_in_use and _was_working(context):
            action(context)

    return act


def _start_again(context: Context) -> None:
    """Its storage waits at its start until the backend has let it in again."""
    cluster = cluster_of(context)
    former = _former_head(context)
    if former.node.observed_power == OFF or former.node.used_by:
        NodesFailed.raise_for(fleet().power(context, cluster.id, [former.name], ON))


def _reopen(context: Context) -> None:
    cluster = cluster_of(context)
    former = _former_head(context)
    access.enforce_for(cluster)
    if not reviving.answers(context, cluster, former, is_booting=True):
        raise DcsError(f"{former} does not answer")
    if context.state(Progress).has_configured:
        resizing.reconfigure(context)
        renewing.open_to_jobs(context)
    resizing.resume(context)


STEPS = [
    StepKind("drain_the_head_node", "Drain the head node", _drain, Lane.TENANTS),
    StepKind("shut_the_head_node_down", "Shut the head node down", _shut_down, Lane.TENANTS),
    StepKind("move_the_volumes_to_the_spare", "Move the volumes to the spare", _crown, Lane.STORAGE),
    StepKind("configure_the_cluster", "Configure the cluster", _configure, Lane.TENANTS),
    StepKind("run_the_init_script", "Run the init script", renewing.run_init_script, Lane.TENANTS),
    StepKind("check_the_cluster", "Check the cluster", renewing.check, Lane.TENANTS),
    StepKind("open_the_spare_to_jobs", "Open the spare to jobs", renewing.open_to_jobs, Lane.TENANTS),
]
PUT_BACK = [
    StepKind("keep_the_nodes", "Keep the nodes", _restore_members),
    StepKind("start_the_head_node_again", "Start the head node again", _if_it_was_working(_start_again)),
    StepKind("resume_the_nodes", "Resume the nodes", _if_it_was_working(_reopen), Lane.TENANTS),
]

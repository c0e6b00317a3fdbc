"""The steps that turn free nodes into members, for a new cluster and for one that grows.

Each step works on the members that have not got past it. Under best_effort, a step releases its failed nodes and
starts over, so that spares take the same way. Each round loses a node and spares are limited, so the rounds end.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...core import site
from ...core.bulk import insert_all, save_all
from ...core.database import db, now
from ...core.errors import DcsError
from ...fleet.driver import Order
from ...fleet.drivers import fleet
from ...identity.tenancy import require_active
from ...images import service_image
from ...operations.failures import CANCELLED, Failure, NodesFailed, summary
from ...operations.lanes import Lane
from ...operations.models import LogLine, Operation
from ...operations.playbooks import failures, play
from ...operations.workflows import Context, StepKind
from .. import credits
from ..capacity import waiting
from ..capacity.line import WAITING_STEP_KEY
from ..contracts import Arguments
from ..health import acceptance, condition
from ..lifecycle import (
    ACTIVE,
    ALLOCATING,
    CLUSTER,
    CONFIGURING,
    DELETING,
    IMAGED,
    JOINING,
    MEMBER,
    NEW,
    PENDING,
    PROVISIONING,
)
from ..models import Cluster, Member, cluster_of
from ..planning import plan_for
from ..software import configuring, inventory
from . import membership
from .placement import Shortage


def _enter(context: Context, state: str) -> Cluster:
    """Show how far a new cluster has come. One that is in use keeps its state while it grows."""
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.state == DELETING:
            raise DcsError(CANCELLED)
        if not cluster.is_in_use:
            CLUSTER.move(cluster, state)
        return cluster


def move_all(members: Sequence[Member], state: str) -> None:
    for member in members:
        MEMBER.assign(member, state, member)
    save_all(members)


def _without_the_heads_victims(members: list[Member], failed: list[Failure]) -> list[Failure]:
    """Nodes may have failed for want of the head node's scheduler or storage. They start afresh, and show it if not."""
    head = members[0]
    if head.is_head and head.state == JOINING and any(failure.node == head.name for failure in failed):
        at_fault = {
            member.name for member in members if member.is_head or member.node.is_blamed or member.node.is_suspect
        }
        return [failure for failure in failed if failure.node in at_fault]
    return failed


def _apply_failure_policy(context: Context, cluster: Cluster, failed: list[Failure]) -> None:
    if not failed:
        return
    with db.atomic():
        context.stop_if_cancelled()
        members = cluster.members()
        new_names = {member.name for member in members if member.state in NEW}
        if cluster.failure_policy == "fail_fast" or any(failure.node not in new_names for failure in failed):
            raise NodesFailed(failed)
        failed = _without_the_heads_victims(members, failed)
        reasons = {failure.node: failure.text for failure in failed}
        leaving = membership.with_their_units(members, reasons)
        for member in leaving:
            reasons.setdefault(member.name, "another node of its allocation unit failed")
        context.operation.add_to_result("dropped", reasons)
        credits.for_a_failed_step(context.step, context.operation, cluster, leaving)
        membership.release(cluster, leaving)
        context.start_over(summary(failed))


def _host_keys(context: Context) -> list[membership.HostKey]:
    wanted = plan_for(cluster_of(context), context.arguments(Arguments)).add
    return membership.make_host_keys(sum(wanted.values()))


def _take_nodes(context: Context, host_keys: list[membership.HostKey]) -> None:
    with db.atomic():
        context.stop_if_cancelled()
        reserved = membership.reserve(cluster_of(context), context.operation, host_keys)
    lines = [f"{member}: reserved as {member.hostname}" for member in reserved]
    insert_all([LogLine(operation=context.operation, text=line) for line in lines])


def _reserve(context: Context) -> None:
    host_keys = _host_keys(context)
    _enter(context, ALLOCATING)
    _take_nodes(context, host_keys)


def _await_capacity(context: Context) -> None:
    """Take the nodes as soon as they can be had. The cluster leaves the line in the transaction that takes them."""
    cluster = cluster_of(context)
    if cluster.state != PENDING:
        return
    require_active(cluster.scope)
    host_keys = _host_keys(context)
    try:
        with db.atomic():
            _enter(context, ALLOCATING)
            _take_nodes(context, host_keys)
            waiting.announce_grant(context)
    except Shortage as shortage:
        waiting.wait_or_give_up(context, shortage)


def _check_bmcs(context: Context) -> None:
    cluster = cluster_of(context)
    _apply_failure_policy(context, cluster, fleet().inspect(context, cluster.id))


def order_for(cluster: Cluster, member: Member, image_id: str) -> Order:
    return Order(
        name=member.name,
        image_id=image_id,
        place=inventory.place_of(cluster, member),
        admin_key_name=inventory.ADMIN_KEY,
        host_key_name=inventory.host_key_name(member.name),
    )


def _provision(context: Context) -> None:
    cluster = _enter(context, PROVISIONING)
    members = cluster.members()
    to_write = set(plan_for(cluster, context.arguments(Arguments), members).write_image)
    members = [member for member in members if member.name in to_write]
    inventory.cluster_keys(cluster)  # they are stored before their first use
    orders = [order_for(cluster, member, member.group.image_id) for member in members]
    fail_fast = cluster.failure_policy == "fail_fast"
    failed = fleet().provision(context, cluster.id, orders, fail_fast)
    if not (failed and fail_fast):
        failed_names = {failure.node for failure in failed}
        written = [member for member in members if member.name not in failed_names]
        for member in written:
            member.image_id = member.group.image_id
        move_all(written, IMAGED)
    _apply_failure_policy(context, cluster, failed)


def _attach(context: Context) -> None:
    cluster = _enter(context, CONFIGURING)
    names = [member.name for member in cluster.member_rows().where(Member.state == IMAGED)]
    _apply_failure_policy(context, cluster, fleet().attach(context, cluster.id, names))


def _configure(context: Context) -> None:
    cluster = _enter(context, CONFIGURING)
    move_all(list(cluster.member_rows().where(Member.state == IMAGED)), JOINING)
    outcomes = configuring.configure(context, cluster, opens_new_nodes=not cluster.is_in_use)
    _apply_failure_policy(context, cluster, failures(outcomes.values()))


def run_init_script(context: Context, cluster: Cluster, members: list[Member], fail_fast: bool) -> list[Failure]:
    script = inventory.init_script(cluster)
    if not script:
        return []
    seconds = site.settings.init_script_timeout_seconds
    variables = {"cluster_init_script": script, "cluster_init_script_timeout_seconds": seconds}
    run = inventory.cluster_run("init_script", cluster, members, **variables)
    run = replace(run, timeout_seconds=run.timeout_seconds + seconds)
    return failures(play(context, run, node_local=True, fail_fast=fail_fast).values())


def _run_init_script(context: Context) -> None:
    cluster = cluster_of(context)
    failed = run_init_script(context, cluster, cluster.members(JOINING), cluster.failure_policy == "fail_fast")
    _apply_failure_policy(context, cluster, failed)


def _check(context: Context) -> None:
    cluster = cluster_of(context)
    _apply_failure_policy(context, cluster, acceptance.check_nodes(context, cluster, cluster.members(JOINING)))


def hand_over(context: Context) -> None:
    """Make the joining nodes full members, and give the groups the sizes that were asked for."""
    with db.atomic():
        cluster = _enter(context, CONFIGURING)
        move_all(list(cluster.member_rows().where(Member.state == JOINING)), ACTIVE)
        arguments = context.arguments(Arguments)
        for group in cluster.node_groups:
            if group.name in arguments.node_counts and not arguments.replaced_node:
                group.change(node_count=arguments.node_counts[group.name])
        cluster.change(checked_at=cluster.checked_at or now())
        condition.update_state(cluster)


def _needs_the_service_image(operation: Operation) -> bool:
    return any(group.profile.needs_service_image for group in Cluster.get_by_id(operation.subject).node_groups)


PREPARE = replace(service_image.PREPARE, applies_to=_needs_the_service_image)
AWAIT_CAPACITY = StepKind(WAITING_STEP_KEY, "Wait for capacity", _await_capacity, applies_to=waiting.may_wait)
RESERVE = StepKind("reserve_nodes", "Reserve nodes", _reserve)
# These leave the cluster's other nodes alone.
BOOT = [
    PREPARE,
    StepKind("check_the_bmcs", "Check the BMCs", _check_bmcs, Lane.READING),
    StepKind("write_and_boot_the_image", "Write and boot the image", _provision),
    StepKind("attach_the_switch_ports", "Attach the switch ports", _attach),
]
JOIN = [
    StepKind("configure_the_cluster", "Configure the cluster", _configure, Lane.TENANTS),
    StepKind("run_the_init_script", "Run the init script", _run_init_script, Lane.TENANTS),
    StepKind("check_the_cluster", "Check the cluster", _check, Lane.TENANTS),
]
FORM = [RESERVE, *BOOT, *JOIN]

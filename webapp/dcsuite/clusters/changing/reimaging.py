"""Rolls another image through a cluster, a few nodes in each round.

The operation gives way while it waits for jobs and while nodes boot, so that repairs go on. It claims the cluster only
to take nodes out and to bring them back. A cancel lets the round's nodes finish, since they would else be left broken.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ...core import typed_json
from ...core.database import db, now
from ...core.errors import Conflict, Invalid
from ...fleet.driver import OFF
from ...fleet.drivers import fleet
from ...images.models import Image, image_for_cluster
from ...operations.failures import NodesFailed
from ...operations.lanes import Lane
from ...operations.models import NodeProgress, Operation, occupant, wake
from ...operations.playbooks import require_success
from ...operations.workflows import Context, StepKind, Workflow
from .. import requests
from ..forming import steps
from ..health import condition
from ..lifetime import listed
from ..models import Cluster, Member, NodeGroup, cluster_of
from ..software import configuring, stacks
from ..software.scheduler import Drain, scheduler_of
from . import renewing, ssh_keys
from .rollout import plan_rollout, require_one_slurm

LOOK_SECONDS = 600  # for one run of the playbook that waits for jobs
_TEMPLATE_DRAIN_SECONDS = 900


@dataclass(frozen=True)
class _Arguments:
    image_ids: dict[str, str]  # by node group
    nodes_at_once: int
    job_timeout_seconds: int | None  # without it, jobs run to their end


@dataclass(frozen=True)
class _State:
    draining: list[str] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)  # those of them that the round takes


def _wanted_image(group: NodeGroup, request: dict[str, Any]) -> Image | None:
    if not request["rollback"]:
        return image_for_cluster(group.profile.image, request.get("image_version"), "image_version")
    if group.previous_image:
        group.previous_image.require_its_disk()
    return group.previous_image


def request_reimaging(cluster: Cluster, request: dict[str, Any]) -> Operation:
    requests.require_idle(cluster)
    groups = [group for group in cluster.node_groups if request.get("node_group") in (None, group.name)]
    if not groups:
        raise Invalid.unknown("node_group", [group.name for group in cluster.node_groups])
    image_ids = {group.name: image.id for group in groups if (image := _wanted_image(group, request))}
    if not image_ids:
        raise Conflict("the cluster has not been re-imaged, so there is nothing to roll back")
    for group in (group for group in groups if group.name in image_ids):
        fleet().require_bootable(group.profile_id, image_ids[group.name])
    rollout = plan_rollout(cluster, image_ids)
    if not rollout.pending:
        reasons = [f"{name} is left out, since {why}" for name, why in list(rollout.skipped.items())[:3]]
        raise Conflict("; ".join(["no node is left to re-image", *reasons]), code="nothing_to_do")
    if not rollout.pending[0].is_head:
        cluster.running_head()
    require_one_slurm(cluster, image_ids, rollout)
    for group in groups:
        if not request["rollback"] and image_ids[group.name] != group.image_id:
            group.change(previous_image=group.image_id)
    arguments = _Arguments(image_ids, request["nodes_at_once"], request.get("drain_timeout_seconds"))
    return requests.start(REIMAGE, cluster, arguments)


def _preview(operation: Operation) -> dict[str, Any]:
    image_ids = typed_json.load(_Arguments, operation.arguments).image_ids
    cluster = Cluster.get_by_id(operation.subject)
    rollout = plan_rollout(cluster, image_ids)
    images = {name: str(Image.get_by_id(image_id)) for name, image_id in image_ids.items()}
    warning = f"The boot disks of {len(rollout.pending)} nodes are written anew, and what was installed by hand is lost"
    if stacks.kubernetes_of(cluster) and any(member.is_head for member in rollout.pending):
        warning += ". So are all objects of Kubernetes and its certificate authority, which lie on the head node"
    return {"images": images, "nodes": listed(rollout.pending), "skipped": rollout.skipped, "warning": warning}


def _candidates(context: Context, cluster: Cluster) -> list[Member]:
    """Return the next nodes: the head node alone, or some others, the ones that are drained already first."""
    arguments = context.arguments(_Arguments)
    pending = plan_rollout(cluster, arguments.image_ids).pending
    if not pending or pending[0].is_head:
        return pending[:1]
    others = [member for member in pending if not member.is_head]
    if others[0].is_reimaging:
        return [member for member in others if member.is_reimaging][: arguments.nodes_at_once]
    draining = context.state(_State).draining
    others.sort(key=lambda member: member.name not in draining)
    if len(others) > arguments.nodes_at_once and not draining:
        busy = set(_drain(context, cluster, [], wait_seconds=0, ends_jobs=False))
        others.sort(key=lambda member: member.hostname in busy)
    return others[: arguments.nodes_at_once]


def _drain(
    context: Context, cluster: Cluster, members: list[Member], wait_seconds: float, ends_jobs: bool
) -> list[str]:
    """Return the host names of all nodes that run jobs. Each call is a run of its own."""
    NodeProgress.delete().where(NodeProgress.step == context.step).execute()
    wanted = Drain(members, wait_seconds, is_for_an_image=True, ends_jobs=ends_jobs)
    return scheduler_of(cluster).drain(context, wanted).busy_hostnames


def _find_idle_nodes(context: Context, cluster: Cluster) -> list[Member] | None:
    """Return None while all of the next nodes still run jobs."""
    members = _candidates(context, cluster)
    if all(member.is_reimaging for member in members):
        return members
    context.keep_state(_State(draining=[member.name for member in members]))
    limit = context.arguments(_Arguments).job_timeout_seconds
    seconds_left = LOOK_SECONDS + 1 if limit is None else limit - (now() - context.step.started_at).total_seconds()
    ends_jobs = seconds_left <= LOOK_SECONDS
    busy = _drain(context, cluster, members, min(max(seconds_left, 0), LOOK_SECONDS), ends_jobs)
    return [member for member in members if member.hostname not in busy] or (members if ends_jobs else None)


def _await_jobs(context: Context) -> None:
    context.give_way()
    cluster = renewing.cluster_in_use(context)
    try:
        idle = _find_idle_nodes(context, cluster)
    except NodesFailed:
        repair = occupant(cluster.id)
        if repair is None:
            raise
        context.wait_for(f"the operation {repair.id} ({repair.kind})")  # which may be replacing the head node
    if idle is None:
        wake(Operation.id == context.operation.id)
        context.wait_for("jobs to end")
    context.keep_state(replace(context.state(_State), idle=[member.name for member in idle]))


def _take_out(context: Context) -> None:
    """A repair may have taken some of the idle nodes meanwhile. Without its head node the cluster cannot have one."""
    context.claim_subject()
    cluster = renewing.cluster_in_use(context)
    state = context.state(_State)
    pending = plan_rollout(cluster, context.arguments(_Arguments).image_ids).pending
    members = [member for member in pending if member.name in state.idle]
    stacks.drain(context, cluster, [one for one in members if not one.is_reimaging], _TEMPLATE_DRAIN_SECONDS)
    with db.atomic():
        context.stop_if_cancelled()
        for member in members:
            member.change(is_reimaging=True, logins_digest=None)
        renewing.mark(context, members)
        if not any(member.is_head for member in members):
            context.give_way()


def _shut_down(context: Context) -> None:
    names = [member.name for member in renewing.marked(context)]
    NodesFailed.raise_for(fleet().power(context, context.operation.subject, names, OFF))


def _write_image(context: Context) -> None:
    members = renewing.marked(context)
    cluster = cluster_of(context)
    image_ids = context.arguments(_Arguments).image_ids
    Member.update(image=None).where(Member.id.in_([member.id for member in members])).execute()
    orders = [steps.order_for(cluster, member, image_ids[member.group.name]) for member in members]
    failed = fleet().provision(context, cluster.id, orders, fail_fast=False)
    with db.atomic():
        for member in members:
            if not any(failure.node == member.name for failure in failed):
                member.change(image=image_ids[member.group.name], ssh_keys_confirmed=False)
    NodesFailed.raise_for(failed)


def _configure(context: Context) -> None:
    """Only the head node need hear of them, since they have kept their names and addresses."""
    context.claim_subject()
    members = renewing.marked(context)
    cluster = cluster_of(context)
    if members:
        others = [member.name for member in cluster.members() if not (member.is_head or member in members)]
        require_success(configuring.configure(context, cluster, silent=others, changes_all=False).values())


def _apply_templates(context: Context) -> None:
    if renewing.marked(context):
        stacks.require_all_apply(context, cluster_of(context))


def _bring_back(context: Context) -> None:
    """Spares get the new image from now on, since it has been proved."""
    members = renewing.marked(context)
    with db.atomic():
        for member in members:
            member.change(is_reimaging=False)
            member.group.change(image=member.image_id)
        context.operation.add_to_result("reimaged", {member.name: str(member.image) for member in members})
    cluster = cluster_of(context)
    configured = [member for member in cluster.members() if member.is_head or member in members]
    NodesFailed.raise_for(ssh_keys.write_keys(context, cluster, configured))  # if one was withdrawn meanwhile
    renewing.open_to_jobs(context)


def _go_on(context: Context) -> None:
    with db.atomic():
        cluster = renewing.cluster_in_use(context)
        rollout = plan_rollout(cluster, context.arguments(_Arguments).image_ids)
        renewing.mark(context, [])
        still_draining = {member.name for member in rollout.pending} & set(context.state(_State).draining)
        context.keep_state(_State(draining=sorted(still_draining)))
        condition.update_state(cluster)
        if rollout.pending:
            context.start_over()
        elif rollout.skipped:
            context.operation.add_to_result("skipped", rollout.skipped)


def _resume(context: Context) -> None:
    """Only the nodes whose re-imaging has failed stay drained."""
    cluster = cluster_of(context)
    head = cluster.head if cluster.is_in_use else None
    if head and not head.is_down_on_purpose:
        _drain(context, cluster, [member for member in cluster.members() if member.is_reimaging], 0, ends_jobs=False)


def _finish(context: Context) -> None:
    _resume(context)
    cluster = renewing.cluster_in_use(context)
    doubtful = [member.name for member in cluster.members() if member.may_be_dead and not member.is_head]
    require_success(configuring.configure(context, cluster, silent=doubtful).values())


def _record_the_end(context: Context) -> None:
    renewing.mark(context, [])
    condition.update_state_if_in_use(context.operation.subject)


def _to_its_end(key: str, title: str, action: Callable[[Context], None], lane: Lane = Lane.TENANTS) -> StepKind:
    return StepKind(key, title, action, lane, outlasts_a_cancel=True)


REIMAGE = Workflow(
    condition.REIMAGE_KIND,
    [
        steps.PREPARE,
        StepKind("wait_for_jobs_to_end", "Wait for jobs to end", _await_jobs, Lane.TENANTS),
        StepKind("take_the_nodes_out", "Take the nodes out", _take_out, Lane.TENANTS),
        _to_its_end("shut_the_nodes_down", "Shut the nodes down", _shut_down, Lane.RECORDS),
        _to_its_end("write_and_boot_the_image", "Write and boot the image", _write_image, Lane.RECORDS),
        _to_its_end("configure_the_nodes", "Configure the nodes", _configure),
        _to_its_end("run_the_init_script", "Run the init script", renewing.run_init_script),
        _to_its_end("check_the_nodes", "Check the nodes", renewing.check),
        _to_its_end("apply_the_templates", "Apply the templates", _apply_templates),
        _to_its_end("open_the_nodes_to_jobs", "Open the nodes to jobs", _bring_back),
        StepKind("look_for_more_nodes", "Look for more nodes", _go_on),
        StepKind("configure_the_cluster", "Configure the cluster", _finish, Lane.TENANTS),
    ],
    [
        StepKind("record_what_is_unfinished", "Record what is unfinished", _record_the_end),
        StepKind("resume_the_nodes", "Resume the nodes", _resume, Lane.TENANTS),
    ],
    _preview,
)

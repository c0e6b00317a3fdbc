"""Applying a template to a cluster, again with other inputs, and removing it."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ..clusters import requests
from ..clusters.health import condition
from ..clusters.lifecycle import APPLIED, APPLYING, FAILED, REMOVING, STACK
from ..clusters.models import Cluster, Stack, cluster_of
from ..clusters.ports import publishing
from ..clusters.software import configuring, stacks
from ..clusters.software.scheduler import Drain, scheduler_of
from ..core.database import db
from ..core.errors import Conflict, DcsError, Invalid, NotFound
from ..operations.failures import NodesFailed
from ..operations.lanes import Lane
from ..operations.models import Operation
from ..operations.playbooks import failures, require_success
from ..operations.workflows import Context, StepKind, Workflow
from . import manifest
from .catalogue import Template

Json = dict[str, Any]


@dataclass(frozen=True)
class _Arguments:
    template: str
    earlier_slurm: Json | None = None  # the inputs to go back to
    force: bool = False


def _require_fit(cluster: Cluster, template: Template, inputs: Json) -> None:
    profiles = [group.profile for group in cluster.node_groups]
    wanted = template.manifest["profiles"]
    if wanted and not any(fnmatchcase(profile.name, pattern) for profile in profiles for pattern in wanted):
        raise Conflict(f"{template.name} is for clusters with the profile {' or '.join(wanted)}")
    claims = manifest.claims_gpus(template.manifest, inputs) and any(profile.gpu_count for profile in profiles)
    ports = {one["port"] for one in template.manifest["ports"].values()}
    for other in stacks.of(cluster).where(Stack.name != template.name):
        if claims and manifest.claims_gpus(other.manifest, other.inputs):
            raise Conflict(f"{template.name} and {other} would hand out the same GPUs; remove {other} first")
        shared = ports & {one["port"] for one in other.manifest["ports"].values()}
        if shared:
            raise Conflict(f"{template.name} and {other} both use the port {min(shared)}")


def record(cluster: Cluster, template: Template, given: Json) -> Stack:
    """Call in the transaction that accepts the request."""
    stack = stacks.of(cluster).where(Stack.name == template.name).first()
    earlier = stack.inputs | stacks.confidential(stack, "inputs") if stack else {}
    specs = template.manifest["inputs"]
    # Another person's template of the same name must not show what was a secret.
    kept = {name: value for name, value in earlier.items() if name in stack.inputs or specs.get(name, {}).get("secret")}
    inputs = manifest.settle_inputs(template.manifest, kept, given)
    _require_fit(cluster, template, inputs)
    values = {
        "manifest": template.manifest,
        "archive": template.packed() if template.id else None,
        "inputs": {name: value for name, value in inputs.items() if not specs[name]["secret"]},
    }
    earlier_manifest = stack and stack.manifest
    stack = stack or Stack.create(cluster=cluster, name=template.name, **values)
    STACK.move(stack, APPLYING, reason=None, **values)
    publishing.follow_template(cluster, stack, earlier_manifest)
    stacks.keep_confidential(stack, "inputs", {name: inputs[name] for name in inputs.keys() - stack.inputs})
    return stack


def choose_scheduler(cluster: Cluster, template: Template | None, given: Json) -> None:
    """For a cluster that is being created."""
    stack = template and record(cluster, template, given)
    cluster.change(slurm=stack.inputs if stack and stack.name == stacks.SLURM else None)


def _hostname_of(cluster: Cluster, key: str) -> str:
    return str(cluster.member(key, lambda text: Invalid("nodes", text)).hostname)


def _choose_nodes(cluster: Cluster, template: Template, keys: list[str] | None) -> list[str] | None:
    """Return the host names, or none for all nodes. Without keys they stay as they were."""
    earlier = stacks.of(cluster).where(Stack.name == template.name).first()
    chosen = set(earlier.nodes or ()) if earlier else set()
    if keys is not None:  # a name that was chosen stays good after a shrink has taken its node
        chosen = {key if key in chosen else _hostname_of(cluster, key) for key in keys}
    if not chosen:
        return None
    if template.id is None and template.name in (stacks.SLURM, stacks.KUBERNETES):
        raise Invalid("nodes", f"{template.name} is on all nodes, since DC Suite drains and checks them through it")
    head = cluster.running_head().hostname
    if (template.manifest["ports"] or template.manifest["outputs"]) and head not in chosen:
        raise Invalid("nodes", f"must include the head node {head}, where {template.name} has its ports and outputs")
    for member in stacks.chosen_among(cluster, earlier, cluster.members()) if earlier else ():
        if member.hostname not in chosen:
            raise Conflict(f"nodes: {member.hostname} would keep {template.name}; remove it, and then apply it anew")
    return sorted(chosen)


def request_applying(cluster: Cluster, template: Template, given: Json, node_keys: list[str] | None) -> Operation:
    requests.require_idle(cluster)
    cluster.running_head()
    nodes = _choose_nodes(cluster, template, node_keys)
    stack = record(cluster, template, given)
    stack.change(nodes=nodes)
    return requests.start(APPLY, cluster, _Arguments(stack.name, earlier_slurm=cluster.slurm))


def find(cluster: Cluster, name: str) -> Stack:
    stack = stacks.of(cluster).where(Stack.name == name).first()
    if stack:
        return stack
    raise NotFound(f"the cluster has no template {name[:100]!r}")


def request_removal(cluster: Cluster, name: str, force: bool) -> Operation:
    stack = find(cluster, name)
    requests.require_idle(cluster)
    cluster.running_head()
    stopped = [member for member in stacks.chosen_among(cluster, stack, cluster.members()) if member.is_stopped]
    if stopped and not force:
        raise Conflict(f"{stopped[0]} is stopped, and would keep {name}; start it first")
    STACK.move(stack, REMOVING, reason=None)
    return requests.start(REMOVE, cluster, _Arguments(name, force=force))


def _stack(context: Context) -> Stack | None:
    return stacks.of(cluster_of(context)).where(Stack.name == context.arguments(_Arguments).template).first()


def _configure_with(context: Context, cluster: Cluster, slurm_inputs: Json | None) -> None:
    context.stop_if_cancelled()
    cluster.change(slurm=slurm_inputs)
    require_success(configuring.configure(context, cluster).values())


def _run_template(context: Context, cluster: Cluster, stack: Stack, tasks: str) -> None:
    reason = stacks.run(context, cluster, stack, tasks)
    if reason:
        raise DcsError(reason)


def _apply(context: Context) -> None:
    cluster = cluster_of(context)
    stack = _stack(context)
    if stack is None:
        return
    if stack.name == stacks.SLURM:
        _configure_with(context, cluster, stack.inputs)
        scheduler_of(cluster).drain(context, Drain())  # a removal that failed may have left nodes drained
    else:
        _run_template(context, cluster, stack, "main")
    STACK.move(stack, APPLIED, is_active=True)
    condition.update_state_if_in_use(cluster.id)


def _remove_slurm(context: Context, cluster: Cluster, force: bool) -> None:
    running = [member for member in cluster.members() if not member.is_stopped]
    try:
        scheduler_of(cluster).drain(context, Drain(running))  # which ends the jobs
    except NodesFailed:
        if not force:
            raise
    _configure_with(context, cluster, None)


def _remove(context: Context) -> None:
    cluster = cluster_of(context)
    stack = _stack(context)
    force = context.arguments(_Arguments).force
    if stack is None:
        return
    try:
        if stack.name == stacks.SLURM:
            _remove_slurm(context, cluster, force)
        else:
            _run_template(context, cluster, stack, "remove")
    except DcsError:
        context.stop_if_cancelled()
        if not force:
            raise
    stacks.forget(stack)
    condition.update_state_if_in_use(cluster.id)


def _restore_slurm(context: Context) -> None:
    """Go back to the inputs that worked, so that refused ones neither stay on a node nor fail the next resize."""
    stack = _stack(context)
    earlier = context.arguments(_Arguments).earlier_slurm
    if not stack or stack.name != stacks.SLURM or stack.state == APPLIED or earlier is None:
        return
    cluster = cluster_of(context)
    with db.atomic():
        cluster.change(slurm=earlier)
        stack.change(inputs=earlier)
    if cluster.is_in_use and not failures(configuring.configure(context, cluster).values()):
        STACK.move(stack, APPLIED)


def _record_failure(context: Context) -> None:
    with db.atomic():
        stack = _stack(context)
        if stack and stack.state != APPLIED:
            is_active = stack.is_active and stack.state == APPLYING  # what was being removed must not come back
            STACK.move(stack, FAILED, reason=context.operation.reason, is_active=is_active)
        condition.update_state_if_in_use(context.operation.subject)


_RECORD_FAILURE = StepKind("record_the_failure", "Record the failure", _record_failure)
APPLY = Workflow(
    "apply_template",
    [StepKind("apply_the_template", "Apply the template", _apply, Lane.TENANTS)],
    [StepKind("restore_slurms_settings", "Restore Slurm's settings", _restore_slurm, Lane.TENANTS), _RECORD_FAILURE],
)
REMOVE = Workflow(
    "remove_template",
    [StepKind("remove_the_template", "Remove the template", _remove, Lane.TENANTS)],
    [_RECORD_FAILURE],
)

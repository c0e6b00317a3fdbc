"""Runs a cluster's templates. Each runs from the head node, so nothing of a tenant's ever runs here.

Slurm is the exception: it is built in, and part of configuring a cluster, since the checks need it.
"""

import json
from collections.abc import Collection
from dataclasses import replace
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any, Literal

from ansible_collections.dcsuite.metal.plugins.plugin_utils import bundles

from ...core import secrets, site
from ...core.database import Query, db
from ...core.errors import DcsError
from ...operations.failures import summary
from ...operations.lanes import Lane
from ...operations.playbooks import failures, play
from ...operations.workflows import Context, StepKind
from ..contracts import Progress
from ..health import condition
from ..lifecycle import APPLIED, APPLYING, FAILED, STACK
from ..models import Cluster, Member, Stack, cluster_of
from .configuring import running_and_absent
from .inventory import cluster_run

Json = dict[str, Any]
Confidential = Literal["inputs", "outputs"]
SLURM = "slurm"
KUBERNETES = "kubernetes"
ROLES = Path(bundles.__file__).parents[2] / "roles"


def of(cluster: Cluster) -> Query:
    """Return a query for the cluster's templates, without their archives."""
    columns = [field for name, field in Stack._meta.fields.items() if name != "archive"]
    return Stack.select(*columns).where(Stack.cluster == cluster).order_by(Stack.created_at)


def kubernetes_of(cluster: Cluster) -> Stack | None:
    """Return the built-in Kubernetes, if the cluster has it."""
    found: Stack | None = of(cluster).where(Stack.name == KUBERNETES, Stack.archive.is_null(), Stack.is_active).first()
    return found


def confidential(stack: Stack, kind: Confidential) -> Json:
    """Return its secret inputs, or its outputs."""
    return dict(json.loads(secrets.get_many([stack.id], kind).get(stack.id, "{}")))


def keep_confidential(stack: Stack, kind: Confidential, values: Json) -> None:
    secrets.put(stack.id, kind, json.dumps(values))


def forget(stack: Stack) -> None:
    with db.atomic():
        secrets.forget(stack.id)
        stack.delete_instance()


def follow_successors(cluster: Cluster, successors: dict[str, str]) -> None:
    for stack in of(cluster):
        if stack.nodes:
            stack.change(nodes=sorted({successors.get(hostname, hostname) for hostname in stack.nodes}))


def chosen_among(cluster: Cluster, stack: Stack, members: list[Member]) -> list[Member]:
    """Return those that the template is for. A spare is, if it takes the place of one."""
    if not stack.nodes:
        return members
    spares = [new for old, new in cluster.successors().items() if old in stack.nodes]
    return [member for member in members if member.hostname in (*stack.nodes, *spares)]


def _describe(cluster: Cluster, member: Member) -> Json:
    return {
        "address": member.address,
        "number": int(IPv4Address(member.address)) - int(IPv4Network(cluster.subnet).network_address),
        "group": member.group.name,
        "gpu_count": member.group.profile.gpu_count,
    }


def _as_host(cluster: Cluster, member: Member) -> Json:
    return {f"node_{key}": value for key, value in _describe(cluster, member).items()}


def _texts_in(values: Json) -> list[str]:
    texts: list[str] = []
    for value in values.values():
        texts += map(str, value if isinstance(value, list) else [value])
    return texts


def _keep_outputs(stack: Stack, outputs: Any) -> None:
    """Keep those that its manifest declares. They come from the tenant's node, and may be anything."""
    if outputs and isinstance(outputs, dict):
        declared = {name: outputs[name] for name in stack.manifest["outputs"] if name in outputs}
        keep_confidential(stack, "outputs", declared)


def run(
    context: Context, cluster: Cluster, stack: Stack, tasks: str = "main", silent: Collection[str] = (), **more: Any
) -> str | None:
    """Run one of the template's task files, with more variables. Return why it failed, if it did."""
    context.keep_state(replace(context.state(Progress), has_run_templates=True))
    settings = site.settings
    running, absent = running_and_absent(context, cluster, silent)
    head = running[0] if running and running[0].is_head else cluster.running_head()
    running = chosen_among(cluster, stack, running)
    absent = chosen_among(cluster, stack, absent)
    if stack.nodes and not running:
        stack.change(is_behind=bool(absent))
        return None
    members = sorted(running + absent, key=lambda member: (not member.is_head, member.id))
    secret_inputs = confidential(stack, "inputs")
    variables = {
        "template_inputs": stack.inputs | secret_inputs,
        "template_nodes": [{"name": member.hostname} | _describe(cluster, member) for member in members],
        "template_software_url": settings.software_url_for_nodes,
        "template_exporter_port": settings.exporter_port,
        "template_subnet": cluster.subnet,
        "template_mtu": cluster.mtu,
    }
    seconds = settings.template_timeout_seconds + more.get("template_drain_seconds", 0)
    described = cluster_run(
        "template",
        cluster,
        [head],
        template_timeout_seconds=seconds,
        template_hosts={member.hostname: _as_host(cluster, member) for member in running},
        template_variables=variables | more,
        template_tasks=tasks,
    )
    described.timeout_seconds += seconds
    described.secrets = _texts_in(secret_inputs)
    described.keep_confidential = lambda outputs: _keep_outputs(stack, outputs)
    archive = stack.fresh().archive or bundles.pack(bundles.read_directory(ROLES / stack.name))
    described.files = {"template_path": bytes(archive)}

    failed = failures(play(context, described, label=f"{stack} {tasks}").values())
    context.stop_if_cancelled()
    if tasks == "main":
        stack.change(is_behind=bool(absent))
    return summary(failed) or None


def _apply(context: Context, cluster: Cluster, chosen: list[Stack]) -> None:
    """One that fails degrades a running cluster, and must not hold up its repair or its shrinking."""
    for stack in chosen:
        reason = None if stack.name == SLURM else run(context, cluster, stack)
        if reason and not cluster.is_in_use:
            raise DcsError(f"the template {stack} failed: {reason}")
        STACK.move(stack, FAILED if reason else APPLIED, reason=reason, is_active=True)


def _active(cluster: Cluster) -> list[Stack]:
    return [stack for stack in of(cluster) if stack.is_active or stack.state == APPLYING]


def require_all_apply(context: Context, cluster: Cluster) -> None:
    """Apply the templates, and fail if one of them no longer works."""
    chosen = _active(cluster)
    worked = [stack for stack in chosen if stack.state == APPLIED]
    _apply(context, cluster, chosen)
    for stack in worked:
        if stack.state == FAILED:
            raise DcsError(f"the template {stack} failed: {stack.reason}")


def _apply_all(context: Context) -> None:
    cluster = cluster_of(context)
    _apply(context, cluster, _active(cluster))


def _restore(context: Context) -> None:
    if cluster_of(context).is_in_use and context.state(Progress).has_run_templates:
        apply_again(context)


def apply_again(context: Context, only_those_behind: bool = False) -> None:
    """Bring the templates to the nodes that a cluster in use has now."""
    cluster = cluster_of(context)
    _apply(context, cluster, [stack for stack in _active(cluster) if stack.is_behind or not only_those_behind])
    condition.update_state_if_in_use(cluster.id)


def drain(context: Context, cluster: Cluster, members: list[Member], seconds: float) -> None:
    """Let templates with a task file of that name move their work away. The nodes leave whatever comes of it."""
    for stack in _active(cluster):
        leaving = [member.hostname for member in chosen_among(cluster, stack, members)]
        if stack.manifest["drains"] and leaving:
            run(context, cluster, stack, "drain", template_leaving=leaving, template_drain_seconds=int(seconds))


APPLY = StepKind("apply_the_templates", "Apply the templates", _apply_all, Lane.TENANTS)
RESTORE = StepKind("restore_the_templates", "Restore the templates", _restore, Lane.TENANTS)

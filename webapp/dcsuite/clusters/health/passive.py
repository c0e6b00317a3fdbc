"""The passive checks of running clusters. A node that reports a hardware fault takes no work until it passes again.

They run at an interval, and at once for a node that raises an alarm. They run beside the cluster's own operations,
under a subject of their own, so that they never hold a user up. What a node reports is the tenant's word: it can cost
that tenant a node, and never condemns the hardware.
"""

from datetime import timedelta

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.merging import check_failures, failing, merged_checks
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import (
    HARDWARE_FAULT,
    NOT_MEASURED,
    PASSIVE,
    Check,
)

from ...core import site
from ...core.database import db, now
from ...core.errors import Conflict, DcsError
from ...core.guarding import guarded
from ...fleet.drivers import fleet
from ...operations.lanes import Lane, Priority
from ...operations.models import COMPLETED, NodeProgress, Operation, occupied_subjects, open_operation, open_operations
from ...operations.playbooks import play
from ...operations.workflows import Context, StepKind, Workflow
from ..changing.reconciling import RECONCILE
from ..contracts import Arguments
from ..lifecycle import ACTIVE, IN_USE
from ..models import Cluster, Member, NodeGroup, cluster_of
from ..software import stacks
from ..software.inventory import cluster_run
from ..software.scheduler import Drain, scheduler_of
from . import acceptance, condition, evidence

NODE_SECONDS = 600
_MAX_ROUNDS_STARTED_TOGETHER = 4  # so that after a pause the clusters' rounds do not all come at once
_SECONDS_BETWEEN_ALARM_CHECKS = 10


def subject(cluster: Cluster) -> str:
    return f"{cluster.id}/health"


def _start(cluster: Cluster, tenant_id: str | None, node_names: list[str]) -> Operation:
    """Of the operations that nobody asked for, which have no tenant, only the latest is kept."""
    for old in Operation.select().where(Operation.subject == subject(cluster), Operation.tenant_id.is_null()):
        old.delete_with_its_records()
    Member.update(alarmed_at=None).where(
        Member.group.in_(cluster.node_groups), Member.alarmed_at.is_null(False)
    ).execute()
    if not node_names:
        cluster.change(checked_at=now())
    return WATCH.start(subject(cluster), Arguments(nodes=node_names), tenant_id)


def request_checks(cluster: Cluster) -> Operation:
    """Check all nodes now. Asking twice gives the same operation."""
    if not cluster.is_in_use:
        raise Conflict(f"the cluster is {cluster.state}, so it has no nodes to check")
    running = (
        open_operations().where(Operation.subject == subject(cluster)).order_by(Operation.created_at.desc()).first()
    )
    if running is None:
        return _start(cluster, cluster.tenant_id, [])
    if running.arguments.get("nodes"):  # which checks only those that raised an alarm
        return WATCH.start(subject(cluster), Arguments(), cluster.tenant_id)
    running.change(tenant_id=cluster.tenant_id)
    return running


def start_due_rounds() -> None:
    is_due = Cluster.checked_at < now() - timedelta(seconds=site.settings.health_interval_seconds)
    busy_subjects = occupied_subjects()
    is_quiet = Cluster.id.not_in(busy_subjects) & Cluster.id.concat("/health").not_in(busy_subjects)
    due = Cluster.select().where(Cluster.state.in_(IN_USE), is_due, is_quiet)
    for cluster in due.order_by(Cluster.checked_at).limit(_MAX_ROUNDS_STARTED_TOGETHER):
        with guarded(f"starting the checks of the cluster {cluster}"), db.atomic():
            if due.where(Cluster.id == cluster.id).exists():
                _start(cluster, None, [])


def answer_alarms() -> None:
    """Check the nodes that have asked for it. A cluster gets one such check at a time, with a pause between them."""
    alarmed = NodeGroup.select(NodeGroup.cluster).join(Member).where(Member.alarmed_at.is_null(False))
    recently = now() - timedelta(seconds=_SECONDS_BETWEEN_ALARM_CHECKS)
    for cluster in Cluster.select().where(Cluster.id.in_(alarmed), Cluster.state.in_(IN_USE)):
        with guarded(f"answering an alarm of the cluster {cluster}"), db.atomic():
            just_checked = Operation.select().where(
                Operation.subject == subject(cluster), Operation.finished_at > recently
            )
            names = [member.name for member in cluster.member_rows().where(Member.alarmed_at.is_null(False))]
            if names and not (open_operation(subject(cluster)) or just_checked.exists()):
                _start(cluster, None, names)


def _is_running(member: Member) -> bool:
    return not (member.is_down_on_purpose or member.node.is_in_maintenance)


def _running_members(cluster: Cluster) -> list[Member]:
    members = cluster.members(ACTIVE) if cluster.is_in_use else []
    return list(filter(_is_running, members))


def _is_head_running(cluster: Cluster) -> bool:
    head = cluster.head if cluster.is_in_use else None
    return head is not None and _is_running(head)


def _record_silence(outcome: NodeProgress) -> None:
    """Give a node that did not answer a check that says so."""
    if outcome.status != COMPLETED and "checks" not in outcome.results:
        silence = Check()
        silence.fail(NOT_MEASURED, "node", str(outcome.reason))
        outcome.results = {"checks": merged_checks([{"node": silence.result()}])}


def _fault_shown(member: Member, outcome: NodeProgress) -> str | None:
    """Return the node's fault. One that cannot be measured stays as it was."""
    failed = failing(outcome.results["checks"])
    faults = {name: check for name, check in failed.items() if check["verdict"] == HARDWARE_FAULT}
    if faults:
        return check_failures(faults)
    return member.fault if failed else None


def _check(context: Context) -> None:
    cluster = cluster_of(context)
    named = set(context.arguments(Arguments).nodes)
    members = [
        member
        for member in _running_members(cluster)
        if (member.group.profile.has_passive_checks or member.fault) and (member.name in named or not named)
    ]
    if not members:
        return
    try:
        run = cluster_run("check_health", cluster, members)
    except KeyError:  # a node has left the cluster just now; the next round has the others
        return
    run.timeout_seconds = NODE_SECONDS + acceptance.custom_check_seconds(members)
    outcomes = play(context, run, node_local=True)
    context.stop_if_cancelled()

    allocations = {member.node.allocation_id for member in members}
    members = [member for member in _running_members(cluster_of(context)) if member.node.allocation_id in allocations]
    for member in members:
        _record_silence(outcomes[member.name])
    evidence.keep(context.operation, cluster, PASSIVE, members, outcomes)
    faults = {member.name: _fault_shown(member, outcomes[member.name]) for member in members}
    for name, fault in faults.items():
        if fault:
            fleet().report_suspicion(cluster.id, name, fault)
    context.operation.add_to_result("faults", faults)


def _cordon(context: Context, cluster: Cluster, members: list[Member], faulty: list[Member]) -> None:
    """Tell the built-in Kubernetes, if the cluster has it, which nodes are faulty."""
    stack = stacks.kubernetes_of(cluster)
    if not stack:
        return
    others = [member.name for member in members if not member.is_head]  # a faulty one may hang
    hostnames = [member.hostname for member in faulty]
    reason = stacks.run(context, cluster, stack, "cordon", silent=others, template_faulty=hostnames)
    if reason:
        raise DcsError(reason)


def _drain(context: Context) -> None:
    """It drains also when nothing has changed, since a user may have resumed a node."""
    cluster = cluster_of(context)
    faults = context.operation.result_part("faults")
    members = list(cluster.member_rows())
    faulty = [member for member in members if faults.get(member.name, member.fault)]
    if (faulty or any(member.fault for member in members)) and _is_head_running(cluster):
        scheduler_of(cluster).drain(context, Drain(faulty, is_for_a_fault=True))
        _cordon(context, cluster, members, faulty)


def _record(context: Context) -> None:
    """A fault counts even if the drain failed. It is cleared only once the node takes jobs again."""
    faults = context.operation.result_part("faults")
    with db.atomic():
        cluster = cluster_of(context)
        if not cluster.is_in_use:
            return
        takes_jobs_again = _is_head_running(cluster) and not context.operation.reason
        for member in cluster.member_rows():
            fault = faults.get(member.name, member.fault)
            if fault == member.fault or not (fault or takes_jobs_again):
                continue
            if not fault and member.applied_version != cluster.spec_version:  # it sat out a replacement
                RECONCILE.start(cluster.id, Arguments(), cluster.tenant_id)
            member.change(fault=fault)
        condition.update_state(cluster)


_RECORD = StepKind("record_the_faults", "Record the faults", _record)
WATCH = Workflow(
    "check_health",
    [
        StepKind("check_the_nodes", "Check the nodes", _check, Lane.TENANTS),
        StepKind("drain_the_faulty_nodes", "Drain the faulty nodes", _drain, Lane.TENANTS),
        _RECORD,
    ],
    [_RECORD],
    priority=Priority.BACKGROUND,
)

"""Runs the checks on nodes that are joining or have a new image, and draws the consequences for their hardware."""

from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.checks.exchange import EXCHANGE
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.merging import check_failures, failing
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import FULL, HARDWARE_FAULT, QUICK

from ...fleet.drivers import fleet
from ...operations.failures import Failure
from ...operations.models import COMPLETED
from ...operations.playbooks import failures, play
from ...operations.workflows import Context
from ..contracts import Progress
from ..lifecycle import ACTIVE
from ..models import Cluster, Member
from ..software.configuring import keep_from_users_jobs, running_and_absent
from ..software.inventory import cluster_run
from . import evidence

FULL_SECONDS = 6 * 3600
_MEASURED_BETWEEN_NODES = {"ping", "iperf3", "nccl"}


def custom_check_seconds(members: list[Member]) -> int:
    """Return how long the operator's own checks may take on the slowest of these nodes."""
    return max((member.group.profile.custom_check_seconds for member in members), default=0)


def _was_measured_between_nodes(failed_checks: dict[str, Any]) -> bool:
    for check in failed_checks.values():
        for finding in check["findings"]:
            if finding["verdict"] == check["verdict"] and finding["check"] in _MEASURED_BETWEEN_NODES:
                return True
    return False


def _suspect_if_at_fault(cluster: Cluster, member: Member, checks: dict[str, Any], do_peers_pass: bool) -> None:
    """Hardware is suspect if a check says so, or if the node fails where identical nodes pass."""
    failed = failing(checks)
    failed.pop(EXCHANGE, None)  # which says nothing about the hardware
    is_hardware_fault = any(check["verdict"] == HARDWARE_FAULT for check in failed.values())
    if is_hardware_fault or (failed and do_peers_pass):
        fleet().report_suspicion(cluster.id, member.name, check_failures(failed), _was_measured_between_nodes(failed))


def _partner_for(context: Context, cluster: Cluster, members: list[Member]) -> list[Member]:
    """Return the node that takes part without being judged: the head node, or for a new head node any sound one."""
    running, _ = running_and_absent(context, cluster)
    others = [member for member in running if member.state == ACTIVE and member not in members]
    return [member for member in others if member.is_head or not member.may_be_dead][:1]


def check_nodes(context: Context, cluster: Cluster, members: list[Member]) -> list[Failure]:
    """A cluster of no tenant is there to be tested, and gets the full level."""
    level = QUICK if cluster.tenant_id else FULL
    bystanders = _partner_for(context, cluster, members)
    run = cluster_run(
        "check", cluster, bystanders + members, check_level=level, check_bystanders=list(map(str, bystanders))
    )
    if context.state(Progress).renewed:
        run.variables["check_is_reserved"] = True
    elif cluster.is_in_use:
        keep_from_users_jobs(run, members)
    run.timeout_seconds += custom_check_seconds(members) + (FULL_SECONDS if level == FULL else 0)
    outcomes = play(context, run)
    context.stop_if_cancelled()

    evidence.keep(context.operation, cluster, level, members, outcomes)
    passing_groups = {member.group_id for member in members if outcomes[member.name].status == COMPLETED}
    for member in members:
        checks = outcomes[member.name].results.get("checks", {})
        _suspect_if_at_fault(cluster, member, checks, do_peers_pass=member.group_id in passing_groups)
    return failures(outcomes.values())

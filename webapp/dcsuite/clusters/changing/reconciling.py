"""Finds what has drifted on a cluster's nodes from the declared state, and repairs it."""

from ...operations.lanes import Lane
from ...operations.models import Operation
from ...operations.playbooks import require_success
from ...operations.workflows import Context, StepKind, Workflow
from .. import requests
from ..contracts import Arguments
from ..models import Cluster, cluster_of
from ..planning import plan_for
from ..software import configuring, stacks
from ..software.scheduler import Drain, scheduler_of


def request_reconciling(cluster: Cluster, dry_run: bool) -> Operation:
    requests.require_idle(cluster)
    cluster.running_head()
    return requests.start(INSPECT if dry_run else RECONCILE, cluster)


def _reconcile(context: Context, check_mode: bool) -> None:
    cluster = cluster_of(context)
    planned = plan_for(cluster, Arguments(), distrusts_versions=True)
    others = {member.name for member in cluster.member_rows()} - set(planned.configure)
    outcomes = configuring.configure(context, cluster, check_mode=check_mode, silent=others)
    drift = {name: outcome.results["changes"] for name, outcome in outcomes.items() if outcome.results.get("changes")}
    context.operation.add_to_result("drift", drift)
    require_success(outcomes.values())

    # A shrink whose clean-up failed may have left nodes drained.
    resumed = scheduler_of(cluster).drain(context, Drain(check_mode=check_mode))
    if resumed.changes:
        head = cluster.running_head().name
        context.operation.add_to_result("drift", {head: drift.get(head, []) + resumed.changes})


def _find_drift(context: Context) -> None:
    _reconcile(context, check_mode=True)


def _repair_drift(context: Context) -> None:
    _reconcile(context, check_mode=False)


INSPECT = Workflow(
    "inspect_cluster", [StepKind("find_what_has_drifted", "Find what has drifted", _find_drift, Lane.TENANTS)]
)
RECONCILE = Workflow(
    "reconcile_cluster",
    [
        StepKind("repair_what_has_drifted", "Repair what has drifted", _repair_drift, Lane.TENANTS),
        StepKind("apply_the_templates", "Apply the templates", stacks.apply_again, Lane.TENANTS),
    ],
)

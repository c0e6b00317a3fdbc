"""Compares the records with the machines, and lifts the pause.

A backup can be older than the fleet. A node that the records call idle may hold a tenant's data by now, and one that
they give to a cluster may be another's. So a machine is believed only on proof: its BMC has seen no start since the
records were made, or it answers with the host key that its cluster gave it. The others are left alone until an
operator has looked at them.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..clusters.capacity import expiry
from ..clusters.lifecycle import ACTIVE, LEAVING
from ..clusters.models import Cluster, Member, NodeGroup
from ..clusters.software.inventory import cluster_run
from ..core import site
from ..core.database import db, tuples
from ..core.errors import Conflict
from ..fleet import sanitizing
from ..fleet.isolation import bindings
from ..fleet.lifecycle import DECOMMISSIONED, Purpose
from ..fleet.models import Hold, Machine, Node, lean_machine
from ..fleet.standing import Standing, changing_one
from ..fleet.statuses import read_statuses
from ..fleet.work import jobs
from ..fleet.work.models import Job, Work
from ..maintenance.restoring import doubt_all_windows
from ..operations import pause
from ..operations.lanes import Lane
from ..operations.models import COMPLETED, Operation, open_operation, open_operations
from ..operations.playbooks import play
from ..operations.workflows import Context, StepKind, Workflow, request_cancel
from ..volumes.requests import keep_all_recoverable

SUBJECT = "site"
LOGIN_SECONDS = 30
# What lifting the pause does to a machine that differs.
SET_ASIDE = "quarantine"
LEFT_ALONE = "maintenance"


@dataclass(frozen=True)
class _Seen:
    """One machine, as the records and its BMC have it."""

    machine: Machine
    node: Node | None
    status: Any  # what its BMC told, an error, or None if it was not asked
    is_busy: bool  # an operation was at work on it

    @property
    def power_state(self) -> str | None:
        return self.status["power_state"] if isinstance(self.status, dict) else None

    @property
    def is_idle(self) -> bool:
        return self.node is not None and self.node.is_idle


def request_comparison() -> Operation:
    if not pause.current():
        raise Conflict("the site is not paused, so its sweeps keep the records true")
    return open_operation(SUBJECT) or COMPARE.start(SUBJECT, ignores_pause=True)


def latest() -> Operation | None:
    """Return the latest comparison that was completed during the present pause."""
    paused = pause.current()
    if paused is None:
        return None
    completed = Operation.select().where(Operation.subject == SUBJECT, Operation.status == COMPLETED)
    return completed.where(Operation.created_at > paused.created_at).order_by(Operation.created_at.desc()).first()


def _interrupted() -> list[Operation]:
    return list(open_operations().where(Operation.subject != SUBJECT))


def _ids_of_busy_machines() -> set[str]:
    keys = [key for operation in _interrupted() for key in (operation.id, operation.subject)]
    held = Hold.select(Hold.machine).where(Hold.holder.in_(keys))
    at_work = Work.select(Work.machine)
    return {machine_id for query in (held, at_work) for (machine_id,) in tuples(query)} | set(keys)


def _prove_by_login(context: Context, running: Collection[str]) -> set[str]:
    """Return the members that answer with their cluster's host key."""
    proved: set[str] = set()
    seconds = min(LOGIN_SECONDS, site.settings.boot_timeout_seconds)
    for cluster in Cluster.select().where(Cluster.id.in_(NodeGroup.select(NodeGroup.cluster).join(Member))):
        members = [member for member in cluster.members(ACTIVE, LEAVING) if member.name in running]
        if members:
            run = cluster_run(
                "wait_for_cluster", cluster, members, wait_for_services=False, dcs_boot_timeout_seconds=seconds
            )
            outcomes = play(context, run, label=cluster.id, node_local=True)
            proved |= {name for name, outcome in outcomes.items() if outcome.status == COMPLETED}
    return proved


def _doubt(seen: _Seen) -> str | None:
    """Say what is in doubt about a machine that has not proved itself by a login."""
    machine = seen.machine
    node = seen.node
    if machine.maintenance:
        return "it was in maintenance, and may have been used since" if seen.is_idle else None
    if seen.is_busy:
        return "an operation was at work on it"
    is_claimed_unknown_to_us = seen.is_idle and seen.power_state is not None
    if machine.is_in_ironic and node and not (node.holder or node.erase_due_at or is_claimed_unknown_to_us):
        return None  # a sweep and each reservation compare it with Ironic, and neither erases what it finds
    if node is None or not (node.holder or node.is_idle or node.erase_due_at):  # nothing happens to it by itself
        return "it has been started" if (machine.power_state, seen.power_state) == ("Off", "On") else None
    if isinstance(seen.status, MetalError):
        return str(seen.status) if machine.is_in_ironic else f"its BMC does not answer: {seen.status}"
    if seen.power_state != "Off":
        return "it is running, and does not answer as that cluster's node" if node.holder else "it is running"
    if not (seen.status["last_reset_time"] and node.last_reset_time):
        return "it is off, and its BMC cannot show that it has not run since"
    return None if seen.status["last_reset_time"] == node.last_reset_time else "it is off, and has run since"


def _difference(seen: _Seen, doubt: str) -> dict[str, str]:
    recorded = f"{seen.node.state} {seen.node.holder or ''}".strip() if seen.node else seen.machine.state
    is_harmless = seen.is_idle and seen.power_state == "Off" and not seen.is_busy
    return {"recorded": recorded, "found": doubt, "consequence": SET_ASIDE if is_harmless else LEFT_ALONE}


def _look_at_all() -> list[_Seen]:
    machines = list(Machine.select(*lean_machine()).where(Machine.state != DECOMMISSIONED))
    touchable = [machine for machine in machines if not machine.maintenance]
    statuses = read_statuses(touchable)
    nodes = {node.get_id(): node for node in Node.select()}
    busy = _ids_of_busy_machines()
    return [_Seen(machine, nodes.get(machine.id), statuses.get(machine.id), machine.id in busy) for machine in machines]


def _compare(context: Context) -> None:
    everything = _look_at_all()
    may_run = {seen.machine.name for seen in everything if seen.status is not None and seen.power_state != "Off"}
    proved = _prove_by_login(context, may_run)
    context.stop_if_cancelled()
    differences = {}
    for seen in everything:
        doubt = None if seen.machine.name in proved else _doubt(seen)
        if doubt:
            differences[seen.machine.name] = _difference(seen, doubt)
    context.operation.add_to_result("differences", differences)
    interrupted = {operation.id: f"{operation.kind} of {operation.subject}" for operation in _interrupted()}
    context.operation.add_to_result("open_operations", interrupted)


def _leave_alone(standing: Standing, reason: str) -> None:
    """Put the machine in maintenance. Its node is condemned too, so that no erase follows when that ends."""
    standing.machine.maintenance = True
    standing.machine.last_error = reason
    standing.machine.is_started_by_us = False
    if standing.node:
        standing.condemn_hardware(reason)
        standing.leave_to_an_operator(reason)
    # It may be another tenant's by now, so it must never be put back into the segments that the backup knows.
    bindings.leave([standing.machine.id], is_for_good=False)
    if standing.work:
        jobs.fail(standing, jobs.IN_MAINTENANCE)
    if standing.hold.purpose == Purpose.NONE:
        standing.end_hold()


def _act_on(name: str, difference: dict[str, str], erase_idle_nodes: bool) -> None:
    reason = f"after the restore, {difference['found']}"
    with changing_one(Machine.get(name=name).id) as standing:
        if difference["consequence"] == LEFT_ALONE:
            _leave_alone(standing, reason)
        elif erase_idle_nodes and standing.hold.purpose == Purpose.MAINTENANCE:
            standing.owe_erase(reason)  # which begins when its window ends
        elif erase_idle_nodes and standing.work is None:
            sanitizing.begin_operations([standing], Job.RELEASE)
        else:
            standing.leave_to_an_operator(reason)


def lift(comparison_id: str | None, erase_idle_nodes: bool) -> None:
    with db.atomic():
        paused = pause.current()
        if paused is None:
            raise Conflict("the site is not paused")
        if paused.follows_a_restore:
            comparison = latest()
            if comparison is None or comparison.id != comparison_id:
                raise Conflict(
                    "the records come from a backup. Compare them with the machines (dcs pause compare), "
                    "read the differences, and give the latest comparison's id as comparison_id"
                )
            for operation in _interrupted():
                request_cancel(operation)
            for name, difference in comparison.result_part("differences").items():
                _act_on(name, difference, erase_idle_nodes)
            keep_all_recoverable()
            doubt_all_windows()
            expiry.warn_all_again()
        paused.delete_instance()


_COMPARE = StepKind(
    "compare_the_records_with_the_machines", "Compare the records with the machines", _compare, Lane.TENANTS
)
COMPARE = Workflow("compare_site", [_COMPARE])

"""The verdict on suspect hardware: the full checks on a fresh image, in a cluster of no tenant.

It starts by itself, a while after the node was erased. If the node does not pass, it waits for an operator.
"""

from dataclasses import dataclass
from datetime import timedelta

from ansible_collections.dcsuite.metal.plugins.module_utils.fabrics import ETHERNET

from ..clusters import lifetime, requests
from ..clusters.capacity.admission import can_lend_a_partner
from ..clusters.forming import membership, placement, steps
from ..clusters.lifecycle import ALLOCATING, CLUSTER, DELETING
from ..clusters.models import Cluster, NodeGroup, cluster_of
from ..core import typed_json
from ..core.database import Query, db, now
from ..core.errors import Conflict, DcsError
from ..core.guarding import guarded
from ..fleet import quarantine, sanitizing, staging
from ..fleet.driver import Offer
from ..fleet.drivers import fleet
from ..fleet.lifecycle import AVAILABLE, RESERVED, Purpose
from ..fleet.models import Machine, Node, has_our_bmc
from ..fleet.selection import Report
from ..fleet.standing import Standing, changing
from ..fleet.work.models import Job
from ..identity import audit
from ..images.models import STABLE, Image
from ..operations.failures import Cause, Failure, NodesFailed
from ..operations.lanes import Priority
from ..operations.models import Operation, open_operations
from ..operations.workflows import Context, StepKind, Workflow

MAX_AUTOMATIC_AT_ONCE = 4
MAX_ATTEMPTS_IN_A_DAY = 3
SWAP_KIND = "swap_part"  # of the operation that ends in a retest too


@dataclass(frozen=True)
class _Arguments:
    machine_id: str


class _NoFreePartner(Conflict):
    def __init__(self, node: Node) -> None:
        super().__init__(f"{node} needs a retest with a partner, and no other node of its profile is free")


def _suspect_of(operation: Operation) -> str:
    return typed_json.load(_Arguments, operation.arguments).machine_id


def machines_under_retest() -> set[str]:
    return {_suspect_of(one) for one in open_operations().where(Operation.kind.in_([RETEST.kind, SWAP_KIND]))}


def _free_partners(node: Node) -> Query | None:
    """Return the nodes that could be its partner, or None if it needs none or its profile has no other node at all."""
    machine = node.machine
    needs_partner = node.needs_partner or machine.onboarded_profile.interconnect != ETHERNET  # RDMA errors need traffic
    alike = Node.select(Node, Machine).join(Machine).where(Machine.profile == machine.profile, Machine.id != machine.id)
    if not needs_partner or not alike.exists():
        return None
    free = alike.where((Node.state == AVAILABLE) | Node.retest_at.is_null(False), ~Machine.maintenance)
    if not can_lend_a_partner(fleet().profile(machine.onboarded_profile.id)):
        free = free.where(Node.state != AVAILABLE)
    if not free.exists():
        raise _NoFreePartner(node)
    return free


def _machines_to_test(node: Node) -> list[Machine]:
    """Return the suspect, and a partner if it needs one.

    The nearest node that is erased will do as a partner, also another suspect.
    """
    machine = node.machine
    free = _free_partners(node)
    if free is None:
        return [machine]

    def preference(other: Node) -> tuple[bool, bool, str]:
        is_suspect = other.state != AVAILABLE
        is_in_another_unit = other.machine.unit_name != machine.unit_name
        return is_suspect, is_in_another_unit, other.machine.name

    return [machine, min(free, key=preference).machine]


def has_its_partner(node: Node) -> bool:
    """Say whether it needs none, or one is free."""
    try:
        _free_partners(node)
    except _NoFreePartner:
        return False
    return True


def record_cluster(node: Node, image: Image) -> Cluster:
    group = NodeGroup(name="retest", profile_id=node.machine.onboarded_profile.id, node_count=1, image=image)
    return requests.record_cluster([group], name=f"retest of {node}", shared_storage_quota_gib=1)


def _start(node: Node, image: Image) -> Operation:
    return RETEST.start(record_cluster(node, image).id, _Arguments(node.machine.id))


def _enrol(operation: Operation, machines: list[Machine]) -> None:
    cluster = Cluster.get_by_id(operation.subject)
    (group,) = cluster.node_groups
    group.change(node_count=len(machines))
    CLUSTER.move(cluster, ALLOCATING)
    offers = [Offer(machine.id, machine.name, machine.rack, machine.fabric_domain) for machine in machines]
    placed = [placement.Placed(group, offer) for offer in offers]
    membership.enrol(
        cluster, placed, placement.choose_head(placed, cluster.shared_storage_quota_gib, fleet().spare_gib)
    )


def image_for_retest(node: Node) -> Image:
    """Return the image on which a retest of the node would run, or refuse because there is none."""
    image = staging.wanted_image(node.machine.onboarded_profile)
    if image is None:
        raise Conflict(f"{node} needs a retest, and its profile's image has no version to run it on; build one")
    return image


def request_return(report: Report, retest: bool = False, accept_drift: bool = False) -> None:
    """An operator's way out of quarantine: erase and validate, and for suspect hardware the retest too.

    Call it in the transaction that accepts the request.
    """
    under_retest = machines_under_retest()
    drifted = quarantine.with_drift(report.machine_ids) if accept_drift else {}
    images = {}

    def check(standing: Standing) -> None:
        quarantine.require_node(standing)
        quarantine.require_unused(standing)
        quarantine.require_free_for(standing, Purpose.RELEASE)
        quarantine.require_ironics_consent(standing)
        if accept_drift and standing.machine.id not in drifted:
            raise Conflict(f"{standing} has no drift to accept")
        if standing.machine.id in under_retest:
            raise Conflict(f"{standing} is being retested; wait for that")
        if retest or standing.facts.suspicion:
            images[standing.machine.id] = image_for_retest(standing.facts)
            _free_partners(standing.facts)

    with changing(report.machine_ids) as standings:
        unsuspected = []
        admitted = report.admitted(standings, check)
        quarantine.allow_return(admitted)
        for standing in admitted:
            machine_id = standing.machine.id
            if accept_drift:  # what the operator has seen; a further change fails the validation again
                standing.machine.baseline = drifted[machine_id].latest_baseline
                report.explain(machine_id, "; ".join(drifted[machine_id].drift))
            if machine_id not in images:
                unsuspected.append(standing)
                continue
            standing.set_suspicion(standing.facts.suspicion or "an operator asked for one")
            operation = _start(standing.facts, images[machine_id])
            sanitizing.begin_erasing(standing, operation.subject, RETEST.begin_step(operation, _ERASE_FIRST))
            report.started(machine_id, operation.id)
        for machine_id, operation in sanitizing.begin_operations(unsuspected, Job.RELEASE).items():
            report.started(machine_id, operation.id)


def _start_if_possible(node: Node) -> bool:
    image = staging.wanted_image(node.machine.onboarded_profile)
    if not node.retest_at or image is None or image.state != STABLE:  # it may have become a partner just now
        return False
    try:
        machines = _machines_to_test(node)
    except _NoFreePartner:
        return False
    operation = _start(node, image)
    _enrol(operation, machines)
    audit.by_system("retest_node", f"/v1/nodes/{node.machine.id}", operation_id=operation.id)
    return True


def start_due_retests() -> None:
    due = list(Node.select().where(Node.retest_at <= now()).order_by(Node.retest_at))
    under_retest = machines_under_retest() if due else set()
    for node in due:
        if len(under_retest) < MAX_AUTOMATIC_AT_ONCE and node.get_id() not in under_retest:
            with guarded(f"starting the retest of {node}"), db.atomic():
                if _start_if_possible(node.fresh()):
                    under_retest.add(node.get_id())


def _erase_first(context: Context) -> None:
    """An operator's request has begun this erase. A retest that starts by itself has a clean node, and none."""
    sanitizing.await_sanitizing(context, context.operation.subject)


def _reserve(context: Context) -> None:
    with db.atomic():
        if cluster_of(context).member_rows().exists():
            return
        node = Node.get_or_none(machine=_suspect_of(context.operation))
        if node is None:
            raise DcsError("the machine has been decommissioned")
        if not node.retest_at:
            raise NodesFailed([Failure(str(node), Cause.TASK_FAILED, node.reason or node.state)])
        _enrol(context.operation, _machines_to_test(node))
        result = {part: said for part, said in context.operation.result.items() if part != "quarantined"}
        context.operation.change(result=result)  # its quarantine was only on the way here


def _was_kept_from_us_by_ironic(operation: Operation, name: str) -> bool:
    """Say whether Ironic was away, or had given the node to somebody else, before anything was done to it."""
    is_untouched = Node.select().join(Machine).where(Machine.name == name, ~has_our_bmc(), Node.state == RESERVED)
    return operation.failed_because_of(name) and is_untouched.exists()


def _deserves_another_retest(operation: Operation, name: str) -> bool:
    """Say whether the cause lay elsewhere, such as in its partner or the image store, and attempts are left."""
    if operation.cancel_requested:
        return False
    if _was_kept_from_us_by_ironic(operation, name):
        return True
    if operation.failed_because_of(name):
        return False
    recent = Operation.select().where(Operation.kind == RETEST.kind, Operation.created_at > now() - timedelta(days=1))
    return sum(_suspect_of(other) == _suspect_of(operation) for other in recent) < MAX_ATTEMPTS_IN_A_DAY


def _record_verdict(context: Context) -> None:
    operation = context.operation
    fleet().call_off(context)
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.state == DELETING:
            return
        for member in cluster.members():
            is_the_suspect = member.machine_id == _suspect_of(operation)
            if not operation.reason:
                fleet().report_suspicion(cluster.id, member.name, None)
            elif is_the_suspect and not (member.node.is_blamed or _deserves_another_retest(operation, member.name)):
                fleet().report_fault(cluster.id, member.name, f"it did not pass its retest: {operation.reason}")
        CLUSTER.move(cluster, DELETING)


def _report(context: Context) -> None:
    quarantined = context.operation.result_part("quarantined")
    NodesFailed.raise_for([Failure(name, Cause.TASK_FAILED, why) for name, why in quarantined.items()])


_ERASE_FIRST = StepKind("erase_and_validate_the_node", "Erase and validate the node", _erase_first)
END = [StepKind("record_the_verdict", "Record the verdict", _record_verdict), *lifetime.END]
TEST = [StepKind(steps.RESERVE.key, steps.RESERVE.title, _reserve), *steps.BOOT, *steps.JOIN]
REPORT = StepKind("report_the_outcome", "Report the outcome", _report)
RETEST = Workflow("retest", [_ERASE_FIRST, *TEST, *END, REPORT], END, priority=Priority.BACKGROUND)

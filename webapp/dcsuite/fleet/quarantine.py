"""Taking an idle node out of the pool, and the guards on what an operator may start for a machine."""

from collections.abc import Iterable

from ..core.database import tuples, where_in
from ..core.errors import Busy, Conflict, NotFound
from ..operations.models import Operation, occupant, occupied_subjects, open_operation
from .firmware.models import Flash, allow_another_flash
from .lifecycle import FOR_A_CLUSTER, FOR_CLEANING, HOLD, IRONIC_OBJECTIONS, Hardware, IronicStatus, Purpose
from .models import Hold, Machine, Node
from .selection import Report, report_on
from .standing import Standing, changing
from .work.models import Work


def find_node(key: str) -> Node:
    machine = Machine.find(key)
    node = Node.get_or_none(machine=machine)
    if node is None:
        raise NotFound(f"the machine {machine} is not a node yet; onboard it first")
    return node


def user_of(machine: Machine) -> str | None:
    """Return the id of an operation that is at work on the machine, or on the cluster that has it."""
    work = Work.get_or_none(machine=machine)
    if work:
        return str(work.operation_id)
    hold = Hold.get_or_none(machine=machine)
    operation = open_operation(machine.id)
    if operation is None and hold and hold.holder:
        operation = occupant(hold.holder)
    return operation.id if operation else None


def users_of_all() -> dict[str, str]:
    """Return what `user_of` would, by id, for each machine that has one. It has other subjects' ids too."""
    by_subject = dict(tuples(occupied_subjects().select_extend(Operation.id)))
    holds = tuples(Hold.select(Hold.machine, Hold.holder).where(Hold.holder.is_null(False)))
    through_holders = {machine_id: by_subject[holder] for machine_id, holder in holds if holder in by_subject}
    return through_holders | by_subject | dict(tuples(Work.select(Work.machine, Work.operation_id)))


def require_unused(standing: Standing) -> None:
    hold = standing.hold
    if standing.node and hold.purpose in (*FOR_A_CLUSTER, *FOR_CLEANING):
        state = standing.node.state
        raise Conflict(f"{standing} is {state}, held by {hold.holder}. Wait for that, or delete that cluster")
    if standing.work:
        raise Busy(f"the operation {standing.work.operation_id} is using {standing}; wait for it, or cancel it")


def require_no_maintenance(standing: Standing) -> None:
    if standing.machine.maintenance:
        raise Conflict(f"{standing} is in maintenance, so it is left alone. End that first")


def require_our_bmc(machine: Machine, what_ironic_does: str) -> None:
    """The second argument completes the words "Ironic manages NAME, and"."""
    if machine.is_in_ironic:
        raise Conflict(f"Ironic manages {machine}, and {what_ironic_does}")


def require_ironics_consent(standing: Standing) -> None:
    """Refuse to erase a node that Ironic has for somebody else, or would not clean."""
    status = standing.facts.ironic_status
    if standing.facts.is_kept_by_ironic and status != IronicStatus.LEFT_DEPLOYED:
        raise Conflict(f"{standing} is left alone, since {IRONIC_OBJECTIONS[status]}. Once that has passed, ask again")


def require_node(standing: Standing) -> None:
    if standing.node is None:
        raise NotFound(f"the machine {standing} is not a node yet; onboard it first")


def quarantine_nodes(report: Report, reason: str) -> None:
    """Keep the nodes out of the pool until an operator has them erased."""
    with changing(report.machine_ids) as standings:
        for standing in standings:
            with report.refusing(standing.machine.id):
                require_node(standing)
                require_unused(standing)
                if (standing.facts.hardware, standing.facts.hardware_note) == (Hardware.FAULTY, reason):
                    report.unchanged(standing.machine.id)
                standing.give_hardware_another_chance()  # so that the operator's reason takes the place of any other
                standing.condemn_hardware(reason)
                if not standing.machine.is_started_by_us:  # a released node that still runs must be powered off even so
                    standing.facts.erase_due_at = None


def quarantine_node(key: str, reason: str) -> Node:
    report = report_on(key)
    quarantine_nodes(report, reason)
    report.raise_first_refusal()
    return find_node(key)


def require_free_for(standing: Standing, purpose: Purpose) -> None:
    """Refuse to take a machine that the operator has, by its flag or by an open maintenance window."""
    require_no_maintenance(standing)
    if standing.hold.purpose == Purpose.MAINTENANCE:
        raise Conflict(f"the maintenance window of {standing} is open, so it is left alone. End that first")
    HOLD.require(standing, standing.hold.purpose, purpose)


def with_drift(machine_ids: Iterable[str]) -> dict[str, Machine]:
    """Return those of the machines that have drifted, by id."""
    columns = Machine.id, Machine.baseline, Machine.latest_baseline
    return {one.id: one for one in where_in(Machine.select(*columns), Machine.id, machine_ids) if one.drift}


def allow_return(standings: list[Standing]) -> None:
    """Clear what kept nodes in quarantine, for an operator who sends them on their way back."""
    for standing in standings:
        standing.give_hardware_another_chance()
        standing.facts.unexplained_starts = 0
    flashed = tuples(Flash.select(Flash.machine).where(Flash.failure.is_null(False)).distinct())
    for (machine_id,) in where_in(flashed, Flash.machine, [standing.machine.id for standing in standings]):
        allow_another_flash(machine_id)

"""Takes a cluster's nodes through their windows: drained, swapped or updated, and back.

Each function looks at the records and takes the one next step, so all of them can run at any time and again.
"""

from ..clusters import credits, requests
from ..clusters.changing import power
from ..clusters.contracts import Arguments
from ..clusters.credits import Credit, CreditCause
from ..clusters.models import Member
from ..clusters.outages import DRAINED, DRAINING, OVER, RETURNING, SWAPPING, UPDATING, Outage, mark_drained, move_all
from ..core.bulk import insert_all, save_all
from ..core.database import batches, now, tuples, where_in
from ..fleet.driver import OFF, ON
from ..fleet.drivers import fleet
from ..fleet.models import Machine
from ..fleet.windows import keeping
from ..operations.models import FAILED, OPEN, Operation, occupant
from . import firmware, news, swapping
from .situation import Situation


def _end(situation: Situation, outages: list[Outage]) -> None:
    move_all(outages, OVER, ended_at=now())
    situation.outages = [outage for outage in situation.outages if outage.state != OVER]


def _begin(situation: Situation) -> None:
    known = {outage.allocation_id for outage in situation.outages}
    begun = [
        Outage(
            cluster=situation.cluster,
            allocation_id=allocation_id,
            machine_id=member.machine_id,
            window_id=situation.open_windows(member.machine_id)[0].id,
            name=member.name,
            hostname=member.hostname,
            is_to_run=member.node.intended_power == ON,
        )
        for allocation_id, member in situation.members.items()
        if allocation_id not in known and situation.open_windows(member.machine_id)
    ]
    insert_all(begun)
    situation.outages += begun


def _end_those_that_left(situation: Situation) -> None:
    gone = [outage for outage in situation.outages if outage.allocation_id not in situation.members]
    swapped = [outage for outage in gone if outage.state == SWAPPING and situation.cluster.is_in_use]
    move_all(swapped, SWAPPING, is_swapped=True)
    news.swapped(situation.cluster, swapped)
    _end(situation, gone)


def _keep_in_the_cluster(situation: Situation, outages: list[Outage], why: str) -> None:
    for outage in outages:
        outage.why_not_swapped = why
    save_all(outages)
    news.not_swapped(situation.cluster, outages, why)


def _conclude_updates(outages: list[Outage], operation: Operation) -> None:
    """The head node comes last, so it is not updated after a failure on another."""
    reasons = operation.result_part("failed")
    for outage in outages:
        if outage.name in reasons:
            outage.firmware_failure = reasons[outage.name]
        elif operation.status == FAILED and (outage.stops_cluster or not reasons):
            outage.firmware_failure = "its update was called off"
    move_all(outages, DRAINED, has_tried_firmware=True)


def _check_soon(situation: Situation, outages: list[Outage]) -> None:
    """Somebody has had their hands in them."""
    for some in batches(situation.member_of(outage).id for outage in outages if outage.is_to_run):
        Member.update(alarmed_at=now()).where(Member.id.in_(some)).execute()


def _conclude_operations(situation: Situation) -> None:
    """A node that does not come back is a fault like any other from here on."""
    busy = [outage for outage in situation.outages if outage.state in (SWAPPING, UPDATING, RETURNING)]
    ended = Operation.select().where(Operation.status.not_in(OPEN))
    for operation in where_in(ended, Operation.id, {outage.operation_id for outage in busy}):
        own = [outage for outage in busy if outage.operation_id == operation.id]
        if own[0].state == SWAPPING:
            move_all(own, DRAINED)
            _keep_in_the_cluster(situation, own, f"the operation {operation.id}, which was to swap it, has failed")
        elif own[0].state == UPDATING:
            _conclude_updates(own, operation)
        else:
            _check_soon(situation, own)
            _end(situation, own)


def _rule_out_swaps(situation: Situation) -> None:
    obstacles = swapping.obstacles(situation)
    for why in set(obstacles.values()):
        _keep_in_the_cluster(situation, [outage for outage in obstacles if obstacles[outage] == why], why)


def _drain_all_for_the_head(situation: Situation) -> None:
    for outage in (*situation.in_state(DRAINING), *situation.in_state(DRAINED)):
        is_to_stay = situation.open_windows(outage.machine_id) and not situation.is_to_be_swapped(outage)
        if situation.member_of(outage).is_head and is_to_stay and not outage.stops_cluster:
            move_all([outage], DRAINING, stops_cluster=True)


def _count_as_drained_what_is_off(situation: Situation) -> None:
    """Without its head node, a cluster runs no job anywhere."""
    off = [member for member in situation.members.values() if member.node.observed_power == OFF]
    is_head_off = any(member.is_head for member in off)
    names = {member.name for member in off}
    mark_drained([outage for outage in situation.draining() if is_head_off or outage.name in names])


def _are_at_rest(situation: Situation, outages: list[Outage]) -> list[Outage]:
    """Leave out those that other work is using, and those that the operator has marked for maintenance."""
    marked = tuples(Machine.select(Machine.id).where(Machine.maintenance))
    left_alone = {key for (key,) in where_in(marked, Machine.id, [outage.machine_id for outage in outages])}
    return [
        outage
        for outage in outages
        if not (outage.machine_id in left_alone or outage.name in situation.being_reimaged)
        if not situation.member_of(outage).node.used_by
    ]


def _switch(situation: Situation, outages: list[Outage], action: str) -> None:
    if outages:
        arguments = Arguments(nodes=[outage.name for outage in outages])
        operation = requests.start(power.WORKFLOWS[action], situation.cluster, arguments)
        move_all(outages, RETURNING, operation_id=operation.id)


def _bring_back(situation: Situation) -> None:
    """The operation that starts them keeps the sweep from judging them, so their windows can let go at once."""
    idle = [*situation.in_state(DRAINING), *situation.in_state(DRAINED)]
    due = _are_at_rest(situation, [outage for outage in idle if not situation.open_windows(outage.machine_id)])
    to_run = [outage for outage in due if outage.is_to_run]
    stopped = [outage for outage in due if not outage.is_to_run]
    fleet().intend_power(situation.cluster.id, [outage.name for outage in stopped], OFF)
    _switch(situation, to_run, "start")
    _switch(situation, [one for one in stopped if situation.member_of(one).node.observed_power == ON], "stop")
    _end(situation, [outage for outage in stopped if outage.state != RETURNING])
    keeping.let_go(outage.machine_id for outage in due)


def _swap(situation: Situation) -> None:
    candidates = [outage for outage in situation.in_state(DRAINED) if situation.is_to_be_swapped(outage)]
    if not candidates:
        return
    chosen, without_a_spare = swapping.choose(situation, _are_at_rest(situation, candidates))
    _keep_in_the_cluster(situation, without_a_spare, swapping.NO_SPARE)
    if chosen:
        move_all(chosen, SWAPPING, operation_id=swapping.start(situation, chosen).id)
    _drain_all_for_the_head(situation)


def _update_firmware(situation: Situation) -> None:
    staying = [outage for outage in situation.in_state(DRAINED) if not situation.is_to_be_swapped(outage)]
    due = _are_at_rest(situation, list(filter(situation.is_to_be_updated, staying)))
    if due:
        move_all(due, UPDATING, operation_id=firmware.start(situation.cluster, due).id)


def _follow_credits(situation: Situation) -> None:
    """A tenant does not pay for a node from when it is drained until it is back."""
    drained = [outage for outage in situation.outages if outage.drained_at]
    is_all_out = any(outage.stops_cluster and outage.state != DRAINING for outage in drained)
    out = set(situation.members) if is_all_out else {outage.allocation_id for outage in drained}
    is_open = (Credit.cause == CreditCause.MAINTENANCE) & Credit.ended_at.is_null()
    open_credits = Credit.select(Credit.allocation_id).where(Credit.cluster == situation.cluster, is_open)
    credited = {key for (key,) in tuples(open_credits)}
    credits.end(credited - out, CreditCause.MAINTENANCE)
    members = [situation.members[key] for key in sorted(out - credited)]
    credits.begin(situation.cluster, members, CreditCause.MAINTENANCE, "it was out for planned maintenance")


def may_move_on(situation: Situation) -> bool:
    return bool(situation.outages) or any(situation.open_windows(seat.machine_id) for seat in situation.seats)


def move_on(situation: Situation) -> None:
    """Call it in the transaction that read the situation."""
    cluster = situation.cluster
    _end_those_that_left(situation)
    if cluster.is_in_use:
        _conclude_operations(situation)
        _begin(situation)
        _rule_out_swaps(situation)
        _drain_all_for_the_head(situation)
        _count_as_drained_what_is_off(situation)
        for start_an_operation in (_bring_back, _swap, _update_firmware):
            if not occupant(cluster.id):
                start_an_operation(situation)
    _follow_credits(situation)

"""Takes a cluster's nodes through their windows: drained, swapped or updated, and back.

Each function looks at the records and takes the one next step, so all of them can run at any time and again.
"""

from ..clusters import requests
from ..clusters.changing import power
from ..clusters.contracts import Arguments
from ..clusters.models import Member
from ..clusters.outages import DRAINED, DRAINING, OVER, RETURNING, SWAPPING, UPDATING, Outage, mark_drained, move_all
from ..core.bulk import insert_all, save_all
from ..core.database import batches, now, tuples, where_in
from ..fleet.driver import OFF, ON
from ..fleet.drivers import fleet
from ..fleet.models import Machine
from ..fleet.windows import keeping
from ..operations.models import FAILED, OPEN, Operation, occupant
from . import crediting, firmware, news, swapping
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


def _ended_operations(situation: Situation) -> dict[Operation, list[Outage]]:
    """Return each operation that has ended, with the outages that wait for it."""
    busy = [outage for outage in situation.outages if outage.state in (SWAPPING, UPDATING, RETURNING)]
    ended = Operation.select().where(Operation.status.not_in(OPEN))
    return {
        operation: [outage for outage in busy if outage.operation_id == operation.id]
        for operation in where_in(ended, Operation.id, {outage.operation_id for outage in busy})
    }


def _conclude_operations(situation: Situation) -> None:
    """A node that does not come back is a fault like any other from here on."""
    for operation, own in _ended_operations(situation).items():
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


def _draining_and_off(situation: Situation) -> list[Outage]:
    """Return those that need no word from Slurm. Without its head node, a cluster runs no job anywhere."""
    draining = situation.draining()
    if not draining:
        return []
    off = {name for name, node in fleet().observe(situation.cluster.id).items() if node.observed_power == OFF}
    is_head_off = any(seat.is_head and seat.name in off for seat in situation.seats)
    return [outage for outage in draining if is_head_off or outage.name in off]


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


def _has_a_next_step(situation: Situation, outage: Outage) -> bool:
    if not situation.open_windows(outage.machine_id):
        return outage.state in (DRAINING, DRAINED)
    return outage.state == DRAINED and (situation.is_to_be_swapped(outage) or situation.is_to_be_updated(outage))


def may_move_on(situation: Situation) -> bool:
    """Say whether `move_on` could find something to do. It needs no write lock, and as a rule it finds nothing."""
    seated = {seat.machine_id for seat in situation.seats}
    out = {outage.machine_id for outage in situation.outages}
    if out - seated or any(map(situation.open_windows, seated - out)):
        return True
    if _ended_operations(situation) or _draining_and_off(situation):
        return True
    has_next_steps = any(_has_a_next_step(situation, outage) for outage in situation.outages)
    return has_next_steps and not occupant(situation.cluster.id)


def move_on(situation: Situation) -> None:
    """Call it in the transaction that read the situation."""
    cluster = situation.cluster
    _end_those_that_left(situation)
    if cluster.is_in_use:
        _conclude_operations(situation)
        _begin(situation)
        _rule_out_swaps(situation)
        _drain_all_for_the_head(situation)
        mark_drained(_draining_and_off(situation))
        for start_an_operation in (_bring_back, _swap, _update_firmware):
            if not occupant(cluster.id):
                start_an_operation(situation)
    crediting.follow(situation)

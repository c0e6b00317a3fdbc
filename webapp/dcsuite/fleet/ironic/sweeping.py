"""Lists the nodes of each profile's resource class, and brings our facts in line with them.

It costs a request for each thousand nodes. A node that the lists lack is asked for by itself, and counts as gone only
if Ironic then says so. While many are lacking not even that counts, since a login that may see less is likelier.
"""

from datetime import datetime, timedelta

from ...core.database import batches, db, now, tuples
from ...core.guarding import guarded
from ...operations.models import FAILED, NodeProgress, Operation, Step
from .. import sanitizing
from ..driver import OFF, ON
from ..lifecycle import DECOMMISSIONED, IRONIC_OBJECTIONS, Disks, Driver, Hardware, IronicStatus, Purpose
from ..models import IronicSweep, Machine, Node, Profile
from ..standing import Standing, changing
from ..sweep import BREAKER_SHARE, generations_of_settled_nodes, power_alert
from ..work.models import Job
from . import api, image_offers, intake, judging, nodes
from .api import IronicError, NoSuchNode
from .nodes import CLEANING, IronicNode

Readings = dict[str, IronicNode | None]  # by machine, with None for a node that is gone
_MAX_ASKED_ALONE = 64
_MACHINES_IN_A_TRANSACTION = 200
_PAUSE_AFTER_A_FAILED_VISIT = timedelta(minutes=5)
_TAKEN = "it has been taken from this cluster in Ironic"


def _judge_member(standing: Standing, node: IronicNode | None) -> None:
    facts = standing.facts
    alert: str | None
    if node is None:
        status, alert = IronicStatus.GONE, IRONIC_OBJECTIONS[IronicStatus.GONE]
    elif not (node.is_claimed_by_us and node.is_deployed):
        status, alert = IronicStatus.ELSEWHERE, _TAKEN
    elif node.is_in_maintenance:
        status, alert = IronicStatus.OK, IRONIC_OBJECTIONS[IronicStatus.MAINTENANCE]
    else:
        status, alert = IronicStatus.OK, power_alert(facts, node.power == ON, node.power == OFF)
    if (status, alert) != (facts.ironic_status, facts.alert):
        facts.ironic_status = status
        facts.alert = alert


def _has_failed_lately(machine: Machine) -> bool:
    """Say whether a visit has, as each does while our login may not read a node's history."""
    is_recent = NodeProgress.finished_at > now() - _PAUSE_AFTER_A_FAILED_VISIT
    own = NodeProgress.select().join(Step).join(Operation).where(Operation.subject == machine.id)
    return bool(own.where(NodeProgress.playbook == Job.VALIDATE, NodeProgress.status == FAILED, is_recent).exists())


def _judge_unheld(standing: Standing, node: IronicNode, profiles: dict[str, Profile]) -> bool:
    """Return whether it needs a visit, which reads its history and gives a claim back that has leaked."""
    facts = standing.facts
    machine = standing.machine
    of_its_class = next((one for one in profiles.values() if one.resource_class == node.resource_class), None)
    if of_its_class and of_its_class.id != machine.profile_id and facts.attachment is None:
        machine.profile = of_its_class
    status_before = facts.ironic_status
    judging.record_status(standing, node, profiles[str(machine.profile_id)].resource_class)
    if facts.erase_due_at or node.is_deployed or node.state in CLEANING:
        return False
    is_free = facts.ironic_status == IronicStatus.OK
    if is_free and status_before != IronicStatus.OK:
        return True
    is_clean = facts.disks != Disks.DIRTY
    has_news = facts.ironic_judged_at != node.changed_at
    awaits_validation = is_free and (has_news or (is_clean and facts.hardware == Hardware.UNPROVED))
    may_have_leaked = node.is_claimed_by_us and (is_clean or has_news)
    return (awaits_validation or may_have_leaked) and not _has_failed_lately(machine)


def _judge(standings: list[Standing], readings: Readings) -> None:
    profiles = {profile.id: profile for profile in Profile.select().where(Profile.driver == Driver.IRONIC)}
    to_visit = []
    for standing in standings:
        node = readings[standing.machine.id]
        if node:
            judging.record_power(standing, node)
            if node.boot_disk_gib != standing.machine.boot_disk_gib:
                standing.machine.boot_disk_gib = node.boot_disk_gib
        if standing.hold.purpose == Purpose.CLUSTER:
            _judge_member(standing, node)
        elif node is None:
            standing.facts.ironic_status = IronicStatus.GONE
        elif _judge_unheld(standing, node, profiles):
            to_visit.append(standing)
            sanitizing.forget_earlier_attempt(standing.machine.id)
    sanitizing.begin_operations(to_visit, Job.VALIDATE)


def _record(readings: Readings, before: dict[str, int], began_at: datetime) -> None:
    """A node is judged only if nothing has happened to it since the sweep began."""
    with db.atomic():
        switched = Machine.select(Machine.id).where(Machine.id.in_(list(readings)), Machine.last_seen_at > began_at)
        after = generations_of_settled_nodes(list(readings.keys() - {key for (key,) in tuples(switched)}))
        with changing(key for key, generation in after.items() if before.get(key, 0) == generation) as standings:
            _judge(standings, readings)


def _read(found: dict[str, IronicNode], result: IronicSweep) -> Readings:
    columns = Machine.id, Machine.ironic_id, Node.ironic_status
    ours = Machine.select(*columns).join(Node).where(Machine.ironic_id.is_null(False), Machine.state != DECOMMISSIONED)
    readings: Readings = {}
    lacking = {}
    for machine_id, node_id, status in tuples(ours):
        if node_id in found:
            readings[machine_id] = found[node_id]
        elif status not in (IronicStatus.GONE, IronicStatus.OTHER_CLASS):
            lacking[machine_id] = node_id
    asked = list(lacking)[:_MAX_ASKED_ALONE]
    answers = dict(zip(asked, api.ask_each([lacking[key] for key in asked], nodes.read), strict=True))
    readings |= {machine_id: answer for machine_id, answer in answers.items() if isinstance(answer, IronicNode)}
    result.lacking = len(lacking.keys() - readings.keys())
    result.breaker_open = result.lacking >= 2 and result.lacking > BREAKER_SHARE * (result.lacking + len(readings))
    if not result.breaker_open:
        readings |= {machine_id: None for machine_id, answer in answers.items() if isinstance(answer, NoSuchNode)}
    return readings


def _sweep(classes: list[str], result: IronicSweep) -> None:
    began_at = now()
    settled = generations_of_settled_nodes()
    found = {node.id: node for resource_class in classes for node in nodes.listed(resource_class=resource_class)}
    result.left_out = intake.take_in(found)
    readings = _read(found, result)
    for some in batches(readings, _MACHINES_IN_A_TRANSACTION):
        with guarded("recording a sweep of Ironic"):
            _record({machine_id: readings[machine_id] for machine_id in some}, settled, began_at)


def sweep_ironic() -> None:
    image_offers.withdraw_unused()
    classes = [str(profile.resource_class) for profile in Profile.select().where(Profile.driver == Driver.IRONIC)]
    earlier = IronicSweep.select().first()
    if not (classes or earlier):
        return
    result = IronicSweep()
    try:
        _sweep(classes, result)
    except IronicError as error:
        result.error = error.in_full
    if earlier and earlier.is_troubled and result.is_troubled:
        result.created_at = earlier.created_at
    with db.atomic():
        IronicSweep.delete().execute()
        if classes:
            result.save(force_insert=True)

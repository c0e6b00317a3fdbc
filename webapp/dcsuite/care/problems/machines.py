"""Machines that have failed, BMCs that do not answer or report trouble, and nodes that are kept out of the pool."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from ...core.database import Condition, now, tuples
from ...fleet import history
from ...fleet.lifecycle import (
    AVAILABLE,
    DECOMMISSIONED,
    ERROR,
    IN_CLUSTER,
    MAINTENANCE,
    QUARANTINE,
    REGISTERED,
    ROUTINE_IN_IRONIC,
    WAITS_FOR_AN_OPERATOR,
    Disks,
    Hardware,
    IronicStatus,
)
from ...fleet.models import MISSES_UNTIL_GONE, Machine, Node, is_the_operators
from ...identity.access import Caller
from . import members
from .problem import Button, Problem, Subject, dcs, machine_subject, sentence

_COLUMNS = (
    *(Machine.id, Machine.name, Machine.state, Machine.created_at, Machine.last_error, Machine.maintenance),
    *(Machine.missed_polls, Machine.bmc_error, Machine.bmc_refused_at, Machine.last_seen_at),
    *(Machine.health, Machine.health_cause),
)
# A quarantine lasts through attempts to leave it, until one of these.
_IN_SERVICE = (AVAILABLE, IN_CLUSTER, MAINTENANCE)
_HEALTH_WARNING = "health_warning"
_ROUTINE_ERASE_BEGINS_WITHIN = timedelta(minutes=10)


def _subject(machine: Machine) -> Subject:
    return machine_subject(machine.id, machine.name)


def _failed_machines() -> Iterator[Problem]:
    is_unreadable = (Machine.state == REGISTERED) & Machine.last_error.is_null(False)
    machines = list(Machine.select(*_COLUMNS).where((Machine.state == ERROR) | is_unreadable))
    onsets = history.onsets(ERROR, [machine.id for machine in machines])
    for machine in machines:
        if machine.state == ERROR:
            what = f"The last attempt has failed: {machine.last_error}"
            since = onsets.get(machine.id)
            advice = "Mend the cause and onboard it again, which erases its disks. Or else decommission it."
            command = dcs("machine", "onboard", machine.name)
        else:
            what = f"Its hardware could not be read: {machine.last_error}"
            since = machine.created_at
            advice = "Correct its settings."
            command = dcs("machine", "show", machine.name)
        yield Problem("machine_error", _subject(machine), sentence(what), since, advice, command)


def _bmc_problem(machine: Machine, unhealthy_since: datetime | None) -> Problem:
    subject = _subject(machine)
    last_answer = machine.last_seen_at or machine.created_at
    if machine.bmc_refused_at:
        advice = "Store the password that the BMC has. The refused one is tried once an hour, so as to lock no account."
        command = dcs("machine", "update", machine.name, "--new-bmc-password")
        return Problem("bmc_refuses_login", subject, "Its BMC refuses our login.", last_answer, advice, command)
    if machine.missed_polls >= MISSES_UNTIL_GONE:
        what = sentence(f"Its BMC does not answer: {machine.bmc_error}")
        advice = "Check the BMC's power, cable, address and certificate. This clears by itself once it answers."
        return Problem("bmc_silent", subject, what, last_answer, advice, dcs("machine", "show", machine.name))
    advice = "Read its event log and have the part repaired. This clears by itself once the BMC reports it healthy."
    command = dcs("machine", "history", machine.name, "--kind", history.Kind.BMC_LOG)
    if machine.health == "Warning":
        what = "Its BMC warns of its health. It stays in service."
        return Problem(_HEALTH_WARNING, subject, what, unhealthy_since, advice, command)
    what = sentence(f"Its BMC reports critical health: {machine.health_cause or 'it names no part'}")
    return Problem("health_critical", subject, what, unhealthy_since, advice, command)


def _bmc_problems(caller: Caller) -> list[Problem]:
    """A node in a cluster is its tenant's problem too, and one in critical health can be replaced."""
    is_watched = (Machine.state != DECOMMISSIONED) & ~is_the_operators()
    has_trouble = members.has_bmc_trouble() | Machine.bmc_refused_at.is_null(False) | (Machine.health == "Warning")
    machines = list(Machine.select(*_COLUMNS).where(is_watched, has_trouble))
    if not machines:
        return []
    onsets = history.onsets(history.CRITICAL, [machine.id for machine in machines if machine.health == "Critical"])
    onsets |= history.onsets(history.WARNED, [machine.id for machine in machines if machine.health == "Warning"])
    seats = {seat.machine_id: seat for seat in members.seats(is_watched & has_trouble)}
    problems = []
    for machine in machines:
        problem = _bmc_problem(machine, onsets.get(machine.id))
        seat = seats.get(machine.id)
        if seat:
            problem = replace(problem, tenant_id=seat.tenant_id, cluster_id=seat.cluster_id)
        if seat and problem.kind == "health_critical":
            problem = members.with_replacing_by_an_operator(problem, seat, caller)
        problems.append(problem)
    return problems


def _quarantine_problem(node: Node, since: datetime | None) -> Problem:
    machine = node.machine
    what = sentence(f"It is in quarantine: {node.reason}")
    sanitize = dcs("node", "sanitize", machine.name)
    erases = f"This erases every disk of {machine.name}, and validates it."
    button = Button("Sanitize", f"/v1/nodes/{machine.id}/sanitize", erases)

    def problem(kind: str, advice: str, command: str, button: Button | None = None) -> Problem:
        return Problem(kind, _subject(machine), what, since, advice, command, button)

    if node.hardware == Hardware.DRIFTED:
        advice = "Undo the change and sanitize it. If the change is your own, accept it."
        question = f"What has changed becomes the new record of {machine.name}, and its disks are erased."
        accept = Button("Accept drift", f"/v1/nodes/{machine.id}/accept-drift", question)
        return problem("node_drifted", advice, dcs("node", "accept-drift", machine.name), accept)
    if node.erase_due_at:
        advice = "Its disks may hold a tenant's data. Mend the cause; the erase is then tried again by itself."
        return problem("erase_owed", advice, sanitize, button)
    if node.ironic_status == IronicStatus.LEFT_DEPLOYED:
        advice = "Find out what runs on it. If that is a cluster of ours that the records have lost, sanitize it."
        return problem("node_quarantined", advice, sanitize, button)
    if node.ironic_status and node.may_return:
        advice = "Look into that in Ironic. It returns by itself once Ironic has it available and cleaned."
        return problem("node_quarantined", advice, dcs("machine", "history", machine.name))
    if node.retest_at:
        advice = "A retest starts by itself, once the profile has a STABLE image and any partner that it needs."
        return problem("node_suspect", advice, sanitize, replace(button, label="Retest now"))
    if node.may_return:
        advice = "It is validated by itself once its BMC reports it healthy and off."
        return problem("node_quarantined", advice, dcs("node", "show", machine.name))
    if node.hardware == Hardware.FAULTY:
        advice = "Have it repaired, with its support bundle for the vendor. Then sanitize it."
        return problem("node_quarantined", advice, sanitize, button)
    return problem(
        "node_quarantined", "Find out whether its disks hold anything of value. Then sanitize it.", sanitize, button
    )


def _awaits_a_routine_erase() -> Condition:
    """Nothing has failed for such a node, as when it is a warm spare no more or its maintenance window has ended."""
    is_about_to_begin = Node.erase_due_at.is_null(False) & (Node.erase_due_at > now() - _ROUTINE_ERASE_BEGINS_WITHIN)
    is_first_attempt = (Node.erase_attempts == 0) & (Node.unexplained_starts == 0)
    return Node.may_return & is_about_to_begin & is_first_attempt & ~is_the_operators()


def _is_in_others_use(node: Node) -> bool:
    """Ironic may give its nodes to others too. That is a problem only for one that holds a tenant's data."""
    return node.ironic_status in ROUTINE_IN_IRONIC and node.may_return and not (node.attachment or node.erase_due_at)


def _quarantined_nodes(caller: Caller, with_bmc_problems: set[str]) -> Iterator[Problem]:
    """Maintenance alone is no problem. Nor is a node listed twice that only waits for its BMC."""
    has_a_defect = Node.hardware.in_(WAITS_FOR_AN_OPERATOR) | (Node.disks == Disks.DIRTY)
    left_alone = {machine_id for (machine_id,) in tuples(Machine.select(Machine.id).where(is_the_operators()))}
    facts = Node.machine, Node.reason, Node.hardware, Node.disks, Node.erase_due_at, Node.retest_at, Node.may_return
    quarantined = Node.select(*facts, Node.ironic_status, Node.attachment, Machine.id, Machine.name).join(Machine)
    is_a_problem = (~is_the_operators() | has_a_defect) & ~_awaits_a_routine_erase()
    kept_out = quarantined.where(Node.state == QUARANTINE, Machine.state != ERROR, is_a_problem)
    nodes = [node for node in kept_out if not _is_in_others_use(node)]
    onsets = history.onsets(QUARANTINE, [node.machine.id for node in nodes], ended_by=_IN_SERVICE)
    may_act = caller.may(["baremetal:write"])
    for node in nodes:
        machine = node.machine
        if machine.id in with_bmc_problems and node.may_return and not node.erase_due_at:
            continue
        problem = _quarantine_problem(node, onsets.get(machine.id))
        if machine.id in left_alone:
            advice = f"Nothing is done to it until its maintenance ends. {problem.advice}"
            problem = replace(problem, advice=advice, command=dcs("machine", "show", machine.name), button=None)
        yield problem if may_act else replace(problem, button=None)


def find(caller: Caller) -> Iterator[Problem]:
    if not caller.may(["baremetal:read"]):
        return
    bmc_problems = _bmc_problems(caller)
    yield from bmc_problems
    yield from _failed_machines()
    waiting_for_their_bmcs = {problem.subject.id for problem in bmc_problems if problem.kind != _HEALTH_WARNING}
    yield from _quarantined_nodes(caller, waiting_for_their_bmcs)

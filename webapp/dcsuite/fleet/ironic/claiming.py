"""Claims a cluster's reserved nodes in Ironic, and proves that each is as it was when we found it clean."""

from collections.abc import Callable

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

from ...core.database import batches, tuples
from ...operations.failures import Cause, Failure
from ..isolation import bindings
from ..isolation.cabling import Cablings
from ..lifecycle import IRONIC_OBJECTIONS, WAITS_FOR_AN_OPERATOR, Disks, IronicStatus, Purpose
from ..models import Machine, Profile
from ..standing import Standing, changing_held
from . import api, judging, nodes
from .api import IronicError, NoSuchNode, Passing
from .nodes import IronicNode
from .one_visit import SEE_HISTORY

Answers = dict[str, IronicNode | IronicError]  # by the machine's name
_NODES_IN_A_TRANSACTION = 250


def _ask_patiently(machines: list[Machine], ask: Callable[[str], IronicNode]) -> Answers:
    """Outwait a node that is locked, as it is while Ironic reads its power, and a short outage."""
    answers: Answers = {}
    for _ in attempts(api.patience_seconds()):
        node_ids = [str(machine.ironic_id) for machine in machines]
        answers |= zip(map(str, machines), api.ask_each(node_ids, ask), strict=True)
        machines = [machine for machine in machines if isinstance(answers[machine.name], Passing)]
        if not machines:
            break
    return answers


def _failure_without_a_node(standing: Standing, error: IronicError) -> Failure:
    name = standing.machine.name
    if isinstance(error, NoSuchNode):
        standing.facts.ironic_status = IronicStatus.GONE
        return Failure(name, Cause.BMC_UNREACHABLE, str(error))
    judging.keep_ironics_words(standing, error.detail)
    return Failure(name, Cause.BMC_UNREACHABLE, f"{error}{SEE_HISTORY if error.detail else ''}")


def _judge(standing: Standing, answer: IronicNode | IronicError, resource_class: str | None) -> Failure | None:
    facts = standing.facts
    name = standing.machine.name
    if isinstance(answer, IronicError):
        return _failure_without_a_node(standing, answer)
    judging.record_status(standing, answer, resource_class)
    if facts.ironic_status != IronicStatus.OK:
        return Failure(name, Cause.BUSY, IRONIC_OBJECTIONS[facts.ironic_status])
    if facts.disks == Disks.DIRTY:
        return Failure(name, Cause.HAS_RUN, str(facts.disks_note))
    if facts.hardware in WAITS_FOR_AN_OPERATOR:
        return Failure(name, Cause.TASK_FAILED, str(facts.hardware_note))
    facts.may_be_claimed = True  # before it is so, since the answer to a claim can be lost
    return None


def _judge_all(holder: str, answers: Answers) -> tuple[set[str], list[Failure]]:
    """Return the names of the nodes that are fit and still reserved, and why the unfit ones are not."""
    classes = dict(tuples(Profile.select(Profile.id, Profile.resource_class)))
    fit = set()
    failures = []
    for names in batches(sorted(answers), _NODES_IN_A_TRANSACTION):
        with changing_held(holder, Purpose.RESERVATION, names=names) as standings:
            for standing in standings:
                failure = _judge(standing, answers[str(standing)], classes[standing.machine.profile_id])
                if failure:
                    failures.append(failure)
                else:
                    fit.add(str(standing))
    return fit, failures


def _lacking_isolation(machines: list[Machine]) -> list[Failure]:
    """No service image hears their neighbours, so only what an operator has typed tells where they are cabled."""
    cablings = Cablings()
    faults = {machine.name: bindings.faults_of(machine, cablings) for machine in machines if cablings.is_in_use}
    advice = "An operator must give the machine its cables"
    return [
        Failure(name, Cause.MISWIRED, f"it cannot be isolated: {'; '.join(found)}. {advice}")
        for name, found in faults.items()
        if found
    ]


def claim_all(holder: str, machines: list[Machine]) -> list[Failure]:
    """Return the nodes that could not be had. The claims on the others last until their release."""
    if not machines:
        return []
    miswired = _lacking_isolation(machines)
    refused = {failure.node for failure in miswired}
    wired = [machine for machine in machines if machine.name not in refused]
    fit, unfit = _judge_all(holder, _ask_patiently(wired, nodes.read))
    to_claim = [machine for machine in machines if machine.name in fit]
    claimed = _ask_patiently(to_claim, lambda node_id: nodes.claim(nodes.read(node_id)))
    _, lost = _judge_all(holder, claimed)
    return [*miswired, *unfit, *lost]

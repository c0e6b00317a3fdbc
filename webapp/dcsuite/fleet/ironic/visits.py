"""Carries out a shard of a phase in Ironic: one short visit for each node, which reads it and asks for at most a step.

Each visit decides from what it reads, so any can run twice. A phase is visited again until it ends or is overdue.
"""

from collections.abc import Callable
from dataclasses import asdict

from ...core import site, typed_json
from ...core.database import batches, where_in
from ...core.errors import DcsError
from ...images.models import Image
from ...operations.failures import Cause, Stop
from .. import sanitizing
from ..driver import OFF
from ..models import Machine, Node, Profile, lean_machine
from ..standing import Standing, changing
from ..work import jobs
from ..work.models import Phase, Shard, Work
from ..work.runs import WRITING_SECONDS
from . import api, deploying, image_offers, judging, nodes, powering, returning
from .api import IronicError, NoSuchNode, Outage, Passing
from .nodes import IronicNode
from .one_visit import SEE_HISTORY, Done, Outcome, Progress, Visit, Wait

_ACTIONS: dict[Phase, Callable[[Visit, IronicNode], Outcome]] = {
    Phase.IRONIC_DEPLOY: deploying.deploy,
    Phase.IRONIC_BOOT: deploying.await_system,
    Phase.IRONIC_POWER: powering.switch,
    Phase.IRONIC_FENCE: powering.fence,
    Phase.IRONIC_CLEAN: returning.clean,
    Phase.IRONIC_PROOF: returning.validate,
}
_OF_A_RELEASE = (Phase.IRONIC_FENCE, Phase.IRONIC_CLEAN)
_SHORTEST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 30
_POWER_SECONDS = 300
_PROOF_SECONDS = 60  # a sweep asks again
_MACHINES_IN_A_TRANSACTION = 128


def _deadline_seconds(phase: Phase) -> int:
    """A release outwaits an Ironic that is away, so that the outage quarantines nothing."""
    settings = site.settings
    return {
        Phase.IRONIC_DEPLOY: settings.boot_timeout_seconds + WRITING_SECONDS,
        Phase.IRONIC_BOOT: settings.boot_timeout_seconds,
        Phase.IRONIC_POWER: settings.shutdown_timeout_seconds + _POWER_SECONDS,
        Phase.IRONIC_FENCE: settings.erase_timeout_seconds,
        Phase.IRONIC_CLEAN: settings.erase_timeout_seconds,
        Phase.IRONIC_PROOF: _PROOF_SECONDS,
    }[phase]


def _plan_visits(shard: Shard) -> list[Visit]:
    works = {work.get_id(): work for work in Work.select().where(Work.shard_id == shard.id, ~Work.is_called_off)}
    facts = {node.get_id(): node for node in where_in(Node.select(), Node.machine, works)}
    profiles = {profile.id: profile for profile in Profile.select()}
    orders = {machine_id: jobs.orders_of(work) for machine_id, work in works.items()}
    image_ids = {order.image_id for order in orders.values() if shard.phase == Phase.IRONIC_DEPLOY}
    images = {image.id: image for image in where_in(Image.select(), Image.id, image_ids)}
    urls = {image_id: image_offers.offer(image) for image_id, image in images.items()}
    visits = []
    for machine in where_in(Machine.select(*lean_machine()), Machine.id, works):
        machine.profile = profiles[machine.profile_id]
        work = works[machine.id]
        node = facts[machine.id]
        visit = Visit(
            machine_id=machine.id,
            node_id=machine.ironic_id,
            job=shard.job,
            phase=shard.phase,
            orders=orders[machine.id],
            progress=typed_json.load(Progress, work.ironic_progress) if work.ironic_progress else Progress(),
            proved_at=node.last_reset_time,
            has_had_a_cluster=node.attachment is not None,
            needs_full_erase=machine.profile.require_full_erase,
            ssh_answers=work.ssh_answers,
        )
        if images:
            image = images[visit.orders.image_id]
            visit.deployment = deploying.deployment_for(machine, node.attachment, visit.orders, image, urls[image.id])
        visits.append(visit)
    return visits


def _carry_out(visit: Visit) -> Outcome:
    visit.node = nodes.read(visit.node_id)
    return _ACTIONS[visit.phase](visit, visit.node)


def _outcome_of(visit: Visit, error: IronicError) -> Outcome:
    """A release that Ironic refuses stays owed."""
    visit.ironics_words = error.detail
    if isinstance(error, Passing):
        return Wait(f"Wait, since {error}")
    if isinstance(error, NoSuchNode):
        return Stop(Cause.BMC_UNREACHABLE, str(error))
    return Stop(Cause.BUSY if visit.phase in _OF_A_RELEASE else Cause.TASK_FAILED, f"{error}{SEE_HISTORY}")


def _overdue(visit: Visit, wait: Wait) -> Stop:
    seconds = _deadline_seconds(visit.phase)
    if wait.title == jobs.BOOTING_TITLE:
        advice = "Check the machine's address, or its ssh_host"
        return Stop(Cause.BOOT_TIMEOUT, f"Ironic has deployed it, and SSH does not answer after {seconds} s. {advice}")
    return Stop(Cause.BMC_UNREACHABLE, f"Ironic has not finished within {seconds} s ({wait.title})")


def _record_success(standing: Standing, work: Work, visit: Visit) -> None:
    node = visit.node
    assert node
    judging.record_power(standing, node)
    if visit.phase == Phase.IRONIC_DEPLOY:
        standing.facts.last_reset_time = node.changed_at
        standing.machine.is_started_by_us = True
    elif visit.phase in (Phase.IRONIC_CLEAN, Phase.IRONIC_PROOF):
        judging.record_proof(standing, visit, node, work.operation_id)
    elif visit.phase == Phase.IRONIC_FENCE or node.power == OFF:
        standing.machine.is_started_by_us = False
        standing.end_allocation_if_released()


def _move_on(standing: Standing, work: Work, visit: Visit, outcome: Outcome) -> None:
    age_seconds = visit.progress.age_seconds
    if isinstance(outcome, Wait) and age_seconds > _deadline_seconds(visit.phase):
        outcome = _overdue(visit, outcome)
    match outcome:
        case Wait(title, seconds):
            if title != visit.progress.logged_title:
                standing.effects.journal.log(jobs.place_of(standing, work), title)
                visit.progress.logged_title = title
            work.ironic_progress = asdict(visit.progress)
            usual_seconds = min(max(age_seconds / 10, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            jobs.come_back(standing, title, usual_seconds if seconds is None else seconds)
        case Done():
            _record_success(standing, work, visit)
            jobs.finish_phase(standing)
        case Stop():
            judging.keep_ironics_words(standing, visit.ironics_words, work.operation_id)
            jobs.fail(standing, outcome)


def _keeps_a_tenant_waiting(work: Work, visit: Visit, answer: Outcome | IronicError) -> bool:
    """A delete must not wait out an outage. Its nodes' release does, since an owed erase would quarantine them."""
    is_a_tenants_release = work.tenant_id is not None and visit.phase in _OF_A_RELEASE
    return is_a_tenants_release and isinstance(answer, Outage) and visit.progress.age_seconds > api.patience_seconds()


def visit_all(shard: Shard, let_go: Callable[[Standing, Work], bool]) -> Stop:
    """Return why a machine that is left over was not visited."""
    try:
        visits = {visit.machine_id: visit for visit in _plan_visits(shard)}
    except DcsError:
        if not Work.select().where(Work.shard_id == shard.id, Work.is_called_off).exists():
            raise
        visits = {}  # A delete has just taken keys away. The other machines are visited by the next shard.
    answers = dict(zip(visits, api.ask_each(list(visits.values()), _carry_out), strict=True))
    for some in batches(visits, _MACHINES_IN_A_TRANSACTION):
        with changing(some) as standings:
            for standing in standings:
                work = standing.work
                visit = visits[standing.machine.id]
                answer = answers[standing.machine.id]
                if work and work.shard_id == shard.id and let_go(standing, work):
                    if _keeps_a_tenant_waiting(work, visit, answer):
                        sanitizing.go_on_alone(standing, f"{answer}, so its release goes on by itself")
                    outcome = _outcome_of(visit, answer) if isinstance(answer, IronicError) else answer
                    _move_on(standing, work, visit, outcome)
    return Stop(Cause.CALLED_OFF, "the work was called off")

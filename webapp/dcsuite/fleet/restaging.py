"""Writes the STABLE image to idle nodes, a few in each round.

The nodes stay AVAILABLE meanwhile. A cluster that reserves one takes the hold over, and the work on it is called off.
"""

from dataclasses import dataclass
from typing import Any

from peewee import JOIN

from ..core import typed_json
from ..core.database import Query, db, tuples
from ..core.errors import Busy, Conflict
from ..images import service_image
from ..operations.failures import Cause, Failure, NodesFailed
from ..operations.lanes import Priority
from ..operations.models import COMPLETED, Operation, open_operation
from ..operations.workflows import Context, StepKind, Workflow
from . import staging
from .lifecycle import AVAILABLE, Disks, Driver, Purpose
from .models import Hold, Machine, Node, Profile
from .profiles import profile_named
from .standing import changing
from .work import following, jobs
from .work.models import Job, Work

SUBJECT = "restaging"
# These say nothing about the image or the service image, so the other nodes go on.
_CAUSES_TO_SKIP = (
    Cause.BMC_UNREACHABLE,
    Cause.BMC_REFUSED_LOGIN,
    Cause.FOUND_RUNNING,
    Cause.HAS_RUN,
    Cause.FORCED_STOP,
)


@dataclass(frozen=True)
class _Arguments:
    profile_id: str | None
    nodes_at_once: int
    machine_ids: list[str] | None = None  # by default all


def request_restaging(profile: str | None, nodes_at_once: int, machine_ids: list[str] | None = None) -> Operation:
    with db.atomic():
        busy = open_operation(SUBJECT)
        if busy:
            raise Busy(f"the operation {busy.id} is restaging already; wait for it, or cancel it")
        chosen = profile_named(profile) if profile else None
        if chosen and chosen.driver == Driver.IRONIC:
            raise Conflict(f"the profile {chosen.name} has the driver ironic, which cannot stage")
        if chosen and not chosen.staging:
            raise Conflict(f"the profile {chosen.name} has staging off")
        if chosen and not staging.wanted_image(chosen):
            raise Conflict(f"the profile {chosen.name} has no image to stage")
        return RESTAGE.start(SUBJECT, _Arguments(chosen.id if chosen else None, nodes_at_once, machine_ids))


def _outdated(operation: Operation) -> Query:
    """Return the ids and names of the free nodes that lack their profile's image, and have not been skipped."""
    arguments = typed_json.load(_Arguments, operation.arguments)
    lacks_its_image: Any = Node.machine.is_null()  # which no row has
    for profile in Profile.select().where(Profile.staging):
        image = staging.wanted_image(profile)
        if image and arguments.profile_id in (None, profile.id):
            has_another = Node.staged_image.is_null() | (Node.staged_image != image)
            lacks_its_image |= (Machine.profile == profile) & has_another
    nodes = Node.select(Machine.id, Machine.name).join(Machine).join(Hold, JOIN.LEFT_OUTER)
    if arguments.machine_ids is not None:
        nodes = nodes.where(Machine.id.in_(arguments.machine_ids))
    is_free = Hold.holder.is_null() & Machine.id.not_in(Work.select(Work.machine)) & (Node.disks != Disks.WARM)
    is_skipped = Machine.name.in_(list(operation.result_part("skipped")))
    return tuples(nodes.where(Node.state == AVAILABLE, is_free, lacks_its_image, ~is_skipped).order_by(Machine.name))


def _start_round(context: Context) -> None:
    with db.atomic():
        chosen = _outdated(context.operation).limit(context.arguments(_Arguments).nodes_at_once)
        with changing(machine_id for machine_id, _ in chosen) as standings:
            for standing in standings:
                standing.take(context.operation.id, Purpose.RESTAGING)
                jobs.start(standing, Job.STAGE, context)


def _record_round(context: Context, failures: list[Failure]) -> None:
    names = [progress.name for progress in context.step.nodes if progress.status == COMPLETED]
    staged = Node.select(Node, Machine).join(Machine).where(Machine.name.in_(names), Node.staged_image.is_null(False))
    context.operation.add_to_result("staged", {str(node): str(node.staged_image) for node in staged})
    skipped = {failure.node: failure.text for failure in failures if failure.cause in _CAUSES_TO_SKIP}
    if skipped:
        context.operation.add_to_result("skipped", skipped)


def _stage_next_nodes(context: Context) -> None:
    if not following.has_begun(context):
        _start_round(context)
    failures = following.await_jobs(context)
    _record_round(context, failures)
    # It stops here, before the same happens to the whole pool.
    harmless = (*_CAUSES_TO_SKIP, Cause.CALLED_OFF)
    NodesFailed.raise_for([failure for failure in failures if failure.cause not in harmless])
    with db.atomic():
        if _outdated(context.operation).exists():
            context.start_over()


RESTAGE = Workflow(
    "restage",
    [service_image.PREPARE, StepKind("stage_the_next_nodes", "Stage the next nodes", _stage_next_nodes)],
    [StepKind("power_the_nodes_off", "Power the nodes off", following.call_off_and_await)],
    lambda operation: {"nodes": [name for _, name in _outdated(operation)]},
    Priority.BACKGROUND,
)

"""Keeps some of a profile's idle nodes running their staged image, so that a repair waits for no firmware.

A warm spare stays AVAILABLE. Only we have the keys of its system, and a cluster gets it only if it has run without a
break since we started it. One that stops being a spare in any other way is erased.
"""

from datetime import timedelta

from ..core.database import db, now, tuples
from ..core.guarding import guarded
from ..identity import audit
from ..images.models import Image
from ..operations.failures import Cause, NodesFailed
from ..operations.lanes import Priority
from ..operations.models import FAILED, Operation, open_operations
from ..operations.workflows import Context, StepKind, Workflow
from . import sanitizing, staging
from .driver import Offer, Unit
from .lifecycle import AVAILABLE, Disks, Purpose
from .models import Machine, Node, Profile
from .pool import Pool
from .standing import Standing, changing, changing_one
from .work import following, jobs
from .work.models import Job, Orders

_PAUSE_AFTER_A_FAILURE = timedelta(hours=1)  # or a bad image would be tried on the whole pool


def count_warm(profile: Profile) -> int:
    is_warm = (Node.state == AVAILABLE) & (Node.disks == Disks.WARM)
    return int(Node.select().join(Machine).where(Machine.profile == profile, is_warm).count())


def _is_free(standing: Standing) -> bool:
    return standing.facts.state == AVAILABLE and standing.hold.purpose == Purpose.NONE and standing.work is None


def _has_failed_lately(profile: Profile) -> bool:
    machines = Machine.select(Machine.id).where(Machine.profile == profile)
    is_recent = (Operation.kind == WARM.kind) & (Operation.finished_at > now() - _PAUSE_AFTER_A_FAILURE)
    return Operation.select().where(is_recent, Operation.status == FAILED, Operation.subject.in_(machines)).exists()


def _chosen(profile: Profile, image: Image, warming: set[str]) -> list[Offer]:
    """Return the nodes that should be warm: whole units, and those that are nearest to it first."""

    def is_usable(offer: Offer) -> bool:
        if offer.is_warm:
            return offer.staged_image_id == image.id
        return offer.machine_id in warming or not offer.is_busy

    def distance(unit: Unit) -> tuple[int, int]:
        cold = sum(not (offer.is_warm or offer.machine_id in warming) for offer in unit)
        return cold, sum(offer.staged_image_id != image.id for offer in unit)

    units = sorted((unit for unit in Pool().offers(profile.id) if all(map(is_usable, unit))), key=distance)
    return [offer for unit in units[: profile.warm_spares // profile.allocation_unit] for offer in unit]


def _keep_warm(profile: Profile) -> None:
    image = staging.wanted_image(profile)
    warming = {key for (key,) in tuples(open_operations().select(Operation.subject).where(Operation.kind == WARM.kind))}
    chosen = _chosen(profile, image, warming) if image else []
    warm = Node.select(Node.machine).join(Machine).where(Machine.profile == profile, Node.disks == Disks.WARM)
    surplus = {key for (key,) in tuples(warm)} - {offer.machine_id for offer in chosen}
    with changing(surplus) as standings:
        sanitizing.begin_operations(list(filter(_is_free, standings)), Job.RELEASE)
    cold = [offer for offer in chosen if not (offer.is_warm or offer.machine_id in warming)]
    if cold and not _has_failed_lately(profile):
        for offer in cold:
            operation = WARM.start(offer.machine_id)
            audit.by_system("warm_spare", f"/v1/nodes/{offer.machine_id}", operation_id=operation.id)


def keep_warm() -> None:
    """Warm as many nodes as each profile asks for, and erase those that are too many or run an old image."""
    with_warm_nodes = Machine.select(Machine.profile).join(Node).where(Node.disks == Disks.WARM)
    for profile in Profile.select().where((Profile.warm_spares > 0) | Profile.id.in_(with_warm_nodes)):
        with guarded(f"keeping the warm spares of {profile.name}"), db.atomic():
            _keep_warm(profile)


def _await_job(context: Context) -> None:
    """A cluster may take the node at any time, which is no failure."""
    NodesFailed.raise_for([failure for failure in following.await_jobs(context) if failure.cause != Cause.CALLED_OFF])


def _wanted_image(context: Context) -> Image | None:
    return staging.wanted_image(Machine.get_by_id(context.operation.subject).onboarded_profile)


def _stage(context: Context) -> None:
    image = _wanted_image(context)
    with changing_one(context.operation.subject) as standing:
        lacks_it = image and standing.facts.staged_image_id != image.id and standing.facts.disks != Disks.WARM
        if lacks_it and _is_free(standing) and not following.has_begun(context):
            standing.take(context.operation.id, Purpose.RESTAGING)
            jobs.start(standing, Job.STAGE, context)
    _await_job(context)


def _boot(context: Context) -> None:
    with changing_one(context.operation.subject) as standing:
        image_id = standing.facts.staged_image_id
        if standing.facts.disks == Disks.STAGED and _is_free(standing) and not following.has_begun(context):
            standing.take(context.operation.id, Purpose.RESTAGING)
            standing.forget_staged_image(keeps_staged_keys=True)
            jobs.start(standing, Job.WARM, context, Orders(image_id))
    _await_job(context)


WARM = Workflow(
    "warm_spare",
    [
        StepKind("stage_the_image", "Stage the image", _stage),
        StepKind("boot_and_check_the_node", "Boot and check the node", _boot),
    ],
    [StepKind("power_the_node_off", "Power the node off", following.call_off_and_await)],
    priority=Priority.BACKGROUND,
)

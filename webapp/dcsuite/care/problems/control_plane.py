"""What keeps the control plane from looking after the whole site, and images that have failed their burn-in."""

from collections.abc import Iterator
from datetime import timedelta

from peewee import fn

from ...burn_in.models import FAILED, BurnIn
from ...core import site
from ...core.database import now
from ...fleet.models import Machine, Sweep
from ...identity.access import Caller
from ...images.models import BUILT, Image
from ...operations import pause
from ...operations.models import Operation
from .problem import Problem, Subject, dcs, sentence

SITE = Subject("site", "site", "The site", "/fleet")
_MISSED_SWEEPS = 5  # in a row, until the worker is taken to have stopped
_LEAST_DELAY = timedelta(minutes=10)


def _open_breaker(sweep: Sweep) -> Problem:
    newly_silent = Machine.select(fn.MAX(Machine.last_seen_at)).where(Machine.bmc_error.is_null(False))
    return Problem(
        "sweep_breaker_open",
        SITE,
        f"{sweep.missed} of {sweep.polled} BMCs do not answer, so the fault is likely in the network.",
        newly_silent.scalar() or sweep.created_at,
        "Check the way to the BMCs. Meanwhile no node is blamed for its silence.",
        dcs("machine", "sweep"),
    )


def _sweeps() -> Iterator[Problem]:
    """Where no worker has ever swept, that is overdue from the first machine's registration on."""
    sweep = Sweep.select().first()
    if sweep and sweep.breaker_open:
        yield _open_breaker(sweep)
    since = sweep.created_at if sweep else Machine.select(fn.MIN(Machine.created_at)).scalar()
    usual = timedelta(seconds=site.settings.sweep_interval_seconds + (sweep.seconds if sweep else 0))
    if since and now() - since > max(usual * _MISSED_SWEEPS, _LEAST_DELAY):
        what = "The BMCs are not being swept, so faults go unnoticed."
        yield Problem("sweep_overdue", SITE, what, since, "See to it that a worker runs.", dcs("doctor"))


def _full_disk() -> Iterator[Problem]:
    try:
        site.require_room()
    except OSError as error:
        what = sentence(f"Its disk is full: {error.strerror}")
        yield Problem("disk_full", SITE, what, None, "Make room there. Operations then go on.", dcs("doctor"))


def _failed_burn_ins() -> Iterator[Problem]:
    """Only an image's newest version counts, and of that the latest burn-in."""
    later_burn_in = BurnIn.alias()
    later_image = Image.alias()
    is_tried_again = (later_burn_in.image == BurnIn.image) & (later_burn_in.created_at > BurnIn.created_at)
    is_succeeded = (later_image.name == Image.name) & (later_image.created_at > Image.created_at)
    columns = BurnIn.reason, BurnIn.created_at, Image.id, Image.name, Image.version, Operation.id, Operation.finished_at
    failed = BurnIn.select(*columns).join(Image).join_from(BurnIn, Operation)
    for burn_in in failed.where(
        BurnIn.state == FAILED,
        Image.state == BUILT,
        ~Operation.cancel_requested,
        ~fn.EXISTS(later_burn_in.select().where(is_tried_again)),
        ~fn.EXISTS(later_image.select().where(is_succeeded)),
    ):
        image = str(burn_in.image)
        yield Problem(
            "burn_in_failed",
            Subject("image", image, image, f"/images/{image}"),
            sentence(f"Its burn-in has failed: {burn_in.reason}"),
            burn_in.operation.finished_at or burn_in.created_at,
            "Burn it in again, build another version, or deprecate it.",
            dcs("image", "burn-ins", image),
        )


def find(caller: Caller) -> Iterator[Problem]:
    if not caller.may(["baremetal:read"]):
        return
    yield from _full_disk()
    paused = pause.current()
    if paused is None:
        yield from _sweeps()
    elif paused.follows_a_restore:
        what = "It has been restored from a backup, and is still paused."
        advice = "Compare the records with the machines, and then lift the pause."
        yield Problem("paused_after_restore", SITE, what, paused.created_at, advice, dcs("pause", "compare"))
    yield from _failed_burn_ins()

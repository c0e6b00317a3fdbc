"""Which boots are recorded, and who may read each recording."""

from collections import Counter
from datetime import timedelta

from peewee import fn

from ...core import site
from ...core.bulk import insert_all
from ...core.database import batches, db, delete_where_in, now, tuples, where_in
from ..lifecycle import Disks, Purpose
from ..models import Allocation, Erasure, Hold, Node
from ..work.jobs import orders_of
from ..work.models import BOOTING, Job, Phase, Work
from . import refusals
from .models import MAX_RECORDINGS, ConsoleRecording

_POWER_JOBS = (Job.POWER_ON, Job.SET_POWER)  # they end when the power is on, and the boot goes on
_LONGEST_UNATTENDED_SECONDS = 900


def _boots() -> dict[str, Work]:
    """Return the work that is booting its machine, by machine."""
    is_awaited = Work.has_booted & Work.phase.in_([Phase.START, *BOOTING]) & ~Work.ssh_answers
    is_switched = Work.job.in_(_POWER_JOBS) & (Work.phase == Phase.SWITCH_POWER) & Work.shard_id.is_null(False)
    works = Work.select().where(is_awaited | is_switched, ~Work.is_called_off)
    return {work.get_id(): work for work in works if orders_of(work).power_state != "powered_off"}


def _last_tenants(machine_ids: list[str]) -> dict[str, str]:
    """Return for each machine the tenant whose system its disks may hold, if there is one."""
    dirty = Node.select(Node.machine).where(Node.disks == Disks.DIRTY)
    later = Allocation.alias()
    is_later = (later.machine == Allocation.machine) & (later.generation > Allocation.generation)
    latest = Allocation.select().where(
        Allocation.machine.in_(dirty), Allocation.tenant.is_null(False), ~fn.EXISTS(later.select().where(is_later))
    )
    tenants = dict(
        where_in(tuples(latest.select(Allocation.machine, Allocation.tenant)), Allocation.machine, machine_ids)
    )
    is_since = (Erasure.machine == Allocation.machine) & (Erasure.created_at > Allocation.released_at)
    erasures = tuples(latest.select(Allocation.machine, Erasure.disks).join(Erasure, on=is_since))
    for machine_id, disks in where_in(erasures, Allocation.machine, list(tenants)):
        if disks and all(disk["result"] == "erased" for disk in disks):
            tenants.pop(machine_id, None)
    return tenants


def _recording_for(work: Work, hold: Hold, last_tenant_id: str | None) -> ConsoleRecording:
    """Even a boot of the service image can end in the tenant's system, since firmware falls back to the disk."""
    tenant_id = None if orders_of(work).is_first_system else last_tenant_id
    seconds = min(site.settings.boot_timeout_seconds, _LONGEST_UNATTENDED_SECONDS)
    return ConsoleRecording(
        machine=work.get_id(),
        generation=hold.generation,
        job=work.job,
        operation_id=work.operation_id,
        tenant_id=tenant_id,
        cluster_id=hold.holder if tenant_id and hold.purpose == Purpose.CLUSTER else None,
        ends_by=now() + timedelta(seconds=seconds) if work.job in _POWER_JOBS else None,
    )


def _forget_the_oldest(machine_ids: list[str]) -> None:
    newest_first = ConsoleRecording.select(ConsoleRecording.id, ConsoleRecording.machine).order_by(
        ConsoleRecording.created_at.desc()
    )
    counts: Counter[str] = Counter()
    surplus = []
    for key, machine_id in where_in(tuples(newest_first), ConsoleRecording.machine, machine_ids):
        counts[machine_id] += 1
        if counts[machine_id] > MAX_RECORDINGS:
            surplus.append(key)
    delete_where_in(ConsoleRecording.id, surplus)


def _open(works: list[Work]) -> None:
    ids = [work.get_id() for work in works]
    holds = {hold.get_id(): hold for hold in where_in(Hold.select(), Hold.machine, ids)}
    tenants = _last_tenants(ids)
    recordings = [_recording_for(work, holds[work.get_id()], tenants.get(work.get_id())) for work in works]
    paused = refusals.paused_machine_ids()
    for recording in recordings:
        recording.problem = refusals.NOT_TRIED if recording.machine_id in paused else None
    insert_all(recordings)
    _forget_the_oldest(ids)


def _differences() -> tuple[list[str], list[Work]]:
    """Return the recordings that are over, and the boots that have none."""
    boots = _boots()
    columns = (ConsoleRecording.id, ConsoleRecording.machine, ConsoleRecording.operation_id, ConsoleRecording.ends_by)
    is_same_hold = ConsoleRecording.generation == Hold.generation
    still_open = ConsoleRecording.select(*columns, is_same_hold).where(ConsoleRecording.ended_at.is_null())
    over = []
    for key, machine_id, operation_id, ends_by, has_same_hold in tuples(
        still_open.join(Hold, on=Hold.machine == ConsoleRecording.machine)
    ):
        work = boots.get(machine_id)
        goes_on = work.operation_id == operation_id if work else ends_by is not None and now() < ends_by
        if goes_on and has_same_hold:
            boots.pop(machine_id, None)
        else:
            over.append(key)
    return over, list(boots.values())


def follow_the_work() -> None:
    """End the recordings whose boots are over, and begin one for each new boot."""
    if not any(_differences()):
        return
    with db.atomic():
        over, new = _differences()
        for some in batches(over):
            ConsoleRecording.update(ended_at=now()).where(ConsoleRecording.id.in_(some)).execute()
        _open(new)

"""Gathers due work into shards. Each playbook run costs a process, so fewer and fuller shards are cheaper.

A shard is formed only when its lane has a slot for it. So under load the work that waits grows into full shards, and
what is urgent never stands behind a queue of shards that were formed earlier.
"""

import os
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from peewee import fn

from ...core import site
from ...core.database import Condition, batches, db, now, tuples
from ...operations import pause
from ...operations.lanes import UNLIMITED, Lane, Priority, Ticket
from ...operations.models import Worker
from .models import BOOTING, IN_IRONIC, JOBS, Job, Phase, Shard, Work, lane_of

TICKET_KIND = "shard"
_BMC_ONLY_SHARD_SIZE = 256  # switching the power takes one short BMC session
_PATIENCE_SECONDS = 10  # for machines that will soon be due too; it grows with each shard that the lane is running
_STARTING_SECONDS = 3
_MACHINES_STARTING_ON_A_CORE = 64


@dataclass(frozen=True)
class _Group:
    """Due work that could share a shard."""

    job: Job
    phase: Phase
    tenant_id: str | None
    size: int
    oldest_due_at: datetime

    @property
    def lane(self) -> Lane:
        return lane_of(self.job, self.phase)

    @property
    def priority(self) -> Priority:
        return JOBS[self.job].priority

    @property
    def full_size(self) -> int:
        is_bmc_only = self.lane in (Lane.FENCING, Lane.POWER, Lane.IRONIC)
        return max(_BMC_ONLY_SHARD_SIZE if is_bmc_only else 0, site.settings.parallel_nodes)

    def is_alike(self) -> Condition:
        """A shard has the nodes of one tenant only, since its playbook gets their clusters' keys."""
        same_tenant = Work.tenant_id.is_null() if self.tenant_id is None else Work.tenant_id == self.tenant_id
        return (Work.job == self.job) & same_tenant


def _is_due() -> Condition:
    return Work.shard_id.is_null() & (Work.due_at <= now())


def _due_groups() -> list[_Group]:
    """Return them in the order in which they get slots."""
    columns = Work.job, Work.phase, Work.tenant_id
    oldest = fn.MIN(Work.due_at).python_value(Work.due_at.python_value)
    due = Work.select(*columns, fn.COUNT(Work.machine), oldest).where(_is_due()).group_by(*columns)
    groups = [_Group(*row) for row in tuples(due)]
    if groups and pause.current():
        groups = [group for group in groups if group.job == Job.FORCED_STOP]
    return sorted(groups, key=lambda group: (group.priority, group.oldest_due_at))


def _is_worth_waiting(group: _Group, running_shards: int) -> bool:
    """Say whether more machines are about to join the group, and it has not waited long for them yet."""
    if group.size >= group.full_size or group.lane == Lane.POWER:
        return False
    if (now() - group.oldest_due_at).total_seconds() > _PATIENCE_SECONDS * (1 + running_shards):
        return False
    if group.phase in BOOTING:
        is_booting = (Work.phase == group.phase) & Work.shard_id.is_null() & (Work.due_at > now())
        is_on_its_way = is_booting | Work.phase.in_([Phase.START, *BOOTING[: BOOTING.index(group.phase)]])
    else:
        route = JOBS[group.job].route
        is_on_its_way = Work.phase.in_(route[: route.index(group.phase)])
    return bool(Work.select().where(group.is_alike(), is_on_its_way).exists())


def _share(total: int, priority: Priority) -> int:
    """Background work gets half of what there is, so that a release finds room at once."""
    return max(total // 2, 1) if priority == Priority.BACKGROUND else total


def _room_for_service_boots(group: _Group) -> int:
    """Return how many more machines may be given a boot medium. Creates count apart, so erases never use theirs up."""
    is_being_started = (Work.phase == Phase.START) & Work.shard_id.is_null(False) & ~Work.is_staged
    is_booting = (Work.phase == Phase.AWAIT_SERVICE_IMAGE) & Work.shard_id.is_null()
    is_of_its_kind = Work.job == Job.PROVISION if group.job == Job.PROVISION else Work.job != Job.PROVISION
    in_use = Work.select().where(is_being_started | is_booting, is_of_its_kind).count()
    return int(_share(site.settings.parallel_service_boots, group.priority) - in_use)


def _claim(group: _Group) -> Shard | None:
    """Form one shard of the group's work, if any of it may begin."""
    due = Work.select(Work.machine).where(_is_due(), group.is_alike(), Work.phase == group.phase)
    due = due.order_by(Work.due_at, Work.machine)
    if group.phase != Phase.START:
        chosen = list(tuples(due.limit(group.full_size)))
    elif due.where(Work.is_staged).exists():
        chosen = list(tuples(due.where(Work.is_staged).limit(group.full_size)))
    else:
        chosen = list(tuples(due))[: max(min(_room_for_service_boots(group), group.full_size), 0)]
    if not chosen:
        return None
    shard = Shard.create(job=group.job, phase=group.phase)
    for some in batches(machine_id for (machine_id,) in chosen):
        Work.update(shard_id=shard.id).where(Work.machine.in_(some)).execute()
    return shard


def _are_the_processors_busy(workers: int) -> bool:
    """A shard needs its processor in its first seconds. Starting all at once would only let connections time out."""
    young = Shard.select(Shard.id).where(Shard.created_at > now() - timedelta(seconds=_STARTING_SECONDS))
    starting = Work.select().where(Work.shard_id.in_(young), Work.phase.not_in(IN_IRONIC)).count()
    return bool(starting >= _MACHINES_STARTING_ON_A_CORE * len(os.sched_getaffinity(0)) * workers)


def _may_begin(group: _Group, is_patient: bool) -> bool:
    workers = max(Worker.select().count(), 1)
    running = sum(shard.lane == group.lane for shard in Shard.select())
    if group.lane not in UNLIMITED and running >= _share(site.settings.parallel_operations * workers, group.priority):
        return False
    if not is_patient or group.lane in (Lane.FENCING, Lane.FIRMWARE, Lane.IRONIC):
        return True
    return not (_are_the_processors_busy(workers) or _is_worth_waiting(group, running))


def _form_shards(group: _Group, is_patient: bool) -> None:
    while group.size > 0 and _may_begin(group, is_patient):
        with db.atomic():
            if not (_may_begin(group, is_patient) and _claim(group)):  # another worker may have been quicker
                return
        group = replace(group, size=group.size - group.full_size)


def due_tickets(is_patient: bool = True) -> list[Ticket]:
    """Form the shards that can begin, and return a ticket for each that has not ended."""
    for group in _due_groups():
        _form_shards(group, is_patient)
    shards = Shard.select().order_by(Shard.created_at)
    return [Ticket(TICKET_KIND, shard.id, shard.lane, JOBS[shard.job].priority) for shard in shards]

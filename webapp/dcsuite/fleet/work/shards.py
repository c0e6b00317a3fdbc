"""Carries out one shard: runs its playbook, and moves each machine on as its report comes in."""

import errno
import json
import logging
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import nullcontext

from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import (
    Began,
    Done,
    Failed,
    Found,
    Paused,
    Report,
    Said,
)

from ...core import logs, secrets, site
from ...core.database import GONE, batches, db, now, tuples
from ...core.errors import DcsError
from ...images import service_image
from ...operations import pause, runner
from ...operations.failures import Cause, Stop
from ...operations.runner import Run
from ..consoles.quoting import explain_failed_boot
from ..firmware import visits
from ..ironic import visits as ironic_visits
from ..isolation import switches
from ..models import Machine
from ..standing import BOOKMARK, Standing, changing, withdraw_media
from . import findings, jobs, runs
from .models import (
    BOOTING,
    BY_OUR_DRIVERS,
    BY_THE_OPERATORS_PLAYBOOKS,
    FOR_FIRMWARE,
    IN_IRONIC,
    SERVICE_JOBS,
    Job,
    Phase,
    Shard,
    Work,
)

_LET_GO_SECONDS = 10  # for a machine that was called off; then the whole playbook is stopped
_ALL_CALLED_OFF = Stop(Cause.CALLED_OFF, "the work was called off")
_MACHINES_IN_A_TRANSACTION = 128


class _ShardListener:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._called_off_since: dict[str, float] = {}
        self._tasks: dict[str, str] = {}
        claimed = Work.select(Machine.name, Machine.id).join(Machine).where(Work.shard_id == shard.id)
        self.machine_ids: dict[str, str] = dict(tuples(claimed))  # by name, of those that it still has

    def let_go(self, standing: Standing, work: Work) -> bool:
        """End the shard's claim on a machine. Return whether what the shard did was still wanted."""
        was_wanted = not work.is_called_off
        work.shard_id = None
        work.is_called_off = False
        del self.machine_ids[standing.machine.name]
        if work.phase == Phase.PUT_DOWN and not (was_wanted or jobs.needs_putting_down(standing)):
            jobs.finish_phase(standing)
        return was_wanted

    def _fail(self, standing: Standing, stop: Stop) -> None:
        phase = self._shard.phase
        if phase in BY_THE_OPERATORS_PLAYBOOKS:
            stop = Stop(Cause.SWITCH_FAILED, stop.text)
        elif phase == Phase.PARK or (phase == Phase.BIND and stop.cause != Cause.MISWIRED):
            stop = Stop(Cause.NOT_READ_BACK, stop.text)
        if phase in FOR_FIRMWARE:
            jobs.fail_visit(standing, stop)
        else:
            jobs.fail(standing, stop)

    def _apply(self, standing: Standing, work: Work, report: Report, bookmarks: dict[str, str]) -> None:
        journal = standing.effects.journal
        place = jobs.place_of(standing, work)
        match report:
            case Found(_, found) if work.is_called_off:
                findings.record_power(standing, work, found)
            case Found(_, found):
                findings.record(standing, work, found)
            case Began(name, title) if not work.is_called_off:
                self._tasks[name] = title
                journal.begin_task(place, title)
            case Said(_, text) if not work.is_called_off:
                journal.log_output(place, text)
            case Paused(_, phase, bookmark, seconds_left):
                if self.let_go(standing, work):
                    jobs.await_boot(standing, Phase(phase), seconds_left)
                    journal.show_task(place, jobs.BOOTING_TITLE)
                    bookmarks[standing.machine.id] = json.dumps(bookmark)
            case Done():
                if self.let_go(standing, work):
                    jobs.finish_phase(standing)
            case Failed(_, cause, text):
                if cause == Cause.BOOT_TIMEOUT:
                    text = explain_failed_boot(work, text)
                if self.let_go(standing, work):
                    self._fail(standing, Stop(cause, text))

    def _is_ours(self, standing: Standing) -> bool:
        return standing.work is not None and standing.work.shard_id == self._shard.id

    def hear(self, heard: list[Report]) -> None:
        by_machine = defaultdict(list)
        for report in heard:
            if report.host in self.machine_ids:
                by_machine[self.machine_ids[report.host]].append(report)
        for some in batches(by_machine, _MACHINES_IN_A_TRANSACTION):
            bookmarks: dict[str, str] = {}
            with changing(some) as standings:
                for standing in standings:
                    for report in by_machine[standing.machine.id]:
                        if standing.work and self._is_ours(standing):
                            self._apply(standing, standing.work, report, bookmarks)
                    if standing.work is None:
                        withdraw_media(standing.machine.id)  # its operation may end before the playbook does
                secrets.put_each({(machine_id, BOOKMARK): bookmark for machine_id, bookmark in bookmarks.items()})

    def hosts_to_call_off(self) -> Collection[str]:
        called_off = Work.select(Machine.name).join(Machine).where(Work.shard_id == self._shard.id, Work.is_called_off)
        since = self._called_off_since
        self._called_off_since = {name: since.get(name, time.monotonic()) for (name,) in tuples(called_off)}
        return self._called_off_since

    def reason_to_stop(self) -> Stop | None:
        since = self._called_off_since.values()
        is_overdue = any(time.monotonic() > moment + _LET_GO_SECONDS for moment in since)
        return _ALL_CALLED_OFF if is_overdue or (since and len(since) == len(self.machine_ids)) else None

    def end_the_unfinished(self, stop: Stop | None) -> None:
        """Deal with the machines that have not reported an end. Unless the playbook ended well, they are not done."""
        for some in batches(list(self.machine_ids.values()), _MACHINES_IN_A_TRANSACTION):
            with changing(some) as standings:
                for standing in standings:
                    if standing.work and self._is_ours(standing) and self.let_go(standing, standing.work):
                        self._end_unfinished(standing, stop)

    def _end_unfinished(self, standing: Standing, stop: Stop | None) -> None:
        is_the_operators = self._shard.phase in BY_THE_OPERATORS_PLAYBOOKS
        if stop is None and is_the_operators:
            jobs.finish_phase(standing)
        elif stop and (stop.cause == Cause.CALLED_OFF or (stop.cause == Cause.BYSTANDER and is_the_operators)):
            # An operator's playbook does not say which nodes it finished, so they need a run in which none fails.
            jobs.start_phase_again(standing)
        else:
            if stop is None or stop.cause == Cause.BYSTANDER:
                stop = Stop(Cause.PLAYBOOK_DIED, "the playbook ended before the node had finished")
            task = self._tasks.get(standing.machine.name)
            self._fail(standing, Stop(stop.cause, f"{task}: {stop.text}" if task else stop.text))

    def give_back_untouched(self) -> None:
        with changing(list(self.machine_ids.values())) as standings:
            for standing in standings:
                if standing.work and self._is_ours(standing):
                    self.let_go(standing, standing.work)


class _BuildListener:
    """Follows the build of the service image for a shard that needs it."""

    def __init__(self, for_shard: _ShardListener) -> None:
        self._for_shard = for_shard
        self.failure: str | None = None

    def hear(self, heard: list[Report]) -> None:
        for report in heard:
            if isinstance(report, Failed):
                self.failure = self.failure or report.text

    def reason_to_stop(self) -> Stop | None:
        self._for_shard.hosts_to_call_off()
        return self._for_shard.reason_to_stop()

    def hosts_to_call_off(self) -> Collection[str]:
        return ()


def _prepare_service_image(listener: _ShardListener) -> Stop | None:
    """Return why there is none."""
    building = _BuildListener(listener)
    stops: list[Stop | None] = []
    listener.hear([Began(name, "Prepare the service image") for name in listener.machine_ids])
    service_image.build_unless_built(
        lambda run: stops.append(runner.launch(run, building)), lambda: building.reason_to_stop() is None
    )
    if service_image.is_built():
        return None
    stop = stops[0] if stops else _ALL_CALLED_OFF
    if stop and stop.cause == Cause.CALLED_OFF:
        return stop
    return Stop(Cause.NO_SERVICE_IMAGE, building.failure or (stop.text if stop else "the build has left no image"))


def _refuse_what_may_not_be_touched(shard: Shard, listener: _ShardListener) -> None:
    """Drop the machines that were called off, put in maintenance or given away since the shard was formed."""
    with changing(list(listener.machine_ids.values())) as standings:
        for standing in standings:
            work = standing.work
            assert work
            is_exempt = work.job in (Job.FORCED_STOP, Job.DETACH) or work.is_flashing  # which is only watched
            starts_machines = shard.phase in (Phase.FIRMWARE, Phase.START, Phase.IRONIC_DEPLOY, *BOOTING)
            if work.is_called_off:
                listener.let_go(standing, work)
            elif standing.machine.maintenance and not is_exempt:
                listener.let_go(standing, work)
                jobs.fail(standing, jobs.IN_MAINTENANCE)
            elif work.generation != standing.hold.generation and starts_machines:
                listener.let_go(standing, work)
                jobs.call_off(standing, "the machine has another holder now")


def _describe(shard: Shard) -> Run:
    works = list(Work.select().where(Work.shard_id == shard.id, ~Work.is_called_off))
    if shard.phase == Phase.START:
        for work in works:
            withdraw_media(work.get_id())  # of an attempt that was cut short
    return runs.run_for(shard, works)


def _play(shard: Shard, listener: _ShardListener) -> Stop | None:
    needs_service_image = shard.phase == Phase.START and shard.job in SERVICE_JOBS
    if needs_service_image and not service_image.is_built():
        stop = _prepare_service_image(listener)
        if stop:
            return stop
    _refuse_what_may_not_be_touched(shard, listener)
    if not listener.machine_ids:
        return None
    try:
        if shard.phase in FOR_FIRMWARE:
            return visits.visit_all(shard, listener.let_go)
        if shard.phase in IN_IRONIC:
            return ironic_visits.visit_all(shard, listener.let_go)
        with switches.locked(listener.machine_ids.values()) if shard.phase in BY_OUR_DRIVERS else nullcontext():
            run = _describe(shard)
            return runner.launch(run, listener) if run.hosts else _ALL_CALLED_OFF
    except GONE:
        raise
    except DcsError as error:
        return Stop(Cause.TASK_FAILED, str(error))
    except Exception as error:
        if listener.hosts_to_call_off():  # A delete has just taken keys away. The other machines start again.
            return _ALL_CALLED_OFF
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # the shard is taken up again when there is room
        logging.getLogger(__name__).exception("the shard failed")
        return Stop(Cause.TASK_FAILED, f"internal error ({type(error).__name__}); see the worker's log")


def _withdraw_unused_media(machine_ids: Collection[str]) -> None:
    in_use = Work.select(Work.machine).where((Work.phase == Phase.AWAIT_SERVICE_IMAGE) | (Work.phase == Phase.START))
    for machine_id in set(machine_ids) - {machine_id for (machine_id,) in tuples(in_use)}:
        withdraw_media(machine_id)


def carry_out(shard_id: str) -> None:
    shard = Shard.get_or_none(id=shard_id)
    if shard is None:  # it ended just before a crash
        return
    listener = _ShardListener(shard)
    machine_ids = list(listener.machine_ids.values())
    with logs.about(shard_id=shard.id, job=shard.job, phase=shard.phase):
        if shard.began_at:
            listener.end_the_unfinished(Stop(Cause.CALLED_OFF, "the worker was interrupted"))
        elif pause.current() and shard.job != Job.FORCED_STOP:
            listener.give_back_untouched()
        else:
            if shard.phase == Phase.START:
                site.require_room()
            shard.change(began_at=now())
            logs.event("shard began", machines=len(machine_ids))
            listener.end_the_unfinished(_play(shard, listener))
            logs.event("shard ended")
    with db.atomic():
        shard.delete_instance()
        _withdraw_unused_media(machine_ids)

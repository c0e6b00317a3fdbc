"""Sends one firmware file, once, and follows it over many visits until its version reads back."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import updating
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import Bmc, redfish_host
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.updating import FlashUnderWay, NotSent, State, Update

from ...core.database import now
from ...operations.failures import Stop
from ...operations.redaction import Redactor
from ..standing import Standing
from ..work.models import Job
from . import drift_record, files
from .comparing import Difference, Reading, in_words
from .drift_record import Inventory
from .models import Firmware, Flash
from .one_visit import COMMAND_SECONDS, Outcome, Visit, Wait, failed

Json = dict[str, Any]
LONGEST_SECONDS = 2 * 3600


def _deadline() -> datetime:
    return now() + timedelta(seconds=LONGEST_SECONDS)


def _set_flashing(visit: Visit, standing: Standing, is_flashing: bool) -> None:
    """It is set on whatever work the machine has now, which may have taken the place of the visit's."""
    visit.work.is_flashing = is_flashing
    if standing.work:
        standing.work.is_flashing = is_flashing


def _keep_ticket(visit: Visit, flash: Flash, ticket: Json) -> None:
    with visit.recording():
        flash.change(ticket=ticket)


def _note_restart(visit: Visit, flash: Flash, ticket: Json) -> None:
    """The first restart may come days after the file, and sets off the writing, which then has its full time."""
    is_the_first = flash.ticket["restarted_at"] is None
    with visit.recording():
        flash.change(ticket=ticket, deadline=_deadline() if is_the_first else flash.deadline)


def _take_up(visit: Visit, flash: Flash) -> None:
    """Guard the power again for a flash that an earlier job has left."""
    with visit.intending() as standing:
        if not visit.work.is_flashing:
            flash.change(deadline=_deadline())
        _set_flashing(visit, standing, True)


def _forget(visit: Visit, standing: Standing) -> None:
    Flash.delete().where(Flash.machine == visit.machine.id).execute()
    visit.flash = None
    _set_flashing(visit, standing, False)


def give_up(visit: Visit, flash: Flash, why: str) -> Stop:
    """The flash stays on record, so that nothing but an operator has it sent again."""
    said = Redactor([visit.access.password]).clean(why)
    with visit.recording() as standing:
        if flash.failure is None:
            flash.change(failure=f"the flash of {flash.entry} has failed: {said}")
            visit.tell(standing, f"The flash of {flash.entry} has failed: {said}")
        _set_flashing(visit, standing, False)
    return failed(str(flash.failure))


def begin(visit: Visit, bmc: Bmc, entry: Firmware, found: list[Difference], reading: Reading) -> Outcome:
    if str(entry) in visit.progress.flashed:
        return failed(f"{entry} was flashed and read back, and has changed again. Another file may set it too")
    visit.progress.set_about(found)
    visit.direct_boots_to_setup(bmc)  # an iDRAC may start the host by itself
    flash = Flash(
        machine=visit.machine.id,
        component=entry.component,
        version=entry.version,
        sha256=entry.sha256,
        file_name=entry.file_name,
        deadline=_deadline(),
    )

    def remember(ticket: Json) -> None:
        if visit.flash:
            _keep_ticket(visit, flash, ticket)
            return
        flash.ticket = ticket
        with visit.intending() as standing:
            flash.save(force_insert=True)
            _set_flashing(visit, standing, True)
            visit.tell(standing, f"Flashing {entry}, since {in_words(found)}.")
        visit.flash = flash

    update = Update(entry.component, entry.version, flash.sha256, files.path_of(entry), files.url_of(flash))
    try:
        updating.begin(redfish_host(bmc), update, remember, reading.components)
    except (NotSent, FlashUnderWay) as refusal:
        with visit.recording() as standing:
            _forget(visit, standing)
        if isinstance(refusal, FlashUnderWay):
            raise
        return failed(f"{entry} was not flashed: {refusal}")
    return Wait(f"Flash {entry}")


def _activate(visit: Visit, flash: Flash) -> Wait | None:
    """Some files are only staged, and are written during a restart. After a forced stop, a later job does that."""
    if visit.work.job == Job.FORCED_STOP or visit.machine.maintenance:
        with visit.recording() as standing:
            _set_flashing(visit, standing, False)
        return None
    with visit.session() as bmc:
        waiting = visit.stop_its_system(bmc)
        if waiting:
            return waiting
        _take_up(visit, flash)
        if not flash.ticket["is_the_bmc"]:
            visit.prepare_to_start(bmc)
        updating.reboot_for(redfish_host(bmc), flash.ticket, partial(_note_restart, visit, flash), COMMAND_SECONDS)
    return Wait(f"Restart to activate {flash.entry}")


def _conclude(visit: Visit, flash: Flash) -> None:
    with visit.session() as bmc:
        inventory = Inventory.read(redfish_host(bmc))
    visit.progress.flashed.append(str(flash.entry))
    if visit.progress.is_in_setup and visit.progress.deadline:  # the boot goes on only now
        visit.allow_time_for_a_boot()
    with visit.recording() as standing:
        drift_record.follow_firmware(visit.machine.id, inventory, [flash.entry], flash.entry)
        _forget(visit, standing)
        visit.tell(standing, f"{flash.entry} reads back.")


def follow(visit: Visit, flash: Flash) -> Wait | Stop | None:
    """Return nothing once the machine's power may be cut."""
    seen = updating.look(visit.access, flash.ticket)
    if seen.ticket != flash.ticket:
        _keep_ticket(visit, flash, seen.ticket)
    if seen.state == State.READS_BACK:
        _conclude(visit, flash)
        return None
    if flash.failure or seen.state == State.FAILED:
        return give_up(visit, flash, seen.detail)
    has_waited_for_us = seen.state == State.NEEDS_REBOOT and seen.ticket["restarted_at"] is None
    if visit.work.is_flashing and now() > flash.deadline and not has_waited_for_us:
        return give_up(visit, flash, f"it does not read back after {LONGEST_SECONDS // 60} minutes ({seen.detail})")
    if seen.state == State.NEEDS_REBOOT:
        return _activate(visit, flash)
    if not visit.work.is_flashing:  # somebody else's start has set off what was left staged
        _take_up(visit, flash)
    return Wait(f"Flash {flash.entry}")

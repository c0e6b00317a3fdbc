"""Gives each open recording a tape, as far as `parallel_consoles` allows, and stores what the tapes have."""

import time
from dataclasses import dataclass
from typing import NoReturn

from ...core import secrets, site
from ...core.bulk import update_each
from ...core.database import db, now, tuples, where_in
from ...core.guarding import guarded
from ...operations import lease
from .. import bmcs
from ..bmc_security import locks
from ..bmc_security.models import PASSWORD
from ..models import Machine, lean_machine
from . import opening, refusals
from .models import ConsoleHostKey, ConsoleRecording
from .taping import Tape

_TENDING_SECONDS = 1
_STARTED_IN_A_ROUND = 32  # each is a login, and a process or a key exchange
_STORED_IN_A_ROUND = 32  # which bounds the time for which the write lock is held


def _identity_of(machine: Machine) -> str:
    return f"{machine.bmc_address} {machine.bmc_fingerprint} {machine.serial} {machine.mac}"


@dataclass
class _Running:
    machine: Machine
    tape: Tape
    pinned_key: str | None


class Recorder:
    def __init__(self) -> None:
        self._running: dict[str, _Running] = {}  # by recording

    def _start(self, waiting: list[str]) -> None:
        recordings = list(where_in(ConsoleRecording.select(), ConsoleRecording.id, waiting))
        ids = [recording.machine_id for recording in recordings]
        machines = {machine.id: machine for machine in where_in(Machine.select(*lean_machine()), Machine.id, ids)}
        keys = {key.get_id(): key for key in where_in(ConsoleHostKey.select(), ConsoleHostKey.machine, ids)}
        passwords = secrets.get_many(ids, PASSWORD)
        for recording in recordings:
            machine = machines[recording.machine_id]
            key = keys.get(machine.id)
            pinned = key.fingerprint if key and key.bmc == _identity_of(machine) else None
            access = bmcs.access(machine, passwords[machine.id])
            had_the_place = recording.protocol is not None and recording.problem is None
            tape = Tape(access, pinned, recording.text, is_resumed=had_the_place)
            self._running[recording.id] = _Running(machine, tape, pinned)

    def _startable(self) -> list[str]:
        """Return the open recordings that need a tape, the oldest first. A BMC gets one unproved login at a time."""
        columns = ConsoleRecording.id, ConsoleRecording.machine, Machine.bmc_address
        is_open = ConsoleRecording.ended_at.is_null() & Machine.bmc_refused_at.is_null()
        recordings = (
            ConsoleRecording.select(*columns).join(Machine).where(is_open).order_by(ConsoleRecording.created_at)
        )
        waiting = [row for row in tuples(recordings) if row[0] not in self._running]
        if not waiting:
            return []
        running = [one for one in self._running.values() if one.tape.is_running or one.tape.refused_password]
        room = min(site.settings.parallel_consoles - len(running), _STARTED_IN_A_ROUND)
        taken = {one.machine.id for one in running} | locks.locked_since(now()).keys() | refusals.paused_machine_ids()
        logging_in = {one.machine.bmc_address for one in running if not one.tape.has_logged_in}
        startable = []
        for key, machine_id, address in waiting:
            if machine_id not in taken and address not in logging_in:
                startable.append(key)
                logging_in.add(address)
        return startable[: max(room, 0)]

    def _note_refusals(self) -> None:
        for one in self._running.values():
            if one.tape.refused_password:
                refusals.note(one.machine, one.tape.refused_password)
                one.tape.refused_password = None

    def _take_texts(self) -> dict[str, str]:
        changed = sorted((one.tape.changed_at, key) for key, one in self._running.items() if one.tape.changed_at)
        return {key: self._running[key].tape.take_text() for _, key in changed[:_STORED_IN_A_ROUND]}

    def _store(self, texts: dict[str, str]) -> None:
        chosen = {key: self._running[key] for key in texts}
        rows = [(texts[key], one.tape.protocol, one.tape.problem, key) for key, one in chosen.items()]
        changed = ConsoleRecording.text, ConsoleRecording.protocol, ConsoleRecording.problem
        with db.atomic():
            update_each(changed, [ConsoleRecording.id], rows)
            for one in chosen.values():
                if one.tape.host_key != one.pinned_key:
                    one.pinned_key = one.tape.host_key
                    _pin_host_key(one.machine, str(one.pinned_key))

    def stop_all_but(self, open_ids: set[str]) -> None:
        for key in self._running.keys() - open_ids:
            tape = self._running[key].tape
            tape.stop()
            if not (tape.is_running or tape.refused_password):
                del self._running[key]

    def tend(self) -> None:
        # Text is stored only if its boot still went on after it was taken. What comes later may be a tenant's.
        texts = self._take_texts()
        opening.follow_the_work()
        still_open = ConsoleRecording.select(ConsoleRecording.id).where(ConsoleRecording.ended_at.is_null())
        open_ids = {key for (key,) in tuples(still_open)}
        self._note_refusals()
        self.stop_all_but(open_ids)
        if open_ids & texts.keys():
            self._store({key: text for key, text in texts.items() if key in open_ids})
        startable = self._startable()
        if startable:
            self._start(startable)


def forget_host_key(machine: Machine) -> None:
    ConsoleHostKey.delete().where(ConsoleHostKey.machine == machine.id).execute()


def _pin_host_key(machine: Machine, fingerprint: str) -> None:
    forget_host_key(machine)
    ConsoleHostKey.create(machine=machine.id, bmc=_identity_of(machine), fingerprint=fingerprint)


_recorder = Recorder()  # it outlasts a loop that has lost its database


def record_consoles() -> NoReturn:
    """It goes on during a pause, since a machine that is booting does too."""
    while True:
        time.sleep(_TENDING_SECONDS)
        if site.settings.record_consoles and lease.is_eldest():
            with guarded("recording consoles"):
                _recorder.tend()
        else:
            _recorder.stop_all_but(set())  # another worker needs the places

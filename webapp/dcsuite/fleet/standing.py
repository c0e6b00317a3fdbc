"""The one way to change a machine's hold, facts and work: read them under the write lock, change them, save them.

Rules are written for one machine, and a thousand machines still take only a few statements.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..core import secrets, site
from ..core.bulk import insert_all, save_all
from ..core.database import batches, db, delete_where_in, now, tuples, where_in
from ..operations.journal import Journal
from ..operations.models import Operation, wake
from . import lifecycle, news, transitions
from .firmware.targets import Targets
from .lifecycle import DISKS, HARDWARE, HOLD, NETWORK, NODE, WAITS_FOR_AN_OPERATOR, Disks, Hardware, Network, Purpose
from .models import Allocation, Hold, Machine, Node
from .snapshots import Snapshot
from .work.models import Work

BOOKMARK = "bookmark"  # a machine's secret while it boots
STAGED_KEYS = ("staged/host", "staged/admin")  # a machine's secrets while its disk is staged
FOUND_RUNNING = "it was found running, which we did not cause"
HAS_RUN = "it has run without our doing"
NO_LONGER_WARM = "it has run as a warm spare, and is one no more"
_MAX_UNEXPLAINED_STARTS = 2  # in a row; beyond that its BMC's clock is the likelier cause, and erasing would never end
_MACHINE_COLUMNS = (
    *("id", "name", "state", "maintenance", "window_stage", "window_id"),
    *("profile", "bmc_address", "is_started_by_us", "power_state"),
    *("ironic_id", "mac", "boot_disk_gib"),
)


def media_dir_of(machine_id: str) -> Path:
    """Return where the machine's boot medium and image are offered."""
    return site.settings.media_dir / machine_id


@dataclass
class Effects:
    """What changes to several machines cause elsewhere. It is done when they are saved."""

    journal: Journal = field(default_factory=Journal)
    ended_allocations: set[str] = field(default_factory=set)  # by machine
    ended_boots: set[str] = field(default_factory=set)  # by machine
    spent_staged_keys: set[str] = field(default_factory=set)  # by machine
    steps_with_ended_work: dict[int, str] = field(default_factory=dict)  # each with its operation
    operations_to_wake: set[str] = field(default_factory=set)
    holders_to_wake: set[str] = field(default_factory=set)
    firmware_targets: Targets = field(default_factory=Targets)  # no effect, but read once for all the machines


class Standing:
    """A machine with its hold, its node's facts and its work, read under the write lock. Bulky columns are left out."""

    def __init__(
        self, machine: Machine, node: Node | None, hold: Hold | None, work: Work | None, effects: Effects
    ) -> None:
        self.machine = machine
        self.node = node
        self.hold = hold or Hold(machine=machine.id)
        self.work = work
        self.effects = effects
        self.stored_node = node
        self.stored_hold = hold
        self.stored_work = work

    def __str__(self) -> str:
        return self.machine.name

    @property
    def facts(self) -> Node:
        assert self.node, f"{self} is not a node"
        return self.node

    @property
    def holder(self) -> str:
        assert self.hold.holder, f"{self} is not held"
        return self.hold.holder

    # The hold

    def take(self, holder: str, purpose: Purpose) -> None:
        HOLD.assign(self.hold, purpose, self)
        self.hold.holder = holder
        if purpose != Purpose.CLUSTER:  # Handing a node over continues its reservation.
            self.hold.generation += 1

    def end_hold(self) -> None:
        """Leave the machine to nobody, or to the operator if it is marked for maintenance or its window is open."""
        is_the_operators_choice = self.hold.purpose == Purpose.NONE
        HOLD.assign(self.hold, Purpose.NONE, self)
        self.hold.holder = None
        is_in_window = self.machine.window_stage == lifecycle.WindowStage.OPEN
        if not (self.machine.maintenance or is_in_window):
            return
        self.take(self.machine.id, Purpose.MAINTENANCE)
        self.machine.is_started_by_us = False  # whatever runs on it now is the operator's business
        # A released node that could not be powered off is metered until an operator takes it over, knowing that.
        if is_the_operators_choice or self.machine.power_state == "Off":
            self.end_allocation()
        if self.node:
            self.forget_staged_image()
            self.doubt_hardware("it has been in maintenance")
            if is_in_window and self.node.disks != Disks.DIRTY and self.node.hardware not in WAITS_FOR_AN_OPERATOR:
                self.owe_erase("it has been in a maintenance window")  # which begins when this hold ends

    def end_allocation(self) -> None:
        self.effects.ended_allocations.add(self.machine.id)

    # Disks

    def mark_dirty(self, why_not_erased: str | None = None, keeps_staged_keys: bool = False) -> None:
        if self.facts.disks in (Disks.STAGED, Disks.WARM) and not keeps_staged_keys:
            self.effects.spent_staged_keys.add(self.machine.id)
        DISKS.assign(self.facts, Disks.DIRTY, self)
        self.facts.disks_note = why_not_erased
        self.facts.staged_image = None

    def mark_erased(self) -> None:
        DISKS.assign(self.facts, Disks.CLEAN, self)
        self.facts.disks_note = None
        self.facts.erase_due_at = None

    def mark_staged(self, image_id: str) -> None:
        DISKS.assign(self.facts, Disks.STAGED, self)
        self.facts.staged_image_id = image_id

    def mark_warm(self, image_id: str, last_reset_time: str | None) -> None:
        DISKS.assign(self.facts, Disks.WARM, self)
        self.facts.staged_image_id = image_id
        self.facts.last_reset_time = last_reset_time

    def forget_staged_image(self, keeps_staged_keys: bool = False) -> None:
        """A warm spare has run, so only an erase makes it clean again."""
        if self.facts.disks == Disks.WARM:
            self.owe_erase(NO_LONGER_WARM)
        elif self.facts.disks == Disks.STAGED:
            DISKS.assign(self.facts, Disks.CLEAN, self)
            self.facts.staged_image = None
            if not keeps_staged_keys:
                self.effects.spent_staged_keys.add(self.machine.id)

    def is_still_warm(self, status: dict[str, Any]) -> bool:
        """Say whether its BMC shows a warm spare as we left it."""
        return bool(status["power_state"] == "On" and status["last_reset_time"] == self.facts.last_reset_time)

    def owe_erase(self, why_not_erased: str, after_seconds: float = 0) -> None:
        self.mark_dirty(why_not_erased)
        self.facts.erase_due_at = now() + timedelta(seconds=after_seconds)

    def leave_to_an_operator(self, why_not_erased: str) -> None:
        """Mark the disks dirty, and see to it that nothing erases them by itself."""
        self.mark_dirty(why_not_erased)
        self.facts.erase_due_at = None

    def note_unexplained_start(self) -> None:
        """The machine is off and has run. Nobody's work is interrupted by an erase, so one is owed."""
        self.facts.unexplained_starts += 1
        if self.facts.hardware in WAITS_FOR_AN_OPERATOR:
            self.leave_to_an_operator(HAS_RUN)
        elif self.facts.unexplained_starts > _MAX_UNEXPLAINED_STARTS:
            self.leave_to_an_operator(f"{HAS_RUN}, again and again. Find out what starts it, or update its BMC")
        else:
            self.owe_erase(HAS_RUN)

    # Hardware

    def condemn_hardware(self, why: str, verdict: Hardware = Hardware.FAULTY) -> None:
        """Keep the node out of the pool until an operator sends it back. An earlier reason is kept too."""
        facts = self.facts
        if facts.hardware in WAITS_FOR_AN_OPERATOR:
            if why not in str(facts.hardware_note):
                facts.hardware_note = f"{facts.hardware_note}; {why}"
        else:
            HARDWARE.assign(facts, verdict, self)
            facts.hardware_note = why
        self.forget_staged_image()

    def doubt_hardware(self, why: str) -> None:
        """Keep the node out of the pool until it has been validated, which happens by itself."""
        if self.facts.hardware not in WAITS_FOR_AN_OPERATOR:
            HARDWARE.assign(self.facts, Hardware.UNPROVED, self)
            self.facts.hardware_note = why

    def give_hardware_another_chance(self) -> None:
        HARDWARE.assign(self.facts, Hardware.UNPROVED, self)
        self.facts.hardware_note = None

    def mark_validated(self) -> None:
        facts = self.facts
        if facts.hardware not in WAITS_FOR_AN_OPERATOR:
            HARDWARE.assign(facts, Hardware.SUSPECT if facts.suspicion else Hardware.OK, self)
            facts.hardware_note = None

    def set_suspicion(self, sign: str | None) -> None:
        facts = self.facts
        facts.suspicion = sign
        if facts.hardware in (Hardware.OK, Hardware.SUSPECT):
            HARDWARE.assign(facts, Hardware.SUSPECT if sign else Hardware.OK, self)

    # Network and power

    def set_network(self, network: Network) -> None:
        NETWORK.assign(self.facts, network, self)

    def record_power(self, power_state: str) -> None:
        self.machine.power_state = power_state
        self.machine.last_seen_at = now()

    def record_start(self) -> None:
        """We are about to power the machine on."""
        self.machine.is_started_by_us = True
        if self.node:
            self.forget_staged_image()

    def record_power_off(self, last_reset_time: str | None) -> None:
        """We have seen the machine off. The time of its last start is believed only if that start is explained."""
        self.record_power("Off")
        if self.node and self.node.disks == Disks.WARM:
            self.forget_staged_image()
        if self.node and (self.machine.is_started_by_us or self.node.disks == Disks.DIRTY):
            self.node.last_reset_time = last_reset_time
        self.machine.is_started_by_us = False

    def end_allocation_if_released(self) -> None:
        """Stop metering a machine that is off, unless a cluster still has it."""
        if self.hold.purpose not in lifecycle.FOR_A_CLUSTER:
            self.end_allocation()

    # What follows from all that

    def derive(self) -> lifecycle.Shown:
        """Bring the node's shown state and its retest in line with its facts."""
        facts = self.facts
        is_clean_suspect = facts.hardware == Hardware.SUSPECT and facts.disks != Disks.DIRTY
        is_free = self.hold.purpose in (Purpose.NONE, Purpose.POWER) and not facts.is_kept_by_ironic
        awaits_retest = is_clean_suspect and is_free
        if awaits_retest and facts.retest_at is None:
            facts.retest_at = now() + timedelta(seconds=site.settings.retest_delay_seconds)
        elif not awaits_retest and facts.retest_at is not None:
            facts.retest_at = None
        shown = lifecycle.shown(self.machine, facts, self.hold)
        NODE.assign(facts, shown.state, self)
        for name in ("reason", "may_return", "holder"):
            if getattr(facts, name) != getattr(shown, name):
                setattr(facts, name, getattr(shown, name))
        return shown


def _load(machine_ids: list[str], effects: Effects) -> list[Standing]:
    def by_machine(model: type[Node | Hold | Work]) -> dict:
        return {row.get_id(): row for row in where_in(model.select(), model.machine, machine_ids)}

    nodes = by_machine(Node)
    holds = by_machine(Hold)
    works = by_machine(Work)
    columns = [getattr(Machine, name) for name in _MACHINE_COLUMNS]
    machines = sorted(where_in(Machine.select(*columns), Machine.id, machine_ids), key=str)
    return [
        Standing(machine, nodes.get(machine.id), holds.get(machine.id), works.get(machine.id), effects)
        for machine in machines
    ]


def _save_rows_of(machine_column: Any, pairs: list[tuple[Any, Any]]) -> None:
    """Each pair has a machine's row as it is now and as it was read. Either may be None."""
    delete_where_in(machine_column, [stored.get_id() for row, stored in pairs if stored and row is not stored])
    insert_all([row for row, stored in pairs if row and row is not stored])
    save_all(row for row, stored in pairs if row and row is stored)


def _save_rows(standings: list[Standing]) -> None:
    _save_rows_of(Node.machine, [(standing.node, standing.stored_node) for standing in standings])
    _save_rows_of(Hold.machine, [(standing.hold, standing.stored_hold) for standing in standings])
    _save_rows_of(Work.machine, [(standing.work, standing.stored_work) for standing in standings])
    save_all(standing.machine for standing in standings)


def _wake_operations(effects: Effects) -> None:
    """An operation is woken when the last work of its step has ended, and not for each machine before."""
    steps = effects.steps_with_ended_work
    unfinished = where_in(tuples(Work.select(Work.step_id).distinct()), Work.step_id, steps)
    finished_steps = steps.keys() - {step_id for (step_id,) in unfinished}
    for some in batches(effects.operations_to_wake | {steps[step_id] for step_id in finished_steps}):
        wake(Operation.id.in_(some))
    for some in batches(effects.holders_to_wake):
        wake(Operation.subject.in_(some))


def _carry_out(effects: Effects) -> None:
    effects.journal.write()
    for some in batches(effects.ended_allocations):
        Allocation.update(released_at=now()).where(
            Allocation.machine.in_(some), Allocation.released_at.is_null()
        ).execute()
    secrets.forget_each(effects.ended_boots, [BOOKMARK])
    secrets.forget_each(effects.spent_staged_keys, STAGED_KEYS)
    _wake_operations(effects)


@contextmanager
def changing(machine_ids: Iterable[str]) -> Iterator[list[Standing]]:
    """Yield these machines by name, and save what the block has changed. Never nest it for the same machine."""
    effects = Effects()
    with db.atomic():
        standings = _load(list(machine_ids), effects)
        snapshots = [Snapshot.of(standing) for standing in standings]
        yield standings
        for standing in standings:
            if standing.node:
                standing.derive()
        _save_rows(standings)
        news.record_changes(standings, snapshots)
        transitions.record_standings(snapshots, standings)
        _carry_out(effects)


def withdraw_media(machine_id: str) -> None:
    shutil.rmtree(media_dir_of(machine_id), ignore_errors=True)


@contextmanager
def changing_one(machine_id: str) -> Iterator[Standing]:
    with changing([machine_id]) as (standing,):
        yield standing


@contextmanager
def changing_held(holder: str, *purposes: Purpose, names: Iterable[str] | None = None) -> Iterator[list[Standing]]:
    """Yield the machines that the holder has now for one of these purposes, or the named ones among them."""
    with db.atomic():
        held = Hold.select(Machine.id).join(Machine).where(Hold.holder == holder, Hold.purpose.in_(purposes))
        rows = tuples(held) if names is None else where_in(tuples(held), Machine.name, names)
        with changing(machine_id for (machine_id,) in rows) as standings:
            yield standings

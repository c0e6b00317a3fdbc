"""Reads power and health from every BMC, and compares them with what we intend.

An idle node should be off, and its BMC should have seen no start. A warm spare should have run without a break.
A cluster's node should be on, unless it was stopped.
A node is judged only if nothing happened to it while its BMC was read.

A BMC counts as gone after several missed polls in a row. Polls do not count at all while many are missed at once, since
then the fault is more likely the network's. The API calls that guard the breaker, and says that it is open.
"""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from peewee import JOIN

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import LostReply, Unreachable
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core.bulk import save_all
from ..core.database import batches, db, now, tuples
from ..core.guarding import guarded
from ..identity import audit
from ..operations.models import occupied_subjects
from . import bmcs, discovery, sanitizing, transitions
from .lifecycle import DECOMMISSIONED, READY, Disks, Hardware, Purpose
from .models import MISSES_UNTIL_GONE, Hold, Machine, Node, Sweep, has_our_bmc, is_the_operators, lean_machine
from .standing import FOUND_RUNNING, Standing, changing
from .work.models import Job, Work

BREAKER_SHARE = 0.25  # of the BMCs that answered before, and at least two
_MACHINES_IN_A_TRANSACTION = 200
_RUNS_AGAIN = "it runs again, and still has its last cluster's system"


@dataclass(frozen=True)
class _Reading:
    machine: Machine
    answer: Any  # the BMC's status, or the error that took its place

    @property
    def is_missed(self) -> bool:
        return isinstance(self.answer, MetalError)

    @property
    def is_running(self) -> bool:
        return not self.is_missed and self.answer["power_state"] in ("On", "PoweringOn")

    @property
    def is_off(self) -> bool:
        return not self.is_missed and self.answer["power_state"] == "Off"

    @property
    def problem(self) -> str | None:
        if self.machine.missed_polls >= MISSES_UNTIL_GONE:
            return "its BMC does not answer"
        if self.machine.health != "Critical":
            return None
        cause = self.machine.health_cause
        return f"its BMC reports critical health: {cause}" if cause else "its BMC reports critical health"


def _note_reading(reading: _Reading, counts_misses: bool) -> None:
    machine = reading.machine
    answer = reading.answer
    if reading.is_missed:
        seen: dict[str, Any] = {
            "missed_polls": min(machine.missed_polls + counts_misses, MISSES_UNTIL_GONE),
            "bmc_error": str(answer),
            "bmc_system_uri": machine.bmc_system_uri if isinstance(answer, LostReply | Unreachable) else None,
        }
    else:
        seen = {
            "missed_polls": 0,
            "bmc_error": None,
            "bmc_system_uri": answer["system_uri"],
            "power_state": answer["power_state"],
            "health": answer["health"],
            "health_cause": answer["health_cause"],
            "last_seen_at": now(),
        }
    for name, value in seen.items():
        if getattr(machine, name) != value:
            setattr(machine, name, value)


def power_alert(member: Node, is_running: bool, is_off: bool) -> str | None:
    if is_off and member.intended_power == "On":
        return "it is powered off"
    if is_running and member.intended_power == "Off":
        return "it runs, although it was stopped"
    return None


def _judge_member(standing: Standing, reading: _Reading) -> None:
    facts = standing.facts
    alert = reading.problem or power_alert(facts, reading.is_running, reading.is_off)
    if alert != facts.alert:
        facts.alert = alert
    if reading.is_off and reading.answer["last_reset_time"] != facts.last_reset_time:
        facts.last_reset_time = reading.answer["last_reset_time"]  # for the comparison after a restore


def _judge_clean_disks(standing: Standing, reading: _Reading) -> None:
    """Take the disks for dirty unless the machine has rested since they were erased."""
    facts = standing.facts
    if facts.disks == Disks.WARM:
        if not (reading.is_missed or (standing.is_still_warm(reading.answer) and facts.hardware == Hardware.OK)):
            standing.forget_staged_image()
        return
    if reading.is_running:
        standing.leave_to_an_operator(FOUND_RUNNING)
        return
    if not reading.is_off:
        return
    told = reading.answer["last_reset_time"]
    known = facts.last_reset_time
    if known and told != known:
        standing.note_unexplained_start()
    elif facts.hardware == Hardware.UNPROVED and not known:
        standing.owe_erase(f"{facts.hardware_note}, and its BMC cannot show that it has not run")
    elif told != known:
        facts.last_reset_time = told
    elif facts.unexplained_starts:
        facts.unexplained_starts = 0


def _judge_unheld(standing: Standing, reading: _Reading, had_been_silent: bool) -> bool:
    """Return whether the node is ready for the validation that brings it back."""
    facts = standing.facts
    if facts.disks != Disks.DIRTY:
        _judge_clean_disks(standing, reading)
    if facts.disks == Disks.DIRTY:
        if reading.is_off:
            standing.record_power_off(reading.answer["last_reset_time"])
            standing.end_allocation_if_released()
        is_unattended = not (standing.machine.is_started_by_us or facts.erase_due_at)
        if reading.is_running and is_unattended and facts.attachment and _RUNS_AGAIN not in str(facts.disks_note):
            facts.disks_note = f"{facts.disks_note}; {_RUNS_AGAIN}"
        if facts.erase_due_at and had_been_silent and not reading.is_missed:
            facts.erase_due_at = now()
        return False
    if reading.problem and facts.hardware == Hardware.OK:
        detail = f": {reading.machine.bmc_error}" if reading.is_missed else ""
        standing.doubt_hardware(f"{reading.problem}{detail}")
        standing.forget_staged_image()
    is_well = reading.is_off and not reading.problem and standing.machine.state == READY
    return is_well and facts.hardware == Hardware.UNPROVED


def _judge(standings: list[Standing], readings: dict[str, _Reading], silent_before: set[str]) -> None:
    returning = []
    for standing in standings:
        reading = readings[standing.machine.id]
        if reading.is_missed and reading.machine.missed_polls < MISSES_UNTIL_GONE:
            continue
        if standing.hold.purpose == Purpose.CLUSTER:
            _judge_member(standing, reading)
            continue
        state_before = standing.facts.state
        if _judge_unheld(standing, reading, standing.machine.id in silent_before):
            returning.append(standing)
        shown = standing.derive()
        if shown.state != state_before:
            audit.by_system("quarantine_node", f"/v1/nodes/{standing.machine.id}", reason=shown.reason)
    for machine_id, operation in sanitizing.begin_operations(returning, Job.VALIDATE).items():
        audit.by_system("validate_node", f"/v1/nodes/{machine_id}", operation_id=operation.id)


def generations_of_settled_nodes(machine_ids: list[str] | None = None) -> dict[str, int]:
    """Return the generation of each node that nothing is working on: in the pool, in quarantine or in a cluster."""
    busy_subjects = occupied_subjects()
    is_free = Hold.holder.is_null()
    is_in_a_quiet_cluster = (Hold.purpose == Purpose.CLUSTER) & Hold.holder.not_in(busy_subjects)
    nodes = Node.select(Machine.id, Hold.generation).join(Machine).join(Hold, JOIN.LEFT_OUTER)
    settled = nodes.where(
        ~is_the_operators(), is_free | is_in_a_quiet_cluster, Machine.id.not_in(Work.select(Work.machine))
    )
    chosen = settled if machine_ids is None else settled.where(Machine.id.in_(machine_ids))
    return {machine_id: generation or 0 for machine_id, generation in tuples(chosen)}


def _record(readings: list[_Reading], before: dict[str, int], began_at: datetime, counts_misses: bool) -> None:
    by_id = {reading.machine.id: reading for reading in readings}
    silent_before = {reading.machine.id for reading in readings if reading.machine.bmc_error}
    with db.atomic():
        # A playbook that has switched a machine meanwhile knows its power better.
        switched = Machine.select(Machine.id).where(Machine.id.in_(list(by_id)), Machine.last_seen_at > began_at)
        for (machine_id,) in tuples(switched):
            del by_id[machine_id]
        snapshots = [transitions.BmcSnapshot.of(reading.machine) for reading in by_id.values()]
        for reading in by_id.values():
            _note_reading(reading, counts_misses)
        transitions.record_readings(snapshots)
        save_all(reading.machine for reading in by_id.values())
        after = generations_of_settled_nodes(list(by_id))
        with changing(key for key, generation in after.items() if before.get(key) == generation) as standings:
            _judge(standings, by_id, silent_before)


def _is_breaker_open(readings: list[_Reading], settled: dict[str, int]) -> bool:
    expected = [
        reading
        for reading in readings
        if reading.machine.id in settled and reading.machine.missed_polls < MISSES_UNTIL_GONE
    ]
    missed = sum(reading.is_missed for reading in expected)
    return missed >= 2 and missed > BREAKER_SHARE * len(expected)


def _discover_new_machines(is_watched: Any) -> None:
    has_no_profile = Machine.profile.is_null() & Machine.hardware.is_null()
    has_no_error = Machine.bmc_error.is_null() & Machine.last_error.is_null()
    unread = Machine.select().where(is_watched, has_no_profile, has_no_error)
    discovery.discover(list(unread.limit(discovery.MAX_DISCOVERIES)))


def sweep() -> Sweep:
    began = time.monotonic()
    began_at = now()
    settled = generations_of_settled_nodes()
    is_watched = (Machine.state != DECOMMISSIONED) & has_our_bmc() & ~is_the_operators()
    being_flashed = Work.select(Work.machine).where(Work.is_flashing)  # a BMC errs while it updates itself
    machines = list(Machine.select(*lean_machine()).where(is_watched, Machine.id.not_in(being_flashed)))
    machines.sort(key=lambda machine: machine.bmc_error is None)  # those that may hang again do so beside the rest
    readings = [_Reading(*pair) for pair in zip(machines, bmcs.statuses(machines), strict=True)]

    breaker_open = _is_breaker_open(readings, settled)
    for some in batches(readings, _MACHINES_IN_A_TRANSACTION):
        with guarded("recording a sweep"):
            _record(some, settled, began_at, counts_misses=not breaker_open)
    with db.atomic():
        Sweep.delete().execute()
        result = Sweep.create(
            seconds=round(time.monotonic() - began, 2),
            polled=len(readings),
            missed=sum(reading.is_missed for reading in readings),
            breaker_open=breaker_open,
        )
    _discover_new_machines(is_watched)
    return result

"""Reads every port that we look after, and restores those that somebody has changed."""

import logging
from collections import defaultdict
from collections.abc import Collection

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.connection import ask_all
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation import switches as described
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import Outcome, converge
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.ports import Port
from ansible_collections.dcsuite.metal.plugins.plugin_utils.reports import Failed, Found, Report

from ...core import site
from ...core.bulk import insert_all, save_all
from ...core.database import Query, batches, db, delete_where_in, now, tuples, where_in
from ...identity import audit
from ...operations import runner
from ...operations.failures import Stop
from ..lifecycle import AVAILABLE, DECOMMISSIONED, DECOMMISSIONING, IN_CLUSTER
from ..models import Machine, Node, is_the_operators
from ..standing import changing
from ..work.models import BY_OUR_DRIVERS, Work
from . import bindings, switches
from .cabling import Cablings, wired_machines
from .models import Binding, Status, Switch

_SWITCHES_AT_ONCE = 16
_MACHINES_AT_ONCE = 100


def _free_machines() -> Query:
    """Return those that are in no cluster's network. A cluster from before the isolation is not cut off."""
    placed = Node.select(Node.machine).where((Node.state == IN_CLUSTER) | Node.has_bindings)
    is_in_the_fleet = Machine.state.not_in([DECOMMISSIONING, DECOMMISSIONED])
    return wired_machines().where(is_in_the_fleet, ~is_the_operators(), Machine.id.not_in(placed))


def _parked_rows_to_change(machines: list[Machine], cablings: Cablings) -> tuple[list[Binding], dict[str, str]]:
    """Return the rows that these free machines lack, and those that they should no longer have, with whose each is."""
    wanted = {}
    for machine in machines:
        for cable in cablings.of(machine).cables():
            if cable.place:
                row = bindings.parked_binding(machine, cable, cablings)
                wanted[machine.id, row.purpose, row.switch_id, row.port] = row
    free = {machine.id for machine in machines}
    stale = {}
    taken = set()
    columns = Binding.id, Binding.machine, Binding.purpose, Binding.switch, Binding.port
    for row_id, *key in tuples(Binding.select(*columns)):
        machine_id, _, switch_id, port = key
        if machine_id in free and wanted.pop(tuple(key), None) is None:
            stale[row_id] = machine_id
        else:
            taken.add((switch_id, port))
    by_place = {(row.switch_id, row.port): row for row in wanted.values()}
    return [row for place, row in by_place.items() if place not in taken], stale


def _follow_the_wiring(cablings: Cablings) -> None:
    """It looks first without the write lock, since as a rule nothing has changed."""
    missing, stale = _parked_rows_to_change(list(_free_machines()), cablings)
    for some in batches({*stale.values(), *(row.machine_id for row in missing)}, _MACHINES_AT_ONCE):
        with db.atomic():
            missing, stale = _parked_rows_to_change(list(_free_machines().where(Machine.id.in_(some))), Cablings())
            delete_where_in(Binding.id, stale)
            insert_all(missing)


def _hold_back_the_unwired(cablings: Cablings) -> None:
    """Such a node is validated by itself, which learns its wiring or says what is wrong."""
    available = wired_machines().join(Node).where(Node.state == AVAILABLE)
    faults = {machine.id: cablings.of(machine).faults() for machine in available}
    for some in batches([machine_id for machine_id, found in faults.items() if found], _MACHINES_AT_ONCE):
        with changing(some) as standings:
            for standing in standings:
                if standing.node and standing.node.state == AVAILABLE:
                    standing.doubt_hardware(f"its wiring must be learned: {faults[standing.machine.id][0]}")


def _read(used: list[Switch], asked: dict[str, dict[str, Port]]) -> list[dict[str, Outcome] | MetalError]:
    """Return for each switch how its ports read, or why they could not be read."""
    given = site.settings.isolation_networks
    networks = described.networks_from(given) if given else None
    drivers = {switch.id: switches.for_driver(switch) for switch in used}

    def read(switch_id: str) -> dict[str, Outcome]:
        return converge(drivers[switch_id], networks, list(asked[switch_id].values()), check_mode=True, other_ports=[])

    return ask_all(list(drivers), read, _SWITCHES_AT_ONCE)


def _record_readings(switch: Switch, asked: dict[str, Port], outcomes: dict[str, Outcome]) -> set[str]:
    """Return the machines that have a port which is to be set.

    The switch was read without its lock, so a difference counts only once the playbook has seen it too. Nothing changes
    the ports of a machine in maintenance, so theirs count at once.
    """
    stale = set()
    left_alone = {machine_id for (machine_id,) in tuples(Machine.select(Machine.id).where(is_the_operators()))}
    for some in batches(asked):
        with db.atomic():
            rows = [row for row in Binding.select().where(Binding.id.in_(some)) if row.wanted == asked[row.id]]
            for row in rows:
                outcome = outcomes[str(row.port)]
                is_news = bool(outcome.problem) == (row.status == Status.CONFIRMED)
                is_unsettled = outcome.after.differences or (row.holder and is_news)
                if is_unsettled and row.machine_id not in left_alone:
                    stale.add(row.machine_id)
                else:
                    bindings.note_reading(row, outcome)
            save_all(rows)
    Switch.update(last_read_at=now(), last_error=None).where(Switch.id == switch.id).execute()
    return stale


class _Restoration:
    """Follows the playbook that restores ports, and records what it found."""

    def __init__(self, machine_ids: Collection[str]) -> None:
        self._ids = dict(where_in(tuples(Machine.select(Machine.name, Machine.id)), Machine.id, machine_ids))

    def _record(self, name: str, reported: list[dict]) -> None:
        pairs = bindings.with_their_outcomes(self._ids[name], reported)
        for binding, outcome in pairs:
            was_changed_by_somebody = binding.status == Status.CONFIRMED and bool(
                outcome.before.differences or outcome.before.refusal
            )
            if outcome.before.differences and not outcome.problem and binding.status != Status.OWED:
                binding.restored_at = now()
            if was_changed_by_somebody:
                audit.by_system(
                    "restore_port",
                    f"/v1/machines/{name}",
                    port=f"{binding.switch}:{binding.port}",
                    found=outcome.as_found,
                    is_restored=not outcome.problem,
                )
            bindings.note_reading(binding, outcome)
        save_all(binding for binding, _ in pairs)

    def hear(self, heard: list[Report]) -> None:
        for report in heard:
            if isinstance(report, Found) and "ports" in report.findings:
                with db.atomic():
                    self._record(report.host, report.findings["ports"])
            elif isinstance(report, Failed):
                logging.getLogger(__name__).warning("the ports of %s are not as wanted: %s", report.host, report.text)

    def reason_to_stop(self) -> Stop | None:
        return None

    def hosts_to_call_off(self) -> Collection[str]:
        return ()


def _restore(machine_ids: Collection[str]) -> None:
    """Ports that node work is changing are left to it."""
    at_work = Work.select(Work.machine).where(Work.phase.in_(BY_OUR_DRIVERS))
    ours = Machine.select(Machine.id).where(Machine.id.not_in(at_work))
    for some in batches([key for (key,) in where_in(tuples(ours), Machine.id, machine_ids)], _MACHINES_AT_ONCE):
        with switches.locked(some):
            run = bindings.run_for(some, "attach", isolation_requires_links=False)
            runner.launch(run, _Restoration(some))


def sweep_switches() -> None:
    cablings = Cablings()
    if not cablings.is_in_use:
        return
    _follow_the_wiring(cablings)
    _hold_back_the_unwired(cablings)
    asked: dict[str, dict[str, Port]] = defaultdict(dict)  # by switch and by binding
    for row in Binding.select().where(Binding.switch.is_null(False)):
        asked[str(row.switch_id)][row.id] = row.wanted
    used = [switch for switch in cablings.switches.values() if switch.id in asked]
    stale: set[str] = set()
    for switch, answer in zip(used, _read(used, asked), strict=True):
        if isinstance(answer, MetalError):
            Switch.update(last_error=str(answer)).where(Switch.id == switch.id).execute()
        else:
            stale |= _record_readings(switch, asked[switch.id], answer)
    _restore(stale)

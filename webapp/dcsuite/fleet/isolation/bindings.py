"""Storing what is wanted of ports, describing it to the playbooks, and recording what was read back."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict
from ipaddress import IPv4Address
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import Outcome
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.ports import (
    ON_PROVISIONING,
    Port,
    Purpose,
    Reading,
)
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import OPENSM, SECRETS, networks_from
from ansible_collections.dcsuite.metal.plugins.module_utils.wiring import Cable

from ...core import site
from ...core.bulk import insert_all, save_all
from ...core.database import batches, db, delete_where_in, now, tuples, where_in
from ...core.errors import DcsError
from ...operations.runner import Run
from ..driver import PortProof
from ..models import Machine
from . import switches
from .cabling import Cablings
from .models import HAS_A_PKEY, Binding, Status, Switch

Json = dict[str, Any]
Place = tuple[str | None, str | None]  # a switch's id, and a port of it
_RUN_SECONDS = 1800


def _is_closed(address: str) -> bool:
    """Say whether nodes are kept from this address. A name cannot be judged."""
    networks = networks_from(site.settings.isolation_networks)
    with suppress(ValueError):
        parsed = IPv4Address(address)
        is_inside = any(parsed in network for network in networks.closed_networks)
        return parsed.is_loopback or (is_inside and parsed not in networks.open_addresses)
    return True


def _static_address(machine: Machine) -> str | None:
    return machine.address and machine.address.partition("/")[0]


def is_left_open(machine: Machine) -> bool:
    """Say whether `closed_networks` would let tenants reach the machine or its BMC."""
    bmc_host = machine.bmc_address.partition("//")[2].partition(":")[0]
    return not all(map(_is_closed, filter(None, [bmc_host, _static_address(machine)])))


def _pkey_for(holder: str) -> int:
    """A P_Key is free only when no port is left that may be in it."""
    in_use = Binding.select(Binding.holder, Binding.segment).where(HAS_A_PKEY)
    holders = {pkey: one for one, pkey in tuples(in_use.distinct())}
    own = [pkey for pkey, one in holders.items() if one == holder]
    free = (pkey for pkey in range(site.settings.first_pkey, site.settings.last_pkey + 1) if pkey not in holders)
    pkey = own[0] if own else next(free, None)
    if pkey is None:
        raise DcsError("insufficient capacity: every P_Key of the configured range is in use")
    return int(pkey)


def parked_binding(machine: Machine, cable: Cable, cablings: Cablings) -> Binding:
    binding = Binding(machine=machine.id, nic=cable.nic, purpose=cable.purpose, status=Status.NOT_MANAGED)
    if cable.place:
        binding.switch_id = cablings.switches[cable.place.switch].id
        binding.port = cable.place.port
        binding.status = Status.OWED
    return binding


def faults_of(machine: Machine, cablings: Cablings) -> list[str]:
    """Return what in the machine's own record keeps it from being isolated."""
    faults = cablings.of(machine).faults()
    if site.settings.isolates_ethernet and is_left_open(machine):
        faults.append("the site's closed_networks do not hold its address and its BMC's")
    return faults


def _refusal(machine: Machine, new: list[Binding], cablings: Cablings, bound_places: set[Place]) -> str | None:
    """Say why the machine cannot be isolated."""
    faults = faults_of(machine, cablings)
    for binding in new:
        place = (binding.switch_id, binding.port)
        if binding.switch_id and place in bound_places:
            faults.append(f"the switch port {binding.port} is bound for another NIC")
        bound_places.add(place)
    return "; ".join(faults) or None


def _take_ports(new: list[Binding]) -> None:
    """Another machine's parked port is taken over, since this one was heard on it as it was provisioned."""
    places = {(binding.switch_id, binding.port) for binding in new if binding.switch_id}
    parked = tuples(Binding.select(Binding.id, Binding.switch, Binding.port).where(Binding.holder.is_null()))
    rows = where_in(parked, Binding.switch, {switch_id for switch_id, _ in places})
    delete_where_in(Binding.id, [key for key, *place in rows if tuple(place) in places])
    delete_where_in(Binding.machine, {binding.machine_id for binding in new})
    insert_all(new)


def bind(holder: str, vlan_id: int | None, machines: list[Machine], cablings: Cablings) -> dict[str, str]:
    """Store that the machines' ports are to be in the holder's segments. Return why not, for those that cannot be."""
    if site.settings.isolates_ethernet and vlan_id is None:
        raise DcsError("the cluster has no VLAN, since it is older than the site's isolation, so it can get no nodes")
    bound_places = set(tuples(Binding.select(Binding.switch, Binding.port).where(Binding.holder.is_null(False))))
    refusals = {}
    new = []
    for machine in machines:
        own = [parked_binding(machine, cable, cablings) for cable in cablings.of(machine).cables()]
        refusal = _refusal(machine, own, cablings, bound_places)
        if refusal:
            refusals[machine.id] = refusal
            continue
        for binding in own:
            binding.holder = holder
            if binding.switch_id and binding.purpose in ON_PROVISIONING:
                binding.sender_mac = machine.mac
                binding.sender_address = _static_address(machine)
        new += own
    managed = [binding for binding in new if binding.switch_id]
    pkey = _pkey_for(holder) if any(binding.is_infiniband for binding in managed) else None
    for binding in managed:
        binding.segment = pkey if binding.is_infiniband else vlan_id
    _take_ports(new)
    return refusals


def leave(machine_ids: Collection[str], is_for_good: bool) -> None:
    """Want the machines' ports parked. One that leaves the fleet unerased loses the provisioning network too."""
    with db.atomic():
        for some in batches(machine_ids):
            theirs = Binding.machine.in_(some)
            Binding.delete().where(theirs, Binding.switch.is_null()).execute()
            Binding.update(is_leaving=True, status=Status.OWED).where(theirs, Binding.holder.is_null(False)).execute()
            if is_for_good:
                Binding.update(purpose=Purpose.SPARE).where(theirs).execute()


def run_for(machine_ids: Collection[str], playbook: str, **variables: Any) -> Run:
    """Describe the machines' ports as they are wanted now. The caller holds their switches' locks."""
    names = dict(where_in(tuples(Machine.select(Machine.id, Machine.name)), Machine.id, machine_ids))
    hosts: dict[str, Json] = {name: {"isolation_ports": []} for name in names.values()}
    rows = list(where_in(Binding.select().where(Binding.switch.is_null(False)), Binding.machine, machine_ids))
    used = {switch.id: switch for switch in where_in(Switch.select(), Switch.id, {row.switch_id for row in rows})}
    for row in rows:
        hosts[names[row.machine_id]]["isolation_ports"].append(
            {"switch": used[row.switch_id].name} | asdict(row.wanted)
        )
    others = {}
    for switch in used.values():
        if switch.driver == OPENSM:
            bound = Binding.select().where(Binding.switch == switch, Binding.holder.is_null(False))
            others[switch.name] = [asdict(row.wanted) for row in bound if row.machine_id not in names]
    access = {switch.name: switches.with_access(switch) for switch in used.values()}
    variables |= {
        "ansible_connection": "local",
        "isolation_switches": access,
        "isolation_networks": site.settings.isolation_networks or None,
        "isolation_other_ports": others,
    }
    hidden = [one[key] for one in access.values() for key in (*SECRETS, "address") if key in one]
    return Run(playbook, _RUN_SECONDS, hosts, variables, secrets=hidden, at_once=len(hosts))


def note_reading(binding: Binding, outcome: Outcome) -> None:
    binding.read_at = now()
    binding.read_segments = outcome.after.segments
    binding.is_absent = outcome.after.is_absent
    binding.problem = outcome.problem
    binding.differs_since = (binding.differs_since or now()) if outcome.problem else None
    binding.status = Status.DIFFERS if outcome.problem else Status.CONFIRMED
    if binding.is_leaving and not outcome.problem:
        binding.holder = binding.segment = binding.sender_mac = binding.sender_address = binding.restored_at = None
        binding.is_leaving = False


def outcomes_in(reported: Iterable[Json]) -> dict[tuple[str, Port], Outcome]:
    """Read a playbook's findings, by the switch's name and what was wanted."""
    return {
        (one["switch"], Port(**one["wanted"])): Outcome(Reading(**one["before"]), Reading(**one["after"]), one["error"])
        for one in reported
    }


def with_their_outcomes(machine_id: str, reported: Iterable[Json]) -> list[tuple[Binding, Outcome]]:
    outcomes = outcomes_in(reported)
    rows = Binding.select(Binding, Switch.name).join(Switch).where(Binding.machine == machine_id)
    wishes = {(str(row.switch), row.wanted): row for row in rows}
    return [(row, outcomes[wish]) for wish, row in wishes.items() if wish in outcomes]


def record(machine_id: str, reported: Iterable[Json]) -> None:
    """Record what the playbook of a machine's own work has read."""
    pairs = with_their_outcomes(machine_id, reported)
    for binding, outcome in pairs:
        is_new = binding.read_at is None and not binding.is_leaving
        has_left_anyway = binding.is_leaving and binding.segment not in outcome.after.segments
        is_beyond_us = outcome.after.refusal and (is_new or has_left_anyway)
        is_in_another_fabric = is_new and outcome.after.is_absent and binding.purpose == Purpose.SPARE
        note_reading(binding, outcome)
        if is_beyond_us or is_in_another_fabric:
            binding.switch_id = binding.port = binding.segment = None
            binding.status = Status.NOT_MANAGED
    save_all(binding for binding, _ in pairs)


def are_confirmed(machine_id: str) -> bool:
    """Say whether every port that a driver looks after has been read back as it is wanted now."""
    unconfirmed = Binding.status.in_([Status.OWED, Status.DIFFERS])
    return not Binding.select().where(Binding.machine == machine_id, unconfirmed).exists()


def proofs(holder: str) -> dict[str, list[PortProof]]:
    """What a port reads as while it differs is left out, since that may be another tenant's segment."""
    names = dict(tuples(Switch.select(Switch.id, Switch.name)))
    found = defaultdict(list)
    for row in Binding.select().where(Binding.holder == holder).order_by(Binding.purpose, Binding.nic):
        is_confirmed = row.status == Status.CONFIRMED
        segment = row.wanted.joined_segment if row.wanted.joined_segment in row.read_segments and is_confirmed else None
        proof = PortProof(
            nic=row.nic,
            purpose=row.purpose,
            switch=names.get(row.switch_id),
            port=row.port,
            status=row.status,
            vlan_id=None if row.is_infiniband else segment,
            pkey=segment if row.is_infiniband else None,
            is_filtered=is_confirmed and row.purpose in ON_PROVISIONING,
            is_absent=row.is_absent,
            read_at=row.read_at,
            restored_at=row.restored_at,
        )
        found[row.machine_id].append(proof)
    return found

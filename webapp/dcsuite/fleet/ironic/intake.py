"""Gives each new node of a profile's resource class a machine, which is out of the pool until it is proved clean."""

from collections import defaultdict
from collections.abc import Collection

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS

from ...core.bulk import insert_all
from ...core.database import batches, db, tuples, where_in
from ..lifecycle import DECOMMISSIONED, QUARANTINE, READY, Driver, IronicStatus
from ..models import Machine, Node, Profile
from . import api
from .api import Json
from .judging import NOT_LOOKED_AT
from .nodes import IronicNode

_NAME = next(field for field in FIELDS if field.name == "name")
_MACHINES_IN_A_TRANSACTION = 250


def _ports_by_node() -> dict[str, list[Json]]:
    ports = defaultdict(list)
    for port in api.list_all("/ports", fields="uuid,node_uuid,address,pxe_enabled"):
        ports[port["node_uuid"]].append(port)
    return ports


def _provisioning_mac(ports: list[Json]) -> str:
    """Return the address of the one port that Ironic boots from, or nothing if that is in doubt."""
    booting = [port for port in ports if port["pxe_enabled"]] or ports
    return booting[0]["address"].lower() if len(booting) == 1 else ""


def _name_for(node: IronicNode, taken: Collection[str]) -> str:
    assert _NAME.clean
    try:
        name = str(_NAME.clean(node.name or ""))
    except ValueError:
        return node.id
    return node.id if name in taken else name


def _owners_of(macs: list[str]) -> dict[str, str]:
    in_the_fleet = tuples(Machine.select(Machine.mac, Machine.name).where(Machine.state != DECOMMISSIONED))
    return dict(where_in(in_the_fleet, Machine.mac, macs))


def _add_machines(new: list[IronicNode], ports: dict[str, list[Json]]) -> dict[str, str]:
    """A node with the MAC address of another machine is that machine, and two managers must never share one."""
    profiles = {one.resource_class: one for one in Profile.select().where(Profile.driver == Driver.IRONIC)}
    macs = {node.id: [port["address"].lower() for port in ports[node.id]] for node in new}
    owners = _owners_of([mac for own in macs.values() for mac in own])
    names = [node.name for node in new if node.name]
    taken = {name for (name,) in where_in(tuples(Machine.select(Machine.name)), Machine.name, names)}
    machines = []
    left_out = {}
    for node in new:
        twins = [owners[mac] for mac in macs[node.id] if mac in owners]
        if twins:
            left_out[node.name or node.id] = twins[0]
        elif node.resource_class in profiles:
            own = {"name": _name_for(node, taken), "mac": _provisioning_mac(ports[node.id]), "ironic_id": node.id}
            without_a_bmc = {"bmc_address": "", "bmc_username": ""}
            machines.append(Machine(profile=profiles[node.resource_class], state=READY, **own, **without_a_bmc))
    unproved = {"disks_note": NOT_LOOKED_AT, "state": QUARANTINE, "reason": NOT_LOOKED_AT, "may_return": True}
    insert_all(machines)
    insert_all([Node(machine=machine.id, ironic_status=IronicStatus.OK, **unproved) for machine in machines])
    return left_out


def _complete_macs(node_ids: list[str], ports: dict[str, list[Json]]) -> None:
    for node_id in node_ids:
        mac = _provisioning_mac(ports[node_id])
        if mac and not _owners_of([mac]):
            Machine.update(mac=mac).where(Machine.ironic_id == node_id, Machine.mac == "").execute()


def take_in(found: dict[str, IronicNode]) -> dict[str, str]:
    """Return the nodes that are left out, each with the machine that it seems to be. A decommissioned one stays out."""
    columns = Machine.ironic_id, Machine.mac, Machine.state
    known = list(tuples(Machine.select(*columns).where(Machine.ironic_id.is_null(False))))
    new = [found[node_id] for node_id in sorted(found.keys() - {node_id for node_id, _, _ in known})]
    without_a_mac = [node_id for node_id, mac, state in known if not mac and state != DECOMMISSIONED]
    if not (new or without_a_mac):
        return {}
    ports = _ports_by_node()
    _complete_macs(without_a_mac, ports)
    left_out: dict[str, str] = {}
    for some in batches(new, _MACHINES_IN_A_TRANSACTION):
        with db.atomic():
            left_out |= _add_machines(some, ports)
    return left_out

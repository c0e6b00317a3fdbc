"""What a machine's settings must not be: contradictory, another machine's, or changed while it is in use."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils import disks
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import FIELDS

from ..core.database import db, where_in
from . import fabrics
from .lifecycle import DECOMMISSIONED, FOR_A_CLUSTER, QUARANTINE, Driver
from .models import Hold, Machine, Node, lean_machine
from .quarantine import users_of_all

_CHANGE_IN_SERVICE = {field.name for field in FIELDS if field.changes_in_service}
_IRONICS_OWN = {field.name for field in FIELDS if field.is_ironics}
_UNIQUE = ("name", "mac", "serial", "bmc_address")
# The fields that a rule here holds against another field or another machine.
JUDGED_TOGETHER = (
    *_UNIQUE,
    *("bmc_system_id", "bmc_fingerprint", "cluster_mac", "boot_method", "allow_network_boot", "boot_disk_serial"),
    *("profile", "unit_id", "rail_guids", "rail_addresses", "rail_gateways"),
)
_MAX_COMPARED = 64  # machines with the same value, which only the hosts of one enclosure may have


@dataclass
class Entry:
    """What is wanted of one machine, and where in a file that stands."""

    values: dict[str, Any]
    place: str = ""

    def at(self, field: str) -> str:
        return f"{self.place}, column {field}" if self.place else field


@dataclass
class Change:
    """An entry, applied to its machine in memory."""

    entry: Entry
    machine: Machine
    is_new: bool
    old_values: dict[str, Any]  # of the fields that differ from what is stored, and None for the password

    @property
    def fields(self) -> set[str]:
        return set(self.old_values)


class Problem(NamedTuple):
    field: str
    text: str


def _may_share(field: str, machine: Machine, other: Machine) -> bool:
    """Say whether they are different hosts behind one BMC."""
    systems = {machine.bmc_system_id, other.bmc_system_id}
    return field == "bmc_address" and None not in systems and len(systems) == 2


def _clashes_in(field: str, changes: list[Change]) -> Iterator[str]:
    """Yield where a machine has the value of an earlier one, or of the fleet. A decommissioned one keeps its name."""
    ours = {change.machine.id for change in changes}
    values = {getattr(change.machine, field) for change in changes} - {None, ""}
    holders: dict[str, list[tuple[str, Machine]]] = defaultdict(list)  # each with how a message calls it
    for other in where_in(Machine.select(*lean_machine()), getattr(Machine, field), values):
        if other.id not in ours and (field == "name" or other.state != DECOMMISSIONED):
            holders[getattr(other, field)].append((f"the machine {other}", other))
    for change in changes:
        value = getattr(change.machine, field)
        if not value:
            continue
        for who, other in holders[value][:_MAX_COMPARED]:
            if not _may_share(field, change.machine, other):
                yield f"{change.entry.at(field)}: {who} has that already"
                break
        holders[value].append((change.entry.place, change.machine))


def find_clashes(changes: list[Change]) -> Iterator[str]:
    changes = [change for change in changes if change.machine.state != DECOMMISSIONED]
    for field in _UNIQUE:
        yield from _clashes_in(field, changes)
    entries = {change.machine.id: change.entry for change in changes}
    for machine, field, clash in fabrics.machine_clashes([change.machine for change in changes]):
        yield f"{entries[machine.id].at(field)}: {clash}"


def find_contradictions(machine: Machine) -> Iterator[Problem]:
    if machine.profile and machine.profile.driver == Driver.IRONIC and not machine.is_in_ironic:
        yield Problem("profile", f"{machine.profile.name} gets its machines from Ironic; enroll the node there")
    if machine.cluster_mac == machine.mac:
        yield Problem("cluster_mac", "is the provisioning NIC; leave it out to carry both networks there")
    if machine.bmc_fingerprint and not machine.bmc_address.startswith("https:"):
        yield Problem("bmc_fingerprint", "needs an https address")
    if machine.boot_method == "network" and not machine.allow_network_boot:
        yield Problem("boot_method", "plain network boot proves less about the host, so it needs allow_network_boot")
    if machine.profile and machine.state != DECOMMISSIONED:
        yield from map(Problem._make, fabrics.machine_faults(machine, machine.profile.fabric))
    if machine.disks and not machine.profile:
        yield Problem("profile", "an onboarded machine needs one")
    if machine.disks:
        try:
            disks.boot_disk(machine.disks, machine.boot_disk_serial)
        except MetalError as error:
            yield Problem("boot_disk_serial", str(error))


class Usage:
    """What the machines are being used for. It is read when it is first needed, for all machines at once."""

    @functools.cached_property
    def users(self) -> dict[str, str]:
        return users_of_all()

    @functools.cached_property
    def _in_the_pool(self) -> set[str]:
        return {key for (key,) in db.execute(Node.select(Node.machine).where(Node.state != QUARANTINE))}

    @functools.cached_property
    def _held_by_a_cluster(self) -> set[str]:
        return {key for (key,) in db.execute(Hold.select(Hold.machine).where(Hold.purpose.in_(FOR_A_CLUSTER)))}

    @functools.cached_property
    def may_be_in_a_cluster(self) -> set[str]:
        attached = Node.select(Node.machine).where(Node.holder.is_null(False) | Node.attachment.is_null(False))
        return {key for (key,) in db.execute(attached)}

    def is_in_service(self, machine: Machine) -> bool:
        if machine.is_in_ironic:  # nothing of ours is on it while it is in the pool
            return machine.id in self._held_by_a_cluster
        return machine.id in self.users or machine.id in self._in_the_pool


def _is_its_rack_its_unit(machine: Machine) -> bool:
    return not machine.unit_id and machine.profile is not None and machine.profile.allocation_unit > 1


def find_refusal(change: Change, usage: Usage) -> Problem | None:
    """Say why these fields of a stored machine cannot change now."""
    machine = change.machine
    changed = change.fields
    if machine.state == DECOMMISSIONED:
        return Problem("name", f"{machine} is decommissioned, and its record is kept as it is")
    ironics = changed & _IRONICS_OWN
    if ironics and machine.is_in_ironic:
        return Problem(min(ironics), f"Ironic manages {machine}, so that is set there")
    fixed = changed - _CHANGE_IN_SERVICE
    if fixed and usage.is_in_service(machine):
        when = "while no cluster has it" if machine.is_in_ironic else "before onboarding, or in quarantine"
        return Problem(min(fixed), f"for {machine} it can change only {when}")
    if "rack" in changed and _is_its_rack_its_unit(machine) and usage.is_in_service(machine):
        return Problem("rack", f"it names the allocation unit of {machine}, so it can change only in quarantine")
    if change.old_values.get("rail_addresses") and machine.id in usage.may_be_in_a_cluster:
        text = f"{machine} may be using them in a cluster, so they can change only once it is erased"
        return Problem("rail_addresses", text)
    if "maintenance" in changed and machine.id in usage.users:
        return Problem("maintenance", f"the operation {usage.users[machine.id]} is using {machine}; wait for it")
    return None

"""Registering and correcting machines, one or thousands at a time. That changes nothing on them.

All machines of a request are checked before any is written, so that a file is imported whole or not at all.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils import disks
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import BMC_LOGIN, FIELDS

from ..core import secrets
from ..core.database import db, insert_all, now, where_in
from ..core.errors import Conflict, Invalid
from . import bmcs, fabrics
from .discovery import discover
from .lifecycle import DECOMMISSIONED, Purpose
from .models import Machine, Node, Profile
from .quarantine import is_out_of_service, user_of
from .standing import changing_one

_PASSWORD = "bmc_password"
_CHANGE_IN_SERVICE = {field.name for field in FIELDS if field.changes_in_service}
_REACH_THE_BMC = {"bmc_address", "bmc_system_id", *(field.name for field in BMC_LOGIN)}
_UNIQUE = ("name", "mac", "serial", "bmc_address")
_MAX_COMPARED = 64  # machines with the same value, which only the hosts of one enclosure may have


@dataclass
class Entry:
    """What is wanted of one machine, and where in a file that stands."""

    values: dict[str, Any]
    place: str = ""

    def at(self, field: str) -> str:
        return f"{self.place}, column {field}" if self.place else field


@dataclass
class _Change:
    """An entry, applied to its machine in memory."""

    entry: Entry
    machine: Machine
    is_new: bool
    fields: set[str]  # those that differ from what is stored


class _Problem(NamedTuple):
    field: str
    text: str


def _may_share(field: str, machine: Machine, other: Machine) -> bool:
    """Say whether they are different hosts behind one BMC."""
    systems = {machine.bmc_system_id, other.bmc_system_id}
    return field == "bmc_address" and None not in systems and len(systems) == 2


def _clashes_in(field: str, changes: list[_Change]) -> Iterator[str]:
    """Yield where a machine has the value of an earlier one, or of the fleet. A decommissioned one keeps its name."""
    ours = {change.machine.id for change in changes}
    values = {getattr(change.machine, field) for change in changes} - {None}
    holders: dict[str, list[tuple[str, Machine]]] = defaultdict(list)  # each with how a message calls it
    for other in where_in(Machine.select(), getattr(Machine, field), values):
        if other.id not in ours and (field == "name" or other.state != DECOMMISSIONED):
            holders[getattr(other, field)].append((f"the machine {other}", other))
    for change in changes:
        value = getattr(change.machine, field)
        if value is None:
            continue
        for who, other in holders[value][:_MAX_COMPARED]:
            if not _may_share(field, change.machine, other):
                yield f"{change.entry.at(field)}: {who} has that already"
                break
        holders[value].append((change.entry.place, change.machine))


def _clashes(changes: list[_Change]) -> Iterator[str]:
    changes = [change for change in changes if change.machine.state != DECOMMISSIONED]
    for field in _UNIQUE:
        yield from _clashes_in(field, changes)
    entries = {change.machine.id: change.entry for change in changes}
    for machine, field, clash in fabrics.machine_clashes([change.machine for change in changes]):
        yield f"{entries[machine.id].at(field)}: {clash}"


def _contradictions(machine: Machine) -> Iterator[_Problem]:
    if machine.cluster_mac == machine.mac:
        yield _Problem("cluster_mac", "is the provisioning NIC; leave it out to carry both networks there")
    if machine.bmc_fingerprint and not machine.bmc_address.startswith("https:"):
        yield _Problem("bmc_fingerprint", "needs an https address")
    if machine.boot_method == "network" and not machine.allow_network_boot:
        yield _Problem("boot_method", "plain network boot proves less about the host, so it needs allow_network_boot")
    if machine.profile and machine.state != DECOMMISSIONED:
        yield from map(_Problem._make, fabrics.machine_faults(machine, machine.profile.fabric))
    if machine.disks and not machine.profile:
        yield _Problem("profile", "an onboarded machine needs one")
    if machine.disks:
        try:
            disks.boot_disk(machine.disks, machine.boot_disk_serial)
        except MetalError as error:
            yield _Problem("boot_disk_serial", str(error))


def _may_be_in_a_cluster(machine: Machine) -> bool:
    node = Node.get_or_none(machine=machine)
    return bool(node and (node.holder or node.attachment))


def _is_its_rack_its_unit(machine: Machine) -> bool:
    return not machine.unit_id and machine.profile is not None and machine.profile.allocation_unit > 1


def _refusal(machine: Machine, changed: set[str]) -> _Problem | None:
    """Say why these fields of a stored machine cannot change now."""
    if machine.state == DECOMMISSIONED:
        return _Problem("name", f"{machine} is decommissioned, and its record is kept as it is")
    fixed = changed - _CHANGE_IN_SERVICE
    if fixed and not is_out_of_service(machine):
        return _Problem(min(fixed), f"for {machine} it can change only before onboarding, or in quarantine")
    if "rack" in changed and _is_its_rack_its_unit(machine) and not is_out_of_service(machine):
        return _Problem("rack", f"it names the allocation unit of {machine}, so it can change only in quarantine")
    if "rail_addresses" in changed and machine.rail_addresses and _may_be_in_a_cluster(machine):
        text = f"{machine} may be using them in a cluster, so they can change only once it is erased"
        return _Problem("rail_addresses", text)
    busy = "maintenance" in changed and user_of(machine)
    if busy:
        return _Problem("maintenance", f"the operation {busy} is using {machine}; wait for it")
    return None


class _Plan:
    """Applies entries in memory, and collects all that is wrong with them."""

    def __init__(self, known: list[Machine | None]) -> None:
        self._profiles = {key: profile for profile in Profile.select() for key in (profile.id, profile.name)}
        self._passwords = secrets.get_many([machine.id for machine in known if machine], _PASSWORD)
        self.changes: list[_Change] = []
        self.invalid: list[str] = []
        self.conflicts: list[str] = []

    def _with_profile(self, entry: Entry) -> dict[str, Any]:
        name = entry.values.get("profile")
        if not name:
            return entry.values
        profile = self._profiles.get(name) or self._profiles.get(name.lower())
        if profile is None:
            self.invalid.append(f"{entry.at('profile')}: there is no profile {name!r}")
        return entry.values | {"profile": profile}

    def add(self, entry: Entry, stored: Machine | None) -> None:
        machine = stored or Machine()
        values = self._with_profile(entry)
        before = machine.__data__ | {_PASSWORD: self._passwords.get(machine.id)}
        changed = {name for name, value in values.items() if getattr(value, "id", value) != before.get(name)}
        refusal = _refusal(stored, changed) if stored and changed else None
        if refusal:
            self.conflicts.append(f"{entry.at(refusal.field)}: {refusal.text}")
        for name in changed - {_PASSWORD}:
            setattr(machine, name, values[name])
        self.invalid += [f"{entry.at(problem.field)}: {problem.text}" for problem in _contradictions(machine)]
        self.changes.append(_Change(entry, machine, is_new=stored is None, fields=changed))


def _follow_maintenance(machine: Machine) -> None:
    """Begin or end the operator's hold. A cluster keeps its node, and the operator gets it at the release."""
    with changing_one(machine.id) as standing:
        if standing.hold.purpose in (Purpose.NONE, Purpose.MAINTENANCE):
            standing.end_hold()


def _save(change: _Change) -> None:
    machine = change.machine
    if change.fields & _REACH_THE_BMC:  # so what failed for want of the BMC is worth another try
        machine.bmc_refused_at = None
        machine.bmc_system_uri = None
        Node.update(erase_due_at=now()).where(Node.machine == machine, Node.erase_due_at.is_null(False)).execute()
    if machine.is_dirty():
        machine.save()
    if "maintenance" in change.fields:
        _follow_maintenance(machine)


def _store(entries: list[Entry], known: list[Machine | None]) -> list[_Change]:
    """Check everything, and then write it. `known` has each entry's stored machine, if it has one."""
    plan = _Plan(known)
    for entry, stored in zip(entries, known, strict=True):
        plan.add(entry, stored)
    if plan.invalid:
        raise Invalid.of(plan.invalid)
    conflicts = [*plan.conflicts, *_clashes(plan.changes)]
    if conflicts:
        raise Conflict(str(Invalid.of(conflicts)))

    insert_all([change.machine for change in plan.changes if change.is_new])
    for change in plan.changes:
        if change.fields and not change.is_new:
            _save(change)
    with_passwords = [change for change in plan.changes if _PASSWORD in change.fields]
    secrets.put_many(_PASSWORD, {change.machine.id: change.entry.values[_PASSWORD] for change in with_passwords})
    return plan.changes


def register(values: dict[str, Any]) -> Machine:
    probe = Machine(**values | {"profile": None})
    failures = bmcs.pin([probe])
    if failures:
        raise Invalid("bmc_address", f"{failures[probe.name]}, so its certificate cannot be pinned")
    with db.atomic():
        (change,) = _store([Entry(values | {"bmc_fingerprint": probe.bmc_fingerprint})], [None])
    discover([change.machine])
    return change.machine


def update(key: str, values: dict[str, Any]) -> Machine:
    with db.atomic():
        (change,) = _store([Entry(values)], [Machine.find(key)])
        return change.machine


def import_all(entries: list[Entry], dry_run: bool, pin: bool) -> dict[str, Any]:
    """Register or correct the machines, which are matched by name. A field that an entry lacks stays as it is."""
    if pin:
        for entry in entries:
            entry.values.setdefault("bmc_pin_on_first_contact", True)
    names = [entry.values["name"] for entry in entries]
    with db.atomic() as transaction:
        known = {machine.name: machine for machine in where_in(Machine.select(), Machine.name, set(names))}
        changes = _store(entries, [known.pop(name, None) for name in names])
        if dry_run:
            transaction.rollback()
    new = [change.machine for change in changes if change.is_new]
    discover(new, {entry.values["name"]: entry.values[_PASSWORD] for entry in entries}, keep=not dry_run)
    without_profile = [change.machine for change in changes if not change.machine.__data__.get("profile")]
    return {
        "created": [machine.name for machine in new],
        "updated": [change.machine.name for change in changes if change.fields and not change.is_new],
        "unchanged": [change.machine.name for change in changes if not change.fields],
        "suggested_profiles": {machine.name: machine.suggested_profile for machine in without_profile},
    }

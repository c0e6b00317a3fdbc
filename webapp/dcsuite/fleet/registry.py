"""Registering and correcting machines, one or thousands at a time. That changes nothing on them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from peewee import chunked

from ansible_collections.dcsuite.metal.plugins.module_utils import disks
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core import secrets
from ..core.database import BATCH, db, now
from ..core.errors import Conflict, Invalid
from . import bmcs, fabrics
from .lifecycle import DECOMMISSIONED, Purpose
from .models import Machine, Node, Profile
from .quarantine import is_out_of_service, user_of
from .standing import changing_one

MAX_DISCOVERIES = 64  # BMCs that one request or one sweep reads in full
_CREDENTIALS = {
    "bmc_username",
    "bmc_password",
    "bmc_validate_certs",
    "bmc_fingerprint",
    "bmc_ciphers",
    "bmc_pin_on_first_contact",
}
_CHANGE_ANY_TIME = _CREDENTIALS | {"rack", "fabric_domain", "switch_ports", "maintenance"}
_CHANGE_ANY_TIME |= {"boot_method", "boot_target", "allow_network_boot"}
_RAILS = {"rail_guids", "rail_addresses", "rail_gateways"}
_CHANGE_ANY_TIME |= _RAILS
_UNIQUE = ("name", "mac", "serial", "bmc_address")


@dataclass
class Entry:
    """What is wanted of one machine, and where in a file that stands."""

    values: dict[str, Any]
    place: str = ""

    def at(self, field: str) -> str:
        return f"{self.place}, column {field}" if self.place else field


def _having(field: str, values: set[str]) -> Iterator[Machine]:
    for some in chunked(values, BATCH):
        yield from Machine.select().where(getattr(Machine, field).in_(some))


def _clashes(planned: list[tuple[Entry, Machine]]) -> Iterator[str]:
    """With each other or with the fleet. A decommissioned machine keeps only its name."""
    ours = {machine.id for _, machine in planned}
    for field in _UNIQUE:
        holders: dict[str, list[tuple[str, Machine]]] = defaultdict(list)
        for other in _having(field, {getattr(machine, field) for _, machine in planned} - {None}):
            if other.id not in ours and (field == "name" or other.state != DECOMMISSIONED):
                holders[getattr(other, field)].append((f"the machine {other}", other))
        for entry, machine in planned:
            if (value := getattr(machine, field)) is None:
                continue
            for who, other in holders[value][:64]:
                systems = {machine.bmc_system_id, other.bmc_system_id}
                if field != "bmc_address" or None in systems or len(systems) == 1:  # else hosts of one enclosure
                    yield f"{entry.at(field)}: {who} has that already"
                    break
            holders[value].append((entry.place, machine))
    entries = {machine.id: entry for entry, machine in planned}
    for machine, field, clash in fabrics.machine_clashes([machine for _, machine in planned]):
        yield f"{entries[machine.id].at(field)}: {clash}"


def _faults(machine: Machine) -> Iterator[tuple[str, str]]:
    if machine.cluster_mac == machine.mac:
        yield "cluster_mac", "is the provisioning NIC; leave it out to carry both networks there"
    if machine.bmc_fingerprint and not machine.bmc_address.startswith("https:"):
        yield "bmc_fingerprint", "needs an https address"
    if machine.boot_method == "network" and not machine.allow_network_boot:
        yield "boot_method", "plain network boot proves less about the host, so it needs allow_network_boot"
    if machine.profile and machine.state != DECOMMISSIONED:
        yield from fabrics.machine_faults(machine, machine.profile.fabric)
    if machine.disks and not machine.profile:
        yield "profile", "an onboarded machine needs one"
    if machine.disks:
        try:
            disks.boot_disk(machine.disks, machine.boot_disk_serial)
        except MetalError as error:
            yield "boot_disk_serial", str(error)


def _may_be_in_a_cluster(machine: Machine) -> bool:
    node = Node.get_or_none(machine=machine)
    return bool(node and (node.holder or node.attachment))


def _refusal(machine: Machine, changed: set[str]) -> tuple[str, str] | None:
    if machine.state == DECOMMISSIONED:
        return "name", f"{machine} is decommissioned, and its record is kept as it is"
    if (fixed := changed - _CHANGE_ANY_TIME) and not is_out_of_service(machine):
        return min(fixed), f"for {machine} it can change only before onboarding, or in quarantine"
    names_its_unit = (
        "rack" in changed and not machine.unit_id and machine.profile and machine.profile.allocation_unit > 1
    )
    if names_its_unit and not is_out_of_service(machine):
        return "rack", f"it names the allocation unit of {machine}, so it can change only in quarantine"
    if "rail_addresses" in changed and machine.rail_addresses and _may_be_in_a_cluster(machine):
        return "rail_addresses", f"{machine} may be using them in a cluster, so they can change only once it is erased"
    if "maintenance" in changed and (busy := user_of(machine)):
        return "maintenance", f"the operation {busy} is using {machine}; wait for it"
    return None


def _follow_maintenance(machine: Machine) -> None:
    """Begin or end the operator's hold. A cluster keeps its node, and the operator gets it at the release."""
    with changing_one(machine.id) as standing:
        if standing.hold.purpose in (Purpose.NONE, Purpose.MAINTENANCE):
            standing.end_hold()


def _save_changes(machine: Machine, changed: set[str]) -> None:
    if changed & (_CREDENTIALS | {"bmc_address", "bmc_system_id"}):
        machine.bmc_refused_at = None
        machine.bmc_system_uri = None
        Node.update(erase_due_at=now()).where(Node.machine == machine, Node.erase_due_at.is_null(False)).execute()
    if machine.is_dirty():
        machine.save()
    if "maintenance" in changed:
        _follow_maintenance(machine)


def _store(entries: list[Entry], known: list[Machine | None]) -> list[tuple[Machine, set[str] | None]]:
    """Check everything, then write. Return each machine with the fields that changed, or None if it is new."""
    profiles = {key: profile for profile in Profile.select() for key in (profile.id, profile.name)}
    passwords = secrets.get_many([machine.id for machine in known if machine], "bmc_password")
    stored: list[tuple[Machine, set[str] | None]] = []
    invalid, conflicts = [], []
    for entry, old in zip(entries, known, strict=True):
        values, machine = dict(entry.values), old or Machine()
        if name := values.get("profile"):
            values["profile"] = profiles.get(name) or profiles.get(name.lower())
            invalid += [] if values["profile"] else [f"{entry.at('profile')}: there is no profile {name!r}"]
        before = machine.__data__ | {"bmc_password": passwords.get(machine.id)}
        changed = {key for key, value in values.items() if getattr(value, "id", value) != before.get(key)}
        if old and changed and (refusal := _refusal(old, changed)):
            conflicts.append(f"{entry.at(refusal[0])}: {refusal[1]}")
        for key in changed - {"bmc_password"}:
            setattr(machine, key, values[key])
        invalid += [f"{entry.at(field)}: {fault}" for field, fault in _faults(machine)]
        stored.append((machine, changed if old else None))
    if invalid:
        raise Invalid.of(invalid)
    planned = [(entry, machine) for entry, (machine, _) in zip(entries, stored, strict=True)]
    if conflicts := conflicts + list(_clashes([pair for pair in planned if pair[1].state != DECOMMISSIONED])):
        raise Conflict(str(Invalid.of(conflicts)))

    Machine.bulk_create([machine for machine, changes in stored if changes is None], BATCH)
    for machine, changes in stored:
        if changes:
            _save_changes(machine, changes)
    given = {machine.id: entry.values["bmc_password"] for entry, machine in planned if "bmc_password" in entry.values}
    secrets.put_many("bmc_password", {key: value for key, value in given.items() if value != passwords.get(key)})
    return stored


def record_discovery(machine: Machine, found: dict[str, Any]) -> str | None:
    """Keep what the BMC told, or return why this is not the machine that it should be.

    A second name for a BMC must not get a node that is in use erased.
    """
    with db.atomic():
        serial, uuid = found["serial"], found["uuid"]
        if machine.serial and serial and machine.serial.lower() != serial.lower():
            return f"its BMC reports the serial {serial}, not {machine.serial}"
        same = Machine.serial == serial if serial else Machine.hardware["bmc"]["uuid"] == uuid
        others = Machine.select().where(Machine.id != machine.id, Machine.state != DECOMMISSIONED)
        if (serial or uuid) and (twin := others.where(same).first()):
            return f"its BMC reports the same {'serial' if serial else 'UUID'} as the machine {twin}"
        machine.change(serial=machine.serial or serial, hardware={"bmc": found}, bmc_system_uri=found["system_uri"])
        return None


def discover(machines: list[Machine], passwords: dict[str, str] | None = None, keep: bool = True) -> None:
    """Read the hardware of machines that have no profile, so that one can be suggested."""
    machines = [one for one in machines if not (one.profile or one.hardware or one.maintenance)][:MAX_DISCOVERIES]
    answers = bmcs.read(machines, lambda bmc: bmc.describe(), passwords, read_seconds=10, busy_seconds=0)
    for machine, found in zip(machines, answers, strict=True):
        if not keep:
            machine.hardware = None if isinstance(found, MetalError) else {"bmc": found}
        elif problem := str(found) if isinstance(found, MetalError) else record_discovery(machine, found):
            machine.change(last_error=problem)


def register(values: dict[str, Any]) -> Machine:
    probe = Machine(**values | {"profile": None})
    if failed := bmcs.pin([probe]):
        raise Invalid("bmc_address", f"{failed[probe.name]}, so its certificate cannot be pinned")
    with db.atomic():
        ((machine, _),) = _store([Entry(values | {"bmc_fingerprint": probe.bmc_fingerprint})], [None])
    discover([machine])
    return machine


def update(key: str, values: dict[str, Any]) -> Machine:
    with db.atomic():
        return _store([Entry(values)], [Machine.find(key)])[0][0]


def import_all(entries: list[Entry], dry_run: bool, pin: bool) -> dict[str, Any]:
    """Machines are matched by name. A field that the file leaves empty stays as it is."""
    for entry in entries if pin else []:
        entry.values.setdefault("bmc_pin_on_first_contact", True)
    with db.atomic() as transaction:
        known = {machine.name: machine for machine in _having("name", {entry.values["name"] for entry in entries})}
        stored = _store(entries, [known.pop(entry.values["name"], None) for entry in entries])
        if dry_run:
            transaction.rollback()
    new = [machine for machine, changes in stored if changes is None]
    discover(new, {entry.values["name"]: entry.values["bmc_password"] for entry in entries}, keep=not dry_run)
    return {
        "created": [machine.name for machine in new],
        "updated": [machine.name for machine, changes in stored if changes],
        "unchanged": [machine.name for machine, changes in stored if changes == set()],
        "suggested_profiles": {
            machine.name: machine.suggested_profile for machine, _ in stored if not machine.__data__.get("profile")
        },
    }

"""Registering and correcting machines, one or thousands at a time. That changes nothing on them.

All machines of a request are checked before any is written, so that a file is imported whole or not at all.
That takes seconds for a large file, so it is done without the write lock, and again if the fleet has changed meanwhile.
"""

import json
from typing import Any, NamedTuple

from ansible_collections.dcsuite.metal.plugins.module_utils.machine_fields import BMC_LOGIN, REQUIRED

from ..core import secrets
from ..core.bulk import inserting_all, saving_all
from ..core.database import batches, db, now, where_in
from ..core.errors import Busy, Conflict, Invalid
from . import bmcs
from .discovery import discover
from .lifecycle import DECOMMISSIONED, REGISTERED, Purpose
from .models import Machine, Node, Profile, lean_machine
from .registry_rules import (
    JUDGED_TOGETHER,
    Change,
    Entry,
    Problem,
    Usage,
    find_clashes,
    find_contradictions,
    find_refusal,
)
from .selection import Report
from .standing import changing

_PASSWORD = "bmc_password"
_REACH_THE_BMC = {"bmc_address", "bmc_system_id", *(field.name for field in BMC_LOGIN)}
_OF_ONE_MACHINE = {
    *("name", "serial", "bmc_address", "mac", "cluster_mac", "address", "boot_disk_serial"),
    *("rail_guids", "rail_addresses", "switch_ports", "cables"),
}
_IMPORT_ATTEMPTS = 3


class Correction(NamedTuple):
    """The fields of a machine that have changed. It holds no password."""

    old: dict[str, Any]
    new: dict[str, Any]


class Imported(NamedTuple):
    created: list[str]
    updated: dict[str, Correction]
    unchanged: list[str]
    skipped: list[str]  # since they are decommissioned
    suggested_profiles: dict[str, str | None]


def _follow_maintenance(machine_ids: list[str]) -> None:
    """Begin or end the operator's hold. A cluster keeps its node, and the operator gets it at the release."""
    with changing(machine_ids) as standings:
        for standing in standings:
            if standing.hold.purpose in (Purpose.NONE, Purpose.MAINTENANCE):
                standing.end_hold()


def _forget_bmc_trouble(machine_ids: list[str]) -> None:
    """What failed for want of the BMC is worth another try, and its error is no longer known to hold."""
    for some in batches(machine_ids):
        Machine.update(bmc_refused_at=None, bmc_system_uri=None, bmc_error=None).where(Machine.id.in_(some)).execute()
        Machine.update(last_error=None).where(Machine.id.in_(some), Machine.state == REGISTERED).execute()
        Node.update(erase_due_at=now()).where(Node.machine.in_(some), Node.erase_due_at.is_null(False)).execute()


def _faults_of(change: Change) -> list[str]:
    missing = [name for name in REQUIRED if change.is_new and name not in change.entry.values]
    problems = [Problem(name, "is required for a new machine") for name in missing]
    return [f"{change.entry.at(field)}: {text}" for field, text in problems or find_contradictions(change.machine)]


def _admitted(changes: list[Change], report: Report) -> list[Change]:
    usage = Usage()
    admitted = []
    for change in changes:
        faults = _faults_of(change)
        refusal = find_refusal(change, usage) if change.fields else None
        if faults:
            report.refuse(change.machine.id, Invalid.of(faults))
        elif refusal:
            report.refuse(change.machine.id, Conflict(f"{refusal.field}: {refusal.text}"))
        else:
            admitted.append(change)
    return admitted


class _Plan:
    """Applies entries in memory, and refuses all that is wrong with them. `known` has their stored machines.

    With a report, a machine that cannot take its entry is refused there, and left out of the plan.
    """

    def __init__(self, entries: list[Entry], known: list[Machine | None], report: Report | None = None) -> None:
        self._profiles = {key: profile for profile in Profile.select() for key in (profile.id, profile.name)}
        self._passwords = secrets.get_many([machine.id for machine in known if machine], _PASSWORD)
        self._invalid: list[str] = []
        self.changes = [self._change(entry, stored) for entry, stored in zip(entries, known, strict=True)]
        if report and not self._invalid:
            self.changes = _admitted(self.changes, report)
        self._invalid += [text for change in self.changes for text in _faults_of(change)]
        if self._invalid:
            raise Invalid.of(self._invalid)
        self._corrections = [change for change in self.changes if change.fields and not change.is_new]
        self._refuse_conflicts(list(find_clashes(self.changes)))
        self._inserts = inserting_all([change.machine for change in self.changes if change.is_new])
        self._updates = saving_all(change.machine for change in self._corrections)
        with_passwords = [change for change in self.changes if _PASSWORD in change.old_values]
        self._sealed = secrets.Sealed(
            {(one.machine.id, _PASSWORD): one.entry.values[_PASSWORD] for one in with_passwords}
        )

    def _with_profile(self, entry: Entry) -> dict[str, Any]:
        name = entry.values.get("profile")
        if not name:
            return entry.values
        profile = self._profiles.get(name) or self._profiles.get(name.lower())
        if profile is None:
            self._invalid.append(f"{entry.at('profile')}: there is no profile {name!r}")
        return entry.values | {"profile": profile}

    def _change(self, entry: Entry, stored: Machine | None) -> Change:
        machine = stored or Machine()
        if machine.profile_id:
            machine.__rel__["profile"] = self._profiles[machine.profile_id]
        values = self._with_profile(entry)
        before = machine.__data__ | {_PASSWORD: self._passwords.get(machine.id)}
        changed = [name for name, value in values.items() if getattr(value, "id", value) != before.get(name)]
        old_values = {name: None if name == _PASSWORD else getattr(machine, name) for name in changed}
        for name in changed:
            if name != _PASSWORD:
                setattr(machine, name, values[name])
        return Change(entry, machine, stored is None, old_values)

    def _refuse_conflicts(self, clashes: list[str]) -> None:
        usage = Usage()
        refusals = [(change.entry, find_refusal(change, usage)) for change in self._corrections]
        conflicts = [f"{entry.at(refusal.field)}: {refusal.text}" for entry, refusal in refusals if refusal] + clashes
        if conflicts:
            raise Conflict(str(Invalid.of(conflicts)))

    def _with_any_of(self, fields: set[str]) -> list[str]:
        return [change.machine.id for change in self._corrections if not fields.isdisjoint(change.old_values)]

    def write(self) -> None:
        """Call it in a transaction in which the machines' settings are as the plan found them."""
        self._refuse_conflicts([])  # a machine may have gone into service since
        self._inserts.execute()
        self._updates.execute()
        self._sealed.store()
        _forget_bmc_trouble(self._with_any_of(_REACH_THE_BMC))
        _follow_maintenance(self._with_any_of({"maintenance"}))


def register(values: dict[str, Any]) -> Machine:
    probe = Machine(**values | {"profile": None})
    failures = bmcs.pin([probe])
    if failures:
        raise Invalid("bmc_address", f"{failures[probe.name]}, so its certificate cannot be pinned")
    with db.atomic():
        plan = _Plan([Entry(values | {"bmc_fingerprint": probe.bmc_fingerprint})], [None])
        plan.write()
    machine = plan.changes[0].machine
    discover([machine])
    return machine


def update(machine: Machine, values: dict[str, Any]) -> Correction:
    """Call it in the transaction that read the machine."""
    plan = _Plan([Entry(values)], [machine])
    plan.write()
    return _correction(plan.changes[0])


def update_many(report: Report, values: dict[str, Any]) -> None:
    """Give each machine these values. Call it in a transaction."""
    own = sorted(values.keys() & _OF_ONE_MACHINE)
    if own and len(report.lines) > 1:
        raise Invalid(f"changes.{own[0]}", "is each machine's own, so several cannot get the same; import a file")
    machines: list[Machine | None] = list(where_in(Machine.select(*lean_machine()), Machine.id, report.machine_ids))
    plan = _Plan([Entry(values) for _ in machines], machines, report)
    plan.write()
    for change in plan.changes:
        if change.fields:
            report.explain(change.machine.id, _worded(_correction(change)))
        else:
            report.unchanged(change.machine.id)


def _worded(correction: Correction) -> str:
    old, new = correction
    words = {name: f"{name} from {json.dumps(old[name])} to {json.dumps(new[name])}" for name in sorted(new)}
    return "; ".join("another password" if name == _PASSWORD else text for name, text in words.items())


def _correction(change: Change) -> Correction:
    def shown(value: Any) -> Any:
        return value.name if isinstance(value, Profile) else value

    old = {name: shown(value) for name, value in change.old_values.items()}
    new = {name: "(not shown)" if name == _PASSWORD else shown(getattr(change.machine, name)) for name in old}
    return Correction(old, new)


def _what_plans_rest_on() -> list[Any]:
    """Return the machines' settings and the profiles, as the database gives them."""
    settings = [getattr(Machine, name) for name in JUDGED_TOGETHER]
    machines = Machine.select(Machine.id, Machine.state == DECOMMISSIONED, Machine.disks.is_null(), *settings)
    return [
        db.execute(query).fetchall()
        for query in (machines.order_by(Machine.name), Profile.select().order_by(Profile.name))
    ]


def _plan_import(entries: list[Entry], defaults: dict[str, Any]) -> tuple[_Plan, list[str]]:
    """Return the plan, and the names that were left out because their machines are decommissioned."""
    names = {entry.values["name"] for entry in entries}
    known = {machine.name: machine for machine in where_in(Machine.select(*lean_machine()), Machine.name, names)}
    skipped = {name for name, machine in known.items() if machine.state == DECOMMISSIONED}
    taken = [
        entry if entry.values["name"] in known else Entry(defaults | entry.values, entry.place)
        for entry in entries
        if entry.values["name"] not in skipped
    ]
    return _Plan(taken, [known.pop(entry.values["name"], None) for entry in taken]), sorted(skipped)


def _carry_out_import(entries: list[Entry], defaults: dict[str, Any]) -> tuple[_Plan, list[str]]:
    for _ in range(_IMPORT_ATTEMPTS):
        found = _what_plans_rest_on()
        plan, skipped = _plan_import(entries, defaults)
        with db.atomic():
            if _what_plans_rest_on() == found:
                plan.write()
                return plan, skipped
    raise Busy("other requests kept changing the machines while the file was being checked; try again")


def import_all(entries: list[Entry], defaults: dict[str, Any], dry_run: bool) -> Imported:
    """Register or correct the machines, which are matched by name. A field that an entry lacks stays as it is.

    A new machine takes such a field from the defaults.
    """
    plan, skipped = _plan_import(entries, defaults) if dry_run else _carry_out_import(entries, defaults)
    new = [change for change in plan.changes if change.is_new]
    passwords = {change.machine.name: change.entry.values[_PASSWORD] for change in new}
    discover([change.machine for change in new], passwords, keep=not dry_run)
    suggested = {
        change.machine.name: change.machine.suggested_profile
        for change in plan.changes
        if not change.machine.profile_id
    }
    read_earlier = Machine.select().where(Machine.profile.is_null(), Machine.hardware.is_null(False))
    suggested |= {one.name: one.suggested_profile for one in read_earlier if one.name in suggested}
    return Imported(
        created=[change.machine.name for change in new],
        updated={one.machine.name: _correction(one) for one in plan.changes if one.fields and not one.is_new},
        unchanged=[change.machine.name for change in plan.changes if not change.fields],
        skipped=skipped,
        suggested_profiles=suggested,
    )

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_people
short_description: Give exactly these people an account on a node
description:
  - A person who is no longer listed loses their account, their jobs and all their processes. Their home stays.
  - A person who loses a key or sudo loses their open SSH connections.
  - An account that this module has not made is never changed. A person who has its name or its id is left out.
author: [DC Suite maintainers]
options:
  people:
    description: Everyone who may log in.
    type: list
    elements: dict
    required: true
    suboptions:
      name: {description: The account's name., type: str, required: true}
      uid: {description: Its id and that of its group., type: int, required: true}
      has_sudo: {description: Whether they may become root., type: bool, default: false}
      ssh_keys: {description: Their public keys., type: list, elements: str, default: []}
  as_of:
    description: When the list was made, in seconds since the epoch. One that is older than the node's is ignored.
    type: float
  shared_user:
    description: The user whose QOS in Slurm they get.
    type: str
    default: cluster
  is_head:
    description: Whether this node makes the shared homes, and tells Slurm.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Let one person log in
  dcsuite.metal.node_people:
    people: [{name: researcher, uid: 70000}]
"""

RETURN = r"""
left_out:
  description: For each person who got no account, why not.
  returned: success
  type: list
"""

import fcntl
import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..module_utils.commands import capture
from ..module_utils.errors import MetalError
from ..module_utils.files import write_atomically
from ..module_utils.node_module import run_module
from ..module_utils.people import accounting, accounts, sessions
from ..module_utils.people.accounts import Person

# It is written when the sessions have been ended, so that a run which is cut short is made up for by the next.
APPLIED = Path("/var/lib/dcsuite/people.json")
_LOCK = Path("/run/dcsuite-people.lock")
_FIRST_UID = 1000


def _read(given: dict[str, Any]) -> Person:
    person = Person(given["name"], given["uid"], given["has_sudo"], [key.strip() for key in given["ssh_keys"]])
    if not re.fullmatch("[a-z][a-z0-9-]{0,31}", person.name) or person.uid < _FIRST_UID:
        raise MetalError(f"{person.name!r} needs a name of lowercase letters, digits and hyphens, and a uid from 1000")
    return person


def _has_lost_something(before: Person, after: Person) -> bool:
    return bool(set(before.ssh_keys) - set(after.ssh_keys)) or (before.has_sudo and not after.has_sudo)


def _change_accounts(wanted: dict[str, Person], present: dict[str, Person], applied: list[Person]) -> list[Person]:
    """Return the people who have been withdrawn."""
    accounts.add([person for name, person in wanted.items() if name not in present])
    withdrawn = {person.name: person for person in [*applied, *present.values()] if person.name not in wanted}
    accounts.write_rights(wanted.values(), withdrawn.values())
    for person in withdrawn.values():
        if person.name in present:
            accounts.remove(person)
        sessions.end_everything(person)
    accounts.write_groups(wanted.values())
    for before in [*applied, *present.values()]:
        if before.name in wanted and _has_lost_something(before, wanted[before.name]):
            sessions.end_connections(before)
    return list(withdrawn.values())


def _apply(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    record: dict[str, Any] = {"as_of": 0, "people": [], "gone": []}
    if APPLIED.exists():
        record = json.loads(APPLIED.read_text())
    if params["as_of"] is not None and params["as_of"] < record["as_of"]:
        return {"changed": False, "left_out": []}
    people = [_read(given) for given in params["people"]]
    left_out = accounts.clashes(people)
    wanted = {person.name: person for person in people if person.name not in left_out}
    present = accounts.present()
    applied = [Person(**person) for person in record["people"]]
    changed = wanted != present or list(wanted.values()) != applied
    if changed and not check_mode:
        withdrawn = _change_accounts(wanted, present, applied)
        record["gone"] = sorted({*record["gone"], *(person.uid for person in withdrawn)})
    if not check_mode:
        record["as_of"] = params["as_of"] or record["as_of"]
        record["people"] = list(map(asdict, wanted.values()))
        write_atomically(APPLIED, json.dumps(record), 0o600)
    return {"changed": changed, "left_out": list(left_out.values())}


def _cancel_jobs_of_the_withdrawn(people: list[Person]) -> None:
    """Slurm knows them by their numbers now. Every run looks, since the controller may have been away at the last."""
    gone = set(json.loads(APPLIED.read_text())["gone"]) - {person.uid for person in people}
    if gone and Path("/etc/slurm/slurm.conf").exists():
        listed = capture(["squeue", "--all", "--noheader", "--format=%U %i"], 60).text
        jobs = [job for uid, job in re.findall(r"(?m)^([0-9]+) ([0-9]+)", listed) if int(uid) in gone]
        if jobs:
            capture(["scancel", *dict.fromkeys(jobs)], 60)


def act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    """What needs the shared storage or Slurm comes last and without the lock, so that neither delays a withdrawal."""
    os.umask(0o022)
    with _LOCK.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = _apply(params, check_mode)
    people = list(accounts.present().values())
    if params["is_head"] and not check_mode:
        _cancel_jobs_of_the_withdrawn(people)
        accounts.make_homes(people)
    if params["is_head"] and accounting.is_in_use():
        names = [person.name for person in people]
        result["changed"] |= accounting.register(names, params["shared_user"], check_mode)
        if not check_mode:
            accounting.tell_their_uids(names)
    return result


def main() -> None:
    person = {
        "name": {"required": True},
        "uid": {"type": "int", "required": True},
        "has_sudo": {"type": "bool", "default": False},
        "ssh_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
    }
    options = {
        "people": {"type": "list", "elements": "dict", "options": person, "required": True},
        "as_of": {"type": "float"},
        "shared_user": {"default": "cluster"},
        "is_head": {"type": "bool", "default": False},
    }
    run_module(options, act)


if __name__ == "__main__":
    main()

"""Adding and removing accounts. Ours are the members of two groups, and no other account is ever touched."""

import grp
import os
import pwd
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..commands import capture, run
from ..files import write_atomically

USERS = "dcs-users"
ADMINS = "dcs-admins"  # who have sudo
# Slurm sends a job's groups as numbers, so these are the same on all nodes.
_GROUP_IDS = {USERS: 2001, ADMINS: 2002}
_KEYS = Path("/etc/ssh/authorized_keys")
_SUDOERS = Path("/etc/sudoers.d/dcsuite-people")
_SUBORDINATE_IDS = 65536  # of each person, for containers
_FIRST_SUBORDINATE_ID = 10_000_000 + _SUBORDINATE_IDS  # the shared user has the range before
_RANGES = 30_000  # so that all of them fit in 31 bits


@dataclass(frozen=True)
class Person:
    name: str
    uid: int
    has_sudo: bool
    ssh_keys: list[str]

    @property
    def key_lines(self) -> str:
        return "".join(f"{key.strip()}\n" for key in self.ssh_keys)


def subordinate_ids(uid: int) -> range:
    first = _FIRST_SUBORDINATE_ID + uid % _RANGES * _SUBORDINATE_IDS
    return range(first, first + _SUBORDINATE_IDS)


def _members(group: str) -> list[str]:
    return next((one.gr_mem for one in grp.getgrall() if one.gr_name == group), [])


def present() -> dict[str, Person]:
    """Return our accounts as the node has them now."""
    admins = _members(ADMINS)
    ours = {*admins, *_members(USERS)}
    found = {}
    for user in (user for user in pwd.getpwall() if user.pw_name in ours):
        key_file = _KEYS / user.pw_name
        keys = key_file.read_text().splitlines() if key_file.exists() else []
        found[user.pw_name] = Person(user.pw_name, user.pw_uid, user.pw_name in admins, keys)
    return found


def clashes(people: Sequence[Person]) -> dict[str, str]:
    """Return why not, by name, for those who would get the files of somebody else's account or group."""
    others = [(user.pw_name, user.pw_uid) for user in pwd.getpwall()]
    others += [(group.gr_name, group.gr_gid) for group in grp.getgrall()]
    numbers_by_name: dict[str, set[int]] = {}
    names_by_number: dict[int, set[str]] = {}
    for name, number in others:
        numbers_by_name.setdefault(name, set()).add(number)
        names_by_number.setdefault(number, set()).add(name)
    found = {}
    for person in people:
        if numbers_by_name.get(person.name, set()) - {person.uid} or names_by_number.get(person.uid, set()) - {
            person.name
        }:
            found[person.name] = f"{person.name} gets no account, since this node has that name or the id {person.uid}"
    return found


def _allow_containers(people: Sequence[Person]) -> None:
    """A job is no login, and podman needs the runtime directory that a login gets."""
    for file in (Path("/etc/subuid"), Path("/etc/subgid")):
        lines = file.read_text().splitlines() if file.exists() else []
        have = {line.partition(":")[0] for line in lines}
        lines += [
            f"{one.name}:{subordinate_ids(one.uid).start}:{_SUBORDINATE_IDS}" for one in people if one.name not in have
        ]
        write_atomically(file, "".join(f"{line}\n" for line in lines))
    run("loginctl", "enable-linger", *(person.name for person in people))


def add(people: Sequence[Person]) -> None:
    lines = [f"g {group} {group_id}" for group, group_id in _GROUP_IDS.items()]
    for person in people:
        lines += [f"u {person.name} {person.uid} - /home/{person.name} /bin/bash", f"m {person.name} {USERS}"]
    run("systemd-sysusers", "-", stdin="\n".join(lines) + "\n")
    if people and shutil.which("podman"):
        _allow_containers(people)


def write_rights(people: Collection[Person], withdrawn: Collection[Person]) -> None:
    """sudo goes by names, since a running process keeps the groups that it has lost."""
    for person in withdrawn:
        (_KEYS / person.name).unlink(missing_ok=True)
    for person in people:
        write_atomically(_KEYS / person.name, person.key_lines)
    rules = [f'"{person.name}" ALL=(ALL:ALL) NOPASSWD: ALL\n' for person in people if person.has_sudo]
    write_atomically(_SUDOERS, "".join(rules), 0o440)


def write_groups(people: Collection[Person]) -> None:
    """Nobody is in neither group at any time, or a crash would make theirs a stranger's account."""
    admins = {person.name for person in people if person.has_sudo}
    everyone = {person.name for person in people}
    for group, names in ((USERS, everyone), (ADMINS, admins), (USERS, everyone - admins)):
        if names != set(_members(group)):
            run("gpasswd", "--members", ",".join(sorted(names)), group)


def remove(person: Person) -> None:
    """The home stays."""
    capture(["loginctl", "disable-linger", person.name], 30)
    run("userdel", "--force", person.name)


def make_homes(people: Collection[Person]) -> None:
    for person in people:
        home = Path("/home", person.name)
        if not os.path.lexists(home):
            run("mkhomedir_helper", person.name, "0077")
            home.chmod(0o700)

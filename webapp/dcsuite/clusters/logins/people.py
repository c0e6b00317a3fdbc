"""Who has an account on a cluster. It follows from grants and saved keys, so nobody has to act on a change."""

import hashlib
import json
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ...core.database import tuples
from ...identity.access import Caller
from ...identity.accounts import accounts_of
from ...identity.models import INSTALLATION, Account, Scope, SshKey, User
from ..models import Cluster

SUDO = "cluster:sudo"
MAY_LOG_IN = ("cluster:write", "cluster:login", SUDO)


def subject(cluster: Cluster) -> str:
    return f"{cluster.id}/logins"


@dataclass(frozen=True)
class Person:
    user: User
    account: Account
    has_sudo: bool
    ssh_keys: list[str]

    def for_nodes(self) -> dict[str, Any]:
        return {
            "name": self.account.name,
            "uid": self.account.uid,
            "has_sudo": self.has_sudo,
            "ssh_keys": self.ssh_keys,
        }


@dataclass(frozen=True)
class People:
    persons: list[Person]
    as_of: float  # in seconds since the epoch. A node ignores a list that is older than the one that it has

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([person.for_nodes() for person in self.persons]).encode()).hexdigest()[:32]

    def variables(self) -> dict[str, Any]:
        return {"cluster_people": [person.for_nodes() for person in self.persons], "cluster_people_as_of": self.as_of}


class Directory:
    """Everyone's rights and keys, read once."""

    def __init__(self) -> None:
        self._as_of = time.time()
        self._by_scope: dict[Scope, list[Caller]] = defaultdict(list)
        for caller in Caller.of_everyone():
            for scope in caller.scopes(*MAY_LOG_IN):
                self._by_scope[scope].append(caller)
        self._keys = defaultdict(list)
        for user_id, key in tuples(SshKey.select(SshKey.user, SshKey.public_key).order_by(SshKey.created_at)):
            self._keys[user_id].append(key)

    def people_of(self, cluster: Cluster) -> People:
        scope = cluster.scope
        covering = (INSTALLATION, Scope(scope.organization_id), scope)
        callers = {caller.user.id: caller for wider in covering for caller in self._by_scope.get(wider, ())}
        accounts = accounts_of([caller.user for caller in callers.values()])
        persons = [
            Person(caller.user, accounts[key], caller.may([SUDO], scope), self._keys.get(key, []))
            for key, caller in callers.items()
        ]
        return People(sorted(persons, key=lambda person: person.account.uid), self._as_of)


def people_of(cluster: Cluster) -> People:
    return Directory().people_of(cluster)


def login_of(caller: Caller, cluster: Cluster) -> str | None:
    """Return the name of the caller's own account on the cluster, if they have one."""
    if not (cluster.has_logins and caller.may(MAY_LOG_IN, cluster.scope)):
        return None
    return str(accounts_of([caller.user])[caller.user.id].name)

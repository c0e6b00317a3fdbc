"""Whose saved keys a cluster admits.

Anyone can save any public key. So a key becomes a person's only while that person may use the cluster, or a stranger
could have it removed. And it stays theirs, or they could keep their login by unsaving it.
"""

import base64
import hashlib
from collections import defaultdict

from ...core.database import tuples
from ...identity.access import Caller
from ...identity.models import SshKey, User
from ..models import Cluster


def _material(key: str) -> str:
    return key.split()[1]


class Owners:
    """Knows who has saved which key, and looks each person's rights up once."""

    def __init__(self) -> None:
        self._callers: dict[str, Caller] = {}
        self._savers = defaultdict(set)
        for user_id, key in tuples(SshKey.select(SshKey.user, SshKey.public_key)):
            self._savers[_material(key)].add(user_id)

    def _has_access(self, user_id: str, cluster: Cluster) -> bool:
        if user_id not in self._callers:
            self._callers[user_id] = Caller.of(User.get_by_id(user_id))
        return self._callers[user_id].may(["cluster:write"], cluster.scope)

    def record(self, cluster: Cluster) -> None:
        """Record for each of the cluster's keys who has saved it while they had access."""
        owners = {}
        for material in map(_material, cluster.ssh_keys):
            savers = {user_id for user_id in self._savers[material] if self._has_access(user_id, cluster)}
            known = sorted(savers.union(cluster.key_owners.get(material, [])))
            if known:
                owners[material] = known
        if owners != cluster.key_owners:
            cluster.change(key_owners=owners)

    def lapsed(self, cluster: Cluster) -> list[str]:
        """Return the keys whose owners have all lost their access, or on a cluster with logins have withdrawn them."""
        self.record(cluster)
        lapsed = []
        for key in cluster.ssh_keys:
            owner_ids = cluster.key_owners.get(_material(key), [])
            keepers = self._savers[_material(key)].intersection(owner_ids) if cluster.has_logins else owner_ids
            if owner_ids and not any(self._has_access(user_id, cluster) for user_id in keepers):
                lapsed.append(key)
        return lapsed


def record_owners(cluster: Cluster) -> None:
    if cluster.ssh_keys:
        Owners().record(cluster)


def _describe(cluster: Cluster, key: str) -> str:
    """Name a key as ssh-keygen does, and say whose it is."""
    digest = hashlib.sha256(base64.b64decode(_material(key))).digest()
    words = [f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}", " ".join(key.split()[2:])[:100]]
    owners = User.select().where(User.id.in_(cluster.key_owners.get(_material(key), [])))
    words += [f"(saved by {owner})" for owner in owners]
    return " ".join(filter(None, words))


def describe_missing(cluster: Cluster, keys: list[str], others: list[str]) -> list[str]:
    """Describe those of the keys that are not among the others, whatever their comments."""
    present = set(map(_material, others))
    return [_describe(cluster, key) for key in keys if _material(key) not in present]

"""Tells each storage backend which nodes may reach which volumes, and each node how.

Whatever changes that counts the backend's wanted version up, in its own transaction. A step that needs the change
has it enforced and waits, and the worker sees to all others within seconds, and again at each sweep.
"""

import hashlib
import hmac
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from ...core import locks, site
from ...core.database import db, now
from ...core.guarding import guarded
from ...volumes import backends
from ...volumes.driver import Client, Grant, StorageError
from ...volumes.lifecycle import ADMITTED, ATTACHMENT, DETACHED, DETACHING, FENCING, READY, Kind, Purpose
from ...volumes.models import Attachment, StorageBackend, Volume, open_attachments
from ...volumes.work import as_stored
from ..models import Cluster, Member

Json = dict[str, Any]
# For each purpose, the directories of the volume that take the place of the node's own.
_KEPT = {
    Purpose.SHARED: {".home": "/home"},
    Purpose.STATE: {
        "slurmctld": "/var/lib/slurm/slurmctld",
        "database": "/var/lib/slurm/database",
        "log": "/var/log/slurm",
    },
    Purpose.DATA: {},
}


def attachments_of(cluster: Cluster) -> list[Attachment]:
    return list(open_attachments().where(Attachment.cluster_id == cluster.id))


def _backends_of(cluster: Cluster) -> set[str]:
    return {str(attachment.volume.backend_id) for attachment in attachments_of(cluster)}


def note_change(cluster: Cluster) -> None:
    """Call it in the transaction that changes the cluster's members or attachments."""
    counted_up = StorageBackend.update(wanted_version=StorageBackend.wanted_version + 1)
    backend_ids = _backends_of(cluster)
    if backend_ids:
        counted_up.where(StorageBackend.id.in_(backend_ids)).execute()


def fence(cluster: Cluster, attachments: Sequence[Attachment]) -> None:
    """Have these attachments end. Call it in a transaction."""
    for attachment in attachments:
        ATTACHMENT.move(attachment, FENCING)
    note_change(cluster)


def follow_departure(cluster: Cluster, hostnames: Collection[str]) -> None:
    """Call it once these nodes have left. A block volume stays attached only where a successor has the name."""
    attachments = attachments_of(cluster)
    if attachments:
        gone = set(hostnames) - {member.hostname for member in cluster.member_rows()}
        fence(cluster, [attachment for attachment in attachments if attachment.hostname in gone])


def is_meant_for(attachment: Attachment, member: Member) -> bool:
    if attachment.purpose == Purpose.STATE:
        return bool(member.is_head)
    return attachment.hostname in (None, member.hostname)


def _grant(seed: bytes, attachment: Attachment, member: Member) -> Grant:
    secret = hmac.digest(seed, member.node.allocation_id.encode(), hashlib.sha256)
    client = Client(attachment.cluster_id, member.address, secret)
    return Grant(as_stored(attachment.volume), client, attachment.id, attachment.is_read_only)


def _admitted() -> Any:
    return open_attachments().where(Attachment.state.in_(ADMITTED), Volume.state == READY)


def grants_of(backend: StorageBackend) -> list[Grant]:
    """While a head node and its successor share an address, only the one that has the role gets anything."""
    seed = backends.seed_of(backend)
    by_cluster = defaultdict(list)
    for attachment in _admitted().where(Volume.backend == backend):
        by_cluster[attachment.cluster_id].append(attachment)
    grants = []
    for cluster_id, attachments in by_cluster.items():
        by_address = {member.address: member for member in reversed(Cluster.get_by_id(cluster_id).members())}
        for member in by_address.values():
            grants += [_grant(seed, one, member) for one in attachments if is_meant_for(one, member)]
    return grants


def enforce(backend_id: str, only_if_behind: bool = True) -> None:
    """The grants are read after the version, so a change that comes between the two is enforced again."""
    with locks.locked("storage-backends", backend_id, "the storage backend"):
        backend = StorageBackend.get_by_id(backend_id)
        if only_if_behind and backend.applied_version == backend.wanted_version:
            return
        ending = list(open_attachments().where(Attachment.state == FENCING, Volume.backend == backend))
        try:
            backends.driver_of(backend).admit(grants_of(backend))
        except StorageError as error:
            backend.change(last_error=str(error))
            raise
        with db.atomic():
            backend.change(applied_version=backend.wanted_version)
            for attachment in ending:
                ATTACHMENT.move(attachment, DETACHED)


def enforce_for(cluster: Cluster) -> None:
    for backend_id in _backends_of(cluster):
        enforce(backend_id)


def _tend(backend: StorageBackend) -> None:
    pause = timedelta(seconds=site.settings.sweep_interval_seconds)
    is_sweep_due = backend.last_read_at is None or backend.last_read_at < now() - pause
    if is_sweep_due or backend.last_error:
        backends.read(backend)
    enforce(backend.id, only_if_behind=not is_sweep_due)


def tend_backends() -> None:
    """Enforce what is owed. Now and then, also read each backend and undo what has been changed on it by hand."""
    for backend in StorageBackend.select():
        with guarded(f"tending the storage backend {backend}"):
            _tend(backend)


def _entry(attachment: Attachment, source: Json) -> Json:
    volume = attachment.volume
    return {
        "id": attachment.id,
        "name": volume.name,
        "path": attachment.path,
        "keeps": _KEPT[attachment.purpose],
        "is_private": attachment.purpose == Purpose.STATE,
        "is_read_only": attachment.is_read_only,
        "is_leaving": attachment.state == DETACHING,
        "size_gib": volume.stored_gib if volume.kind == Kind.BLOCK else None,  # so that its growth is a change
        "source": source,
    }


def lists_for_nodes(cluster: Cluster, members: Sequence[Member]) -> dict[str, Json]:
    """Return each node's variables for the role `volumes`. A cluster that has never had a volume needs none."""
    if not Attachment.select().where(Attachment.cluster_id == cluster.id).exists():
        return {member.name: {} for member in members}
    entries: dict[str, list[Json]] = {member.name: [] for member in members}
    for attachment in _admitted().where(Attachment.cluster_id == cluster.id):
        backend = attachment.volume.backend
        seed = backends.seed_of(backend)
        driver = backends.driver_of(backend)
        for member in members:
            if is_meant_for(attachment, member):
                entries[member.name].append(_entry(attachment, driver.source(_grant(seed, attachment, member))))
    return {name: {"node_volumes": own} for name, own in entries.items()}

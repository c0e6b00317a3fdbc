"""The volumes that a cluster lives on: making them with it, and what becomes of them when it goes."""

import re
from datetime import timedelta
from enum import StrEnum
from secrets import token_hex
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import site
from ...core.database import Query, db, now
from ...core.errors import Conflict, DcsError
from ...operations.lanes import Lane
from ...operations.models import Operation
from ...operations.workflows import Context, StepKind
from ...volumes import backends, requests, work
from ...volumes.lifecycle import (
    ADMITTED,
    ATTACHED,
    ATTACHING,
    ATTACHMENT,
    CREATING,
    DELETING,
    READY,
    RECOVERABLE,
    VOLUME,
    Kind,
    Purpose,
)
from ...volumes.models import Attachment, Volume
from ..models import Cluster, cluster_of
from . import access

STATE_GIB = 10
PATHS = {Purpose.SHARED: "/shared", Purpose.STATE: "/var/lib/dcsuite/state"}


class Fate(StrEnum):
    """What a delete does to the volumes that were made for the cluster."""

    RECOVERABLE = "recoverable"
    KEEP = "keep"
    ERASE = "erase"


def _name(cluster: Cluster, purpose: Purpose) -> str:
    words = re.findall("[a-z][a-z0-9]*|(?<=[a-z]-)[0-9]+", cluster.name.lower())
    return f"{'-'.join(words)[:24].rstrip('-') or 'cluster'}-{purpose}-{token_hex(3)}"


def _admitted(cluster: Cluster) -> list[Attachment]:
    return [attachment for attachment in access.attachments_of(cluster) if attachment.state in ADMITTED]


def _belongs_only_to(cluster: Cluster, volume: Volume) -> bool:
    """Say whether it was made for the cluster, and no other cluster has it."""
    return volume.cluster_id == cluster.id and all(one.cluster_id == cluster.id for one in volume.attachments)


def record(cluster: Cluster) -> None:
    """Claim the volumes that the cluster lacks, in the transaction that accepts its create or its retry."""
    if not cluster.lives_on_volumes:
        return
    backend = backends.default()
    if backend is None:
        raise Conflict("storage: this site has no storage backend that has answered; choose head_node")
    present = {attachment.purpose for attachment in _admitted(cluster)}
    for purpose, size_gib in ((Purpose.SHARED, cluster.shared_storage_quota_gib), (Purpose.STATE, STATE_GIB)):
        if purpose not in present:
            name = _name(cluster, purpose)
            volume = requests.record(cluster.owner, backend, name, size_gib, kind=Kind.FILE, cluster_id=cluster.id)
            Attachment.create(volume=volume, cluster_id=cluster.id, purpose=purpose, path=PATHS[purpose])


def made_for(cluster: Cluster) -> Query:
    return Volume.select().where(Volume.cluster_id == cluster.id).order_by(Volume.created_at)


def _make(context: Context) -> None:
    cluster = cluster_of(context)
    for volume in made_for(cluster).where(Volume.state == CREATING):
        work.make(volume.id)
        context.log(f"made the volume {volume}, of {volume.size_gib} GiB")
    with db.atomic():
        for attachment in access.attachments_of(cluster):
            if attachment.state == ATTACHING:
                ATTACHMENT.move(attachment, ATTACHED)
        access.note_change(cluster)


def _settle(volume: Volume, fate: Fate) -> None:
    if volume.state == CREATING or fate == Fate.ERASE:
        work.condemn(volume)
    elif fate == Fate.RECOVERABLE:
        VOLUME.move(volume, RECOVERABLE, erase_at=now() + timedelta(days=site.settings.volume_retention_days))


def let_go(cluster: Cluster, fate: Fate) -> list[dict[str, Any]]:
    """Detach all volumes, in the transaction that accepts the delete. Return what becomes of each.

    Only one that was made for the cluster shares its fate, and only if no other cluster has it.
    """
    attachments = _admitted(cluster)
    access.fence(cluster, attachments)
    told = []
    for volume in (attachment.volume for attachment in attachments):
        if volume.state in (CREATING, READY) and _belongs_only_to(cluster, volume):
            _settle(volume, fate)
        own_fate = {DELETING: Fate.ERASE, RECOVERABLE: Fate.RECOVERABLE}.get(volume.state, Fate.KEEP)
        told.append({"id": volume.id, "name": volume.name, "size_gib": volume.size_gib, "fate": own_fate})
    return told


def _close(context: Context) -> None:
    """A backend that is away holds up no delete. What could not be done stays owed, and the result says so."""
    cluster = cluster_of(context)
    try:
        access.enforce_for(cluster)
        for volume in made_for(cluster).where(Volume.state == DELETING):
            work.erase(volume.id)
            context.log(f"erased the volume {volume}")
    except (DcsError, MetalError) as error:
        context.log(f"it is tried again by itself, since {error}")
        left = made_for(cluster).where(Volume.state == DELETING)
        context.operation.add_to_result("not_erased", {volume.name: str(error) for volume in left})


def _discard(context: Context) -> None:
    """A cluster that was never handed over leaves no volume. Those that it was given stay, for its retry."""
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.is_in_use:
            return
        own = [one for one in _admitted(cluster) if one.volume.cluster_id == cluster.id]
        access.fence(cluster, own)
        for volume in (attachment.volume for attachment in own):
            if _belongs_only_to(cluster, volume):
                work.condemn(volume)
    _close(context)


def _has_volumes(operation: Operation) -> bool:
    return bool(Attachment.select().where(Attachment.cluster_id == operation.subject).exists())


MAKE = StepKind("make_the_volumes", "Make the volumes", _make, Lane.STORAGE, applies_to=_has_volumes)
DISCARD = StepKind("discard_the_volumes", "Discard the volumes", _discard, Lane.STORAGE, applies_to=_has_volumes)
CLOSE = StepKind("close_the_volumes", "Close the volumes", _close, Lane.STORAGE, applies_to=_has_volumes)

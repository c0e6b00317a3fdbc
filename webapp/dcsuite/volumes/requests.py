"""Accepting requests about volumes and snapshots. Each function is called in the transaction that read its volume."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..core.database import db, now
from ..core.errors import Busy, Conflict, Invalid
from ..core.guarding import guarded
from ..events import recording
from ..events.kinds import Kind
from ..identity import audit
from ..identity.models import Tenant
from ..operations.models import FAILED as OPERATION_FAILED
from ..operations.models import Operation, open_operation
from ..operations.workflows import Workflow, request_cancel
from . import backends, usage, work
from .lifecycle import CREATING, DELETED, DELETING, READY, RECOVERABLE, SNAPSHOT, VOLUME
from .models import Snapshot, StorageBackend, Volume

MAX_SNAPSHOTS = 100  # of a volume


def _start(workflow: Workflow, volume: Volume, snapshot: Snapshot | None = None) -> Operation:
    return workflow.start(volume.id, work.Arguments(snapshot.id if snapshot else None), volume.tenant_id)


def find_among(tenant: Tenant, key: str, field: str) -> Volume:
    """Return the tenant's volume of this id or name, for a field of a request."""
    is_meant = (Volume.id == key) | (Volume.name == key)
    volume = Volume.get_or_none(is_meant, Volume.tenant == tenant, Volume.state != DELETED)
    if volume is None:
        raise Invalid(field, f"the tenant has no volume {key!r}")
    return volume


def require_ready(volume: Volume) -> None:
    if volume.state != READY:
        advice = "; recover it first" if volume.state == RECOVERABLE else ""
        raise Conflict(f"the volume {volume} is {volume.state}{advice}")


def _require_idle(volume: Volume) -> None:
    busy = open_operation(volume.id)
    if busy:
        raise Busy(f"the operation {busy.id} ({busy.kind}) is using the volume {volume}; wait for it")
    require_ready(volume)


def _require_not_being_restored(snapshots: list[Snapshot]) -> None:
    is_restored = Volume.origin_id.in_([snapshot.id for snapshot in snapshots])
    for copy in Volume.select().where(is_restored, Volume.state == CREATING):
        raise Busy(f"the volume {copy} is being restored from it; wait for that")


@contextmanager
def _claiming(tenant: Tenant, backend: StorageBackend, more_gib: int) -> Iterator[None]:
    """Refuse what the block stores unless both the backend and the quota have room for it."""
    with usage.claiming(tenant):
        backends.require_room(backend, more_gib)
        yield


def record(tenant: Tenant, backend: StorageBackend, name: str, size_gib: int, **values: Any) -> Volume:
    """Claim a new volume's name and room."""
    if Volume.select().where(Volume.tenant == tenant, Volume.name == name, Volume.state != DELETED).exists():
        raise Conflict(f"name: the tenant has a volume {name} already")
    with _claiming(tenant, backend, size_gib):
        return Volume.create(tenant=tenant, backend=backend, name=name, size_gib=size_gib, **values)


def create(tenant: Tenant, name: str, kind: str, size_gib: int) -> Operation:
    backend = backends.default()
    if backend is None:
        raise Conflict("this site has no storage backend that has answered, so it has no volumes; ask an operator")
    return _start(work.CREATE, record(tenant, backend, name, size_gib, kind=kind))


def restore(snapshot: Snapshot, name: str) -> Operation:
    """Make a new volume with the snapshot's contents. The volume that it was taken of stays as it is."""
    origin = snapshot.volume
    require_ready(origin)
    if snapshot.state != READY:
        raise Conflict(f"the snapshot {snapshot} is {snapshot.state}")
    copy = record(origin.tenant, origin.backend, name, snapshot.size_gib, kind=origin.kind, origin_id=snapshot.id)
    return _start(work.CREATE, copy)


def grow(volume: Volume, size_gib: int) -> Operation:
    """The same size can be asked for again after a failure."""
    _require_idle(volume)
    if size_gib < volume.size_gib or size_gib == volume.stored_gib:
        raise Invalid("size_gib", f"must be more than the {volume.size_gib} that it has; a volume never shrinks")
    with _claiming(volume.tenant, volume.backend, size_gib - volume.size_gib):
        volume.change(size_gib=size_gib)
    return _start(work.GROW, volume)


def take_snapshot(volume: Volume, name: str) -> Operation:
    _require_idle(volume)
    names = [snapshot.name for snapshot in volume.snapshots]
    if name in names:
        raise Conflict(f"name: the volume has a snapshot {name} already")
    if len(names) >= MAX_SNAPSHOTS:
        raise Conflict(f"a volume has at most {MAX_SNAPSHOTS} snapshots; delete one first")
    if volume.stored_gib != volume.size_gib:
        raise Conflict(f"the volume {volume} has not grown to its {volume.size_gib} GiB; ask for that again first")
    with _claiming(volume.tenant, volume.backend, volume.size_gib):
        snapshot = Snapshot.create(volume=volume, name=name, size_gib=volume.size_gib)
    return _start(work.TAKE_SNAPSHOT, volume, snapshot)


def delete_snapshot(snapshot: Snapshot) -> Operation:
    _require_idle(snapshot.volume)
    _require_not_being_restored([snapshot])
    SNAPSHOT.move(snapshot, DELETING)
    usage.meter(snapshot.volume)
    return _start(work.DELETE_SNAPSHOT, snapshot.volume, snapshot)


def recover(volume: Volume) -> Volume:
    """Keep a deleted cluster's volume. Asking twice does no harm."""
    if volume.state not in (RECOVERABLE, READY):
        raise Conflict(f"the volume {volume} is {volume.state}, so it cannot be recovered")
    VOLUME.move(volume, READY, erase_at=None)
    return volume


def delete(volume: Volume) -> Operation:
    """Asking twice gives the same operation."""
    if volume.state == DELETED:
        raise Conflict(f"the volume {volume} is deleted already")
    under_way = open_operation(volume.id)
    if under_way and under_way.kind == work.DELETE.kind:
        return under_way
    for attachment in volume.attachments:
        raise Conflict(f"the volume {volume} is attached to the cluster {attachment.cluster_id}; detach it first")
    _require_not_being_restored(list(volume.snapshots))
    if under_way:
        request_cancel(under_way)
    work.condemn(volume)
    return _start(work.DELETE, volume)


def _erase_if_due(volume: Volume) -> None:
    if volume.erase_at is None or volume.erase_at > now() or open_operation(volume.id):
        return
    is_a_retry = (Operation.kind == work.DELETE.kind) & Operation.request_id.is_null()
    for earlier in Operation.select().where(Operation.subject == volume.id, is_a_retry):
        if earlier.status == OPERATION_FAILED:
            earlier.delete_with_its_records()
    if volume.state == RECOVERABLE:
        audit.by_system("erase_volume", f"/v1/volumes/{volume.id}", volume.tenant.scope, name=volume.name)
        summary = f"The volume {volume.name} was not recovered in time, and is being erased."
        recording.record(Kind.VOLUME_EXPIRED, summary, tenant_id=volume.tenant_id, details={"volume_id": volume.id})
    work.condemn(volume)
    _start(work.DELETE, volume)


def start_due_erases() -> None:
    """Erase the volumes that can no longer be recovered, and try again those whose erase has failed."""
    for volume in Volume.select().where(Volume.erase_at <= now()):
        with guarded(f"erasing the volume {volume.id}"), db.atomic():
            _erase_if_due(volume.fresh())


def keep_all_recoverable() -> None:
    """After a restore, a volume that the backup holds for unwanted may have been recovered, and be in use."""
    Volume.update(state=READY, erase_at=None).where(Volume.state == RECOVERABLE).execute()

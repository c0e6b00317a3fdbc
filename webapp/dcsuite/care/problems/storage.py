"""Storage backends that do not answer or are filling up, and the volumes and snapshots on which work has failed."""

from collections.abc import Iterator

from peewee import fn

from ...core.database import Condition, Query
from ...identity.access import Caller
from ...operations.models import FAILED as OPERATION_FAILED
from ...operations.models import Operation, open_operations
from ...volumes import backends
from ...volumes.lifecycle import DELETING, FAILED, READY
from ...volumes.models import Snapshot, StorageBackend, Volume
from ...volumes.work import DELETE
from .problem import Problem, Subject, dcs, sentence


def _backends() -> Iterator[Problem]:
    for backend in StorageBackend.select():
        subject = Subject("storage-backend", backend.id, backend.name, "/storage")
        command = dcs("storage-backend", "show", backend.id)
        if backend.last_error:
            advice = "Check its address and login. Until it answers, no volume is made, attached or erased on it."
            since = backend.last_read_at or backend.created_at
            yield Problem(
                "storage_unreachable", subject, sentence(f"It fails: {backend.last_error}"), since, advice, command
            )
        warning = backends.warning_about(backend)
        if warning:
            advice = "Give it more room, or have volumes and snapshots deleted."
            yield Problem("storage_filling", subject, sentence(f"It is filling up: {warning}"), None, advice, command)


def _subject(volume: Volume) -> Subject:
    return Subject("volume", volume.id, volume.name, f"/volumes/{volume.id}")


def _failures() -> Query:
    """Return a query for the failed operations of the outer query's volume."""
    return Operation.select().where(Operation.subject == Volume.id, Operation.status == OPERATION_FAILED)


def _is_erase_owed() -> Condition:
    """The first attempt is the volume's own operation, or the delete of its cluster. That is no problem yet."""
    is_about_it = (Operation.subject == Volume.id) | (Operation.subject == Volume.cluster_id)
    is_being_tried = fn.EXISTS(open_operations().where(is_about_it))
    return (Volume.state == DELETING) & (fn.EXISTS(_failures().where(Operation.kind == DELETE.kind)) | ~is_being_tried)


def _volumes(caller: Caller) -> Iterator[Problem]:
    has_not_grown = (Volume.state == READY) & Volume.reason.is_null(False) & (Volume.stored_gib < Volume.size_gib)
    volumes: Query = Volume.select(Volume, _failures().select(fn.MAX(Operation.finished_at)).alias("failed_at"))
    broken = volumes.where((Volume.state == FAILED) | has_not_grown | _is_erase_owed())
    for volume in broken.where(caller.in_tenants(Volume.tenant, "cluster:read")):
        if volume.state == FAILED:
            kind = "volume_failed"
            what = f"It could not be made: {volume.reason}"
            advice = "Delete it, and make another."
            command = dcs("volume", "delete", volume.id)
        elif volume.state == READY:
            kind = "volume_failed"
            what = f"It could not be grown to {volume.size_gib} GiB: {volume.reason}"
            advice = "Ask for that size again."
            command = dcs("volume", "grow", volume.id, "--size-gib", str(volume.size_gib))
        else:
            kind = "erase_owed"
            what = "It could not be erased yet, so its data still exists"
            advice = "The erase is tried again by itself. Tell the operators if this lasts."
            command = dcs("volume", "show", volume.id)
        since = Operation.finished_at.python_value(volume.failed_at)
        yield Problem(kind, _subject(volume), sentence(what), since, advice, command, tenant_id=volume.tenant_id)


def _snapshots(caller: Caller) -> Iterator[Problem]:
    """Nothing tries a snapshot's delete again by itself. Those of a volume that is on its way out go with it."""
    is_being_tried = fn.EXISTS(open_operations().where(Operation.subject == Volume.id))
    is_broken = (Snapshot.state == FAILED) | ((Snapshot.state == DELETING) & ~is_being_tried)
    failed_at = _failures().select(fn.MAX(Operation.finished_at)).alias("failed_at")
    snapshots: Query = Snapshot.select(Snapshot, Volume, failed_at).join(Volume)
    for snapshot in snapshots.where(is_broken, Volume.state == READY, caller.in_tenants(Volume.tenant, "cluster:read")):
        volume = snapshot.volume
        if snapshot.state == FAILED:
            what = f"Its snapshot {snapshot.name} could not be taken."
            since = snapshot.created_at
            advice = "Delete it, and take another."
        else:
            what = f"Its snapshot {snapshot.name} could not be deleted, so its data still exists."
            since = Operation.finished_at.python_value(snapshot.failed_at)
            advice = "Delete it again."
        command = dcs("snapshot", "delete", volume.id, snapshot.id)
        yield Problem("snapshot_failed", _subject(volume), what, since, advice, command, tenant_id=volume.tenant_id)


def find(caller: Caller) -> Iterator[Problem]:
    if caller.may(["baremetal:read"]):
        yield from _backends()
    yield from _volumes(caller)
    yield from _snapshots(caller)

"""What is done to a volume on its backend, and the operations that do it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from ..core import locks
from ..core.database import db, now
from ..core.errors import DcsError
from ..operations.lanes import Lane, Priority
from ..operations.models import Operation
from ..operations.workflows import Context, StepKind, Workflow
from . import backends, usage
from .driver import Json, Origin, StorageDriver, Stored
from .lifecycle import CREATING, DELETED, DELETING, FAILED, READY, SNAPSHOT, VOLUME
from .models import Snapshot, Volume

ERASE_RETRY_PAUSE = timedelta(minutes=5)


@dataclass(frozen=True)
class Arguments:
    snapshot_id: str | None = None


def as_stored(volume: Volume) -> Stored:
    return Stored(volume.id, volume.tenant_id, volume.kind, volume.size_gib, volume.location)


@contextmanager
def _working_on(volume_id: str, *states: str) -> Iterator[tuple[Volume, StorageDriver]]:
    """Yield the volume as it is once nothing else works on it. A cluster's operations do so beside its own."""
    with locks.locked("volumes", volume_id, "the volume"):
        volume = Volume.get_by_id(volume_id)
        if volume.state not in states:
            raise DcsError(f"the volume {volume} is {volume.state}")
        yield volume, backends.driver_of(volume.backend)


def _origin_of(volume: Volume) -> Origin | None:
    if volume.origin_id is None:
        return None
    snapshot = Snapshot.get_or_none(id=volume.origin_id)
    if snapshot is None:
        raise DcsError("the snapshot has been deleted")
    return Origin(as_stored(snapshot.volume), snapshot.id)


def make(volume_id: str) -> None:
    with _working_on(volume_id, CREATING, READY) as (volume, driver):
        if volume.state == CREATING:
            location = driver.create(as_stored(volume), _origin_of(volume))
            with db.atomic():
                VOLUME.move(volume, READY, location=location, stored_gib=volume.size_gib)
                usage.meter(volume)


def erase(volume_id: str) -> None:
    if Volume.get_by_id(volume_id).state == DELETED:
        return
    with _working_on(volume_id, DELETING) as (volume, driver):
        if volume.attachments:
            raise DcsError(f"the storage backend {volume.backend} has yet to confirm that no node has {volume}")
        for snapshot in volume.snapshots:
            driver.delete_snapshot(as_stored(volume), snapshot.id)
            snapshot.delete_instance()
        driver.delete(as_stored(volume))
        VOLUME.move(volume, DELETED, backend=None, reason=None, erase_at=None, erased_at=now())


def condemn(volume: Volume) -> None:
    """Owe the volume's erase. Whoever asks tries it at once, and after a pause it is tried again by itself."""
    VOLUME.move(volume, DELETING, erase_at=now() + ERASE_RETRY_PAUSE)
    usage.meter(volume)


def _record_failure(context: Context) -> None:
    with db.atomic():
        volume = Volume.get_by_id(context.operation.subject)
        VOLUME.move(volume, FAILED if volume.state == CREATING else volume.state, reason=context.operation.reason)


def _grow(context: Context) -> None:
    with _working_on(context.operation.subject, READY) as (volume, driver):
        driver.grow(as_stored(volume))
        with db.atomic():
            volume.change(stored_gib=volume.size_gib, reason=None)
            usage.meter(volume.fresh())


def _snapshot_of(context: Context) -> Snapshot | None:
    """Return None once it has been deleted."""
    return Snapshot.get_or_none(id=context.arguments(Arguments).snapshot_id)


def _take_snapshot(context: Context) -> None:
    with _working_on(context.operation.subject, READY) as (volume, driver):
        snapshot = _snapshot_of(context)
        assert snapshot
        driver.snapshot(as_stored(volume), snapshot.id)
        with db.atomic():
            SNAPSHOT.move(snapshot, READY)
            usage.meter(volume.fresh())


def _give_snapshot_up(context: Context) -> None:
    """Its row stays, since the backend may have made it after all."""
    snapshot = _snapshot_of(context)
    if snapshot and snapshot.state == CREATING:
        SNAPSHOT.move(snapshot, FAILED)


def _delete_snapshot(context: Context) -> None:
    with _working_on(context.operation.subject, READY) as (volume, driver):
        snapshot = _snapshot_of(context)
        if snapshot:
            driver.delete_snapshot(as_stored(volume), snapshot.id)
            snapshot.delete_instance()


def _preview_erase(operation: Operation) -> Json:
    volume = Volume.get_by_id(operation.subject)
    snapshots = f", with its {volume.snapshots.count()} snapshots" if volume.snapshots.exists() else ""
    return {"warning": f"All data on the volume {volume} is erased{snapshots}"}


_RECORD_FAILURE = StepKind("record_the_failure", "Record the failure", _record_failure)
_MAKE = StepKind("make_the_volume", "Make the volume", lambda context: make(context.operation.subject), Lane.STORAGE)
_ERASE = StepKind(
    "erase_the_volume", "Erase the volume", lambda context: erase(context.operation.subject), Lane.STORAGE
)
_DELETE_SNAPSHOT = StepKind("delete_the_snapshot", "Delete the snapshot", _delete_snapshot, Lane.STORAGE)
CREATE = Workflow("create_volume", [_MAKE], [_RECORD_FAILURE])
GROW = Workflow("grow_volume", [StepKind("grow_the_volume", "Grow the volume", _grow, Lane.STORAGE)], [_RECORD_FAILURE])
DELETE = Workflow("delete_volume", [_ERASE], [_ERASE], _preview_erase, Priority.RELEASE)
TAKE_SNAPSHOT = Workflow(
    "snapshot_volume",
    [StepKind("take_the_snapshot", "Take the snapshot", _take_snapshot, Lane.STORAGE)],
    [StepKind("give_the_snapshot_up", "Give the snapshot up", _give_snapshot_up)],
)
DELETE_SNAPSHOT = Workflow("delete_snapshot", [_DELETE_SNAPSHOT], [_DELETE_SNAPSHOT])

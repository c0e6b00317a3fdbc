"""What volumes and snapshots claim of quotas and backends, and the ledger from which they are priced."""

from collections import Counter
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from peewee import fn

from ..core.database import now, tuples, where_in
from ..identity.models import Holder, Tenant
from ..identity.quotas import tenant_ids_of, within_quota
from .lifecycle import DELETED, DELETING, READY
from .models import Snapshot, StorageBackend, StorageUse, Volume


def _claimed_gib(column: Any, keys: Collection[str]) -> Counter[str]:
    """Sum up the volumes and their snapshots, by this column of the volume."""
    volumes = Volume.select(column, fn.SUM(Volume.size_gib)).where(Volume.state != DELETED)
    snapshots = Snapshot.select(column, fn.SUM(Snapshot.size_gib)).join(Volume)
    claimed: Counter[str] = Counter()
    for query in (volumes, snapshots):
        claimed.update({key: int(gib) for key, gib in where_in(tuples(query.group_by(column)), column, keys)})
    return claimed


def claimed_gib_by_tenant(tenant_ids: Collection[str]) -> Counter[str]:
    return _claimed_gib(Volume.tenant, tenant_ids)


def promised_gib(backend: StorageBackend) -> int:
    return _claimed_gib(Volume.backend, [backend.id]).total()


def _usage(holder: Holder) -> dict[str, int]:
    return {"storage_gib": claimed_gib_by_tenant(tenant_ids_of(holder)).total()}


def claiming(tenant: Tenant) -> AbstractContextManager[None]:
    return within_quota(tenant, _usage)


def meter(volume: Volume) -> None:
    """Bring the ledger in line with the volume. Its tenant pays nothing from the request to erase it on."""
    snapshot_gib = sum(snapshot.size_gib for snapshot in volume.snapshots.where(Snapshot.state == READY))
    size_gib = 0 if volume.state in (DELETING, DELETED) else volume.stored_gib + snapshot_gib
    current = StorageUse.get_or_none(StorageUse.volume == volume, StorageUse.ended_at.is_null())
    if size_gib == (current.size_gib if current else 0):
        return
    moment = now()
    if current:
        current.change(ended_at=moment)
    if size_gib:
        StorageUse.create(volume=volume, size_gib=size_gib, began_at=moment)

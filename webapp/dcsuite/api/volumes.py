"""Volumes and their snapshots."""

from typing import Any

from flask import g

from ..core.database import db
from ..core.errors import NotFound
from ..identity.models import Tenant
from ..operations.models import Operation
from ..volumes import requests
from ..volumes.lifecycle import DELETED
from ..volumes.models import Snapshot, Volume
from . import volume_schemas as schemas
from .guard import caller, note, permit
from .routing import Routes, having, require_known

routes = Routes("volumes", __name__, url_prefix="/v1/volumes")
accepted = routes.response(202, schemas.VolumeAcceptedSchema)
Body = dict[str, Any]


def _visible() -> Any:
    volumes = Volume.select(Volume, Tenant).join(Tenant)
    return volumes.where(caller().in_tenants(Volume.tenant, "cluster:read", *g.permissions))


def _find(volume_id: str) -> Volume:
    volume = Volume.find(volume_id, _visible())
    permit(volume.tenant.scope)
    note(volume=volume.name)
    return volume


def _find_snapshot(volume_id: str, key: str) -> Snapshot:
    snapshot = _find(volume_id).snapshots.where((Snapshot.id == key) | (Snapshot.name == key)).first()
    if snapshot is None:
        raise NotFound(f"the volume has no snapshot {key!r}")
    note(snapshot=snapshot.name)
    return snapshot


def _answer(operation: Operation) -> dict[str, Any]:
    return {"volume": Volume.get_by_id(operation.subject), "operation_id": operation.id}


@routes.on("GET", "", "cluster:read")
@routes.listing(schemas.VolumeSchema, schemas.VolumeFilterSchema)
def list_volumes(deleted: bool, **equal: str) -> Any:
    """List your tenants' volumes, newest first"""
    require_known("tenant_id", equal.get("tenant_id"), caller().tenants("cluster:read").select(Tenant.id))
    query = having(_visible(), equal, name=Volume.name, state=Volume.state, tenant_id=Volume.tenant)
    if not (deleted or "state" in equal):
        query = query.where(Volume.state != DELETED)
    return query.order_by(Volume.created_at.desc())


@routes.slow("POST", "", "cluster:write", schemas.VolumeRequestSchema)
@accepted
def create_volume(body: Body) -> Any:
    """Create a volume"""
    tenant = caller().tenant(body.get("tenant"), "cluster:write")
    permit(tenant.scope)
    note(volume=body["name"], kind=body["kind"], size_gib=body["size_gib"])
    return _answer(requests.create(tenant, body["name"], body["kind"], body["size_gib"]))


@routes.on("GET", "/<volume_id>", "cluster:read")
@routes.response(200, schemas.VolumeSchema)
def get_volume(volume_id: str) -> Any:
    """Show a volume"""
    return _find(volume_id)


@routes.slow("DELETE", "/<volume_id>", "cluster:write")
@accepted
def delete_volume(volume_id: str) -> Any:
    """Erase a volume that is not attached, with its snapshots"""
    return _answer(requests.delete(_find(volume_id)))


@routes.slow("POST", "/<volume_id>/grow", "cluster:write", schemas.VolumeSizeSchema)
@accepted
def grow_volume(body: Body, volume_id: str) -> Any:
    """Make a volume larger, also while it is attached"""
    note(**body)
    return _answer(requests.grow(_find(volume_id), body["size_gib"]))


@routes.on("POST", "/<volume_id>/recover", "cluster:write")
@routes.response(200, schemas.VolumeSchema)
def recover_volume(volume_id: str) -> Any:
    """Keep a volume of a deleted cluster, which would else be erased"""
    with db.atomic():
        return requests.recover(_find(volume_id))


@routes.on("GET", "/<volume_id>/snapshots", "cluster:read")
@routes.listing(schemas.SnapshotSchema)
def list_snapshots(volume_id: str) -> Any:
    """List a volume's snapshots, oldest first"""
    return _find(volume_id).snapshots


@routes.slow("POST", "/<volume_id>/snapshots", "cluster:write", schemas.NewNameSchema)
@accepted
def take_snapshot(body: Body, volume_id: str) -> Any:
    """Take a snapshot of a volume"""
    note(snapshot=body["name"])
    return _answer(requests.take_snapshot(_find(volume_id), body["name"]))


@routes.slow("POST", "/<volume_id>/snapshots/<snapshot_id>/restore", "cluster:write", schemas.NewNameSchema)
@accepted
def restore_snapshot(body: Body, volume_id: str, snapshot_id: str) -> Any:
    """Restore a snapshot as a new volume"""
    note(name=body["name"])
    return _answer(requests.restore(_find_snapshot(volume_id, snapshot_id), body["name"]))


@routes.slow("DELETE", "/<volume_id>/snapshots/<snapshot_id>", "cluster:write")
@accepted
def delete_snapshot(volume_id: str, snapshot_id: str) -> Any:
    """Delete a snapshot"""
    return _answer(requests.delete_snapshot(_find_snapshot(volume_id, snapshot_id)))

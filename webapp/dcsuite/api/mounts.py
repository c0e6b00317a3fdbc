"""External storage that an operator gives to a tenant's clusters."""

from typing import Any

from marshmallow import fields

from ..clusters.models import Mount
from ..clusters.software import mounts
from .fields import RecordSchema, matching, mount_path
from .guard import caller, note, permit
from .routing import Routes

routes = Routes("mounts", __name__, url_prefix="/v1/mounts")


class MountSchema(RecordSchema):
    tenant = fields.String(required=True, load_only=True)
    tenant_id = fields.String(dump_only=True)
    path = mount_path(required=True)
    source = matching(r"(?a:[\w\[/][\w.:/@,=\[\]-]{0,499})", "such as filer.example.com:/exports/team", required=True)
    type = matching(r"[a-z][a-z0-9.]{0,19}", "a filesystem type, such as nfs4 or lustre", load_default="nfs4")
    options = matching(r"(?a:[\w.:/@,=-]{1,500})", "mount options with commas between", load_default="defaults")


def _visible() -> Any:
    return Mount.select().where(caller().in_tenants(Mount.tenant, "cluster:read", "mount:write"))


@routes.on("GET", "", "cluster:read")
@routes.listing(MountSchema)
def list_mounts() -> Any:
    """List your tenants' external mounts"""
    return _visible().order_by(Mount.created_at)


@routes.on("POST", "", "mount:write")
@routes.arguments(MountSchema)
@routes.response(201, MountSchema)
def add_mount(body: dict[str, Any]) -> Any:
    """Give a tenant a mount, which its running clusters get at their next reconcile"""
    permit((tenant := caller().tenant(body["tenant"], "mount:write")).scope)
    note(path=body["path"], source=body["source"])
    return mounts.add(tenant, body)


@routes.on("DELETE", "/<mount_id>", "mount:write")
@routes.response(204)
def remove_mount(mount_id: str) -> None:
    """Take a mount away, which leaves its data alone"""
    permit((mount := Mount.find(mount_id, _visible())).tenant.scope)
    note(path=mount.path, source=mount.source)
    mount.delete_instance()

"""The storage servers and Ceph clusters that hold volumes."""

from collections.abc import Callable
from ipaddress import IPv4Address
from typing import Any

from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import host_public_key

from ..core.database import db
from ..volumes import backends, usage
from ..volumes.models import StorageBackend
from .fields import Cleaned, RecordSchema, matching, number, one_of, several, slug
from .guard import note, note_changes
from .routing import Routes

routes = Routes("storage_backends", __name__, url_prefix="/v1/storage-backends")
Body = dict[str, Any]
_CEPH_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", "a name of letters, digits, dots, hyphens and underscores"


def _with_port(check_host: Callable[[str], object]) -> Callable[[str], str]:
    def clean(text: str) -> str:
        host, colon, port = text.partition(":")
        check_host(host)
        if colon and not (port.isascii() and port.isdecimal() and 0 < int(port) < 65536):
            raise ValueError("must end in a port from 1 to 65535, if it has a colon")
        return text

    return clean


def _host(text: str) -> None:
    validate.Regexp(r"[A-Za-z0-9][A-Za-z0-9.-]*\Z", error="must be a host, or host:port")(text)


def _setting(name: str, description: str) -> dict[str, Any]:
    """Return the options of a field that is stored among the backend's settings."""
    metadata = {"description": description}
    return {"attribute": f"settings.{name}", "allow_none": True, "dump_default": None, "metadata": metadata}


class BackendChangesSchema(Schema):
    is_default = fields.Boolean(metadata={"description": "New volumes go to it. The first one is, unless told."})
    overcommit_percent = number(1, 1000, metadata={"description": "How much of its size it may promise; 100 at first."})
    address = Cleaned(_with_port(_host), **_setting("address", "A server's SSH, as host or host:port."))
    node_address = Cleaned(IPv4Address, **_setting("node_address", "A server as nodes reach it, if that differs."))
    host_key = Cleaned(host_public_key, 2000, **_setting("host_key", "A server's public host key."))
    private_key = fields.String(
        load_only=True, validate=validate.Length(1, 16 << 10), metadata={"description": "The key for a server."}
    )
    monitors = several(
        Cleaned(_with_port(IPv4Address)), 16, least=1, **_setting("monitors", "Ceph's, as addresses with msgr2 ports.")
    )
    username = matching(*_CEPH_NAME, **_setting("username", "The Ceph user, without client. in front."))
    key = matching(r"[A-Za-z0-9+/]{20,200}={0,2}", "a Ceph key, as ceph auth get-key prints it", load_only=True)
    filesystem = matching(*_CEPH_NAME, **_setting("filesystem", "The CephFS for file volumes."))
    pool = matching(*_CEPH_NAME, **_setting("pool", "The RBD pool for block volumes."))


class BackendSchema(RecordSchema, BackendChangesSchema):
    name = slug(required=True)
    driver = one_of(list(backends.DRIVERS), required=True)
    total_gib = fields.Integer(dump_only=True, allow_none=True, metadata={"description": "Null until it has answered."})
    used_gib = fields.Integer(dump_only=True, allow_none=True, metadata={"description": "What has been written."})
    promised_gib = fields.Function(
        usage.promised_gib, metadata={"type": "integer", "description": "The sizes of its volumes and snapshots."}
    )
    warning = fields.Function(
        backends.warning_about, metadata={"type": ["string", "null"], "description": "It is filling up."}
    )
    last_read_at = fields.DateTime(dump_only=True, allow_none=True)
    last_error = fields.String(dump_only=True, allow_none=True)


@routes.on("GET", "", "baremetal:read")
@routes.listing(BackendSchema)
def list_storage_backends() -> Any:
    """List the storage backends, with how full each is"""
    return StorageBackend.select().order_by(StorageBackend.name)


@routes.on("POST", "", "baremetal:write")
@routes.arguments(BackendSchema)
@routes.response(201, BackendSchema)
def add_storage_backend(body: Body) -> Any:
    """Register a storage server or a Ceph cluster. It is used once it has answered"""
    note(name=body["name"], driver=body["driver"])
    return backends.add(body)


@routes.on("GET", "/<backend_id>", "baremetal:read")
@routes.response(200, BackendSchema)
def get_storage_backend(backend_id: str) -> Any:
    """Show a storage backend"""
    return StorageBackend.find(backend_id)


@routes.on("PATCH", "/<backend_id>", "baremetal:write")
@routes.arguments(BackendChangesSchema)
@routes.response(200, BackendSchema)
def change_storage_backend(body: Body, backend_id: str) -> Any:
    """Change a storage backend"""
    with db.atomic():
        backend = StorageBackend.find(backend_id)
        plain: Body = {name: "set" if name in backends.SECRETS else value for name, value in body.items()}
        note_changes(backend.__data__ | backend.settings, plain.pop("settings", {}) | plain)
        backends.change(backend, body)
        return backend


@routes.on("DELETE", "/<backend_id>", "baremetal:write")
@routes.response(204)
def remove_storage_backend(backend_id: str) -> None:
    """Remove a storage backend that holds no volume"""
    backend = StorageBackend.find(backend_id)
    note(name=backend.name)
    backends.remove(backend)

"""A cluster's published ports."""

from collections.abc import Callable
from ipaddress import ip_network
from typing import Any

from flask import jsonify, request
from marshmallow import Schema, ValidationError, fields, validates

from ..clusters.logins.people import MAY_LOG_IN
from ..clusters.models import Cluster, Stack
from ..clusters.ports import passes, publishing, targets
from ..clusters.ports.models import Access, Interface, PublishedPort
from ..core.database import db
from ..core.errors import Conflict
from ..identity import tokens
from . import receipts, versions
from .clusters import find_cluster
from .fields import RecordSchema, choice_shown, matching, number, one_of, several, slug
from .guard import caller, note, note_changes
from .naming import names_of
from .routing import Routes

routes = Routes("ports", __name__, url_prefix="/v1/clusters/<cluster_id>/ports")
keyed = routes.arguments(receipts.KeySchema, location="headers")
Body = dict[str, Any]
MAX_NETWORKS = 64

_NODE = {"description": "A node's host name. Null is the head node. It follows a replacement."}
_INTERFACE = "Where the server listens on its node. loopback also reaches one that listens on all addresses."
_ACCESS = "users: who may use the cluster, after signing in. networks: also anyone from allowed_networks."
_REWRITE_HOST = {"description": "Ask the server as localhost, for one that refuses other host names."}


def _network(text: str) -> None:
    if "%" in text:
        raise ValidationError("must not name an interface")
    try:
        ip_network(text)
    except ValueError:
        raise ValidationError("must be an address, or a network by its first address such as 192.0.2.0/24") from None


class PortChangesSchema(Schema):
    port = number(1, 65535)
    node = matching(r"[!-~]{1,200}", "a node's host name", allow_none=True, metadata=_NODE)
    interface = one_of(list(map(str, Interface)), metadata={"description": _INTERFACE})
    access = one_of(list(map(str, Access)), metadata={"description": _ACCESS})
    allowed_networks = several(fields.String(validate=_network), MAX_NETWORKS)
    is_enabled = fields.Boolean()
    rewrite_host = fields.Boolean(metadata=_REWRITE_HOST)


class PortRequestSchema(PortChangesSchema):
    name = slug(required=True)
    port = number(1, 65535, required=True)

    @validates("name")
    def is_a_plain_label(self, name: str, **_: Any) -> None:
        if name[2:4] == "--":
            raise ValidationError("must not have two hyphens after two characters, which DNS reserves")


class PublishedPortSchema(RecordSchema):
    cluster_id = fields.String()
    name = fields.String()
    url = fields.String(allow_none=True, metadata={"description": "Null while the site has no ports_domain."})
    port = fields.Integer()
    node = fields.String(allow_none=True, metadata=_NODE)
    interface = choice_shown(Interface, _INTERFACE)
    access = choice_shown(Access, _ACCESS)
    allowed_networks = fields.List(fields.String())
    is_enabled = fields.Boolean()
    rewrite_host = fields.Boolean(metadata=_REWRITE_HOST)
    template = fields.String(allow_none=True, metadata={"description": "The template that brought it."})
    problem = fields.String(allow_none=True, metadata={"description": "Why it leads nowhere now, if that is known."})
    version = fields.String(metadata=versions.SHOWN)


class PortSignInSchema(Schema):
    challenge = matching(r"[0-9a-f]{64}", "what the port's gate gave the browser", required=True, load_only=True)
    url = fields.String(dump_only=True, metadata={"description": "It works for a minute, in that browser only."})


def _definition(port: PublishedPort) -> Body:
    return dict(PortChangesSchema().dump(port))


def _version(port: PublishedPort) -> str:
    return versions.version_of(port.id, _definition(port))


def _shown(port: PublishedPort) -> Body:
    return _definition(port) | {
        **{name: getattr(port, name) for name in ("id", "created_at", "cluster_id", "name", "url")},
        "template": names_of(Stack.name, [port.stack_id]).get(str(port.stack_id)),
        "problem": targets.problem_of(port),
        "version": _version(port),
    }


def _port_to_change(cluster: Cluster, name: str) -> PublishedPort:
    port = publishing.find(cluster, name)
    versions.require_version(_version(port), "the port")
    return port


def _once(headers: Body, cluster_id: str, status: int, act: Callable[[Cluster], PublishedPort]) -> Any:
    """Make a change to a cluster's ports, unless the same request has made it before. Return the first answer."""
    key = headers.get("key")
    with db.atomic():
        cluster = find_cluster(cluster_id)
        receipt = receipts.earlier(key) if key else None
        answer = receipt.answer if receipt else PublishedPortSchema().dump(_shown(act(cluster)))
        if key and not receipt:
            receipts.keep(key, answer)
    return jsonify(answer), status


@routes.on("GET", "", "cluster:read")
@routes.listing(PublishedPortSchema)
def list_published_ports(cluster_id: str) -> Any:
    """List a cluster's published ports"""
    return list(map(_shown, publishing.of(find_cluster(cluster_id))))


@routes.on("POST", "", "cluster:write")
@keyed
@routes.arguments(PortRequestSchema)
@routes.response(201, PublishedPortSchema)
def publish_port(headers: Body, body: Body, cluster_id: str) -> Any:
    """Give a web server on a node an HTTPS address. By default only the cluster's users get in"""
    note(**body)
    return _once(headers, cluster_id, 201, lambda cluster: publishing.publish(cluster, body))


@routes.on("GET", "/<name>", "cluster:read")
@routes.response(200, PublishedPortSchema)
def get_published_port(cluster_id: str, name: str) -> Any:
    """Show a published port"""
    return _shown(publishing.find(find_cluster(cluster_id), name))


@routes.on("PATCH", "/<name>", "cluster:write", is_conditional=True)
@keyed
@routes.arguments(PortChangesSchema)
@routes.response(200, PublishedPortSchema)
def update_published_port(headers: Body, body: Body, cluster_id: str, name: str) -> Any:
    """Change who gets in or where a port leads, or disable it"""

    def change(cluster: Cluster) -> PublishedPort:
        port = _port_to_change(cluster, name)
        before = _definition(port)
        note_changes(before, _definition(publishing.change(port, body)))
        return port

    return _once(headers, cluster_id, 200, change)


@routes.on("DELETE", "/<name>", "cluster:write", is_conditional=True)
@keyed
@routes.response(204)
def remove_published_port(headers: Body, cluster_id: str, name: str) -> Any:
    """Remove a published port. The server on the node runs on"""

    def remove(cluster: Cluster) -> PublishedPort:
        port = _port_to_change(cluster, name)
        note(**_definition(port))
        port.delete_instance()
        return port

    return _once(headers, cluster_id, 204, remove)


@routes.on("POST", "/<name>/sign-in", "|".join(MAY_LOG_IN))
@routes.arguments(PortSignInSchema)
@routes.response(200, PortSignInSchema)
def sign_in_to_port(body: Body, cluster_id: str, name: str) -> Any:
    """Let a browser into a port for as long as this token lasts. The console calls it when the port's gate asks"""
    port = publishing.find(find_cluster(cluster_id), name)
    token = tokens.find(request.headers["Authorization"].partition(" ")[2].strip())
    if token is None:
        raise Conflict("a browser's pass ends with a token of DC Suite, so a provider's JWT cannot make one")
    return {"url": passes.url_with_code(port, caller(), token, body["challenge"])}, {"Cache-Control": "no-store"}

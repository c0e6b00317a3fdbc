"""Publishing a port, changing it, and keeping it in step with its template and its node.

Each function is called in the transaction that read the cluster.
"""

from itertools import count
from typing import Any

from ...core.database import Query
from ...core.errors import Conflict, Invalid, NotFound
from ..lifecycle import DELETED, DELETING
from ..models import Cluster, Stack
from .models import Access, PublishedPort

Json = dict[str, Any]
MAX_PORTS = 32  # of one cluster
_LONGEST_NAME = 40
_WEB_NAMES = ("web", "dashboard")  # of a manifest's ports that do not say whether they are for a browser
_OF_THE_TEMPLATE = ("port", "node", "interface")


def of(cluster: Cluster) -> Query:
    return PublishedPort.select().where(PublishedPort.cluster == cluster).order_by(PublishedPort.name)


def _named(cluster: Cluster, name: str) -> PublishedPort | None:
    found: PublishedPort | None = of(cluster).where(PublishedPort.name == name).first()
    return found


def find(cluster: Cluster, name: str) -> PublishedPort:
    found = _named(cluster, name)
    if found:
        return found
    raise NotFound(f"the cluster has no published port {name[:100]!r}")


def _settled(port: PublishedPort, given: Json) -> Json:
    """Return the columns for what was given. The networks go when the access no longer has a use for them."""
    values = dict(given)
    if values.get("node") and values["node"] != port.node:
        values["node"] = port.cluster.member(values["node"], lambda text: Invalid("node", text)).hostname
    if values.get("access", port.access) == Access.NETWORKS:
        if not values.get("allowed_networks", port.allowed_networks):
            raise Invalid("allowed_networks", "must name at least one, since the access is networks")
        return values
    if values.get("allowed_networks"):
        raise Invalid("allowed_networks", "are for the access networks")
    return values | {"allowed_networks": []}


def publish(cluster: Cluster, request: Json) -> PublishedPort:
    if cluster.state in (DELETING, DELETED):
        raise Conflict(f"the cluster is {cluster.state}")
    if _named(cluster, request["name"]):
        raise Conflict(f"name: the cluster has a published port {request['name']} already")
    if of(cluster).count() >= MAX_PORTS:
        raise Conflict(f"the cluster has {MAX_PORTS} published ports already; remove one first")
    return PublishedPort.create(cluster=cluster, **_settled(PublishedPort(cluster=cluster), request))


def change(port: PublishedPort, changes: Json) -> PublishedPort:
    values = _settled(port, changes)
    for name in _OF_THE_TEMPLATE if port.stack_id else ():
        if name in values and values[name] != getattr(port, name):
            raise Invalid(name, "follows the template that brought this port; publish another port for that")
    if values:
        port.change(**values)
    return port


def _web_ports(manifest: Json) -> dict[str, int]:
    return {key: one["port"] for key, one in manifest["ports"].items() if one.get("web", key in _WEB_NAMES)}


def _free_name(cluster: Cluster, template: str, key: str) -> str:
    """Return the template's name, or if that is taken one that says which of its ports is meant."""
    if not _named(cluster, template):
        return template
    stem = f"{template}-{key.replace('_', '-')}"[: _LONGEST_NAME - 3].rstrip("-")
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not _named(cluster, name))


def follow_template(cluster: Cluster, stack: Stack, earlier_manifest: Json | None) -> None:
    """Publish the web ports that are new to the cluster. One that its owner has removed stays away."""
    wanted = _web_ports(stack.manifest)
    for port in of(cluster).where(PublishedPort.stack == stack):
        if port.template_port in wanted:
            port.change(port=wanted[port.template_port])
        else:
            port.delete_instance()
    known = _web_ports(earlier_manifest) if earlier_manifest else {}
    for key, number in wanted.items():
        if key not in known:
            request = {"name": _free_name(cluster, stack.name, key), "port": number, "rewrite_host": True}
            publish(cluster, request | {"stack": stack, "template_port": key})


def follow_successors(cluster: Cluster, successors: dict[str, str]) -> None:
    for port in of(cluster).where(PublishedPort.node.is_null(False)):
        if port.node in successors:
            port.change(node=successors[port.node])


def remove_all(cluster: Cluster) -> None:
    PublishedPort.delete().where(PublishedPort.cluster == cluster).execute()

"""Where a published port leads now, or why it leads nowhere."""

from dataclasses import dataclass

from ...core import site
from ...core.errors import Conflict
from ...identity import tenancy
from ...identity.models import Scope
from ..lifecycle import ACTIVE, LEAVING
from ..models import Member
from . import certificates
from .models import Interface, PublishedPort


@dataclass(frozen=True)
class Target:
    """A port as its node's own sshd reaches it. No two that differ may share a connection."""

    cluster_id: str
    scope: Scope
    ssh_host: str
    ssh_port: int
    host_public_key: str
    address: str  # as the node sees it
    port: int


def _member(port: PublishedPort) -> Member:
    cluster = port.cluster
    is_meant = Member.hostname == port.node if port.node else Member.is_head
    found = cluster.with_their_nodes(cluster.member_rows().where(is_meant, Member.state.in_((ACTIVE, LEAVING))))
    if not found:
        raise Conflict(f"the cluster has no {f'node {port.node}' if port.node else 'head node'} now")
    if found[0].is_stopped:
        raise Conflict(f"{found[0].hostname} is stopped")
    return found[0]


def target_of(port: PublishedPort) -> Target:
    """Raise `Conflict` if nothing can be served."""
    cluster = port.cluster
    tenancy.require_active(cluster.scope)
    if not cluster.is_in_use:
        raise Conflict(f"the cluster is {cluster.state}")
    member = _member(port)
    return Target(
        cluster_id=cluster.id,
        scope=cluster.scope,
        ssh_host=member.node.ssh_host,
        ssh_port=member.node.ssh_port,
        host_public_key=member.host_public_key,
        address=member.address if port.interface == Interface.CLUSTER else "localhost",
        port=port.port,
    )


def problem_of(port: PublishedPort) -> str | None:
    """Return what the records show to be in its way, other than being disabled."""
    if not site.settings.ports_domain:
        return "this site has no domain for published ports; use dcs cluster forward, or ask an operator to set one"
    if certificates.is_held_back(port):
        most = site.settings.ports_certificates_per_week
        return f"it has no certificate, since its organization has had {most} new ones within seven days"
    try:
        target_of(port)
    except Conflict as error:
        return str(error)
    return None

"""What the gate asks of the records, and tells them. Each answer is kept for a moment."""

import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import NamedTuple, TypeVar

from ..clusters.ports import passes, targets
from ..clusters.ports.models import Access, PublishedPort
from ..clusters.ports.targets import Target
from ..core import seats
from ..core.database import db
from ..core.errors import Conflict
from ..identity import audit, tokens
from ..identity.access import Caller
from ..identity.models import AuditEvent, Scope, User

Answer = TypeVar("Answer")
_KEPT_ANSWERS = 4096  # of each kind
_connections = threading.Semaphore(4)


class Viewer(NamedTuple):
    """On what grounds somebody is let in. With neither, because the port is public."""

    token_id: str | None = None
    user_id: str | None = None  # who has that token
    network: str | None = None


@dataclass(frozen=True)
class Door:
    """An enabled port, as it was a moment ago."""

    port_id: str
    label: str
    cluster_id: str
    name: str
    scope: Scope
    permissions: tuple[str, ...]  # of which one lets a person in
    access: Access
    allowed_networks: tuple[str, ...]
    rewrite_host: bool
    target: Target | None

    def network_with(self, address: IPv4Address | IPv6Address) -> str | None:
        return next((network for network in self.allowed_networks if address in ip_network(network)), None)


@contextmanager
def connected() -> Iterator[None]:
    with _connections, db.connection_context():
        yield


def _once_in(seconds: int) -> Callable[[Callable[..., Answer]], Callable[..., Answer]]:
    """Let the hundreds of requests for one page share one call."""

    def decorate(function: Callable[..., Answer]) -> Callable[..., Answer]:
        turns = seats.Places(1)

        @functools.lru_cache(_KEPT_ANSWERS)
        def in_period(_: float, *keys: object) -> Answer:
            with connected():
                return function(*keys)

        @functools.wraps(function)
        def now(*keys: object) -> Answer:
            with turns.of(repr(keys)):
                return in_period(time.monotonic() // seconds, *keys)

        return now

    return decorate


@_once_in(seconds=1)
def door_of(label: str) -> Door | None:
    port = PublishedPort.with_label(label)
    if port is None or not port.is_enabled:
        return None
    target = None
    with suppress(Conflict):
        target = targets.target_of(port)
    return Door(
        port_id=port.id,
        label=label,
        cluster_id=port.cluster_id,
        name=port.name,
        scope=port.cluster.scope,
        permissions=passes.permissions_to_enter(port.cluster),
        access=Access(port.access),
        allowed_networks=tuple(port.allowed_networks),
        rewrite_host=port.rewrite_host,
        target=target,
    )


@_once_in(seconds=1)
def token_id_of(secret: str) -> str | None:
    token = tokens.find(secret)
    return token.id if token else None


@_once_in(seconds=1)
def holder_of(token_id: str) -> Caller | None:
    return tokens.holder_of(token_id)


def admits(door: Door, viewer: Viewer) -> bool:
    if viewer.token_id:
        holder = holder_of(viewer.token_id)
        return holder is not None and holder.may(door.permissions, door.scope)
    return door.access == Access.PUBLIC or viewer.network in door.allowed_networks


@_once_in(seconds=3600)
def audit_program(door: Door, viewer: Viewer) -> None:
    """Record a program's visit, as the API does a browser's sign-in."""
    AuditEvent.create(
        actor_id=viewer.user_id,
        actor=str(User.get_by_id(viewer.user_id)),
        action="sign_in_to_port",
        target=f"/v1/clusters/{door.cluster_id}/ports/{door.name}/sign-in",
        outcome=audit.SUCCEEDED,
        request_id=audit.new_request_id(),
        details={"token_id": viewer.token_id},
        **door.scope._asdict(),
    )

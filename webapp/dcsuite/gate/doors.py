"""What the records say of a port and of who may enter it. Each answer is kept for the rest of its second."""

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
from ..identity import tokens

Answer = TypeVar("Answer")
_KEPT_ANSWERS = 4096  # of each kind
_connections = threading.Semaphore(4)


class Viewer(NamedTuple):
    """On what grounds somebody is let in. With neither, because the port is public."""

    token_id: str | None = None
    network: str | None = None


@dataclass(frozen=True)
class Door:
    """An enabled port, as it was a moment ago."""

    port_id: str
    label: str
    cluster_id: str
    name: str
    access: Access
    allowed_networks: tuple[str, ...]
    rewrite_host: bool
    target: Target | None

    def network_with(self, address: IPv4Address | IPv6Address) -> str | None:
        return next((network for network in self.allowed_networks if address in ip_network(network)), None)


@contextmanager
def reading() -> Iterator[None]:
    with _connections, db.connection_context():
        yield


def _kept_for_a_second(read: Callable[..., Answer]) -> Callable[..., Answer]:
    """Let the hundreds of requests for one page share one reading."""
    turns = seats.Places(1)

    @functools.lru_cache(_KEPT_ANSWERS)
    def in_second(_: int, *keys: str) -> Answer:
        with reading():
            return read(*keys)

    @functools.wraps(read)
    def now(*keys: str) -> Answer:
        with turns.of(" ".join(keys)):
            return in_second(int(time.monotonic()), *keys)

    return now


@_kept_for_a_second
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
        access=Access(port.access),
        allowed_networks=tuple(port.allowed_networks),
        rewrite_host=port.rewrite_host,
        target=target,
    )


@_kept_for_a_second
def token_id_of(secret: str) -> str | None:
    token = tokens.find(secret)
    return token.id if token else None


@_kept_for_a_second
def may_enter(label: str, token_id: str) -> bool | None:
    """Return None if the token has ended."""
    caller = passes.holder_of(token_id)
    if caller is None:
        return None
    port = PublishedPort.with_label(label)
    return port is not None and passes.may_enter(caller, port.cluster)


def admits(door: Door, viewer: Viewer) -> bool:
    if viewer.token_id:
        return bool(may_enter(door.label, viewer.token_id))
    return door.access == Access.PUBLIC or viewer.network in door.allowed_networks

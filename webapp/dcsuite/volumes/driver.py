"""What is asked of a storage backend. Each method can be repeated, and fails with a StorageError."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from .lifecycle import Kind

Json = dict[str, Any]
GIB = 1 << 30
ANSWER_SECONDS = 300
COPY_SECONDS = 24 * 3600  # for work that grows with a volume's size


class StorageError(MetalError):
    """Tenants read its text, so it names the backend and not its address."""


@dataclass(frozen=True)
class Status:
    total_bytes: int
    used_bytes: int
    facts: Json  # what its driver must know to describe a source


@dataclass(frozen=True)
class Stored:
    """A volume, as its backend knows it."""

    id: str
    tenant_id: str
    kind: Kind
    size_gib: int
    location: Json = field(default_factory=dict)  # as `create` has returned it


@dataclass(frozen=True)
class Origin:
    volume: Stored
    snapshot_id: str


@dataclass(frozen=True)
class Client:
    """One node's time in one cluster. All its keys are derived from the secret, and so end with that time."""

    cluster_id: str
    address: str  # on its cluster's network, which no other client has at the same time
    secret: bytes = field(repr=False)

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, purpose.encode(), hashlib.sha256)


@dataclass(frozen=True)
class Grant:
    volume: Stored
    client: Client
    attachment_id: str
    is_read_only: bool = False

    @property
    def id(self) -> str:
        return self.client.derive(f"name {self.attachment_id}")[:8].hex()

    @property
    def key(self) -> bytes:
        return self.client.derive(f"key {self.attachment_id}")[:16]


class StorageDriver(Protocol):
    def status(self) -> Status: ...

    def create(self, volume: Stored, origin: Origin | None = None) -> Json:
        """Make the volume, empty or with a snapshot's contents, and return its location."""

    def grow(self, volume: Stored) -> None:
        """Bring the volume to its size, also while it is in use."""

    def snapshot(self, volume: Stored, snapshot_id: str) -> None:
        """Keep what the volume would hold after a power cut at this moment."""

    def delete_snapshot(self, volume: Stored, snapshot_id: str) -> None: ...

    def delete(self, volume: Stored) -> None:
        """Erase a volume that has no grant and no snapshot."""

    def admit(self, grants: Sequence[Grant]) -> None:
        """Make these the only grants of the whole backend. Any other ends first, with its open connections."""

    def source(self, grant: Grant) -> Json:
        """Return how the grant's node reaches the volume, as the role `volumes` takes it. It asks nothing."""

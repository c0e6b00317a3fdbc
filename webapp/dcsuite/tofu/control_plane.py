"""Sends a resource's requests so that each is carried out once, and waits for what they start."""

import secrets
import threading
import time
from functools import cached_property
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.api import BUSY_SECONDS, Api, ApiError, Json, path
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts, stop_if_called_off

from ..cli.kit import connection

DEFAULT_TIMEOUT_SECONDS = 4 * 3600


class OperationFailed(MetalError):
    """The operation has ended, and has not done its work."""


class ControlPlane:
    def __init__(self) -> None:
        self.timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
        self.unknown_settings: list[str] = []
        self._locks: dict[tuple[str, ...], threading.Lock] = {}

    @cached_property
    def api(self) -> Api:
        if self.unknown_settings:
            raise MetalError(f"the provider's {self.unknown_settings[0]} is not known yet; apply what gives it first")
        return connection.api()

    def lock(self, *subject: str) -> threading.Lock:
        """Return a lock to hold from looking whether a thing exists until it does, as resources run side by side."""
        return self._locks.setdefault(subject, threading.Lock())

    def record(self, collection: str, record_id: str) -> Json:
        """Return a cluster, a volume or a reservation. Their records outlast them, so a 404 is no deletion."""
        found = self.api.find(path(collection, record_id))
        if found is None:
            raise MetalError(
                f"{self.api.url} does not show {path(collection, record_id)} to this token, though it would show a "
                "deleted one. Check the URL, the token and its grants. `tofu state rm` forgets the resource"
            )
        return dict(found)

    def are_one(self, collection: str, key: str, other_key: str) -> bool:
        """Say whether the two, each a name or an id, mean the same record."""
        records = (self.api.find(path(collection, one)) for one in (key, other_key) if one)
        return any(record and {key, other_key} <= {record["id"], record["name"]} for record in records)

    def wait_until_idle(self, subject: str) -> None:
        """Wait for the operations that a cluster or a volume has now, however they end."""
        for status in ("PENDING", "RUNNING"):
            for operation in list(self.api.every(path("operations"), subject=subject, status=status, brief=True)):
                self.api.wait(operation["id"], self.timeout_seconds)

    def send(
        self,
        method: str,
        target: str,
        body: Json | None = None,
        subject: str | None = None,
        version: str | None = None,
        **query: Any,
    ) -> Json:
        """Send a request, and again while its reply is lost or an operation is using its subject.

        The key is new for each request. One that came from the inputs would be answered, for a day, with a cluster
        that was destroyed since, or with that of another resource.
        """
        headers = {"Idempotency-Key": secrets.token_hex(16)} | ({"If-Match": f'"{version}"'} if version else {})
        heard_at = time.monotonic()
        for _ in attempts(self.timeout_seconds):
            stop_if_called_off()
            try:
                return dict(self.api.call(method, target, body, headers, **query) or {})
            except ApiError as error:
                refusal = error
            if refusal.body.get("code") == "busy" and subject:
                self.wait_until_idle(subject)
                heard_at = time.monotonic()
            elif not refusal.is_server_away or time.monotonic() > heard_at + BUSY_SECONDS:
                break
        raise refusal

    def finish(self, operation_id: str) -> None:
        operation = self.api.wait(operation_id, self.timeout_seconds)
        if operation["status"] == "FAILED":
            raise OperationFailed(f"{operation['reason']} (see `dcs operation show {operation_id}`)")

    def carry_out(self, method: str, target: str, body: Json | None = None, **options: Any) -> None:
        """Send a request that starts an operation, and wait until that has completed."""
        self.finish(self.send(method, target, body, **options)["operation_id"])

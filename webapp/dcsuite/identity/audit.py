"""Who changed what, and who was refused."""

import secrets
from typing import Any

from .models import INSTALLATION, AuditEvent, Scope

STARTED = "started"
SUCCEEDED = "succeeded"
FAILED = "failed"
DENIED = "denied"


def new_request_id() -> str:
    return secrets.token_hex(8)


def by_system(action: str, target: str, scope: Scope = INSTALLATION, **details: Any) -> None:
    """For a change that no request asked for."""
    AuditEvent.create(
        actor="system",
        action=action,
        target=target,
        outcome=SUCCEEDED,
        request_id=new_request_id(),
        details=details,
        **scope._asdict(),
    )

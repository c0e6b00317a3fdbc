"""Who changed what, and who was refused."""

import secrets
from typing import Any, Literal

from .models import INSTALLATION, AuditEvent, Scope

STARTED = "started"
SUCCEEDED = "succeeded"
FAILED = "failed"
DENIED = "denied"
OUTCOMES = (SUCCEEDED, FAILED, DENIED, STARTED)

# The actions of requests are named after their routes' functions.
SystemAction = Literal[
    "change_groups",
    "end_cluster",
    "erase_node",
    "erase_volume",
    "prune_image",
    "quarantine_node",
    "replace_node",
    "restore",
    "restore_port",
    "retest_node",
    "revive_head",
    "rotate_key",
    "validate_node",
    "warm_spare",
    "withdraw_ssh_keys",
]


def new_request_id() -> str:
    return secrets.token_hex(8)


def by_system(action: SystemAction, target: str, scope: Scope = INSTALLATION, **details: Any) -> None:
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

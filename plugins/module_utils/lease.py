"""A run's right to act. Whoever starts a playbook may name a file that says until when, and keep renewing it."""

import os
import time
from pathlib import Path

from .errors import MetalError
from .waiting import stop_if_called_off

VARIABLE = "DCS_LEASE_FILE"


def clock() -> float:
    """Shared by the host's processes. It never jumps back, and counts the time spent suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def has_lapsed(slack_seconds: float = 0) -> bool:
    try:
        return VARIABLE in os.environ and clock() > float(Path(os.environ[VARIABLE]).read_text()) + slack_seconds
    except FileNotFoundError:
        return True


def require() -> None:
    """Call just before changing hardware."""
    stop_if_called_off()
    if has_lapsed():
        raise MetalError("the lease of this run has lapsed, so another may have taken over")

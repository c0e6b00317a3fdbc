"""The states of organizations and tenants, and every allowed move."""

from ..core.lifecycle import Lifecycle

ACTIVE = "ACTIVE"
SUSPENDED = "SUSPENDED"  # it keeps what it has, and its people can only look and give back
ARCHIVED = "ARCHIVED"  # it holds nothing and is left out of lists; its costs and history stay
TENANCY = Lifecycle(
    "organization or tenant",
    {ACTIVE: {SUSPENDED, ARCHIVED}, SUSPENDED: {ACTIVE, ARCHIVED}, ARCHIVED: {ACTIVE, SUSPENDED}},
)

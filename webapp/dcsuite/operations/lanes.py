"""The queues. Each has its own slots in every worker, so that one kind of slow work cannot starve another."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum


class Lane(StrEnum):
    # For the steps of operations.
    RECORDS = "records"  # they only read and write rows
    READING = "reading"  # they read from BMCs
    BUILDING = "building"  # they build or move images
    TENANTS = "tenants"  # they log in to a tenant's nodes, and so take as long as the tenant likes
    STORAGE = "storage"  # they change volumes on a storage backend
    # For shards of node work.
    FENCING = "fencing"  # cutting the power
    SWITCHES = "switches"  # changing switch ports
    POWER = "power"  # starts, and shutdowns that a tenant's system can draw out
    FIRMWARE = "firmware"  # short visits to BMCs, to begin or watch a change of firmware or BIOS settings
    IRONIC = "ironic"  # short visits to Ironic, to begin or watch its work on nodes
    BOOTING = "booting"  # telling BMCs what to boot
    WRITING = "writing"  # writing a cluster's image
    ERASING = "erasing"  # erasing, validating and staging


# No limit is shared by tenants in these. A cluster has one operation at a time, and that is what bounds them.
UNLIMITED = (Lane.TENANTS, Lane.POWER)


class Priority(IntEnum):
    """Within a lane, the lowest goes first."""

    RELEASE = 1
    ASKED_FOR = 2  # somebody waits for it
    BACKGROUND = 3


@dataclass(frozen=True)
class Ticket:
    """A piece of work that is ready for a worker."""

    kind: str
    key: str  # a key is carried out once, however often it is handed in
    lane: Lane
    priority: Priority

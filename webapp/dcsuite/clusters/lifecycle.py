"""The states of a cluster and of its members, and every allowed move."""

from ..core.lifecycle import Lifecycle

PENDING = "PENDING"  # accepted
ALLOCATING = "ALLOCATING"  # nodes and a subnet are being reserved, or spares for nodes that failed
PROVISIONING = "PROVISIONING"  # images are being written and booted
CONFIGURING = "CONFIGURING"  # network, storage, access and Slurm; then the checks
READY = "READY"
READY_DEGRADED = "READY_DEGRADED"  # in use, and a node is missing or has a problem; see reason
FAILED = "FAILED"  # see reason; its nodes have been released
DELETING = "DELETING"  # its nodes are being erased
DELETED = "DELETED"  # only the record is left
CLUSTER = Lifecycle(
    "cluster",
    {
        PENDING: {ALLOCATING, FAILED, DELETING},
        ALLOCATING: {PROVISIONING, FAILED, DELETING},
        PROVISIONING: {CONFIGURING, ALLOCATING, FAILED, DELETING},
        CONFIGURING: {READY, READY_DEGRADED, ALLOCATING, FAILED, DELETING},
        READY: {READY_DEGRADED, DELETING},
        READY_DEGRADED: {READY, DELETING},
        FAILED: {PENDING, DELETING},
        DELETING: {DELETED},
        DELETED: set(),
    },
)
IN_USE = (READY, READY_DEGRADED)

RESERVED = "RESERVED"  # its image is still to be written
IMAGED = "IMAGED"  # it runs its image
JOINING = "JOINING"  # the others may know of it, and users' jobs do not run on it yet
ACTIVE = "ACTIVE"
LEAVING = "LEAVING"  # it is being drained, and then cut off
MEMBER = Lifecycle(
    "member",
    {RESERVED: {IMAGED}, IMAGED: {JOINING}, JOINING: {ACTIVE, RESERVED}, ACTIVE: {LEAVING}, LEAVING: {ACTIVE}},
)
NEW = (RESERVED, IMAGED, JOINING)

# A template on a cluster; it may be FAILED too.
APPLYING = "APPLYING"
APPLIED = "APPLIED"
REMOVING = "REMOVING"
STACK = Lifecycle(
    "template",
    {
        APPLYING: {APPLIED, FAILED},
        APPLIED: {APPLYING, REMOVING, FAILED},
        REMOVING: {FAILED},
        FAILED: {APPLYING, APPLIED, REMOVING},
    },
)

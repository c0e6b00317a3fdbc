"""The states of volumes, snapshots and attachments, and every allowed move."""

from enum import StrEnum

from ..core.lifecycle import Lifecycle


class Kind(StrEnum):
    FILE = "file"  # it is mounted on every node
    BLOCK = "block"  # it is a disk of one node


class Purpose(StrEnum):
    """What a cluster has a volume for."""

    SHARED = "shared"  # /shared, with the homes
    STATE = "state"  # the scheduler's state and accounting, which only the head node gets
    DATA = "data"


CREATING = "CREATING"
READY = "READY"
FAILED = "FAILED"  # it could not be made; see reason, and delete it
RECOVERABLE = "RECOVERABLE"  # its cluster was deleted, and it is erased at erase_at unless it is recovered
DELETING = "DELETING"  # it is being erased, which is tried until it has worked
DELETED = "DELETED"  # only the record is left
VOLUME = Lifecycle(
    "volume",
    {
        CREATING: {READY, FAILED, DELETING},
        READY: {RECOVERABLE, DELETING},
        FAILED: {DELETING},
        RECOVERABLE: {READY, DELETING},
        DELETING: {DELETED},
        DELETED: set(),
    },
)
SNAPSHOT = Lifecycle(
    "snapshot",
    {CREATING: {READY, FAILED}, READY: {DELETING}, FAILED: {DELETING}, DELETING: set()},
)

ATTACHING = "ATTACHING"  # the nodes are admitted, and are told to mount it
ATTACHED = "ATTACHED"
DETACHING = "DETACHING"  # the nodes are still admitted, and are told to unmount it
FENCING = "FENCING"  # the backend is yet to confirm that it admits them no more
DETACHED = "DETACHED"
ATTACHMENT = Lifecycle(
    "the attachment of",
    {
        ATTACHING: {ATTACHED, FENCING},
        ATTACHED: {DETACHING, FENCING},
        DETACHING: {ATTACHED, FENCING},
        FENCING: {DETACHED},
        DETACHED: set(),
    },
)
ADMITTED = (ATTACHING, ATTACHED, DETACHING)

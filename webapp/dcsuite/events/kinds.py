"""The catalogue of the kinds of events."""

from enum import StrEnum
from typing import Self


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


INFO = Severity.INFO
WARNING = Severity.WARNING
ERROR = Severity.ERROR

FOR_TENANTS = "cluster:read"
FOR_OPERATORS = "baremetal:read"  # takes the place of that in an event which is nobody's in particular
FOR_TOKENS = "grant:read"


class Kind(StrEnum):
    """Each has its name, its severity, its meaning, and the permission that shows it."""

    severity: Severity
    meaning: str
    permission: str

    def __new__(cls, name: str, severity: Severity, meaning: str, permission: str = FOR_TENANTS) -> Self:
        kind = str.__new__(cls, name)
        kind._value_ = name
        kind.severity = severity
        kind.meaning = meaning
        kind.permission = permission
        return kind

    @property
    def group_pattern(self) -> str:
        return f"{self.partition('.')[0]}.*"

    MACHINE_FAULTY = "machine.faulty", ERROR, "A machine in a cluster has a fault, or its BMC does not answer"
    MACHINE_RECOVERED = "machine.recovered", INFO, "A machine's fault has gone"
    MACHINE_QUARANTINED = "machine.quarantined", ERROR, "A machine was taken out of the pool"
    MACHINE_RETURNED = "machine.returned", INFO, "A machine that was in quarantine is back in the pool"
    MACHINE_PART_SWAPPED = "machine.part_swapped", INFO, "A machine's board or disk was swapped"

    NODE_FAULTY = "node.faulty", ERROR, "A node of a cluster has a fault"
    NODE_RECOVERED = "node.recovered", INFO, "A node of a cluster works again"
    NODE_REPLACED = "node.replaced", INFO, "A node of a cluster was replaced by a spare"

    REPAIR_STARTED = "repair.started", INFO, "The replacement of a cluster's node has begun"
    REPAIR_FAILED = "repair.failed", ERROR, "A cluster's node could not be replaced"

    OPERATION_FAILED = "operation.failed", ERROR, "An operation other than a replacement has failed"

    EQUIPMENT_FAULTY = "equipment.faulty", ERROR, "A switch, a storage backend or many BMCs at once do not answer"
    EQUIPMENT_RECOVERED = "equipment.recovered", INFO, "They answer again"

    WINDOW_SCHEDULED = "window.scheduled", WARNING, "A maintenance window was planned"
    WINDOW_CHANGED = "window.changed", WARNING, "A maintenance window has another time or other machines"
    WINDOW_APPROACHING = "window.approaching", WARNING, "A maintenance window starts soon"
    WINDOW_STARTED = "window.started", WARNING, "A maintenance window has started"
    WINDOW_OVERDUE = "window.overdue", WARNING, "A maintenance window's nodes are not drained, or not back, in time"
    WINDOW_ENDING = "window.ending", WARNING, "A maintenance window ends soon, and its machines are then powered on"
    WINDOW_ENDED = "window.ended", INFO, "A maintenance window has ended"
    WINDOW_CANCELLED = "window.cancelled", INFO, "A maintenance window was called off"

    ROLLOUT_STARTED = "rollout.started", INFO, "A baseline has begun to reach its canary or the pool"
    ROLLOUT_STOPPED = "rollout.stopped", ERROR, "A baseline's rollout has stopped at a failure"
    ROLLOUT_COMPLETED = "rollout.completed", INFO, "A baseline's rollout is done"
    BASELINE_PROMOTED = "baseline.promoted", INFO, "A baseline was promoted"
    BASELINE_RESTORED = "baseline.restored", WARNING, "A change to a machine's firmware or BIOS was undone"

    PASSWORD_ROTATED = "password.rotated", INFO, "BMC passwords were rotated"
    PASSWORD_ROTATION_FAILED = "password.rotation_failed", ERROR, "A BMC's password could not be rotated"

    RESERVATION_MADE = "reservation.made", INFO, "Nodes were promised to a tenant"
    RESERVATION_CHANGED = "reservation.changed", INFO, "A reservation has another size or time"
    RESERVATION_STARTED = "reservation.started", INFO, "A reservation has started"
    RESERVATION_AT_RISK = "reservation.at_risk", WARNING, "A reservation may not be kept"
    RESERVATION_ENDING = "reservation.ending", WARNING, "A reservation ends soon"
    RESERVATION_ENDED = "reservation.ended", INFO, "A reservation has ended"
    RESERVATION_CANCELLED = "reservation.cancelled", INFO, "A reservation was called off"

    CLUSTER_DEGRADED = "cluster.degraded", WARNING, "A cluster has become READY_DEGRADED"
    CLUSTER_RECOVERED = "cluster.recovered", INFO, "A degraded cluster is READY again"
    CLUSTER_ENDING = "cluster.ending", WARNING, "A cluster ends soon"
    CLUSTER_EXTENDED = "cluster.extended", INFO, "A cluster has another end"
    CLUSTER_ENDED = "cluster.ended", WARNING, "A cluster has reached its end"
    CAPACITY_AWAITED = "capacity.awaited", INFO, "A create waits for capacity"
    CAPACITY_GRANTED = "capacity.granted", INFO, "A create that waited has its nodes"

    VOLUME_EXPIRING = "volume.expiring", WARNING, "A volume that was kept after its cluster is erased soon"
    VOLUME_EXPIRED = "volume.expired", INFO, "A volume's retention is over, and its erase has begun"
    TOKEN_EXPIRING = "token.expiring", WARNING, "An API token expires soon", FOR_TOKENS
    TOKEN_EXPIRED = "token.expired", WARNING, "An API token has expired", FOR_TOKENS
    CERTIFICATE_EXPIRING = "certificate.expiring", WARNING, "The API's certificate expires soon"

    ACCOUNT_SUSPENDED = "account.suspended", WARNING, "An organization or a tenant was suspended", "tenancy:read"
    ACCOUNT_RESUMED = "account.resumed", INFO, "A suspension was lifted", "tenancy:read"
    ACCOUNT_ARCHIVED = "account.archived", INFO, "An organization or a tenant was archived", "tenancy:read"
    MONTH_CLOSED = "month.closed", INFO, "A month's costs were closed", "billing:read"


PERMISSIONS = frozenset({FOR_OPERATORS, *(kind.permission for kind in Kind)})


def matching(pattern: str) -> list[Kind]:
    """Return the kind of this name, or for a pattern such as `machine.*` all of that group."""
    return [kind for kind in Kind if pattern in (kind, kind.group_pattern)]

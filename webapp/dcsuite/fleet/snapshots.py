"""How a machine stands at one moment. Its history and the operators' events follow from how two snapshots differ."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from .lifecycle import QUARANTINE, ROUTINE_IN_IRONIC, WAITS_FOR_AN_OPERATOR, Purpose
from .models import Node

if TYPE_CHECKING:
    from .standing import Standing


class Quarantine(IntEnum):
    """How grave a node's quarantine is."""

    NONE = 0  # or it only waits a moment for an erase that is routine, as after a spell as a warm spare
    PASSING = 1  # it comes back by itself
    LASTING = 2


def is_only_in_maintenance(node: Node, purpose: Purpose) -> bool:
    return purpose == Purpose.MAINTENANCE and node.hardware not in WAITS_FOR_AN_OPERATOR


def _quarantine_of(node: Node, purpose: Purpose) -> Quarantine:
    if is_only_in_maintenance(node, purpose):  # so that its way back from there is no news either
        return Quarantine.PASSING
    if node.state != QUARANTINE:
        return Quarantine.NONE
    if not (node.may_return or node.retest_at):
        return Quarantine.LASTING
    if node.ironic_status in ROUTINE_IN_IRONIC and not node.attachment:
        return Quarantine.NONE
    is_routine = node.erase_due_at and not (node.erase_attempts or node.unexplained_starts)
    return Quarantine.NONE if is_routine else Quarantine.PASSING


@dataclass(frozen=True)
class Snapshot:
    machine_state: str
    purpose: Purpose
    operation_id: str | None
    node_state: str | None
    quarantine: Quarantine
    reason: str | None
    fault: str | None
    suspicion: str | None
    alert: str | None

    @classmethod
    def of(cls, standing: "Standing") -> "Snapshot":
        node = standing.node
        purpose = Purpose(standing.hold.purpose)
        return cls(
            machine_state=standing.machine.state,
            purpose=purpose,
            operation_id=standing.work.operation_id if standing.work else None,
            node_state=node.state if node else None,
            quarantine=_quarantine_of(node, purpose) if node else Quarantine.NONE,
            reason=node.reason if node else None,
            fault=node.hardware_note if node and node.hardware in WAITS_FOR_AN_OPERATOR else None,
            suspicion=node.suspicion if node else None,
            alert=node.alert if node else None,
        )

"""The states of machines, the facts about nodes, the purposes of holds, and every allowed move of each."""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ..core.lifecycle import Lifecycle

if TYPE_CHECKING:
    from .models import Hold, Machine, Node

REGISTERED = "REGISTERED"  # known, and never touched
ONBOARDING = "ONBOARDING"  # its BMC is being checked
VALIDATING = "VALIDATING"  # the service image inspects and erases it
READY = "READY"  # it is a node
ERROR = "ERROR"  # see last_error, and onboard again
DECOMMISSIONING = "DECOMMISSIONING"  # it is being erased for the last time
DECOMMISSIONED = "DECOMMISSIONED"  # only the record is left
MACHINE = Lifecycle(
    "machine",
    {
        REGISTERED: {ONBOARDING, DECOMMISSIONING},
        ONBOARDING: {VALIDATING, ERROR},
        VALIDATING: {READY, ERROR},
        READY: {ONBOARDING, DECOMMISSIONING},  # onboarding again, only from quarantine, records new disks
        ERROR: {ONBOARDING, DECOMMISSIONING, READY},  # the last when its node has been sanitized
        DECOMMISSIONING: {DECOMMISSIONED, ERROR},
        DECOMMISSIONED: set(),
    },
)


class Driver(StrEnum):
    """Who finds, powers, images and erases a profile's machines."""

    NATIVE = "native"
    IRONIC = "ironic"


class IronicStatus(StrEnum):
    """What Ironic's view of a node means for us. Ironic moves it, so it has no table of moves."""

    OK = "ok"
    ELSEWHERE = "elsewhere"
    CLEANING = "cleaning"
    FAILED = "failed"
    MAINTENANCE = "maintenance"
    NOT_PROVIDED = "not_provided"
    RETIRED = "retired"
    CLEANING_OFF = "cleaning_off"
    NO_MAC = "no_mac"
    OTHER_CLASS = "other_class"
    GONE = "gone"
    LEFT_DEPLOYED = "left_deployed"


IRONIC_OBJECTIONS = {
    IronicStatus.ELSEWHERE: "Ironic has assigned it elsewhere",
    IronicStatus.CLEANING: "Ironic is cleaning it",
    IronicStatus.FAILED: "Ironic reports it as failed",
    IronicStatus.MAINTENANCE: "it is in maintenance in Ironic",
    IronicStatus.NOT_PROVIDED: "Ironic has not made it available",
    IronicStatus.RETIRED: "it is retired in Ironic",
    IronicStatus.CLEANING_OFF: "its cleaning is turned off in Ironic",
    IronicStatus.NO_MAC: "Ironic has no single port that it boots from, so the machine needs its mac",
    IronicStatus.OTHER_CLASS: "it has another resource class in Ironic",
    IronicStatus.GONE: "Ironic no longer knows it",
    IronicStatus.LEFT_DEPLOYED: "it is deployed under our claim in Ironic, and no cluster has it",
}
ROUTINE_IN_IRONIC = (IronicStatus.ELSEWHERE, IronicStatus.CLEANING)  # where others use the same nodes


class Disks(StrEnum):
    DIRTY = "dirty"  # they may hold somebody's data
    CLEAN = "clean"  # they were erased, and nothing has run since
    STAGED = "staged"  # they are clean, but for an image that has never been booted
    WARM = "warm"  # that image runs since we started it, and only we have its keys


DISKS = Lifecycle(
    "the disks of",
    {
        Disks.DIRTY: {Disks.CLEAN},
        Disks.CLEAN: {Disks.STAGED, Disks.WARM, Disks.DIRTY},
        Disks.STAGED: {Disks.CLEAN, Disks.DIRTY},
        Disks.WARM: {Disks.DIRTY},
    },
    "disks",
)


class Hardware(StrEnum):
    OK = "ok"
    SUSPECT = "suspect"  # there was a sign of a fault, which only a retest clears
    UNPROVED = "unproved"  # it was out of our sight or unhealthy, and is validated by itself once that has passed
    FAULTY = "faulty"  # it waits for an operator
    DRIFTED = "drifted"  # its BMC's accounts, its firmware or Secure Boot have changed; it waits for an operator


HARDWARE = Lifecycle(
    "the hardware of",
    {
        Hardware.OK: {Hardware.SUSPECT, Hardware.UNPROVED, Hardware.FAULTY, Hardware.DRIFTED},
        Hardware.SUSPECT: {Hardware.OK, Hardware.UNPROVED, Hardware.FAULTY, Hardware.DRIFTED},
        Hardware.UNPROVED: {Hardware.OK, Hardware.SUSPECT, Hardware.FAULTY, Hardware.DRIFTED},
        Hardware.FAULTY: {Hardware.UNPROVED},  # when an operator sends it on its way back
        Hardware.DRIFTED: {Hardware.UNPROVED, Hardware.FAULTY},
    },
    "hardware",
)
WAITS_FOR_AN_OPERATOR = (Hardware.FAULTY, Hardware.DRIFTED)


class Network(StrEnum):
    DETACHED = "detached"
    ATTACHING = "attaching"  # the operator's attach playbook has begun, and may have done a part
    ATTACHED = "attached"


NETWORK = Lifecycle(
    "the network of",
    {
        Network.DETACHED: {Network.ATTACHING},
        Network.ATTACHING: {Network.ATTACHED, Network.DETACHED},
        Network.ATTACHED: {Network.ATTACHING, Network.DETACHED},
    },
    "network",
)


class WindowStage(StrEnum):
    """What the maintenance windows that name a machine mean for it now."""

    NONE = "none"
    PLANNED = "planned"  # it goes to nobody new
    OPEN = "open"  # nor is it judged, since the operator may be at work on it


class Purpose(StrEnum):
    """What a machine is held for."""

    NONE = "none"
    RESERVATION = "reservation"  # a cluster has it, and nothing has been done to it yet
    CLUSTER = "cluster"  # it may hold that cluster's secrets
    RELEASE = "release"  # it is erased and validated
    VALIDATION = "validation"  # it is only validated, since its disks are proved clean
    ONBOARDING = "onboarding"
    DECOMMISSIONING = "decommissioning"
    RESTAGING = "restaging"  # or warming; it stays available, and a reservation takes it over
    POWER = "power"  # likewise
    MAINTENANCE = "maintenance"


HOLD = Lifecycle(
    "the hold on",
    {
        Purpose.NONE: set(Purpose) - {Purpose.CLUSTER},
        Purpose.RESERVATION: {Purpose.CLUSTER, Purpose.NONE},
        Purpose.CLUSTER: {Purpose.RELEASE},
        Purpose.RELEASE: {Purpose.NONE},
        Purpose.VALIDATION: {Purpose.NONE},
        Purpose.ONBOARDING: {Purpose.NONE},
        Purpose.DECOMMISSIONING: {Purpose.NONE},
        Purpose.RESTAGING: {Purpose.NONE, Purpose.RESERVATION},
        Purpose.POWER: {Purpose.NONE, Purpose.RESERVATION},
        Purpose.MAINTENANCE: {Purpose.NONE, Purpose.DECOMMISSIONING},
    },
    "purpose",
)
FOR_A_CLUSTER = (Purpose.RESERVATION, Purpose.CLUSTER)
FOR_CLEANING = (Purpose.RELEASE, Purpose.VALIDATION, Purpose.ONBOARDING, Purpose.DECOMMISSIONING)

AVAILABLE = "AVAILABLE"  # erased and validated; powered off, unless it is a warm spare
RESERVED = "RESERVED"  # held, and nothing has been done to it yet
IN_CLUSTER = "IN_CLUSTER"  # it may hold a cluster's secrets
SANITIZING = "SANITIZING"  # the only way back to the pool: validated, and erased unless may_return
QUARANTINE = "QUARANTINE"  # see reason; it waits for an operator, unless may_return or retest_at
MAINTENANCE = "MAINTENANCE"  # nothing but a maintenance window keeps it out of the pool
NODE = Lifecycle(
    "node",
    {
        AVAILABLE: {RESERVED, SANITIZING, QUARANTINE, MAINTENANCE},
        RESERVED: {IN_CLUSTER, AVAILABLE, SANITIZING, QUARANTINE, MAINTENANCE},  # SANITIZING gives a claim back
        IN_CLUSTER: {SANITIZING, QUARANTINE},  # the last if it is in maintenance, so that its erase stays owed
        SANITIZING: {AVAILABLE, QUARANTINE, MAINTENANCE},
        QUARANTINE: {SANITIZING, RESERVED, MAINTENANCE},  # reserved only for its retest
        MAINTENANCE: {AVAILABLE, SANITIZING, QUARANTINE},
    },
)


class Shown(NamedTuple):
    """What the API says of a node."""

    state: str
    reason: str | None
    may_return: bool
    holder: str | None


def _objections(node: "Node", purpose: Purpose) -> list[str]:
    """Return each fact that keeps a node out of the pool, in words."""
    found = []
    if purpose == Purpose.MAINTENANCE:
        found.append("it is in maintenance")
    if node.hardware in WAITS_FOR_AN_OPERATOR:
        found.append(str(node.hardware_note))
    if node.is_kept_by_ironic:
        found.append(IRONIC_OBJECTIONS[node.ironic_status])
    if node.disks == Disks.DIRTY and (node.erase_due_at or not node.is_kept_by_ironic):
        found.append(node.disks_note or "it has not been erased")
    if found:
        return list(dict.fromkeys(found))
    if node.network != Network.DETACHED or node.has_bindings:
        return ["its switch ports are attached"]
    if node.hardware == Hardware.UNPROVED:
        return [node.hardware_note or "it has not been validated"]
    if node.hardware == Hardware.SUSPECT:
        return [f"it waits for a retest, since {node.suspicion}"]
    return []


def _waits_for_ironic(node: "Node") -> bool:
    if node.ironic_status in (None, IronicStatus.LEFT_DEPLOYED):
        return False
    return node.is_kept_by_ironic or node.ironic_judged_at is None


def shown(machine: "Machine", node: "Node", hold: "Hold") -> Shown:
    """Derive a node's state from its facts and its hold. Nothing else decides it."""
    fault = node.hardware_note if node.hardware in WAITS_FOR_AN_OPERATOR else None
    if hold.purpose == Purpose.RESERVATION:
        return Shown(RESERVED, fault, False, hold.holder)
    if hold.purpose == Purpose.CLUSTER:
        return Shown(IN_CLUSTER, fault, False, hold.holder)
    if hold.purpose in FOR_CLEANING:
        return Shown(SANITIZING, fault, hold.purpose == Purpose.VALIDATION, hold.holder)
    objections = _objections(node, hold.purpose)
    if not objections and machine.window_stage == WindowStage.NONE:
        return Shown(AVAILABLE, None, False, None)
    is_validated_later = node.hardware == Hardware.UNPROVED and node.disks != Disks.DIRTY
    is_erased_later = node.erase_due_at is not None
    may_return = not fault and (is_validated_later or is_erased_later or _waits_for_ironic(node))
    if machine.window_stage == WindowStage.OPEN and may_return and not machine.maintenance:
        return Shown(MAINTENANCE, "its maintenance window is open", True, None)
    awaits_its_first_erase = may_return and is_erased_later and not (node.erase_attempts or machine.maintenance)
    if machine.window_stage != WindowStage.NONE and (awaits_its_first_erase or not objections):
        return Shown(MAINTENANCE, "it is kept for a maintenance window", True, None)
    return Shown(QUARANTINE, "; ".join(objections), may_return, None)

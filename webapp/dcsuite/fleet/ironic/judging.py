"""What Ironic's view of a node means for our facts."""

from ...core.database import now
from ...operations.failures import Cause, Stop
from .. import history
from ..lifecycle import Disks, Driver, IronicStatus
from ..models import CLEANED, ERASED, Erasure
from ..standing import Standing
from ..work.endings import retry_erase_later
from .api import without_secrets
from .cleanings import FULL_ERASE, Cleaning
from .nodes import IronicNode
from .one_visit import Visit

NOT_LOOKED_AT = "Ironic has yet to show that it has been cleaned"
_NO_CLEANING = (
    "Ironic's history shows no cleaning since its last use. "
    "Turn on automated_clean and the node history in Ironic, and sanitize it"
)
_NO_FULL_ERASE = (
    f"Ironic's cleaning lacked the step {FULL_ERASE}, so its last user's data may be readable. "
    "Turn that step on in Ironic, and sanitize it"
)
_STEPS_UNKNOWN = f"Ironic's cleaning was not seen to have the step {FULL_ERASE}"
_MAX_CLEANINGS_TO_WATCH = 2


def keep_ironics_words(standing: Standing, words: str | None, operation_id: str | None = None) -> None:
    """Put them into the machine's history, which no tenant reads."""
    if words:
        text = f"Ironic says: {without_secrets(words)}"
        history.record(standing.machine.id, history.Kind.IRONIC, text, operation_id=operation_id)


def record_power(standing: Standing, node: IronicNode) -> None:
    if node.power:
        standing.record_power(node.power)


def record_status(standing: Standing, node: IronicNode, resource_class: str | None) -> None:
    """Record what keeps a node from the pool that is in no cluster. One that has changed its state may have run."""
    facts = standing.facts
    status = node.status(resource_class, standing.machine.mac)
    if status != facts.ironic_status:
        facts.ironic_status = status
        if status in (IronicStatus.FAILED, IronicStatus.MAINTENANCE):
            keep_ironics_words(standing, node.maintenance_reason or node.last_error)
    if facts.disks != Disks.DIRTY and node.changed_at != facts.last_reset_time:
        standing.mark_dirty(NOT_LOOKED_AT)
        facts.ironic_judged_at = None


def _record_cleaning(standing: Standing, node: IronicNode, cleaning: Cleaning, operation_id: str) -> None:
    """Ironic tells nothing of single disks, so the record has one entry for all."""
    facts = standing.facts
    steps = "not known" if cleaning.steps is None else ", ".join(cleaning.steps) or "none"
    entry = {
        "serial": None,
        "result": ERASED if cleaning.has_erased else CLEANED,
        "method": f"Ironic's cleaning (steps: {steps})",
        "finished_at": cleaning.finished_at.isoformat(),
    }
    erasure = Erasure(machine=standing.machine.id, operation_id=operation_id, disks=[entry], erased_by=Driver.IRONIC)
    # It may be long ago. But one after a cluster must follow that cluster's hold, whatever Ironic's clock says.
    if facts.attachment is None:
        erasure.created_at = min(cleaning.finished_at, now())
    erasure.save(force_insert=True)
    facts.attachment = None
    if cleaning.has_made_available(node):
        standing.mark_erased()
        facts.last_reset_time = node.changed_at
    else:
        standing.mark_dirty(_NO_CLEANING)
        facts.last_reset_time = cleaning.finished_at.isoformat()


def _keep_dirty(standing: Standing, node: IronicNode, cleaning: Cleaning | None) -> None:
    if cleaning is None:
        standing.mark_dirty(_NO_CLEANING)
    elif cleaning.steps is not None:
        standing.mark_dirty(_NO_FULL_ERASE)
    elif node.is_claimed_by_us and standing.facts.erase_attempts < _MAX_CLEANINGS_TO_WATCH:
        retry_erase_later(standing, Stop(Cause.ERASE_FAILED, f"{_STEPS_UNKNOWN}, so it is cleaned again"))
    else:
        standing.mark_dirty(f"{_STEPS_UNKNOWN}. Sanitize it")


def record_proof(standing: Standing, visit: Visit, node: IronicNode, operation_id: str) -> None:
    """Draw the consequences of a visit that has read the node's history."""
    facts = standing.facts
    record_status(standing, node, standing.machine.onboarded_profile.resource_class)
    facts.ironic_judged_at = node.changed_at
    facts.may_be_claimed = node.is_claimed_by_us
    if visit.cleaning and visit.is_cleaned_enough:
        _record_cleaning(standing, node, visit.cleaning, operation_id)
    elif facts.disks == Disks.DIRTY:
        _keep_dirty(standing, node, visit.cleaning)

"""What one visit to Ironic knows of a node's work, and how it can end. A visit uses no database."""

import time
from dataclasses import dataclass, field

from ...operations.failures import Cause, Stop
from ..work.models import Job, Orders, Phase
from .api import Json
from .cleanings import Cleaning
from .nodes import IronicNode

NOT_OURS = Stop(Cause.WRONG_MACHINE, "Ironic has it for somebody else now, so it was left alone")
IN_MAINTENANCE = Stop(Cause.BUSY, "it is in maintenance in Ironic, so it was left alone")
SEE_HISTORY = "; the machine's history has Ironic's reason"


@dataclass
class Progress:
    """What a phase remembers from one visit to the next."""

    began_at: float = field(default_factory=time.time)
    found_at: str | None = None  # the node's `changed_at` before the phase asked for anything
    was_used_under_our_claim: bool = False
    power_requests: int = 0
    clean_steps: list[str] | None = None
    clean_steps_seen_at: str | None = None  # the node's `changed_at` then
    logged_title: str | None = None

    @property
    def age_seconds(self) -> float:
        return time.time() - self.began_at


@dataclass(frozen=True)
class Deployment:
    instance_info: Json
    config_drive: Json


@dataclass
class Visit:
    machine_id: str
    node_id: str
    job: Job
    phase: Phase
    orders: Orders
    progress: Progress
    proved_at: str | None  # when the node was last known to be clean, or to run our image, by Ironic's clock
    has_had_a_cluster: bool  # since its last cleaning, by our records
    needs_full_erase: bool
    ssh_answers: bool
    deployment: Deployment | None = None
    # What the visit has found.
    node: IronicNode | None = None
    cleaning: Cleaning | None = None  # one since `proved_at`
    ironics_words: str | None = None  # why it has failed

    @property
    def has_had_our_tenant(self) -> bool:
        return self.has_had_a_cluster or self.progress.was_used_under_our_claim

    @property
    def is_cleaned_enough(self) -> bool:
        if self.cleaning is None or self.cleaning.has_left_the_disks_alone:
            return False
        return self.cleaning.has_erased or not (self.has_had_our_tenant and self.needs_full_erase)


@dataclass(frozen=True)
class Wait:
    title: str
    seconds: float | None = None  # by default, a pause that grows with the phase's age


@dataclass(frozen=True)
class Done:
    pass


Outcome = Wait | Done | Stop


def note_beginning(visit: Visit, node: IronicNode) -> Wait:
    """Have it stored how the node was found. A later visit can then tell whether a request has arrived."""
    visit.progress.found_at = node.changed_at
    return Wait("Ask Ironic", 0)

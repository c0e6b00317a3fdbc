"""Has Ironic undeploy and clean a node, fetches the proof of that, and gives our claim back."""

from dataclasses import replace

from ...operations.failures import Cause, Stop
from . import cleanings, nodes
from .cleanings import Cleaning
from .nodes import AVAILABLE, CLEANING, MANAGEABLE, IronicNode
from .one_visit import IN_MAINTENANCE, Done, Outcome, Progress, Visit, Wait, note_beginning

_WAITING = Wait("Wait for Ironic to clean it")
# Ironic shows the steps only while it runs them, and a node that they have not erased must be claimed again at once.
_WATCHING = replace(_WAITING, seconds=3)
_CLEANING_OFF = Stop(Cause.BUSY, "its cleaning is turned off in Ironic, so it stays deployed and powered off")


def _note_use_under_our_claim(visit: Visit, node: IronicNode) -> None:
    """After a restore, a node that has been used under our claim may have had a cluster that the records lack."""
    visit.progress.was_used_under_our_claim = node.is_claimed_by_us and node.changed_at != visit.proved_at


def _with_watched_steps(cleaning: Cleaning, progress: Progress) -> Cleaning:
    """The cleaning that we have watched may have failed, and then the one in the history is another."""
    seen_at = progress.clean_steps_seen_at
    if cleaning.steps is None and seen_at and cleaning.was_running_at(seen_at):
        return replace(cleaning, steps=progress.clean_steps)
    return cleaning


def _look_for_proof(visit: Visit, node: IronicNode) -> Outcome:
    """A node that may still hold our tenant's data is claimed again, or Ironic would give it to anybody."""
    cleaning = cleanings.latest(node) if node.changed_at != visit.proved_at else None
    if cleaning and cleaning.is_after(visit.proved_at):
        visit.cleaning = _with_watched_steps(cleaning, visit.progress)
    if visit.has_had_our_tenant and not (visit.is_cleaned_enough or node.is_deployed):
        visit.node = nodes.claim(node)
    elif node.is_claimed_by_us and not node.is_our_deployment:
        visit.node = nodes.give_back(node)
    return Done()


def validate(visit: Visit, node: IronicNode) -> Outcome:
    _note_use_under_our_claim(visit, node)
    return _look_for_proof(visit, node)


def _undeploy(node: IronicNode) -> Outcome:
    if node.is_in_maintenance:
        return IN_MAINTENANCE
    if node.is_never_cleaned:
        return _CLEANING_OFF
    nodes.move(node, "deleted")
    return _WATCHING


def _target_for_a_cleaning(visit: Visit, node: IronicNode) -> str | None:
    """A node without a deployment is cleaned on its way from `manageable` to `available`."""
    if not node.is_claimed_by_us or node.is_in_maintenance or node.is_retired:
        return None
    if node.state == MANAGEABLE:
        return "provide"
    is_untouched = node.state == AVAILABLE and node.changed_at == visit.progress.found_at
    return "manage" if is_untouched else None


def clean(visit: Visit, node: IronicNode) -> Outcome:
    progress = visit.progress
    if progress.found_at is None:
        _note_use_under_our_claim(visit, node)
        return note_beginning(visit, node)
    if node.is_our_deployment:
        return _undeploy(node)
    if node.state in CLEANING:
        if node.clean_steps:
            progress.clean_steps = node.clean_steps
            progress.clean_steps_seen_at = node.changed_at
        return _WAITING if cleanings.FULL_ERASE in (progress.clean_steps or []) else _WATCHING
    # A node that has held our tenant's data, and lacks our claim by now, was taken from us.
    if node.changed_at == progress.found_at and not visit.has_had_our_tenant:
        node = visit.node = nodes.claim(node)
    target = _target_for_a_cleaning(visit, node)
    if target is None:
        return _look_for_proof(visit, node)
    nodes.move(node, target)
    return _WATCHING

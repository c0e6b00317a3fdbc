"""The doctor's check of Ironic."""

from ..core import site
from ..core.errors import DcsError
from ..core.wording import first_few
from ..fleet.ironic import cleanings, nodes
from ..fleet.ironic.api import IronicError
from ..fleet.ironic.nodes import AVAILABLE, IronicNode
from ..fleet.lifecycle import Driver
from ..fleet.models import Profile
from .concern import Concern

_NAMED = 3


def _require_cleaning(found: list[IronicNode]) -> None:
    """The conductor's setting shows only in what has happened, so the node that became available last is looked at."""
    available = [node for node in found if node.state == AVAILABLE and not node.is_never_cleaned]
    if not available:
        return
    node = max(available, key=lambda node: node.changed_at)
    cleaning = cleanings.latest(node)
    if not (cleaning and cleaning.has_made_available(node)):
        raise DcsError(
            f"{node.name or node.id} became available without a cleaning in its history, and such nodes are refused. "
            "Turn on automated_clean, node_history and record_step_flows_in_history in Ironic's section conductor"
        )
    if cleaning.has_left_the_disks_alone:
        raise DcsError(
            f"the cleaning of {node.name or node.id} had no step that erases, and such nodes are refused. "
            f"Turn on the step {cleanings.FULL_ERASE} in Ironic"
        )


def ironic() -> str:
    profiles = list(Profile.select().where(Profile.driver == Driver.IRONIC).order_by(Profile.name))
    if not (profiles or site.settings.ironic_cloud):
        return "no profile has the driver ironic"
    try:
        by_profile = {one.name: list(nodes.listed(resource_class=str(one.resource_class))) for one in profiles}
        found = [node for own in by_profile.values() for node in own]
        if not profiles:
            next(nodes.listed(), None)
        _require_cleaning(found)
    except IronicError as error:
        raise DcsError(error.in_full) from None
    concerns = [f"it has no node of the resource class of {name}" for name, own in by_profile.items() if not own]
    never_cleaned = [node.name or node.id for node in found if node.is_never_cleaned]
    if never_cleaned:
        concerns.append(f"cleaning is turned off for {', '.join(first_few(never_cleaned, _NAMED))}")
    if concerns:
        raise Concern("; ".join(concerns))
    return f"it answers, and has {len(found)} nodes for our profiles"

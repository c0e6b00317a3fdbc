"""Switches the power of a deployment of ours."""

from ...core import site
from ...operations.failures import Cause, Stop
from ..driver import OFF, ON
from ..work.models import Job
from . import nodes
from .api import Outage, Refused
from .nodes import IronicNode
from .one_visit import IN_MAINTENANCE, NOT_OURS, SEE_HISTORY, Done, Outcome, Visit, Wait

_START = "power on"
_CUT = "power off"
_SHUT_DOWN = "soft power off"
_REBOOTS = ("rebooting", "soft rebooting")
_WAITING = Wait("Wait for Ironic to switch the power")


def _targets(visit: Visit) -> list[str]:
    """Return what Ironic is asked for, in turn, until the power is as wanted."""
    orders = visit.orders
    if visit.job == Job.POWER_OFF:
        return [_SHUT_DOWN, _CUT]
    if visit.job in (Job.POWER_ON, Job.PROVISION) or orders.power_state == "powered_on":
        return [_START]
    if orders.power_state == "rebooted":
        return ["soft rebooting" if orders.graceful else "rebooting"]
    return [_SHUT_DOWN if orders.graceful else _CUT]


def _request(visit: Visit, node: IronicNode, target: str, is_the_last: bool) -> Outcome:
    patience = {"timeout": site.settings.shutdown_timeout_seconds} if target.startswith("soft") else {}
    try:
        nodes.switch(node, target, **patience)
    except Outage:
        if target not in _REBOOTS:
            raise
        return Stop(Cause.BMC_UNREACHABLE, "Ironic has not answered, and no machine is rebooted twice")
    except Refused:
        if is_the_last:  # else its power interface cannot ask for a shutdown, as a rule
            raise
    visit.progress.power_requests += 1
    return _WAITING


def bring_about(visit: Visit, node: IronicNode) -> Outcome:
    """Ironic is asked even if it shows the wanted state, which it may have read a while ago."""
    targets = _targets(visit)
    wanted = OFF if targets[0] in (_SHUT_DOWN, _CUT) else ON
    made = visit.progress.power_requests
    if node.is_switching:
        return _WAITING
    if made and node.power == wanted and not node.last_error:
        return Done()
    if made < len(targets):
        return _request(visit, node, targets[made], is_the_last=made + 1 == len(targets))
    visit.ironics_words = node.last_error
    return Stop(Cause.BMC_UNREACHABLE, f"Ironic could not switch its power{SEE_HISTORY}")


def switch(visit: Visit, node: IronicNode) -> Outcome:
    if not node.is_our_deployment:
        return NOT_OURS
    if node.is_in_maintenance and visit.job != Job.FORCED_STOP:
        return IN_MAINTENANCE
    return bring_about(visit, node)


def fence(visit: Visit, node: IronicNode) -> Outcome:
    """A node without a deployment of ours no longer runs for our tenant, and its power is not ours to cut."""
    return switch(visit, node) if node.is_our_deployment else Done()

"""What the latest sweep has found wrong with Ironic itself."""

from collections.abc import Iterator

from ...core.wording import first_few
from ...fleet.models import IronicSweep
from ...identity.access import Caller
from .control_plane import SITE
from .problem import Problem, dcs, sentence

_NAMED = 5


def find(caller: Caller) -> Iterator[Problem]:
    sweep = IronicSweep.select().first() if caller.may(["baremetal:read"]) else None
    if sweep is None:
        return
    if sweep.error:
        what = sentence(f"Its Ironic cannot be read. {sweep.error}")
        advice = "Check Ironic, and the entry in clouds.yaml. Meanwhile no node is blamed, and releases wait."
        yield Problem("ironic_away", SITE, what, sweep.created_at, advice, dcs("doctor"))
    if sweep.breaker_open:
        what = f"Ironic no longer shows {sweep.lacking} of our nodes, so our login may see too little."
        advice = "Check that login's roles. If the nodes have left Ironic for good, decommission their machines."
        yield Problem("ironic_lacks_nodes", SITE, what, sweep.created_at, advice, dcs("doctor"))
    if sweep.left_out:
        twins = first_few([f"{node} is {machine}" for node, machine in sorted(sweep.left_out.items())], _NAMED)
        what = f"Nodes in Ironic have the MAC addresses of machines that we know, and are left out: {'; '.join(twins)}."
        advice = "Two managers must not share a machine. Decommission it here, or remove it from Ironic."
        yield Problem("ironic_shares_machines", SITE, what, sweep.created_at, advice, dcs("machine", "list"))

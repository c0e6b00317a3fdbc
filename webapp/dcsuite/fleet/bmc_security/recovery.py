"""Finds the passwords again that were generated after the backup from which the site was restored."""

from collections.abc import Sequence

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import passwords
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.access import Access, LoginRefused
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.passwords import Limits
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import secrets, site
from ...core.database import db
from .. import bmcs, history
from ..models import Machine
from . import doubts, generated, locks, shared
from .models import GENERATED_PASSWORD


def _limits_seen_in(earlier_password: str | None) -> Limits:
    """A BMC tells its limits only after a login."""
    return Limits(len(earlier_password), len(earlier_password)) if earlier_password else Limits()


def recover(machine_ids: Sequence[str], rotations: int) -> dict[str, bool | MetalError]:
    """Return by machine whether a password was recovered, or why none works. A BMC refuses two logins at most."""
    chosen = shared.bmcs_of(machine_ids)
    firsts = [bmc.first for bmc in chosen]
    upcoming = generated.upcoming(firsts, rotations)
    earlier = secrets.get_many(list(upcoming), GENERATED_PASSWORD)
    guesses = {key: one.password(_limits_seen_in(earlier.get(key))) for key, one in upcoming.items()}

    def takes_the_guess(machine: Machine, way_in: Access) -> bool:
        stored = [] if machine.bmc_refused_at else [way_in.password]
        working = passwords.find_working(way_in, [guesses[machine.id], *stored], site.settings.sweep_timeout_seconds)
        if working is None:
            raise LoginRefused("its BMC refuses both the stored password and the one that was worked out")
        return working != way_in.password

    outcomes: dict[str, bool | MetalError] = {}
    for bmc, answer in zip(chosen, bmcs.visit(firsts, takes_the_guess), strict=True):
        outcomes |= dict.fromkeys(bmc.ids, answer)
        if answer is True:
            with db.atomic():
                locks.add_rows(bmc.ids)
                doubts.adopt(bmc.machines, guesses[bmc.first.id], upcoming[bmc.first.id].number)
                text = "Its BMC's password was recovered."
                history.record_all(history.line(key, history.Kind.BMC, text) for key in bmc.ids)
    return outcomes

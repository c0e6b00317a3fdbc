"""BMCs of which it is not known whether they took a new password."""

from collections.abc import Iterator

from ...core.database import now, tuples
from ...fleet.bmc_security.models import BmcSecurity
from ...fleet.lifecycle import DECOMMISSIONED
from ...fleet.models import Machine
from ...identity.access import Caller
from .problem import Problem, Subject, dcs


def find(caller: Caller) -> Iterator[Problem]:
    if not caller.may(["baremetal:read"]):
        return
    is_left_in_doubt = BmcSecurity.settle_at.is_null(False) & (BmcSecurity.locked_until <= now())
    machines = Machine.select(Machine.id, Machine.name, BmcSecurity.sent_at).join(BmcSecurity)
    for machine_id, name, sent_at in tuples(machines.where(is_left_in_doubt, Machine.state != DECOMMISSIONED)):
        yield Problem(
            kind="password_in_doubt",
            subject=Subject("machine", machine_id, name, f"/machines/{machine_id}"),
            what="Its BMC was sent a new password, and it is not known which one it has. Both are kept.",
            since=sent_at,
            advice="This is settled by itself once the BMC accepts either. If it accepts neither, store the right one.",
            command=dcs("machine", "bmc-access", name),
        )

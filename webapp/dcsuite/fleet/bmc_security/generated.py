"""Generated passwords follow from the site's key, a BMC's address and user, and how many that BMC has had.

So a site that was restored from an earlier backup can work out those that were set since.
"""

from collections.abc import Collection
from dataclasses import dataclass

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc import passwords
from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.passwords import Limits

from ...core import secrets
from ...core.database import tuples, where_in
from ..models import Machine
from .models import BmcSecurity


@dataclass(frozen=True)
class Generated:
    address: str
    username: str
    number: int  # the first that a BMC gets is 1

    def password(self, limits: Limits) -> str:
        """Later releases must give the same, or they could not recover what this one has set."""
        return passwords.derive(secrets.derive(f"bmc_password\n{self.address}\n{self.username}\n{self.number}"), limits)


def upcoming(machines: Collection[Machine], rotations: int = 1) -> dict[str, Generated]:
    """Return by machine what its BMC has after so many more rotations. Former machines count, so none recurs."""
    columns = Machine.bmc_address, Machine.bmc_username, BmcSecurity.generated_count
    counted = tuples(Machine.select(*columns).join(BmcSecurity).where(BmcSecurity.generated_count.is_null(False)))
    counts: dict[tuple[str, str], int] = {}
    for address, username, count in where_in(counted, Machine.bmc_address, {one.bmc_address for one in machines}):
        counts[address, username] = max(count, counts.get((address, username), 0))
    accounts = {machine.id: (machine.bmc_address, machine.bmc_username) for machine in machines}
    return {key: Generated(*account, counts.get(account, 0) + rotations) for key, account in accounts.items()}

"""Strikes from a free text what a vendor must not learn. A host can write into its BMC's log."""

import re
from urllib.parse import urlsplit

from ...clusters.models import Cluster, FormerMember, Member
from ...core import secrets
from ...core.database import tuples
from ...fleet.models import Allocation, Machine
from ...identity.models import Organization, Tenant

STRUCK_OUT = "(hidden)"
_SHORTEST_NAME = 4  # a shorter one says little, and would strike words such as GPU
_URLS_AND_MAIL = r"\b[a-z]{2,8}://\S+|[\w.+-]{1,64}@[\w-]+\.[\w.-]+"
_ADDRESSES = r"\b(?:[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,2})){3}\b"


def _names_of_its_users(machine: Machine) -> set[str]:
    """Return the names of the clusters that have held the machine, of their owners, and its host names in them."""
    allocations = Allocation.select().where(Allocation.machine == machine)
    clusters = Cluster.select(Cluster.name, Tenant.name, Organization.name).join(Tenant).join(Organization)
    former = FormerMember.select(FormerMember.hostname)
    queries = (
        clusters.where(Cluster.id.in_(allocations.select(Allocation.holder))),
        former.where(FormerMember.allocation_id.in_(allocations.select(Allocation.id))),
        Member.select(Member.hostname).where(Member.machine_id == machine.id),
    )
    return {name for query in queries for row in tuples(query) for name in row if len(name) >= _SHORTEST_NAME}


class Striker:
    def __init__(self, machine: Machine) -> None:
        passwords = secrets.get_many([machine.id], "bmc_password").values()
        of_its_bmc = filter(None, (machine.bmc_username, urlsplit(machine.bmc_address).hostname))
        names = _names_of_its_users(machine) | set(of_its_bmc)
        as_words = [rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])" for name in sorted(names, key=len, reverse=True)]
        self._private = re.compile("|".join([*map(re.escape, passwords), _URLS_AND_MAIL, *as_words]), re.IGNORECASE)

    def in_our_words(self, text: str) -> str:
        """Ours may name a firmware version that looks like an address."""
        return self._private.sub(STRUCK_OUT, text)

    def in_the_bmcs_words(self, text: str) -> str:
        return re.sub(_ADDRESSES, STRUCK_OUT, self.in_our_words(text))

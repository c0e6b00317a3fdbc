"""Who gives up a tunnel when the site has as many as it may.

People can make tokens at will, and an organization's admins tenants. So a fixed share for each would not keep a few
from taking all.
"""

from collections import Counter
from typing import NamedTuple


class Holder(NamedTuple):
    organization_id: str | None
    tenant_id: str | None
    user_id: str | None  # a tenant's visitors who have not signed in count as one


def who_gives_way(holders: list[Holder], newcomer: Holder) -> Holder | None:
    """Return who has the most tunnels in the tenant with the most, in the organization with the most.

    The newcomer's counts too, and loses a tie. Return None if the choice falls on the newcomer.
    """
    crowd = [newcomer, *holders]
    for level in range(len(newcomer)):
        ((largest, _),) = Counter(holder[level] for holder in crowd).most_common(1)  # of equals, the first
        crowd = [holder for holder in crowd if holder[level] == largest]
    return None if crowd[0] == newcomer else crowd[0]

"""OpenSM's file of partitions.

OpenSM makes every port a full member of the default partition if the file is missing or empty, has one syntax error,
or has a line of over 4,096 characters. So the file is ours alone, has one GUID to a line, and is made only from
values that were checked here.
"""

import re
from collections.abc import Collection, Mapping

from ..errors import MetalError
from ..fabrics import guid
from .switches import LAST_PKEY

_HEADING = "# DC Suite writes this file. A change is undone, and a mistake in it lets every port reach every other."
_DEFAULT = "Default=0x7fff, ipoib : ALL=limited, SELF=full ;"
_FULL_MEMBER = re.compile(r"(?m)^Default=0x7fff : (0x[0-9a-f]{16})=full ;$")
_MEMBER = re.compile(r"(?m)^dcs[0-9a-f]{4}=(0x[0-9a-f]{4}), indx0, ipoib : (0x[0-9a-f]{16})=full ;$")


def render(pkeys: Mapping[str, int], full_members: Collection[str]) -> str:
    """`pkeys` has the P_Key of each port. The full members are those that every tenant may reach."""
    lines = [_HEADING, _DEFAULT, *(f"Default=0x7fff : {guid(member)}=full ;" for member in sorted(full_members))]
    for pkey, member in sorted((pkey, guid(member)) for member, pkey in pkeys.items()):
        if not 1 <= pkey <= LAST_PKEY:
            raise MetalError(f"a P_Key must be from 0x0001 to {LAST_PKEY:#06x}")
        if member in full_members:
            raise MetalError(f"{member} is a machine's port, so it cannot be one of full_members")
        lines.append(f"dcs{pkey:04x}={pkey:#06x}, indx0, ipoib : {member}=full ;")
    return "".join(f"{line}\n" for line in lines)


def parse(text: str) -> dict[str, int] | None:
    """Return the P_Key of each port, or None unless the text is just as `render` made it."""
    pkeys = {member: int(pkey, 16) for pkey, member in _MEMBER.findall(text)}
    try:
        return pkeys if render(pkeys, _FULL_MEMBER.findall(text)) == text else None
    except (MetalError, ValueError):
        return None

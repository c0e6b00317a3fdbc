"""What is wanted of a port, and what is read back from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from ..errors import MetalError


class SwitchError(MetalError):
    """A switch cannot be reached, refuses, or answers nonsense."""


class Purpose(StrEnum):
    PROVISIONING = "provisioning"
    CLUSTER = "cluster"
    BOTH = "both"  # the provisioning network untagged, and the cluster network tagged
    RAIL = "rail"  # RoCE, untagged, or InfiniBand
    SPARE = "spare"  # it is cabled, and nothing uses it


ON_PROVISIONING = (Purpose.PROVISIONING, Purpose.BOTH)


@dataclass(frozen=True)
class Port:
    name: str  # as the switch calls it; for InfiniBand, the port's GUID
    purpose: Purpose
    segment: int | None = None  # its cluster's VLAN or P_Key; without one it is parked
    # The only sender that a provisioning port accepts, while a cluster has the machine.
    mac: str | None = None
    address: str | None = None  # a static one; without it the port lets DHCP through

    @property
    def joined_segment(self) -> int | None:
        """Return the segment whose traffic it is to carry."""
        return None if self.purpose in (Purpose.PROVISIONING, Purpose.SPARE) else self.segment

    @property
    def in_words(self) -> str:
        if self.purpose in ON_PROVISIONING:
            return "provisioning, filtered" + (f"; segment {self.joined_segment}" if self.joined_segment else "")
        return f"segment {self.joined_segment}" if self.joined_segment else "parked"


@dataclass
class Reading:
    """A port as its switch has it, compared with what is wanted."""

    segments: list[int] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    refusal: str | None = None  # why it is never changed
    is_absent: bool = False  # the subnet manager does not see it, and would give it what is wanted


class Driver(Protocol):
    def read(self, ports: Sequence[Port]) -> dict[str, Reading]:
        """Return a reading for each port, by its name."""

    def change(self, ports: Sequence[Port]) -> None:
        """Make these ports as wanted, in one change. They were among those of the last `read`."""

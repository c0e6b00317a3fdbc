"""What clusters may ask of a fleet manager. It is all that they know of the fleet.

A holder is a cluster's id. Each method acts only on the nodes that the holder has now, so a step that runs twice, or
late, cannot touch a node that has moved on. Nodes are named by their machines' names.

A method that takes a `Context` does work that takes time. It starts that work once, shows its progress in the context's
step, and raises `Waiting` until the work has ended. Then it returns the nodes that failed.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from ipaddress import IPv4Network
from typing import Any, Protocol

from ..operations.failures import Failure
from ..operations.workflows import Context

Json = dict[str, Any]
ON = "On"
OFF = "Off"


def is_stopped(intended_power: str, observed_power: str | None) -> bool:
    """Say whether a node is meant to be off, and is not known to be running. One that refused a stop is not stopped."""
    return intended_power == OFF and observed_power in (OFF, None)


@dataclass(frozen=True)
class ProfileSpec:
    id: str
    name: str
    image: str  # the name of its image
    gpu_count: int
    allocation_unit: int  # machines that are only ever given out together
    interconnect: str
    required_checks: tuple[str, ...]
    has_passive_checks: bool
    custom_check_seconds: int  # the sum of its own checks' deadlines
    rail_networks: tuple[IPv4Network, ...]  # those in which a node's address follows from its cluster address
    needs_service_image: bool = True


@dataclass(frozen=True)
class Offer:
    """A node that could be reserved."""

    machine_id: str
    name: str
    rack: str | None  # or where none was given, the switch that it is cabled to
    fabric_domain: str | None
    staged_image_id: str | None = None
    is_busy: bool = False  # something else must first be stopped on it
    is_warm: bool = False  # it runs its staged image already


Unit = tuple[Offer, ...]  # an allocation unit, which is never split


@dataclass(frozen=True)
class NetworkPlace:
    """A node's place in its cluster's network."""

    cluster_id: str
    cluster_tenant_id: str | None
    cluster_subnet: str
    cluster_vlan_id: int | None
    cluster_mtu: int
    node_hostname: str
    node_address: str
    node_group: str


@dataclass(frozen=True)
class Order:
    """What one node is to boot. Its keys are named as secrets of the holder."""

    name: str
    image_id: str
    place: NetworkPlace
    admin_key_name: str
    host_key_name: str


@dataclass(frozen=True)
class HeldNode:
    machine_id: str
    name: str
    allocation_id: str
    unit: str | None
    rack: str | None
    leaf: str | None  # the switch that its jobs' traffic enters first
    fabric_domain: str | None
    ssh_host: str
    ssh_port: int
    intended_power: str
    observed_power: str | None  # as its BMC last told
    alert: str | None  # what the fleet finds wrong with it, in words fit for a tenant
    is_lost: bool  # it is meant to run, and its power or its BMC has gone
    is_blamed: bool  # its release will end in quarantine
    is_suspect: bool
    is_on_switch: bool
    is_in_maintenance: bool  # it is marked so, or it is in a window
    is_in_window: bool  # its maintenance window is open, so the operator may have powered it off
    window_id: str | None  # the maintenance window that has it now, or next
    used_by: str | None  # an operation that is at work on the machine

    @property
    def is_stopped(self) -> bool:
        return is_stopped(OFF if self.is_in_window else self.intended_power, self.observed_power)


@dataclass(frozen=True)
class PowerReading:
    """What a node's BMC says now. Each value is None if it is unknown."""

    state: str | None = None
    watts: float | None = None
    inlet_celsius: float | None = None


@dataclass(frozen=True)
class Absence:
    """A time in which a maintenance window keeps a machine."""

    machine_id: str
    starts_at: datetime  # from then on it goes to nobody new
    work_starts_at: datetime  # until then a cluster that has it can use it
    ends_at: datetime


@dataclass(frozen=True)
class PortProof:
    """One of a node's ports, as its switch or subnet manager last read it back."""

    nic: str  # its MAC address or GUID
    purpose: str
    switch: str | None
    port: str | None
    status: str
    vlan_id: int | None
    pkey: int | None
    is_filtered: bool
    is_absent: bool
    read_at: datetime | None
    restored_at: datetime | None


@dataclass(frozen=True)
class Erased:
    created_at: datetime
    disks: list[Json]
    erased_by: str  # the name of a driver


class ErasureAfter(StrEnum):
    """What became of the disks of a node that a cluster has had."""

    ERASED = "erased"
    CLEANED = "cleaned"  # Ironic has cleaned it, and no step is known to have erased the data
    NOT_YET = "not_yet"  # the node goes to nobody else until it is
    NOT_NEEDED = "not_needed"  # nothing was written to it
    TAKEN = "taken"  # Ironic has given it to somebody else, and is not known to have cleaned it first
    DISK_REMOVED = "disk_removed"  # one of its disks was taken out before it could be erased


@dataclass(frozen=True)
class Tenure:
    """One node's time with one holder, with the erases around it."""

    allocation_id: str
    machine_id: str
    name: str
    released_at: datetime | None
    erased_before: Erased | None
    erased_after: Erased | None
    erasure_after: ErasureAfter


@dataclass(frozen=True)
class Lingering:
    """A node that its cluster has released, and that is not known to be off."""

    tenant_id: str
    gpu_count: int


@dataclass(frozen=True)
class StockedUnit:
    """A whole allocation unit. It is in the pool, unless one of these says otherwise."""

    machine_ids: tuple[str, ...]
    holder: str | None  # the cluster that has it
    erasing_since: datetime | None
    released_by: str | None  # while it is erased or suspect, the tenant that had it
    is_unfit: bool  # it is in quarantine, or its release will end there
    is_in_maintenance: bool  # and for that reason out of the pool


class FleetDriver(Protocol):
    # What there is

    def profile(self, id_or_name: str) -> ProfileSpec:
        """Raise NotFound if there is none."""

    def require_bootable(self, profile_id: str, image_id: str) -> None:
        """Raise Conflict if the profile's driver cannot put this image on a node."""

    def offers(self, profile_id: str) -> list[Unit]:
        """Return the allocation units that are whole and free."""

    def stock(self, profile_id: str) -> list[StockedUnit]:
        """Return all allocation units that are whole, each with where it is."""

    def absences(self, profile_id: str, start: datetime, end: datetime) -> list[Absence]:
        """Return each time between these two in which a maintenance window keeps a machine of the profile."""

    def spare_gib(self, machine_ids: Collection[str]) -> dict[str, int]:
        """Return how much shared storage each machine could hold as a head node."""

    def can_hold(self, profile_ids: Collection[str], storage_gib: int) -> int | None:
        """Return None if some node of these profiles could hold that much, or there is no node. Else the most."""

    def places_in_use(self) -> list[NetworkPlace]:
        """Return the place of every node that may still be in a cluster's network, also a deleted cluster's."""

    def lingering(self, tenant_ids: Collection[str]) -> list[Lingering]:
        """Return the tenants' released nodes that are not known to be off, and so count against their quotas."""

    def count_suspects(self, tenant_id: str) -> int:
        """Count the nodes that await a retest because of a sign from one of the tenant's clusters."""

    # A node's time in a cluster

    def reserve(self, holder: str, tenant_id: str | None, machine_ids: Sequence[str]) -> None:
        """Take all of them or none, and begin their allocations. Without a tenant, suspects may be among them."""

    def inspect(self, context: Context, holder: str) -> list[Failure]:
        """Prove of each node that is only reserved that it is as the fleet left it, and claim it in Ironic."""

    def provision(self, context: Context, holder: str, orders: Sequence[Order], fail_fast: bool) -> list[Failure]:
        """Boot each node into its image, also one that has another. With `fail_fast`, return at the first failure."""

    def attach(self, context: Context, holder: str, names: Collection[str]) -> list[Failure]:
        """Move the nodes' switch ports into their cluster's network, and read them back."""

    def intend_power(self, holder: str, names: Collection[str], power: str) -> None:
        """Record that the nodes are meant to be ON or OFF. It switches nothing."""

    def power(self, context: Context, holder: str, names: Collection[str], power: str) -> list[Failure]:
        """Start the nodes from their disks, or shut them down and then cut their power."""

    def update_firmware(self, context: Context, holder: str, names: Collection[str]) -> list[Failure]:
        """Bring drained nodes to their firmware baseline. One that needs a change is stopped, and started again."""

    def call_off(self, context: Context) -> None:
        """End the work that the context's operation has started, and wait until it has ended."""

    def release(self, holder: str, names: Collection[str] | None = None, context: Context | None = None) -> None:
        """End the holds on these nodes, or on all. It never waits, so it can be called in a transaction.

        Power-off begins at once. A node to which nothing was done returns to the pool, and all others are erased: in
        the context's step if there is one, and else each in an operation of its own.
        """

    def await_release(self, context: Context, holder: str) -> dict[str, str]:
        """Wait for the nodes that were released in this step. Return why each that is not back in the pool is not."""

    # What is known of held nodes

    def observe(self, holder: str, names: Collection[str] | None = None) -> dict[str, HeldNode]:
        """Return the holder's nodes by name, from the records."""

    def observe_each(self, holders: Collection[str]) -> dict[str, dict[str, HeldNode]]:
        """Return what `observe` would, for each of these holders."""

    def read_power(self, holder: str, with_meters: bool = False) -> dict[str, PowerReading]:
        """Ask the BMCs or Ironic now. A node is left out if there is no answer, or if it is in maintenance."""

    def host_variables(self, holder: str, names: Collection[str]) -> dict[str, Json]:
        """Return the playbooks' variables for each node. They hold no BMC credentials."""

    def ports(self, holder: str) -> dict[str, list[PortProof]]:
        """Return the ports that are bound for the holder, by the machine's id."""

    def tenures(self, holder: str) -> list[Tenure]:
        """Return each node that the holder has or had, in the order in which it got them."""

    def report_fault(self, holder: str, name: str, why: str) -> None:
        """Have the node's release end in quarantine."""

    def report_suspicion(self, holder: str, name: str, sign: str | None, between_nodes: bool = False) -> None:
        """Have the node retested after its release. A sign of None clears that, and only the retest may give it."""

"""Profiles, machines, nodes and holds, and the records of who held a node and how it was erased."""

from typing import Any

import peewee

from ansible_collections.dcsuite.metal.plugins.module_utils import baselines, profiles
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import BUILT_IN

from ..core.database import EnumField, Record, Table, UtcField, now
from ..core.errors import Conflict
from ..identity.models import Tenant
from ..images.models import Image
from .lifecycle import (
    AVAILABLE,
    REGISTERED,
    SANITIZING,
    Disks,
    Driver,
    Hardware,
    IronicStatus,
    Network,
    Purpose,
    WindowStage,
)

MISSES_UNTIL_GONE = 3  # polls of a BMC, in a row
# Results in the record of an erase.
ERASED = "erased"
CLEANED = "cleaned"  # by Ironic, and not known to be erased


class Profile(Record):
    name = peewee.TextField(unique=True)
    image = peewee.TextField()
    driver = EnumField(Driver, default=Driver.NATIVE)
    resource_class = peewee.TextField(null=True)  # of its nodes in Ironic
    require_full_erase = peewee.BooleanField(default=True)  # of Ironic's cleaning after one of our clusters
    gpu_model = peewee.TextField(null=True)
    gpu_count = peewee.IntegerField(default=0)
    memory_gib = peewee.IntegerField(null=True)
    root_size_gib = peewee.IntegerField(default=100)
    allocation_unit = peewee.IntegerField(default=1)  # machines that are only ever given out together
    local_scratch = peewee.BooleanField(default=False)
    staging = peewee.BooleanField(default=True)
    warm_spares = peewee.IntegerField(default=0)
    firmware_erase = peewee.BooleanField(default=False)
    interconnect = peewee.TextField(default="ethernet")
    fabric = peewee.JSONField(default=dict)
    expected = peewee.JSONField(default=dict)
    custom_checks = peewee.JSONField(default=list)
    required_checks = peewee.JSONField(default=lambda: list(BUILT_IN))

    def count_available(self) -> int:
        return Node.select().join(Machine).where(Machine.profile == self, Node.state == AVAILABLE).count()


class Machine(Record):
    name = peewee.TextField(unique=True)
    profile = peewee.ForeignKeyField(Profile, null=True)  # needed from onboarding on
    profile_id: str | None
    serial = peewee.TextField(null=True, index=True)
    maintenance = peewee.BooleanField(default=False)
    window_stage = EnumField(WindowStage, default=WindowStage.NONE)
    window_id = peewee.TextField(null=True)  # the maintenance window that has it now, or next
    state = peewee.TextField(default=REGISTERED)
    last_error = peewee.TextField(null=True)
    rack = peewee.TextField(null=True)
    labels = peewee.JSONField(default=dict)
    fabric_domain = peewee.TextField(null=True)
    unit_id = peewee.TextField(null=True)  # which allocation unit of its profile; by default its rack
    switch_ports = peewee.JSONField(default=list)
    cables = peewee.JSONField(default=list)
    wiring = peewee.JSONField(null=True)  # as the service image last heard it
    leaf = peewee.TextField(null=True)  # the switch that its jobs' traffic enters first
    ironic_id = peewee.TextField(null=True, unique=True)  # its node there; its BMC's address and user are then empty
    boot_disk_gib = peewee.IntegerField(null=True)  # as Ironic tells, which knows no more of its disks
    bmc_address = peewee.TextField(index=True)
    bmc_username = peewee.TextField()
    bmc_validate_certs = peewee.BooleanField(default=True)
    bmc_fingerprint = peewee.TextField(null=True)
    bmc_system_id = peewee.TextField(null=True)
    bmc_pin_on_first_contact = peewee.BooleanField(default=False)
    bmc_ciphers = peewee.TextField(null=True)
    boot_method = peewee.TextField(default="auto")
    boot_target = peewee.TextField(null=True)
    allow_network_boot = peewee.BooleanField(default=False)
    mac = peewee.TextField(index=True)
    cluster_mac = peewee.TextField(null=True)
    address = peewee.TextField(null=True)
    gateway = peewee.TextField(null=True)
    dns_servers = peewee.JSONField(default=list)
    time_servers = peewee.JSONField(default=list)
    # Each has one entry for each rail of its profile, or none.
    rail_guids = peewee.JSONField(default=list)
    rail_addresses = peewee.JSONField(default=list)
    rail_gateways = peewee.JSONField(default=list)
    ssh_host = peewee.TextField(null=True)
    ssh_port = peewee.IntegerField(default=22)
    boot_disk_serial = peewee.TextField(null=True)
    hardware = peewee.JSONField(null=True)
    disks = peewee.JSONField(null=True)  # as recorded at onboarding
    baseline = peewee.JSONField(null=True)  # likewise, or as an operator last accepted it
    latest_baseline = peewee.JSONField(null=True)
    is_started_by_us = peewee.BooleanField(default=False)  # and not seen off since, so it is ours to power off
    # What its BMC last told a sweep or a playbook.
    power_state = peewee.TextField(null=True)
    health = peewee.TextField(null=True)
    health_cause = peewee.TextField(null=True)  # while that is critical
    last_seen_at = UtcField(null=True)
    missed_polls = peewee.IntegerField(default=0)
    bmc_error = peewee.TextField(null=True)
    bmc_refused_at = UtcField(null=True)
    bmc_system_uri = peewee.TextField(null=True)

    class Meta:
        indexes = ((("profile", "id"), False),)  # with Node's, availability is counted from indexes alone

    def __str__(self) -> str:
        return self.name

    @property
    def is_in_ironic(self) -> bool:
        """Say whether Ironic powers, deploys and cleans it, so that its BMC and its disks are not ours to touch."""
        return self.ironic_id is not None

    @property
    def onboarded_profile(self) -> Profile:
        if self.profile is None:
            hint = f"; {self.suggested_profile} matches its hardware" if self.suggested_profile else ""
            raise Conflict(f"{self} has no profile yet. Give it one first{hint}")
        return self.profile

    @property
    def unit_name(self) -> str | None:
        return unit_name(self.onboarded_profile.allocation_unit, self.name, self.unit_id, self.rack)

    @property
    def login_host(self) -> str:
        return login_host(self.name, self.ssh_host, self.address)

    @property
    def bmc_view(self) -> dict[str, Any]:
        return (self.hardware or {}).get("bmc", {})

    @property
    def last_erasure(self) -> "Erasure | None":
        return Erasure.select().where(Erasure.machine == self).order_by(Erasure.created_at.desc()).first()

    @property
    def drift(self) -> list[str]:
        return baselines.drift(self.baseline, self.latest_baseline) if self.latest_baseline else []

    @property
    def warnings(self) -> list[str]:
        return baselines.warnings(self.bmc_view)

    @property
    def suggested_profile(self) -> str | None:
        if self.profile or not self.bmc_view:
            return None
        native = Profile.select().where(Profile.driver == Driver.NATIVE).order_by(Profile.name)
        return profiles.suggest([profile.__data__ for profile in native], self.bmc_view)


def has_our_bmc() -> Any:
    """Return the condition that a machine's BMC is ours to use, and not Ironic's."""
    return Machine.ironic_id.is_null()


def is_the_operators() -> Any:
    """Return the condition that a machine is marked for maintenance, or that its maintenance window is open."""
    return Machine.maintenance | (Machine.window_stage == WindowStage.OPEN)


def unit_name(allocation_unit: int, name: str, unit_id: str | None, rack: str | None) -> str | None:
    """Return a name that the machines which must stay together share."""
    return (unit_id or rack) if allocation_unit > 1 else name


def login_host(name: str, ssh_host: str | None, address: str | None) -> str:
    """Return where SSH reaches a machine."""
    return ssh_host or (address.split("/")[0] if address else name)


def lean_machine() -> list[Any]:
    """Return a machine's columns without the bulky ones, for reading thousands."""
    bulky = ("hardware", "baseline", "latest_baseline", "wiring")
    return [field for name, field in Machine._meta.fields.items() if name not in bulky]


class Hold(Table):
    """Who has a machine. One that has never been held has no row yet."""

    machine = peewee.ForeignKeyField(Machine, primary_key=True)
    holder = peewee.TextField(null=True, index=True)  # a cluster, or else an operation or the machine itself
    purpose = EnumField(Purpose, default=Purpose.NONE)
    generation = peewee.IntegerField(default=0)  # counts the holds, so that work for a former one is refused


class Node(Table):
    """The facts about a machine that has been onboarded."""

    machine = peewee.ForeignKeyField(Machine, primary_key=True)

    disks = EnumField(Disks, default=Disks.DIRTY)
    disks_note = peewee.TextField(null=True)  # why dirty disks have not been erased
    staged_image = peewee.ForeignKeyField(Image, null=True)
    staged_image_id: str | None
    # As its BMC told when we left it off, or Ironic's time of its last known state. It proves that nothing ran.
    last_reset_time = peewee.TextField(null=True)
    unexplained_starts = peewee.IntegerField(default=0)  # in a row, with no quiet sweep between them
    erase_due_at = UtcField(null=True, index=True)  # an erase is owed, and is tried then
    erase_attempts = peewee.IntegerField(default=0)

    hardware = EnumField(Hardware, default=Hardware.OK)
    hardware_note = peewee.TextField(null=True)  # why it is unproved, faulty or drifted
    suspicion = peewee.TextField(null=True)  # a sign of a fault; it outlasts all but a passed retest
    suspected_in = peewee.ForeignKeyField(Tenant, null=True)  # whose cluster gave the sign
    suspected_in_id: str | None
    needs_partner = peewee.BooleanField(default=False)  # for the retest, since the sign came from between nodes
    retest_at = UtcField(null=True, index=True)  # it is erased and validated, and awaits just that

    network = EnumField(Network, default=Network.DETACHED)  # as the operator's own playbooks have left it
    has_bindings = peewee.BooleanField(default=False)  # our drivers may have put its ports into a cluster's segments
    # Its place in a cluster's network, which nothing else gets until it is erased, and the ports that were attached.
    attachment = peewee.JSONField(null=True)

    ironic_status = EnumField(IronicStatus, null=True)
    ironic_judged_at = peewee.TextField(null=True)  # Ironic's time of the state in which its history was last read
    may_be_claimed = peewee.BooleanField(default=False)  # in Ironic, by us

    intended_power = peewee.TextField(default="On")  # in a cluster; an idle node is meant to be off
    alert = peewee.TextField(null=True)  # in a cluster: what the sweep finds wrong, in words fit for a tenant

    # What `lifecycle.shown` makes of the facts and the hold. It is stored so that lists and counts use an index.
    state = peewee.TextField(default=SANITIZING)
    reason = peewee.TextField(null=True)
    may_return = peewee.BooleanField(default=False)
    holder = peewee.TextField(null=True, index=True)

    class Meta:
        indexes = ((("state", "machine"), False),)

    def __str__(self) -> str:
        return self.machine.name

    @property
    def is_kept_by_ironic(self) -> bool:
        return self.ironic_status not in (None, IronicStatus.OK)

    @property
    def is_idle(self) -> bool:
        """Say whether it is in the pool, or on its way back there without an operator."""
        return bool(self.state == AVAILABLE or (not self.holder and (self.may_return or self.retest_at)))


class Erasure(Record):
    machine = peewee.ForeignKeyField(Machine)
    operation_id = peewee.TextField()
    disks = peewee.JSONField()
    erased_by = EnumField(Driver, default=Driver.NATIVE)


class Allocation(Record):
    """The ledger: one row for each hold of a node by a cluster. It ends when the released node is off."""

    machine = peewee.ForeignKeyField(Machine)
    generation = peewee.IntegerField()
    holder = peewee.TextField(index=True)
    tenant = peewee.ForeignKeyField(Tenant, null=True)  # none for a burn-in
    tenant_id: str | None
    profile = peewee.ForeignKeyField(Profile)
    gpu_count = peewee.IntegerField()
    erasure = peewee.ForeignKeyField(Erasure, null=True)  # the one that came before this hold
    allocated_at = UtcField(default=now)
    released_at = UtcField(null=True, index=True)
    unerased_disks = peewee.JSONField(null=True)  # the serials of those that were taken out with this hold's data

    class Meta:
        indexes = (
            (("machine", "generation"), True),
            (("holder", "profile", "gpu_count", "tenant", "allocated_at", "released_at"), False),  # all that costs need
        )


class Sweep(Record):
    """The latest sweep only."""

    seconds = peewee.FloatField()
    polled = peewee.IntegerField()
    missed = peewee.IntegerField()
    breaker_open = peewee.BooleanField()


class IronicSweep(Record):
    """The latest sweep of Ironic only. While trouble lasts, it keeps the time at which that began."""

    error = peewee.TextField(null=True)
    lacking = peewee.IntegerField(default=0)  # our machines that its lists do not have
    breaker_open = peewee.BooleanField(default=False)
    left_out = peewee.JSONField(default=dict)  # nodes by name, each with the machine that has its MAC address

    @property
    def is_troubled(self) -> bool:
        return bool(self.error or self.breaker_open or self.left_out)

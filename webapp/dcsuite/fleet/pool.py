"""What the pool has to offer, and what is known of held nodes. It only reads."""

import functools
import sys
from collections import defaultdict, namedtuple
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from peewee import JOIN, fn

from ansible_collections.dcsuite.metal.plugins.module_utils import disks
from ansible_collections.dcsuite.metal.plugins.module_utils.checks.verdicts import PASSIVE
from ansible_collections.dcsuite.metal.plugins.module_utils.fabrics import ETHERNET

from ..core import typed_json
from ..core.database import Condition, Query, batches, db, tuples, where_in
from . import fabrics
from .driver import (
    OFF,
    ON,
    Absence,
    HeldNode,
    Json,
    Lingering,
    NetworkPlace,
    Offer,
    PortProof,
    ProfileSpec,
    StockedUnit,
    Tenure,
    Unit,
)
from .isolation import bindings
from .isolation.models import Binding, Status
from .lifecycle import (
    AVAILABLE,
    FOR_A_CLUSTER,
    SANITIZING,
    WAITS_FOR_AN_OPERATOR,
    Disks,
    Driver,
    IronicStatus,
    Network,
    WindowStage,
)
from .models import MISSES_UNTIL_GONE, Allocation, Hold, Machine, Node, Profile, lean_machine, login_host, unit_name
from .stock import stock_of
from .tenures import tenures_of
from .variables import host_variables
from .windows.absences import absences
from .work.models import Work

_IS_THIS_HOLDS = (Allocation.machine == Hold.machine) & (Allocation.generation == Hold.generation)


def _held_by(holder: str) -> Condition:
    return (Hold.holder == holder) & Hold.purpose.in_(FOR_A_CLUSTER)


def _spare_gib(
    machine_disks: list[Json] | None, boot_disk_serial: str | None, boot_disk_gib: int | None, root_size_gib: int
) -> int:
    """Ironic tells only the size of the boot disk. Where it does not know even that, the node is not passed over."""
    if machine_disks:
        return disks.spare_gib(disks.boot_disk(machine_disks, boot_disk_serial), root_size_gib)
    return disks.spare_gib({"size_bytes": boot_disk_gib << 30}, root_size_gib) if boot_disk_gib else sys.maxsize


def _storage_columns() -> Query:
    of_the_disks = Machine.disks, Machine.boot_disk_serial, Machine.boot_disk_gib
    return Machine.select(Machine.id, *of_the_disks, Profile.root_size_gib).join(Profile)


def _held_nodes() -> Query:
    own = Binding.select(Binding.id).where(Binding.machine == Machine.id)
    is_astray = Binding.status.in_([Status.OWED, Status.DIFFERS]) | Binding.holder.is_null() | Binding.is_leaving
    is_read_back = Node.has_bindings & ~fn.EXISTS(own.where(Binding.status == Status.NOT_MANAGED))
    is_attached = (Node.network != Network.DETACHED) | is_read_back
    is_on_switch = is_attached & ~(Node.has_bindings & fn.EXISTS(own.where(is_astray)))
    columns = [
        *(Machine.leaf, is_on_switch.alias("is_on_switch")),
        *(Machine.id, Machine.name, Machine.rack, Machine.fabric_domain, Machine.unit_id, Machine.ssh_host),
        *(Machine.address, Machine.ssh_port, Machine.power_state, Machine.maintenance, Profile.allocation_unit),
        *(Node.intended_power, Node.alert, Node.hardware, Node.suspicion, Machine.missed_polls),
        *(Allocation.id.alias("allocation_id"), Work.operation_id, Hold.holder),
        *(Machine.window_stage, Machine.window_id, Node.ironic_status),
    ]
    held = Hold.select(*columns).join(Allocation, on=_IS_THIS_HOLDS).switch(Hold).join(Machine)
    held = held.join(Node).switch(Machine).join(Profile).switch(Machine).join(Work, JOIN.LEFT_OUTER)
    return held.where(Hold.purpose.in_(FOR_A_CLUSTER))


def _observed(held: Query) -> Iterator[Any]:
    """Yield the rows as the database gives them, which is several times quicker than through peewee's fields."""
    cursor = db.execute(held)
    row_type = _row_type(tuple(column[0] for column in cursor.description))
    return map(row_type._make, cursor.fetchall())


@functools.cache
def _row_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Row", names)


def _held_node(row: Any) -> HeldNode:
    is_taken = row.ironic_status not in (None, IronicStatus.OK)
    has_gone = row.power_state == OFF or row.missed_polls >= MISSES_UNTIL_GONE or is_taken
    return HeldNode(
        machine_id=row.id,
        name=row.name,
        allocation_id=row.allocation_id,
        unit=unit_name(row.allocation_unit, row.name, row.unit_id, row.rack),
        rack=row.rack,
        leaf=row.leaf,
        fabric_domain=row.fabric_domain,
        ssh_host=login_host(row.name, row.ssh_host, row.address),
        ssh_port=row.ssh_port,
        intended_power=row.intended_power,
        observed_power=row.power_state,
        alert=row.alert,
        is_lost=row.alert is not None and row.intended_power == ON and has_gone,
        is_blamed=row.hardware in WAITS_FOR_AN_OPERATOR,
        is_suspect=row.suspicion is not None,
        is_on_switch=bool(row.is_on_switch),
        is_in_maintenance=bool(row.maintenance) or row.window_stage == WindowStage.OPEN,
        is_in_window=row.window_stage == WindowStage.OPEN,
        window_id=row.window_id,
        used_by=row.operation_id,
    )


class Pool:
    """The half of the fleet's protocol that changes nothing."""

    def profile(self, id_or_name: str) -> ProfileSpec:
        profile = Profile.find(id_or_name)
        has_own_passive_checks = any(check["level"] == PASSIVE for check in profile.custom_checks)
        return ProfileSpec(
            id=profile.id,
            name=profile.name,
            image=profile.image,
            gpu_count=profile.gpu_count,
            allocation_unit=profile.allocation_unit,
            interconnect=profile.interconnect,
            required_checks=tuple(profile.required_checks),
            has_passive_checks=bool(profile.gpu_count or profile.interconnect != ETHERNET or has_own_passive_checks),
            custom_check_seconds=sum(check["timeout_seconds"] for check in profile.custom_checks),
            rail_networks=tuple(fabrics.derived_networks(profile.fabric)),
            needs_service_image=profile.driver == Driver.NATIVE,
        )

    def offers(self, profile_id: str) -> list[Unit]:
        unit_size = Profile.get_by_id(profile_id).allocation_unit
        columns = (
            Machine.id,
            Machine.name,
            Machine.rack,
            Machine.leaf,
            Machine.fabric_domain,
            Node.staged_image,
            Work.job,
            Node.disks,
        )
        nodes = Node.select(Node.state, Machine.unit_id, *columns).join(Machine).join(Work, JOIN.LEFT_OUTER)
        units: dict[str | None, list[Offer]] = defaultdict(list)
        broken_units: set[str | None] = {None}
        for row in db.execute(nodes.where(Machine.profile == profile_id).order_by(Machine.name)):
            state, unit_id, machine_id, name, rack, leaf, fabric_domain, staged_image_id, job, disks_fact = row
            unit = unit_name(unit_size, name, unit_id, rack)
            if state == AVAILABLE:
                is_warm = disks_fact == Disks.WARM
                offer = Offer(machine_id, name, rack or leaf, fabric_domain, staged_image_id, job is not None, is_warm)
                units[unit].append(offer)
            else:
                broken_units.add(unit)
        return [
            tuple(offers) for unit, offers in units.items() if unit not in broken_units and len(offers) == unit_size
        ]

    def stock(self, profile_id: str) -> list[StockedUnit]:
        return stock_of(profile_id)

    def absences(self, profile_id: str, start: datetime, end: datetime) -> list[Absence]:
        return absences(profile_id, start, end)

    def spare_gib(self, machine_ids: Collection[str]) -> dict[str, int]:
        rows = where_in(tuples(_storage_columns()), Machine.id, machine_ids)
        return {machine_id: _spare_gib(*storage) for machine_id, *storage in rows}

    def can_hold(self, profile_ids: Collection[str], storage_gib: int) -> int | None:
        nodes = tuples(_storage_columns().switch(Machine).join(Node).where(Profile.id.in_(profile_ids)))
        most = None
        for rows in (nodes.limit(1), nodes):  # as a rule, the first one settles it
            for _, *storage in rows:
                most = max(most or 0, _spare_gib(*storage))
                if most >= storage_gib:
                    return None
        return most

    def places_in_use(self) -> list[NetworkPlace]:
        attached = tuples(Node.select(Node.attachment).where(Node.attachment.is_null(False)))
        return [typed_json.load(NetworkPlace, attachment) for (attachment,) in attached]

    def lingering(self, tenant_ids: Collection[str]) -> list[Lingering]:
        allocations = Allocation.select(Allocation.tenant, Allocation.gpu_count)
        allocations = allocations.join(Hold, on=Hold.machine == Allocation.machine)
        released = allocations.where(Allocation.released_at.is_null(), Hold.generation != Allocation.generation)
        return [Lingering(*row) for row in where_in(tuples(released), Allocation.tenant, tenant_ids)]

    def count_suspects(self, tenant_id: str) -> int:
        awaits_retest = Node.retest_at.is_null(False) | (Node.state == SANITIZING)
        return int(Node.select().where(Node.suspected_in == tenant_id, awaits_retest).count())

    def observe(self, holder: str, names: Collection[str] | None = None) -> dict[str, HeldNode]:
        held = _held_nodes().where(Hold.holder == holder)
        parts = [held] if names is None else [held.where(Machine.name.in_(some)) for some in batches(names)]
        return {row.name: _held_node(row) for part in parts for row in _observed(part)}

    def observe_each(self, holders: Collection[str]) -> dict[str, dict[str, HeldNode]]:
        found: dict[str, dict[str, HeldNode]] = {holder: {} for holder in holders}
        for some in batches(holders):
            for row in _observed(_held_nodes().where(Hold.holder.in_(some))):
                found[row.holder][row.name] = _held_node(row)
        return found

    def held_machines(self, holder: str) -> list[Machine]:
        return list(Machine.select(*lean_machine()).join(Hold).where(_held_by(holder)).order_by(Machine.name))

    def host_variables(self, holder: str, names: Collection[str]) -> dict[str, Json]:
        profiles = {profile.id: profile for profile in Profile.select()}
        held = Machine.select(*lean_machine()).join(Hold).where(_held_by(holder))
        described = {}
        for machine in where_in(held, Machine.name, names):
            machine.profile = profiles[machine.profile_id]
            described[machine.name] = host_variables(machine)
        return described

    def ports(self, holder: str) -> dict[str, list[PortProof]]:
        return bindings.proofs(holder)

    def tenures(self, holder: str) -> list[Tenure]:
        return tenures_of(holder)

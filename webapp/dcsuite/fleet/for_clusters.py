"""The fleet as clusters use it. `driver` says what each method does.

It serves the machines of both drivers, since they differ only in how they are read, and in the routes of their jobs.
"""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core import site
from ..core.bulk import insert_all
from ..core.database import batches, tuples, where_in
from ..core.errors import Conflict
from ..images.models import Image
from ..operations.failures import Cause, Failure, Stop
from ..operations.redaction import without_bmc_address
from ..operations.workflows import Context
from . import bmcs, sanitizing
from .driver import OFF, ON, Order, PowerReading
from .firmware import in_clusters
from .ironic import claiming, image_offers
from .isolation import bindings
from .isolation.cabling import Cablings, wired_machines
from .lifecycle import AVAILABLE, FOR_A_CLUSTER, WAITS_FOR_AN_OPERATOR, Disks, Driver, Hardware, Network, Purpose
from .models import Allocation, Erasure, Hold, Machine, Profile, lean_machine
from .pool import Pool
from .standing import HAS_RUN, Standing, changing, changing_held
from .statuses import read_statuses
from .variables import switch_variables
from .work import following, jobs
from .work.models import Job, Orders, Work

_NODES_IN_A_TRANSACTION = 250
_NODES_BOUND_IN_A_TRANSACTION = 100  # each may have a dozen ports


def _allocations(holder: str, tenant_id: str | None, standings: list[Standing]) -> list[Allocation]:
    ids = [standing.machine.id for standing in standings]
    with_profiles = tuples(Machine.select(Machine.id, Profile.id, Profile.gpu_count).join(Profile))
    profiles = {machine_id: profile for machine_id, *profile in where_in(with_profiles, Machine.id, ids)}
    oldest_first = tuples(Erasure.select(Erasure.machine, Erasure.id).order_by(Erasure.created_at))
    latest_erasures = dict(where_in(oldest_first, Erasure.machine, ids))
    return [
        Allocation(
            machine=standing.machine.id,
            generation=standing.hold.generation,
            holder=holder,
            tenant=tenant_id,
            profile=profiles[standing.machine.id][0],
            gpu_count=profiles[standing.machine.id][1],
            erasure=latest_erasures.get(standing.machine.id),
        )
        for standing in standings
    ]


def _judge_reserved(standing: Standing, status: Any) -> Failure | None:
    """Compare a reserved node with its BMC's status, and keep it out of the pool if it is not as we left it."""
    facts = standing.facts
    name = standing.machine.name
    if facts.hardware in WAITS_FOR_AN_OPERATOR:
        return Failure(name, Cause.TASK_FAILED, str(facts.hardware_note))
    if facts.disks == Disks.DIRTY:
        return Failure(name, Cause.HAS_RUN, str(facts.disks_note))
    if isinstance(status, MetalError):
        standing.doubt_hardware(str(status))
        return Failure(name, Cause.BMC_UNREACHABLE, str(status))
    if facts.disks == Disks.WARM:
        if standing.is_still_warm(status):
            return None
        standing.forget_staged_image()
        return Failure(name, Cause.HAS_RUN, str(facts.disks_note))
    if status["power_state"] != OFF:
        standing.leave_to_an_operator(f"its power is {status['power_state']}, though we left it off")
        return Failure(name, Cause.FOUND_RUNNING, str(facts.disks_note))
    if facts.last_reset_time and status["last_reset_time"] != facts.last_reset_time:
        standing.note_unexplained_start()
        return Failure(name, Cause.HAS_RUN, HAS_RUN)
    if facts.hardware == Hardware.UNPROVED:  # its BMC did not answer when this step first ran
        return Failure(name, Cause.BMC_UNREACHABLE, str(facts.hardware_note))
    return None


def _start_provisioning(standing: Standing, order: Order, context: Context, sha256_by_image: dict[str, str]) -> None:
    facts = standing.facts
    staged_sha256 = sha256_by_image.get(facts.staged_image_id or "")
    if staged_sha256 != sha256_by_image[order.image_id]:  # versions can have the same contents
        staged_sha256 = None
    is_first_system = standing.hold.purpose == Purpose.RESERVATION
    if is_first_system:
        standing.take(standing.holder, Purpose.CLUSTER)
        facts.attachment = asdict(order.place)
    is_warm = facts.disks == Disks.WARM
    standing.mark_dirty(keeps_staged_keys=True)
    orders = Orders(order.image_id, order.admin_key_name, order.host_key_name, staged_sha256, is_warm, is_first_system)
    jobs.start(standing, Job.PROVISION, context, orders)


def _store_bindings(holder: str, standings: list[Standing], cablings: Cablings) -> dict[str, str]:
    """Return why not, by machine, for those that cannot be isolated. One that starts afresh keeps its bindings."""
    new = [standing for standing in standings if not standing.facts.has_bindings]
    if not new:
        return {}
    for standing in new:
        standing.facts.has_bindings = True
    machines = where_in(wired_machines(), Machine.id, [standing.machine.id for standing in new])
    return bindings.bind(holder, new[0].facts.attachment["cluster_vlan_id"], list(machines), cablings)


def _end_reservations(standings: list[Standing], holder: str, context: Context | None) -> None:
    """A node that may be claimed in Ironic returns once that claim is given back."""
    for standing in standings:
        standing.end_allocation()
        standing.end_hold()
    claimed = [one for one in standings if one.facts.may_be_claimed and one.hold.purpose == Purpose.NONE]
    if context:
        for standing in claimed:
            sanitizing.begin_validating(standing, holder, context)
    else:
        sanitizing.begin_operations(claimed, Job.VALIDATE)


class Fleet(Pool):
    def require_bootable(self, profile_id: str, image_id: str) -> None:
        if Profile.get_by_id(profile_id).driver == Driver.IRONIC:
            image_offers.require_deployable(Image.get_by_id(image_id))

    def reserve(self, holder: str, tenant_id: str | None, machine_ids: Sequence[str]) -> None:
        with changing(machine_ids) as standings:
            for standing in standings:
                facts = standing.facts
                is_for_its_retest = tenant_id is None and facts.retest_at is not None
                if facts.state != AVAILABLE and not is_for_its_retest:
                    raise Conflict(f"{standing} is {facts.state}, so it cannot be reserved")
                standing.take(holder, Purpose.RESERVATION)
                facts.intended_power = ON
                if standing.work and standing.work.job in (Job.STAGE, Job.WARM):
                    jobs.call_off(standing, "a cluster needs the node")
            insert_all(_allocations(holder, tenant_id, standings))

    def inspect(self, context: Context, holder: str) -> list[Failure]:
        is_reserved = (Hold.holder == holder) & (Hold.purpose == Purpose.RESERVATION)
        if Work.select().join(Hold, on=Hold.machine == Work.machine).where(is_reserved).exists():
            context.wait_for("earlier work on the nodes to stop")
        reserved = list(Machine.select(*lean_machine()).join(Hold).where(is_reserved))
        failures = claiming.claim_all(holder, [machine for machine in reserved if machine.is_in_ironic])
        machines = [machine for machine in reserved if not machine.is_in_ironic]
        statuses = dict(zip(map(str, machines), bmcs.read(machines, lambda bmc: bmc.status()), strict=True))
        for names in batches(sorted(statuses), _NODES_IN_A_TRANSACTION):
            with changing_held(holder, Purpose.RESERVATION, names=names) as standings:
                for standing in standings:
                    failure = _judge_reserved(standing, statuses[standing.machine.name])
                    if failure:
                        text = without_bmc_address(failure.text, standing.machine.bmc_address)
                        failures.append(Failure(failure.node, failure.cause, text))
        return failures

    def provision(self, context: Context, holder: str, orders: Sequence[Order], fail_fast: bool) -> list[Failure]:
        by_name = {order.name: order for order in orders}
        sha256_by_image = dict(tuples(Image.select(Image.id, Image.sha256)))
        for names in batches(following.not_begun(context, by_name), _NODES_IN_A_TRANSACTION):
            with changing_held(holder, *FOR_A_CLUSTER, names=names) as standings:
                for standing in standings:
                    _start_provisioning(standing, by_name[standing.machine.name], context, sha256_by_image)
        return following.await_jobs(context, fail_fast)

    def attach(self, context: Context, holder: str, names: Collection[str]) -> list[Failure]:
        cablings = Cablings()
        if not (cablings.is_in_use or site.settings.switch_attach_file):
            return []
        machines = {machine.name: machine for machine in self.held_machines(holder)}
        for some in batches(following.not_begun(context, names), _NODES_BOUND_IN_A_TRANSACTION):
            with changing_held(holder, Purpose.CLUSTER, names=some) as standings:
                refusals = _store_bindings(holder, standings, cablings) if cablings.is_in_use else {}
                for standing in standings:
                    if site.settings.switch_attach_file:
                        # The ports are kept, so that a detach undoes this even if the machine's settings change.
                        facts = standing.facts
                        facts.attachment = switch_variables(machines[standing.machine.name]) | facts.attachment
                        standing.set_network(Network.ATTACHING)
                    jobs.start(standing, Job.ATTACH, context)
                    if standing.machine.id in refusals and standing.work and standing.work.job == Job.ATTACH:
                        jobs.fail(standing, Stop(Cause.MISWIRED, refusals[standing.machine.id]))
        return following.await_jobs(context)

    def intend_power(self, holder: str, names: Collection[str], power: str) -> None:
        with changing_held(holder, Purpose.CLUSTER, names=names) as standings:
            for standing in standings:
                standing.facts.intended_power = power

    def power(self, context: Context, holder: str, names: Collection[str], power: str) -> list[Failure]:
        for some in batches(following.not_begun(context, names), _NODES_IN_A_TRANSACTION):
            with changing_held(holder, Purpose.CLUSTER, names=some) as standings:
                for standing in standings:
                    jobs.start(standing, Job.POWER_ON if power == ON else Job.POWER_OFF, context)
                    is_overruled = power == ON and standing.facts.intended_power == OFF
                    if is_overruled and standing.work and standing.work.job == Job.POWER_ON:
                        jobs.fail(standing, jobs.FORCED_STOP)
        return following.await_jobs(context)

    def update_firmware(self, context: Context, holder: str, names: Collection[str]) -> list[Failure]:
        return in_clusters.update_firmware(context, holder, names)

    def call_off(self, context: Context) -> None:
        following.call_off_and_await(context)

    def release(self, holder: str, names: Collection[str] | None = None, context: Context | None = None) -> None:
        with changing_held(holder, *FOR_A_CLUSTER, names=names) as standings:
            used = [standing for standing in standings if standing.hold.purpose == Purpose.CLUSTER]
            _end_reservations([one for one in standings if one.hold.purpose == Purpose.RESERVATION], holder, context)
            for standing in used:
                standing.facts.alert = None
                standing.machine.is_started_by_us = True  # Whoever started it last, it is ours to power off.
            if context:
                for standing in used:
                    sanitizing.begin_erasing(standing, holder, context)
            else:
                sanitizing.begin_operations(used, Job.RELEASE)

    def await_release(self, context: Context, holder: str) -> dict[str, str]:
        return sanitizing.await_sanitizing(context, holder)

    def read_power(self, holder: str, with_meters: bool = False) -> dict[str, PowerReading]:
        machines = [machine for machine in self.held_machines(holder) if not machine.maintenance]
        statuses = read_statuses(machines, with_meters)
        return {
            machine.name: PowerReading(status["power_state"], status.get("power_watts"), status.get("inlet_celsius"))
            for machine in machines
            if not isinstance(status := statuses[machine.id], MetalError)
        }

    def report_fault(self, holder: str, name: str, why: str) -> None:
        with changing_held(holder, *FOR_A_CLUSTER, names=[name]) as standings:
            for standing in standings:
                standing.condemn_hardware(why)

    def report_suspicion(self, holder: str, name: str, sign: str | None, between_nodes: bool = False) -> None:
        with changing_held(holder, *FOR_A_CLUSTER, names=[name]) as standings:
            for standing in standings:
                facts = standing.facts
                allocation = Allocation.get(machine=standing.machine.id, generation=standing.hold.generation)
                standing.set_suspicion(sign)
                facts.suspected_in_id = allocation.tenant_id if sign else None
                facts.needs_partner = bool(sign) and (between_nodes or facts.needs_partner)

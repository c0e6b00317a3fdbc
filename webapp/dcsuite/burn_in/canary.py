"""Moves a firmware baseline towards STABLE. The first step is a canary: one machine is updated, and then burned in.

The canary is reserved before it is flashed and stays so until it is erased, so no tenant gets firmware that is not
proved. If it fails, its release takes it back to the STABLE firmware baseline.
"""

from dataclasses import dataclass
from typing import Any

from ..clusters import lifetime, requests
from ..clusters.capacity.admission import Admission
from ..clusters.forming import membership, placement, steps
from ..clusters.lifecycle import ALLOCATING, CLUSTER, DELETING
from ..clusters.models import Cluster, NodeGroup, cluster_of
from ..core import typed_json
from ..core.database import db
from ..core.errors import Conflict, Invalid, NotFound
from ..events import recording
from ..events.kinds import Kind
from ..fleet.driver import Offer, Unit
from ..fleet.drivers import fleet
from ..fleet.firmware.models import CANARY, DEPRECATED, DRAFT, FIRMWARE_BASELINE, STABLE, FirmwareBaseline
from ..fleet.firmware.progress import has_been_changed
from ..fleet.firmware.targets import Targets, speaks_redfish
from ..fleet.lifecycle import FOR_A_CLUSTER, Disks, Purpose
from ..fleet.models import Machine, Node, Profile
from ..fleet.standing import Standing, changing_held
from ..fleet.work import following, jobs
from ..fleet.work.models import Job
from ..identity.models import User
from ..images.models import image_for_cluster
from ..operations.failures import Cause, Failure, NodesFailed
from ..operations.models import Operation
from ..operations.workflows import Context, StepKind, Workflow
from . import rollout


@dataclass(frozen=True)
class _Arguments:
    baseline_id: str
    canary_name: str


def _given(operation: Operation) -> _Arguments:
    return typed_json.load(_Arguments, operation.arguments)


def next_state(baseline: FirmwareBaseline) -> str | None:
    """A rollback goes straight to STABLE, on the evidence of its first time there."""
    if baseline.state == STABLE:
        return None
    return STABLE if baseline.was_stable or baseline.state == CANARY else CANARY


def _choose_canary(baseline: FirmwareBaseline, offers: list[Offer], key: str | None) -> Offer:
    if key is None:
        others = {other.canary_id for other in Targets().in_force}
        for offer in offers:
            if offer.machine_id not in others and speaks_redfish(Machine.get_by_id(offer.machine_id)):
                return offer
        raise Conflict(f"the profile {baseline.profile.name} has no available node with Redfish to be the canary")
    try:
        machine = Machine.find(key)
    except NotFound as error:
        raise Invalid("machine", str(error)) from None
    if not speaks_redfish(machine):
        raise Invalid("machine", f"{machine} is reached through IPMI, and firmware needs Redfish")
    for offer in offers:
        if offer.machine_id == machine.id:
            return offer
    raise Conflict(f"{machine} is not an available node of the profile {baseline.profile.name}")


def _choose_partners(profile: Profile, canary: Offer, units: list[Unit], free: list[Offer]) -> list[Offer]:
    """Return the rest of the canary's allocation unit, or else a node for the interconnect check. None is updated."""
    unit_mates = [offer for unit in units if canary in unit for offer in unit if offer != canary]
    has_pairs = Node.select().join(Machine).where(Machine.profile == profile).count() > 1
    if unit_mates or not (has_pairs and "interconnect" in profile.required_checks):
        return unit_mates
    others = [offer for offer in free if offer != canary]
    if not others:
        raise Conflict(f"{profile.name} requires the interconnect check, which takes a second available node")
    return [min(others, key=lambda offer: offer.fabric_domain != canary.fabric_domain)]


def _request_canary(user: User, baseline: FirmwareBaseline, machine_key: str | None) -> Operation:
    profile = baseline.profile
    baseline.require_no_operation()
    image = image_for_cluster(profile.image, None, "profile")
    units = fleet().offers(profile.id)
    free = [offer for unit in units for offer in unit]
    free.sort(key=lambda offer: (offer.is_warm, offer.is_busy))
    canary = _choose_canary(baseline, free, machine_key)
    partners = _choose_partners(profile, canary, units, free)
    group = NodeGroup(name="canary", profile_id=profile.id, node_count=1 + len(partners), image=image)
    cluster = requests.record_cluster(
        [group], name=f"canary of {baseline}", created_by=user, shared_storage_quota_gib=1
    )
    operation = TRY.start(cluster.id, _Arguments(baseline.id, canary.name))
    Admission(cluster).claim({group.profile: group.node_count})
    CLUSTER.move(cluster, ALLOCATING)
    placed = [placement.Placed(group, offer) for offer in (canary, *partners)]
    membership.enrol(cluster, placed, placement.choose_head(placed, 1, fleet().spare_gib))
    FirmwareBaseline.update(canary=None).where(FirmwareBaseline.canary == canary.machine_id).execute()
    baseline.change(canary=canary.machine_id, operation=operation)
    recording.record(
        Kind.ROLLOUT_STARTED,
        f"The firmware baseline {baseline} is being tried on its canary {canary.name}",
        machine=canary.name,
        operation_id=operation.id,
        details={"baseline": str(baseline)},
    )
    return operation


def promote(
    user: User, baseline: FirmwareBaseline, target: str | None, machine_key: str | None, nodes_at_once: int
) -> Operation:
    """Take the next step. With a target, no other step is taken, so a request that is repeated is refused."""
    with db.atomic():
        following_state = next_state(baseline)
        if following_state is None or baseline.state == target:
            raise Conflict(f"the firmware baseline {baseline} is {baseline.state} already", "nothing_to_do")
        if target not in (None, following_state):
            raise Conflict(
                f"the firmware baseline {baseline} is {baseline.state}, so its next step is {following_state} "
                f"and not {target}"
            )
        if following_state == CANARY:
            return _request_canary(user, baseline, machine_key)
        return rollout.make_stable(baseline, nodes_at_once)


def _update(context: Context) -> None:
    name = context.arguments(_Arguments).canary_name
    with changing_held(context.operation.subject, Purpose.RESERVATION, names=[name]) as standings:
        for standing in standings:
            if not following.has_begun(context):
                standing.owe_erase("it has been a canary")
                jobs.start(standing, Job.TRY_FIRMWARE, context)
    NodesFailed.raise_for(following.await_jobs(context))


def _can_be_undone(baseline: FirmwareBaseline, canary: Standing) -> bool:
    """Say whether the firmware baseline that the canary's release brings it to puts back all that this one changes."""
    stable = Targets().of(canary.machine)
    if stable is None or baseline.bios_settings.keys() - stable.bios_settings.keys():
        return False
    versions = {str(entry).lower() for entry in stable.entries}
    with_files = {entry.component.lower() for entry in stable.entries if entry.sha256}
    flashed = [entry for entry in baseline.entries if entry.sha256 and str(entry).lower() not in versions]
    return all(entry.component.lower() in with_files for entry in flashed)


def _record_verdict(context: Context) -> None:
    operation = context.operation
    arguments = context.arguments(_Arguments)
    fleet().call_off(context)
    with db.atomic():
        cluster = cluster_of(context)
        if cluster.state == DELETING:
            return
        baseline = FirmwareBaseline.find(arguments.baseline_id)
        with changing_held(cluster.id, *FOR_A_CLUSTER, names=[arguments.canary_name]) as standings:
            for standing in standings:
                if standing.facts.disks == Disks.DIRTY and standing.facts.erase_due_at:
                    standing.take(cluster.id, Purpose.CLUSTER)  # so that its release erases it
                if (
                    operation.reason
                    and has_been_changed(standing, operation)
                    and not _can_be_undone(baseline, standing)
                ):
                    standing.condemn_hardware(
                        f"it was the canary of the firmware baseline {baseline}, which has not passed, and no STABLE "
                        "one can undo that"
                    )
        CLUSTER.move(cluster, DELETING)


def _promote(context: Context) -> None:
    arguments = context.arguments(_Arguments)
    why = context.operation.result_part("quarantined").get(arguments.canary_name)
    if why:
        raise NodesFailed([Failure(arguments.canary_name, Cause.TASK_FAILED, why)])
    with db.atomic():
        context.stop_if_cancelled()
        baseline = FirmwareBaseline.find(arguments.baseline_id)
        if baseline.state in (DRAFT, DEPRECATED):
            FIRMWARE_BASELINE.move(baseline, CANARY)
            recording.record(
                Kind.BASELINE_PROMOTED,
                f"The firmware baseline {baseline} has passed its burn-in on {arguments.canary_name}",
                machine=arguments.canary_name,
                details={"baseline": str(baseline), "state": CANARY},
            )


def _preview(operation: Operation) -> dict[str, Any]:
    names = [member.name for member in Cluster.get_by_id(operation.subject).members()]
    return {"nodes": names, "warning": f"{_given(operation).canary_name} is flashed, burned in and erased"}


_BEFORE_THE_IMAGE = steps.BOOT[:2]  # the last of these proves that the nodes have rested
_END = [StepKind("record_the_verdict", "Record the verdict", _record_verdict), *lifetime.END]
TRY = Workflow(
    "try_baseline",
    [
        *_BEFORE_THE_IMAGE,
        StepKind("update_the_canary", "Update the canary", _update),
        *steps.BOOT[len(_BEFORE_THE_IMAGE) :],
        *steps.JOIN,
        *_END,
        StepKind("promote_the_baseline", "Promote the firmware baseline", _promote),
    ],
    _END,
    _preview,
)

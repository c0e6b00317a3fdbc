"""Jobs, their phases, and the rows that record them."""

from dataclasses import dataclass
from enum import StrEnum

import peewee

from ...core.database import EnumField, Record, Table, UtcField, now
from ...operations.lanes import Lane, Priority
from ..models import Machine


class Job(StrEnum):
    RELEASE = "release"  # erase, validate and stage
    ONBOARD = "onboard"
    LAST_ERASE = "last_erase"  # before decommissioning
    VALIDATE = "validate"
    INSPECT = "inspect"  # read the hardware, for its operation to judge
    STAGE = "stage"
    WARM = "warm"  # boot the staged image, check the machine, and leave it running
    PROVISION = "provision"
    ATTACH = "attach"
    DETACH = "detach"
    POWER_ON = "power_on"  # a cluster's node, from its disk
    POWER_OFF = "power_off"  # a cluster's node, after asking it to shut down
    SET_POWER = "power"  # as an operator asks
    FORCED_STOP = "forced_stop"
    TRY_FIRMWARE = "try_firmware"  # on a canary, which is reserved for its burn-in
    UPDATE_FIRMWARE = "update_firmware"  # on a cluster's node, which then starts from its disk again


class Phase(StrEnum):
    FENCE = "fence"  # cut the power
    PARK = "park"  # our drivers take its ports out of its cluster's segments
    BIND = "bind"  # they put them in
    DETACH = "detach"  # these two are the operator's own playbooks
    ATTACH = "attach"
    SWITCH_POWER = "switch_power"
    FIRMWARE = "firmware"  # bring it to its firmware baseline
    AWAIT_FLASH = "await_flash"  # the job has failed or has taken another's place, and first a flash must end
    RECHECK_FIRMWARE = "recheck_firmware"  # a BMC learns only during a boot what was changed from the host
    START = "start"  # the job's playbook, up to its first boot
    # The playbook goes on at its own phase of the same name, once the machine answers.
    AWAIT_STAGED_SYSTEM = "await_staged_system"
    AWAIT_SERVICE_IMAGE = "await_service_image"
    AWAIT_INSTALLED_SYSTEM = "await_installed_system"
    AWAIT_SPARE = "await_spare"
    PUT_DOWN = "put_down"  # the job has failed or was called off; power off what it started
    # For a machine that Ironic manages.
    IRONIC_DEPLOY = "ironic_deploy"
    IRONIC_BOOT = "ironic_boot"  # the deployed system does not answer yet
    IRONIC_POWER = "ironic_power"
    IRONIC_FENCE = "ironic_fence"
    IRONIC_CLEAN = "ironic_clean"  # undeploy it, and have it cleaned
    IRONIC_PROOF = "ironic_proof"  # read whether it has been cleaned, and give our claim back


# In their order.
BOOTING = (Phase.AWAIT_SPARE, Phase.AWAIT_STAGED_SYSTEM, Phase.AWAIT_SERVICE_IMAGE, Phase.AWAIT_INSTALLED_SYSTEM)
BY_OUR_DRIVERS = (Phase.BIND, Phase.PARK)
BY_THE_OPERATORS_PLAYBOOKS = (Phase.ATTACH, Phase.DETACH)
# These are short visits to the BMC, with no playbook.
FOR_FIRMWARE = (Phase.FIRMWARE, Phase.AWAIT_FLASH, Phase.RECHECK_FIRMWARE)
# And these are short visits to Ironic.
IN_IRONIC = (
    *(Phase.IRONIC_DEPLOY, Phase.IRONIC_BOOT, Phase.IRONIC_POWER),
    *(Phase.IRONIC_FENCE, Phase.IRONIC_CLEAN, Phase.IRONIC_PROOF),
)


@dataclass(frozen=True)
class JobKind:
    playbook: str  # for the phases START and SWITCH_POWER, and those that follow a boot
    route: tuple[Phase, ...]  # a phase that has nothing to do for a machine is left out
    priority: Priority


_CLEANING = (Phase.FENCE, Phase.PARK, Phase.DETACH, Phase.START)
# The firmware is put right before the erase, so that nothing which a tenant left has a part in the erase's boot.
_RELEASE = (Phase.FENCE, Phase.PARK, Phase.DETACH, Phase.FIRMWARE, Phase.START, Phase.RECHECK_FIRMWARE)
_VISIT = (Phase.FENCE, Phase.START)
_POWER = (Phase.SWITCH_POWER,)
JOBS = {
    Job.RELEASE: JobKind("release", _RELEASE, Priority.RELEASE),
    Job.ONBOARD: JobKind("onboard", _CLEANING, Priority.BACKGROUND),
    Job.LAST_ERASE: JobKind("release", _CLEANING, Priority.BACKGROUND),
    Job.VALIDATE: JobKind("validate", _VISIT, Priority.BACKGROUND),
    Job.INSPECT: JobKind("inspect", (Phase.FENCE, Phase.PARK, Phase.DETACH, Phase.START), Priority.BACKGROUND),
    Job.STAGE: JobKind("stage", _VISIT, Priority.BACKGROUND),
    Job.WARM: JobKind("warm", (Phase.START,), Priority.BACKGROUND),
    Job.PROVISION: JobKind("provision", (Phase.START,), Priority.ASKED_FOR),
    Job.ATTACH: JobKind("", (Phase.BIND, Phase.ATTACH), Priority.ASKED_FOR),
    Job.DETACH: JobKind("", (Phase.PARK, Phase.DETACH), Priority.ASKED_FOR),
    Job.POWER_ON: JobKind("power_on", _POWER, Priority.ASKED_FOR),
    Job.POWER_OFF: JobKind("power_off", _POWER, Priority.ASKED_FOR),
    Job.SET_POWER: JobKind("power", _POWER, Priority.ASKED_FOR),
    Job.FORCED_STOP: JobKind("power", _POWER, Priority.RELEASE),
    Job.TRY_FIRMWARE: JobKind("", (Phase.FENCE, Phase.FIRMWARE), Priority.ASKED_FOR),
    Job.UPDATE_FIRMWARE: JobKind("power_on", (Phase.FIRMWARE, Phase.FENCE, *_POWER), Priority.ASKED_FOR),
}
# Attaching and detaching are the same for a machine that Ironic manages. The other jobs are refused for it.
_IRONIC_ROUTES = {
    Job.RELEASE: (Phase.IRONIC_FENCE, Phase.PARK, Phase.DETACH, Phase.IRONIC_CLEAN),
    Job.VALIDATE: (Phase.IRONIC_PROOF,),
    Job.PROVISION: (Phase.IRONIC_DEPLOY, Phase.IRONIC_BOOT),
    Job.POWER_ON: (Phase.IRONIC_POWER,),
    Job.POWER_OFF: (Phase.IRONIC_POWER,),
    Job.SET_POWER: (Phase.IRONIC_POWER,),
    Job.FORCED_STOP: (Phase.IRONIC_POWER,),
}
# These boot the service image and leave the machine off.
SERVICE_JOBS = (Job.RELEASE, Job.ONBOARD, Job.LAST_ERASE, Job.VALIDATE, Job.INSPECT, Job.STAGE)


def route_of(job: Job, machine: Machine) -> tuple[Phase, ...]:
    return _IRONIC_ROUTES[job] if machine.is_in_ironic and job in _IRONIC_ROUTES else JOBS[job].route


def lane_of(job: Job, phase: Phase) -> Lane:
    if phase in IN_IRONIC:
        return Lane.IRONIC
    if phase in FOR_FIRMWARE:
        return Lane.FIRMWARE
    if phase in (Phase.FENCE, Phase.PUT_DOWN) or job == Job.FORCED_STOP:
        return Lane.FENCING
    if phase in (*BY_OUR_DRIVERS, *BY_THE_OPERATORS_PLAYBOOKS):
        return Lane.SWITCHES
    if phase == Phase.SWITCH_POWER:
        return Lane.POWER
    if phase == Phase.AWAIT_SPARE:
        return Lane.ERASING
    if phase == Phase.AWAIT_SERVICE_IMAGE:
        return Lane.WRITING if job == Job.PROVISION else Lane.ERASING
    return Lane.BOOTING


@dataclass(frozen=True)
class Orders:
    """What a job needs to know beyond the machine's own settings."""

    # Provisioning. The keys are named as secrets of the holder.
    image_id: str | None = None
    admin_key_name: str | None = None
    host_key_name: str | None = None
    staged_sha256: str | None = None  # the disk holds this image already
    is_warm: bool = False  # and runs it
    is_first_system: bool = False  # the machine comes from the pool, so its disks hold nothing of a tenant's
    # An operator's power command, as the module bmc_power takes it.
    power_state: str | None = None
    graceful: bool = False
    interrupt_flash: bool = False


class Shard(Record):
    """One playbook run for some machines that are in the same phase of the same job."""

    job = EnumField(Job)
    phase = EnumField(Phase)
    began_at = UtcField(null=True)  # if it is set when a worker takes the shard, an earlier attempt was cut short

    @property
    def lane(self) -> Lane:
        return lane_of(Job(self.job), Phase(self.phase))


class Work(Table):
    machine = peewee.ForeignKeyField(Machine, primary_key=True)
    job = EnumField(Job)
    phase = EnumField(Phase)
    generation = peewee.IntegerField()  # of the hold that it is for
    orders = peewee.JSONField(default=dict)
    # Where its progress is shown.
    operation_id = peewee.TextField(index=True)
    step_id = peewee.IntegerField(index=True)
    tenant_id = peewee.TextField(null=True)  # whose operation that is

    due_at = UtcField(default=now)
    shard_id = peewee.TextField(null=True, index=True)
    is_called_off = peewee.BooleanField(default=False)  # its shard is still doing something that is no longer wanted
    ssh_answers = peewee.BooleanField(default=False)  # while it boots
    has_booted = peewee.BooleanField(default=False)  # this job has powered the machine on
    is_staged = peewee.BooleanField(default=False)  # its disk holds the ordered image, and gets one try
    # What the node's facts get if the job succeeds. A machine that is onboarded for the first time has none before.
    staging_image_id = peewee.TextField(null=True)
    last_reset_time = peewee.TextField(null=True)
    is_flashing = peewee.BooleanField(default=False)  # so its power must not be cut
    firmware_progress = peewee.JSONField(null=True)  # once a phase for firmware has looked at it
    ironic_progress = peewee.JSONField(null=True)  # of the current phase
    # Why the job ends, while it has something left to do first, such as the phase PUT_DOWN.
    failure_cause = peewee.TextField(null=True)
    failure_text = peewee.TextField(null=True)

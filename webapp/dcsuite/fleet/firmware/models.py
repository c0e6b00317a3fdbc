"""Firmware baselines with their lifecycle, flashes, and what is known of each machine's firmware."""

import secrets
from dataclasses import dataclass

import peewee

from ...core import typed_json
from ...core.database import Record, Table, UtcField, now
from ...core.errors import Busy, NotFound
from ...core.lifecycle import Lifecycle
from ...operations.models import Operation, open_operations
from ..models import Machine, Profile

DRAFT = "DRAFT"  # not yet proved on a machine
CANARY = "CANARY"  # one machine has it, and has passed a burn-in
STABLE = "STABLE"  # what the profile's machines are brought to; one for each profile
DEPRECATED = "DEPRECATED"  # no machine gets it
FIRMWARE_BASELINE = Lifecycle(
    "firmware baseline",
    {DRAFT: {CANARY, DEPRECATED}, CANARY: {STABLE, DEPRECATED}, STABLE: {DEPRECATED}, DEPRECATED: {STABLE, CANARY}},
)


@dataclass(frozen=True)
class Firmware:
    """One entry of a firmware baseline. Without a file, the version is only compared."""

    component: str  # as the module bmc_firmware takes it
    version: str
    sha256: str | None = None
    file_name: str | None = None

    def __str__(self) -> str:
        return f"{self.component} {self.version}"


class FirmwareBaseline(Record):
    profile = peewee.ForeignKeyField(Profile)
    profile_id: str
    version = peewee.TextField()
    state = peewee.TextField(default=DRAFT)
    was_stable = peewee.BooleanField(default=False)  # so it can be rolled back to
    firmware = peewee.JSONField(default=list)  # in the order in which it is flashed
    bios_settings = peewee.JSONField(default=dict)
    captured_from = peewee.TextField(null=True)  # the machine's name
    canary = peewee.ForeignKeyField(Machine, null=True)  # until it is STABLE or DEPRECATED
    canary_id: str | None
    operation = peewee.ForeignKeyField(Operation, null=True)  # its latest canary or rollout
    operation_id: str | None
    # While it is stopped, it goes to no machine that does not have it yet.
    stopped_at = UtcField(null=True)
    stopped_reason = peewee.TextField(null=True)

    class Meta:
        indexes = ((("profile", "version"), True),)

    def __str__(self) -> str:
        return f"{self.profile.name}/{self.version}"

    @property
    def entries(self) -> list[Firmware]:
        return [typed_json.load(Firmware, entry) for entry in self.firmware]

    @property
    def open_operation(self) -> Operation | None:
        operation: Operation | None = open_operations().where(Operation.id == self.operation_id).first()
        return operation

    def require_no_operation(self) -> None:
        operation = self.open_operation
        if operation:
            raise Busy(f"the operation {operation.id} is using the firmware baseline {self}; wait for it, or cancel it")


def find_baseline(profile: str, version: str) -> FirmwareBaseline:
    of_the_profile = FirmwareBaseline.select().join(Profile).where((Profile.name == profile) | (Profile.id == profile))
    baseline: FirmwareBaseline | None = of_the_profile.where(FirmwareBaseline.version == version).first()
    if baseline is None:
        raise NotFound(f"there is no firmware baseline {profile}/{version}")
    return baseline


class MachineFirmware(Table):
    machine = peewee.ForeignKeyField(Machine, primary_key=True)
    # The firmware baseline with which it was last found to work.
    baseline = peewee.ForeignKeyField(FirmwareBaseline, null=True, backref="+")
    baseline_id: str | None
    # The latest reading.
    compared_with = peewee.ForeignKeyField(FirmwareBaseline, null=True, backref="+")
    compared_with_id: str | None
    read_at = UtcField(null=True)
    differences = peewee.JSONField(default=list)
    differs = peewee.BooleanField(default=False)
    error = peewee.TextField(null=True)  # why nothing could be read


class Flash(Table):
    """A file that may have been sent to a machine's BMC, and whose version has not been read back."""

    machine = peewee.ForeignKeyField(Machine, primary_key=True)
    component = peewee.TextField()
    version = peewee.TextField()
    sha256 = peewee.TextField()
    file_name = peewee.TextField()
    token = peewee.TextField(unique=True, default=lambda: secrets.token_hex(16))  # in the file's URL
    ticket = peewee.JSONField()  # by which the BMC client follows it
    deadline = UtcField()
    failure = peewee.TextField(null=True)  # then it waits for an operator

    @property
    def entry(self) -> Firmware:
        return Firmware(self.component, self.version, self.sha256, self.file_name)


def fail_flash_if_overdue(machine_id: str, why: str) -> bool:
    """For a flash that no visit can follow. Return whether it is no longer to be waited for."""
    flash = Flash.get_or_none(machine=machine_id)
    if flash and flash.failure is None and now() > flash.deadline:
        flash.change(failure=f"the flash of {flash.entry} could not be followed: {why}")
    return flash is None or flash.failure is not None


def allow_another_flash(machine_id: str) -> None:
    """Forget a flash that has failed, for an operator who sends the machine on its way back."""
    Flash.delete().where(Flash.machine == machine_id, Flash.failure.is_null(False)).execute()


def forget_firmware(machine_id: str) -> None:
    """Forget what was known of a machine that has been onboarded anew, since its board may be another."""
    Flash.delete().where(Flash.machine == machine_id).execute()
    MachineFirmware.delete().where(MachineFirmware.machine == machine_id).execute()

"""Which firmware baseline each machine is to have."""

from functools import cached_property

from ...core.database import tuples
from ...operations.models import OPEN, Operation
from ..models import Machine
from .models import CANARY, STABLE, FirmwareBaseline, Flash, MachineFirmware


def speaks_redfish(machine: Machine) -> bool:
    """A machine that Ironic manages has no address of a BMC."""
    return bool(machine.bmc_address) and not machine.bmc_address.startswith("ipmi:")


class Targets:
    """Answers for any number of machines with a few queries, and with none until it is asked."""

    @cached_property
    def in_force(self) -> list[FirmwareBaseline]:
        """The STABLE ones, and those that have a canary which has passed or is being tried."""
        going_well = Operation.select(Operation.id).where(Operation.status.in_(OPEN), Operation.reason.is_null())
        is_being_tried = FirmwareBaseline.canary.is_null(False) & FirmwareBaseline.operation.in_(going_well)
        found = FirmwareBaseline.select().where(FirmwareBaseline.state.in_((CANARY, STABLE)) | is_being_tried)
        return list(found.order_by(FirmwareBaseline.created_at.desc()))

    @cached_property
    def _last_that_worked(self) -> dict[str, FirmwareBaseline]:
        once_stable = {one.id: one for one in FirmwareBaseline.select().where(FirmwareBaseline.was_stable)}
        rows = MachineFirmware.select(MachineFirmware.machine, MachineFirmware.baseline)
        known = tuples(rows.where(MachineFirmware.baseline.in_(list(once_stable))))
        return {machine_id: once_stable[baseline_id] for machine_id, baseline_id in known}

    @cached_property
    def _with_a_flash(self) -> set[str]:
        return {machine_id for (machine_id,) in tuples(Flash.select(Flash.machine))}

    def has_work_for(self, machine: Machine) -> bool:
        """Say whether the machine is to be brought to a firmware baseline, or has a flash that has not read back."""
        return self.of(machine) is not None or machine.id in self._with_a_flash

    def wanted_for(self, machine: Machine) -> FirmwareBaseline | None:
        """Return the one with which the machine is compared: its profile's STABLE one, unless it is a canary."""
        of_its_profile = [baseline for baseline in self.in_force if baseline.profile_id == machine.profile_id]
        as_canary = [baseline for baseline in of_its_profile if baseline.canary_id == machine.id]
        stable = [baseline for baseline in of_its_profile if baseline.state == STABLE]
        return next(iter(as_canary + stable), None)

    def of(self, machine: Machine) -> FirmwareBaseline | None:
        """Return the one to which the machine is brought. While a rollout is stopped, each keeps its own."""
        wanted = self.wanted_for(machine)
        if wanted is None or not speaks_redfish(machine):
            return None
        if wanted.state != STABLE or wanted.stopped_at is None:
            return wanted
        kept = self._last_that_worked.get(machine.id)
        return kept if kept and kept.profile_id == machine.profile_id else None

"""What an answer says of a BMC password that a request has only stored."""

from typing import Any

from marshmallow import Schema, fields

from ..fleet.bmc_security.stored import try_passwords
from ..fleet.models import Machine
from ..fleet.registry import Imported
from .guard import note
from .machine_schema import MachineSchema


class PasswordTrialSchema(Schema):
    works = fields.Boolean(allow_none=True, metadata={"description": "Null if the BMC did not tell."})
    detail = fields.String()


class CorrectedMachineSchema(MachineSchema):
    bmc_password_trial = fields.Nested(
        PasswordTrialSchema, dump_only=True, metadata={"description": "Only if the request gave a password."}
    )


def with_trial(machine: Machine, body: dict[str, Any]) -> Any:
    """Return the machine as `CorrectedMachineSchema` shows it. Call it after the transaction that has changed it."""
    if "bmc_password" not in body:
        return machine.fresh()
    trial = try_passwords([machine.name])[machine.name]
    note(bmc_password_works=trial.works)
    shown: Any = machine.fresh()
    shown.bmc_password_trial = trial
    return shown


def trials_of(imported: Imported) -> dict[str, Any]:
    """Try the passwords that an import has changed, and return the trials by name."""
    return try_passwords([name for name, correction in imported.updated.items() if "bmc_password" in correction.new])

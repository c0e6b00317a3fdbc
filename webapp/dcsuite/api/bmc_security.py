"""The passwords of BMCs, and their hosts' ways into them."""

from typing import Any

from marshmallow import Schema, fields, validate

from ansible_collections.dcsuite.metal.plugins.module_utils.bmc.host_access import State
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..fleet.bmc_security import host_access, recovery, rotation, shared, stored
from ..fleet.models import Machine
from ..fleet.selection import Outcome, Report
from .fields import choice_shown, matching, one_of
from .guard import note
from .routing import Routes
from .selection import SelectionSchema, for_many

routes = Routes("bmc_security", __name__, url_prefix="/v1/machines")


class RotationSchema(SelectionSchema):
    password = matching(
        r"[!-~]{8,64}",
        "8 to 64 printable ASCII characters, without spaces",
        load_only=True,
        metadata={"description": "For all these BMCs. Without it, each gets a generated one of its own."},
    )


class RecoverySchema(SelectionSchema):
    rotations = fields.Integer(
        strict=True,
        load_default=1,
        validate=validate.Range(1, 1000),
        metadata={"description": "How many generated passwords each of these BMCs has had since the backup."},
    )


class HostAccessSchema(SelectionSchema):
    access = one_of(["closed", "open"], required=True, metadata={"description": "What the hosts' ways in are to be."})


class WaySchema(Schema):
    name = fields.String()
    state = choice_shown(State)
    why = fields.String(allow_none=True, metadata={"description": "It is not as was asked for."})


class BmcAccessSchema(Schema):
    password_rotated_at = fields.DateTime(attribute="rotated_at", allow_none=True)
    password_is_in_doubt = fields.Boolean(
        attribute="is_in_doubt", metadata={"description": "The BMC was sent a new one, and may or may not have it."}
    )
    ways = fields.List(
        fields.Nested(WaySchema), allow_none=True, metadata={"description": "As they were when they were last set."}
    )
    ways_read_at = fields.DateTime(allow_none=True)


class RevealedSchema(Schema):
    username = fields.String()
    password = fields.String(allow_none=True, metadata={"description": "The latest generated one that the BMC took."})
    is_stored = fields.Boolean(metadata={"description": "False if an operator has stored another since."})
    new_password = fields.String(allow_none=True, metadata={"description": "While it is in doubt which the BMC has."})


@for_many(routes, "/rotate-passwords", "baremetal:write", RotationSchema)
def rotate_passwords(body: dict[str, Any], report: Report) -> str | None:
    """Change the passwords on the machines' BMCs, and store them"""
    note(generated="password" not in body)
    operation = rotation.request_rotation(report, body.get("password"))
    return operation.id if operation else None


def _recover(body: dict[str, Any], lines: list[dict[str, Any]]) -> None:
    accepted = [line for line in lines if line["outcome"] == Outcome.DONE]
    outcomes = recovery.recover([line["id"] for line in accepted], body["rotations"])
    for line in accepted:
        outcome = outcomes.get(line["id"], MetalError("it was decommissioned meanwhile"))
        if isinstance(outcome, MetalError):
            line.update(outcome=Outcome.REFUSED, detail=str(outcome), code="conflict")
        elif outcome:
            line.update(detail="its BMC's password is recovered")
        else:
            line.update(outcome=Outcome.UNCHANGED, detail="its BMC accepts the stored password")


@for_many(routes, "/recover-passwords", "baremetal:write", RecoverySchema, during_a_pause=True, afterwards=_recover)
def recover_passwords(body: dict[str, Any], report: Report) -> None:
    """After a restore, work out the passwords that were generated since the backup, and store those that work"""
    note(rotations=body["rotations"])
    shared.refuse_those_without_a_bmc(report)


@for_many(routes, "/host-access", "baremetal:write", HostAccessSchema)
def set_host_access(body: dict[str, Any], report: Report) -> str | None:
    """Close or open the hosts' ways into their BMCs. The operation's result says what became of each way"""
    note(access=body["access"])
    operation = host_access.request_host_access(report, closed=body["access"] == "closed")
    return operation.id if operation else None


@routes.on("GET", "/<machine_id>/bmc-access", "baremetal:read")
@routes.response(200, BmcAccessSchema)
def get_bmc_access(machine_id: str) -> Any:
    """Show when a BMC's password was rotated, and which of its host's ways in are closed"""
    return stored.security_of(Machine.find(machine_id))


@routes.on("POST", "/<machine_id>/reveal-password", "baremetal:write")
@routes.response(200, RevealedSchema)
def reveal_password(machine_id: str) -> Any:
    """Show a BMC password that a rotation has generated. The audit says who asked"""
    machine = Machine.find(machine_id)
    note(name=machine.name)
    return stored.reveal(machine), 200, {"Cache-Control": "no-store"}

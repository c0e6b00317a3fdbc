"""Board and disk swaps."""

from typing import Any

from flask import jsonify
from marshmallow import ValidationError, fields, validates_schema

from ..burn_in.swap import request_swap, require_swappable
from ..core.database import db
from ..fleet.models import Machine
from ..fleet.swaps.parts import Part
from ..fleet.swaps.sighting import BOARD_SETTINGS, Swap, sight
from ..operations import pause
from . import receipts, versions
from .fields import AcceptedSchema, label, one_of, several
from .guard import caller, note
from .machine_schema import MachineSchema
from .routing import Routes
from .selection import Json
from .slow import OptionsSchema, PlanSchema, plan_of

routes = Routes("swaps", __name__, url_prefix="/v1/machines")
_OF_A_BOARD = (*BOARD_SETTINGS, "bmc_password")
_MAX_DISKS = 64


class SwapSchema(MachineSchema):
    """The machine's settings are for a new board. What is not given is read from its BMC, or stays as it is."""

    class Meta:
        fields = ("part", "ticket", "old_disks", "erase_disks", *_OF_A_BOARD)

    part = one_of([part.value for part in Part], required=True, metadata={"description": "What was replaced."})
    ticket = label(metadata={"description": "Its number at the vendor, or in your own system."})
    old_disks = several(
        label(),
        _MAX_DISKS,
        metadata={"description": "The serials of the disks that were taken out. A disk swap is by default of one."},
    )
    erase_disks = fields.Boolean(
        required=True,
        truthy={True},
        falsy=set(),
        error_messages=dict.fromkeys(("required", "invalid"), "must be true, because a swap erases every local disk"),
    )

    @validates_schema
    def only_a_board_has_settings(self, body: Json, **_: Any) -> None:
        for name in sorted(body.keys() & _OF_A_BOARD) if body["part"] == Part.DISK else ():
            raise ValidationError("changes only with the board", name)


def _earlier_answer(key: str | None) -> Any:
    receipt = receipts.earlier(key) if key else None
    return receipt and (jsonify(receipt.answer), 202)


@routes.on("POST", "/<machine_id>/swap", "baremetal:write", OptionsSchema, is_conditional=True)
@routes.arguments(receipts.KeySchema, location="headers")
@routes.arguments(SwapSchema(partial=_OF_A_BOARD))
@routes.alt_response(200, schema=PlanSchema, description="A dry run, with the old and new parts", success=True)
@routes.response(202, AcceptedSchema)
def swap_part(options: Json, headers: Json, body: Json, machine_id: str) -> Any:
    """Record a new board or disk, then erase the node, validate it and burn it in"""
    settings = {name: body[name] for name in BOARD_SETTINGS if name in body}
    swap = Swap(Part(body["part"]), body.get("ticket"), body.get("old_disks", []), settings, body.get("bmc_password"))
    note(part=swap.part, ticket=swap.ticket, old_disks=swap.old_disks)
    key = None if options["dry_run"] else headers.get("key")
    with db.atomic():
        if answer := _earlier_answer(key):
            return answer
        pause.refuse()
        machine = Machine.find(machine_id)
        require_swappable(machine)
    sighted = sight(machine, swap)  # which takes long, so no lock is held
    with db.atomic() as transaction:
        if answer := _earlier_answer(key):
            return answer
        pause.refuse()
        operation = request_swap(machine, swap, sighted, str(caller().user))
        plan = plan_of(operation.id)
        plan["version"] = versions.version_of(plan["changes"], plan["warning"])
        versions.require_version(plan["version"], "what the machine shows")
        if options["dry_run"]:
            transaction.rollback()
            return jsonify(dry_run=True, plan=plan)
        note(changes={change.what: {"old": change.old, "new": change.new} for change in sighted.changes})
        answer = {"operation_id": operation.id}
        if key:
            receipts.keep(key, answer)
        return answer

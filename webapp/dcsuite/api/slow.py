"""What every route that starts an operation does alike: one transaction, Idempotency-Key and dry_run."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Response, jsonify
from marshmallow import Schema, fields

from ..core.database import db
from ..operations import pause
from ..operations.models import Operation
from ..operations.workflows import WORKFLOWS
from . import outlines, receipts


class OptionsSchema(Schema):
    dry_run = fields.Boolean(load_default=False, metadata={"description": "Return the plan, and change nothing."})


class PlanSchema(Schema):
    dry_run = fields.Boolean()
    plan = fields.Dict(
        metadata={"description": "The kind and the steps, and where known the nodes, a warning or a problem."}
    )


def plan_of(operation_id: str) -> dict[str, Any]:
    operation = Operation.get_by_id(operation_id)
    workflow = WORKFLOWS[operation.kind]
    titles = [step_kind.title for step_kind in workflow.steps_of(operation)]
    preview = outlines.preview_for_the_caller(operation, workflow.preview(operation))
    return {"kind": workflow.kind, "steps": titles, **preview}


def accepting(view: Callable[..., Response], plans_itself: bool, during_a_pause: bool) -> Callable[..., Any]:
    """A dry run accepts the request for real, reads the plan, and rolls all back.

    A view that `plans_itself` needs an operation for its plan, and is told of a dry run instead.
    """

    @wraps(view)
    def accept(options: dict[str, Any], headers: dict[str, str], *body: Any, **path: Any) -> Any:
        is_dry = options["dry_run"] and not plans_itself
        key = None if is_dry else headers.get("key")
        with db.atomic() as transaction:
            receipt = receipts.earlier(key) if key else None
            if receipt:
                return jsonify(receipt.answer), 202
            if not during_a_pause:
                pause.refuse()
            own_options = {name: value for name, value in options.items() if plans_itself or name != "dry_run"}
            response = view(*body, **path, **own_options)
            if is_dry:
                plan = plan_of(response.get_json()["operation_id"])
                transaction.rollback()
                return jsonify(dry_run=True, plan=plan)
            if key:
                receipts.keep(key, response.get_json())
            return response

    return accept

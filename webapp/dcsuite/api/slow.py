"""What every route that starts an operation does alike: one transaction, Idempotency-Key and dry_run."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from flask import Response, g, jsonify, request
from marshmallow import Schema, fields

from ..core.database import db, now
from ..core.errors import Conflict
from ..operations import pause
from ..operations.models import Operation, Receipt
from ..operations.workflows import WORKFLOWS
from .fields import matching

KEPT = timedelta(days=1)


class KeySchema(Schema):
    key = matching(
        r"[ -~]{0,255}",
        "up to 255 printable ASCII characters",
        data_key="Idempotency-Key",
        metadata={"description": "For a day, the same request with the same key gets the first answer."},
    )


class OptionsSchema(Schema):
    dry_run = fields.Boolean(load_default=False, metadata={"description": "Return the plan, and change nothing."})


class PlanSchema(Schema):
    dry_run = fields.Boolean()
    plan = fields.Dict(metadata={"description": "The kind and the steps, and the nodes or a problem where known."})


def _plan(operation_id: str) -> dict[str, Any]:
    operation = Operation.get_by_id(operation_id)
    workflow = WORKFLOWS[operation.kind]
    titles = [step_kind.title for step_kind in workflow.steps_of(operation)]
    return {"kind": workflow.kind, "steps": titles, **workflow.preview(operation)}


def _once(key: str, digest: str, accept: Callable[[], Response]) -> Any:
    Receipt.delete().where(Receipt.created_at < now() - KEPT).execute()
    key = f"{g.caller.user.id} {key}"
    receipt = Receipt.get_or_none(key=key) or Receipt.create(key=key, request_digest=digest, answer=accept().json)
    if receipt.request_digest != digest:
        raise Conflict("this Idempotency-Key was used for a different request")
    return jsonify(receipt.answer), 202


def accepting(view: Callable[..., Response], plans_itself: bool, during_a_pause: bool) -> Callable[..., Any]:
    """A dry run accepts the request for real, reads the plan, and rolls all back.

    A view that `plans_itself` needs an operation for its plan, and is told of a dry run instead.
    """

    @wraps(view)
    def accept(options: dict[str, bool], headers: dict[str, str], **path: Any) -> Any:
        # The body is read first, so that a slow client does not hold the write lock.
        digest = hashlib.sha256(f"{request.method} {request.full_path} ".encode() + request.get_data()).hexdigest()
        with db.atomic() as transaction:
            if not during_a_pause:
                pause.refuse()
            if options["dry_run"] and not plans_itself:
                plan = _plan(view(**path).get_json()["operation_id"])
                transaction.rollback()
                return jsonify(dry_run=True, plan=plan)
            given = path | (options if plans_itself else {})
            key = headers.get("key")
            if key:
                return _once(key, digest, lambda: view(**given))
            return view(**given)

    return accept

"""The one place where a failure becomes a status, a code and a message."""

import logging

from flask import g, request
from flask_smorest import Api
from marshmallow import Schema, ValidationError, fields
from werkzeug.exceptions import HTTPException

from ..core import database, errors

Answer = tuple[dict[str, str], int, dict[str, str]]

_STATUSES = {
    "invalid": 400,
    "not_granted": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "busy": 409,
    "over_quota": 409,
    "insufficient_capacity": 409,
    "storage_full": 409,
    "nothing_to_do": 409,
    "paused": 409,
    "suspended": 409,
    "archived": 409,
    "month_closed": 409,
    "key_reused": 409,
    "outcome_unknown": 409,
    "stale": 412,
    "too_large": 413,
    "too_many": 429,
    "internal": 500,
    "unavailable": 503,
}


class ErrorSchema(Schema):
    error = fields.String(metadata={"description": "What happened and what to do."})
    code = fields.String(metadata={"enum": list(_STATUSES), "description": "For programs. More may be added."})


class ApiWithOurErrors(Api):
    ERROR_SCHEMA = ErrorSchema

    def handle_http_exception(self, error: HTTPException) -> Answer:
        return answer(error)


def _answer_for_http(error: HTTPException) -> Answer:
    """These come from Flask itself, such as for a path that does not exist."""
    status = error.code or 500
    usual_code = "invalid" if status < 500 else "internal"
    code = next((code for code, its_status in _STATUSES.items() if its_status == status), usual_code)
    text = f"the body is larger than {request.max_content_length} bytes" if status == 413 else str(error.description)
    headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
    return {"error": text, "code": code}, status, headers


def _as_ours(error: Exception) -> errors.DcsError:
    if isinstance(error, ValidationError):
        return errors.Invalid.of(list(errors.flatten(error.messages)))
    if isinstance(error, database.GONE):
        return errors.Unavailable("the database does not answer, or its disk is full; try again")
    if isinstance(error, errors.DcsError) and error.code != "internal":
        return error
    logging.getLogger(__name__).error("the request failed", exc_info=error)
    return errors.DcsError("internal error; see the server's log")


def answer(error: Exception) -> Answer:
    g.error = error
    if isinstance(error, HTTPException):
        return _answer_for_http(error)
    ours = _as_ours(error)
    headers = {}
    if isinstance(ours, errors.TooMany):
        headers["Retry-After"] = str(ours.retry_seconds)
    if isinstance(ours, errors.Unauthenticated):
        headers["WWW-Authenticate"] = "Bearer"
    return {"error": str(ours), "code": ours.code}, _STATUSES[ours.code], headers

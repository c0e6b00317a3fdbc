"""What happens around every request: who calls, whether they may, how often, and the audit event.

A change's event is written before the change, and completed after it, so that a crash cannot lose it.
"""

import re
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from flask import Flask, Response, current_app, g, request
from marshmallow import fields

from .. import console
from ..core import logs, seats, site
from ..core.database import GONE
from ..core.errors import Forbidden, Hidden, Invalid, NotFound, TooMany, Unauthenticated
from ..core.pacing import Allowance
from ..identity import audit, tenancy, tokens
from ..identity.access import Caller, reach_of
from ..identity.models import INSTALLATION, AuditEvent, Scope
from ..operations.redaction import storable
from . import admission

OPEN = "open"
REFUSALS_PER_MINUTE = 1200  # of unknown callers from one address
_LONGEST_NOTE = 500
# What the people of a suspended tenant may still do, beside reading and deleting: give back, and lock others out.
ALLOWED_WHILE_SUSPENDED = (
    "cancel_operation",
    "replace_ssh_keys",
    "resize_cluster",  # growth is refused with all else that counts against a quota
    "set_tenant_state",
    "update_cluster",  # for its deletion protection
)


def caller() -> Caller:
    return g.caller


def _action() -> str:
    return getattr(current_app.view_functions.get(request.endpoint or ""), "__name__", "unknown")


def permit(scope: Scope, *instead: str) -> None:
    """The request is about something in this scope, so it needs its route's permission there."""
    g.scope = scope
    permissions = instead or g.permissions
    caller().require(permissions, scope)
    gives_back = request.method == "DELETE" or _action() in ALLOWED_WHILE_SUSPENDED
    if not (request.method in admission.READS or gives_back or caller().may(permissions, INSTALLATION)):
        tenancy.require_active(scope)


def note(**details: Any) -> None:
    """Add to the request's audit event. Never a secret."""
    g.details |= details


def _brief(value: Any) -> Any:
    return value if len(str(value)) <= _LONGEST_NOTE else f"{str(value)[:_LONGEST_NOTE]}..."


def old_and_new(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Return the values that differ, as the audit keeps them."""
    differing = [name for name in after if after[name] != before.get(name)]
    return {name: {"old": _brief(before.get(name)), "new": _brief(after[name])} for name in differing}


def note_changes(before: dict[str, Any], after: dict[str, Any]) -> None:
    note(changes=old_and_new(before, after))


def _spend(allowance: str, key: str) -> None:
    seconds = current_app.extensions[allowance].wait_seconds(key)
    if seconds:
        raise TooMany(f"too many requests; wait {seconds} s", seconds)


def _authenticate() -> None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    try:
        if scheme.lower() != "bearer":
            raise Unauthenticated("send 'Authorization: Bearer TOKEN'; signing in at /auth/login gives you a token")
        of_the_page = request.environ.get(console.PAGE_MEMORY, {})  # the calls for one page are authenticated once
        g.caller = of_the_page["caller"] = of_the_page.get("caller") or tokens.authenticate(secret.strip())
    except Unauthenticated:
        _spend("refusals", str(request.remote_addr))
        raise
    _spend("requests", caller().user.id)


def _home(one: Caller) -> Scope:
    """The one organization that it belongs to or has grants in, whose admins thus see what it tried."""
    homes = {reach_of(one.user) or INSTALLATION} - {INSTALLATION} or {Scope(grant.scope[0]) for grant, _ in one.held}
    return homes.pop() if len(homes) == 1 else INSTALLATION


def _event(**values: Any) -> dict[str, Any]:
    user = caller().user if "caller" in g else None
    scope = g.get("scope") or (_home(caller()) if user else INSTALLATION)
    return {
        "actor_id": user and user.id,
        "actor": str(user or "anonymous"),
        "action": _action(),
        "target": storable(request.path[:500]),
        "request_id": g.request_id,
        "details": g.details,
        **scope._asdict(),
        **values,
    }


def _require_known_parameters(known: Collection[str]) -> None:
    """One that was ignored would give the answer to another question, or with dry_run destroy data."""
    for name, values in request.args.lists():
        if name not in known:
            takes = f"it takes {', '.join(sorted(known))}" if known else "it takes none"
            raise Invalid(storable(name[:100]), f"is not a parameter of this route; {takes}")
        if len(set(values)) > 1:
            raise Invalid(name, "is given several times, and takes one value")


def _before() -> None:
    """A route that declares no permission is closed."""
    given = request.headers.get("X-Request-Id", "")
    g.request_id = given if re.fullmatch(r"(?a)[\w.-]{8,64}", given) else audit.new_request_id()
    g.details = {}
    g.began = time.monotonic()
    logs.subject.set({"request_id": g.request_id})
    view = current_app.view_functions.get(request.endpoint or "")
    g.permissions = (OPEN,) if request.path == "/openapi.json" else getattr(view, "permissions", ())
    if request.path != "/healthz":
        seats.sit_down()
    if OPEN not in g.permissions:
        _authenticate()
    elif request.path.startswith("/auth/"):
        _spend("refusals", str(request.remote_addr))
    if view is None:
        return  # Flask answers 404 or 405
    if not g.permissions:
        raise Forbidden("this route declares no permission, so it is closed")
    if OPEN not in g.permissions:
        caller().require(g.permissions)
    if "\0" in request.path:
        raise NotFound("nothing has such a name")
    broken = next((name for name, value in request.args.items(multi=True) if "\0" in value), None)
    if broken:
        raise Invalid(broken, "must not hold NUL")
    is_a_read = request.method in admission.READS
    if OPEN in g.permissions and is_a_read:  # probes and identity providers add parameters of their own
        return
    _require_known_parameters(getattr(view, "parameters", ()))
    if "If-Match" in request.headers and not (is_a_read or getattr(view, "is_conditional", False)):
        raise Invalid("If-Match", "this route compares no version")
    is_dry = request.args.get("dry_run") in fields.Boolean.truthy and not getattr(view, "plans_itself", False)
    if not (is_a_read or is_dry or OPEN in g.permissions):
        g.event = AuditEvent.create(**_event(outcome=audit.STARTED))
    admission.admit(
        caller().user.id if "caller" in g else str(request.remote_addr), getattr(view, "upload_bytes", None)
    )


def _made(response: Response) -> dict[str, Any]:
    answer = response.get_json(silent=True) if response.status_code in (201, 202) else None
    found = answer if isinstance(answer, dict) else {}
    ids = {
        "id": found.get("id"),
        "cluster_id": found.get("cluster", {}).get("id"),
        "operation_id": found.get("operation_id"),
    }
    return {key: value for key, value in ids.items() if value}


def _after(response: Response) -> Response:
    response.headers.update({"X-Request-Id": g.request_id, "X-Content-Type-Options": "nosniff"})
    status = response.status_code
    is_denied = status in (401, 403) or isinstance(g.get("error"), Hidden)
    if is_denied or "event" in g or g.get("is_audited"):
        note(**_made(response))
        if status >= 400:
            g.details.pop("changes", None)
            note(error=storable(_brief((response.get_json(silent=True) or {}).get("error"))))
        outcome = audit.DENIED if is_denied else audit.FAILED if status >= 400 else audit.SUCCEEDED
        with suppress(*GONE):
            values = _event(outcome=outcome, status=status)
            g.event.change(**values) if "event" in g else AuditEvent.create(**values)
    if status != 200 or request.path not in ("/healthz", "/readyz"):
        logs.event(
            "request",
            method=request.method,
            path=request.path[:500],
            status=status,
            milliseconds=round((time.monotonic() - g.began) * 1000),
            user_id=caller().user.id if "caller" in g else None,
            operation_id=g.details.get("operation_id"),
        )
    return response


def install(app: Flask) -> None:
    app.extensions |= {
        "requests": Allowance(site.settings.requests_per_minute),
        "refusals": Allowance(REFUSALS_PER_MINUTE),
    }
    app.before_request(_before)
    app.after_request(_after)

"""OIDC sign-in: the code flow with PKCE, ending in a short-lived API token."""

from datetime import timedelta
from typing import Any

from flask import g, redirect, request, session
from marshmallow import Schema, fields

from .. import console
from ..core.errors import NotFound, Unauthenticated
from ..identity import oidc, people, providers, tokens
from ..identity.access import Caller
from ..identity.models import Organization, Provider
from .fields import matching
from .guard import OPEN
from .identity import NewTokenSchema, with_secret
from .routing import Routes

routes = Routes("sign_in", __name__, url_prefix="/auth")


class LoginSchema(Schema):
    org = fields.String(load_default=None, metadata={"description": "An organization that has its own provider."})


class BrowserLoginSchema(LoginSchema):
    next = matching(
        r"/console/[!-~]{0,1000}", "a page of the console", metadata={"description": "To go to, in place of a token."}
    )


class SignedInSchema(NewTokenSchema):
    note = fields.String(allow_none=True, metadata={"description": "Whom to ask, if you have no grant."})


def provider_of(key: str | None) -> Provider:
    if not key:
        return providers.installations()
    own = Provider.select().join(Organization).where((Organization.id == key) | (Organization.name == key)).first()
    if own:
        return own
    raise NotFound(f"no organization {key!r} has an identity provider of its own; sign in without org")


@routes.on("GET", "/login", OPEN, BrowserLoginSchema)
@routes.alt_response(302, description="To the identity provider", success=True)
def login(wanted: dict[str, Any]) -> Any:
    """Start to sign in"""
    url, session["begun"] = oidc.begin(provider_of(wanted["org"]))
    session["next"] = wanted.get("next")
    return redirect(url)


@routes.on("GET", "/callback", OPEN)
@routes.on("GET", "/callback/<org_id>", OPEN)
@routes.alt_response(302, description="To the console, if it began there", success=True)
@routes.response(200, SignedInSchema)
def sign_in(org_id: str | None = None) -> Any:
    """Finish signing in, with a token that lasts 12 hours"""
    provider = provider_of(org_id)
    page = session.pop("next", None)
    try:
        claims = oidc.finish(provider, session.pop("begun", {}), request.args.to_dict())
    except Unauthenticated as error:
        if not page:
            raise
        return console.refused(str(error))
    g.caller = Caller.of(people.from_claims(provider, claims, is_complete=True))
    g.is_audited = True
    token, secret = tokens.issue(g.caller.user, "console" if page else "sign-in", timedelta(hours=12))
    if page:
        return console.admitted(token.id, secret, page)
    body, headers = with_secret(token, secret)
    return body | {"note": None if g.caller.held else g.caller.whom_to_ask()}, headers

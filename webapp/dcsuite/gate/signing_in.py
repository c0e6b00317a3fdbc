"""Sends a browser to the console to sign in, and gives it a pass when it comes back. `ports.passes` has the rules."""

import secrets
from urllib.parse import parse_qs

from flask import Response

from ..clusters.ports.passes import LIFETIME_SECONDS, OWN_PATH, RETURN_PATH, Kind, Seal
from ..core import site
from ..identity.tokens import digest
from .doors import Door
from .visits import COOKIE_PREFIX, Visit, page, redirect

_PASS_COOKIE = f"{COOKIE_PREFIX}pass"
_LONGEST_URI = 2000  # that a cookie has room for


def _set_cookie(response: Response, name: str, value: str, seconds: int) -> None:
    response.set_cookie(name, value, max_age=seconds, secure=True, httponly=True, samesite="Lax")


def _begun_cookie(challenge: str) -> str:
    """Each sign-in has its own, since a browser may open several tabs at once."""
    return f"{COOKIE_PREFIX}begun-{challenge[:8]}"


def _opened(notes: list[str], kind: Kind, door: Door, seal: Seal) -> dict[str, str]:
    """Return the values of the first note that is good, or none."""
    return next(filter(None, (seal.open(kind, door.port_id, note) for note in notes)), {})


def token_id_of(visit: Visit, door: Door, seal: Seal) -> str | None:
    return _opened(visit.cookies(_PASS_COOKIE), Kind.PASS, door, seal).get("token_id")


def begin(visit: Visit, door: Door, seal: Seal) -> Response:
    secret = secrets.token_urlsafe(32)
    challenge = digest(secret)
    uri = visit.uri if visit.uri.startswith("/") and len(visit.uri) <= _LONGEST_URI else "/"
    console = f"{site.settings.url}/console/clusters/{door.cluster_id}/ports/{door.name}/open"
    response = redirect(f"{console}?challenge={challenge}")
    begun = seal.close(Kind.BEGUN, door.port_id, secret=secret, uri=uri)
    _set_cookie(response, _begun_cookie(challenge), begun, LIFETIME_SECONDS[Kind.BEGUN])
    return response


def finish(visit: Visit, door: Door, seal: Seal) -> Response:
    """No page is shown at an address with a code, where a script of the tenant's could read it."""
    if visit.path != RETURN_PATH:
        return page(400, f"The sign-in took too long, or was not begun in this browser. Open {visit.origin} again.")
    code = _opened(parse_qs(visit.query).get("code", []), Kind.CODE, door, seal)
    cookie = _begun_cookie(code.get("challenge", ""))
    begun = _opened(visit.cookies(cookie), Kind.BEGUN, door, seal)
    if not (code and begun and secrets.compare_digest(digest(begun["secret"]), code["challenge"])):
        return redirect(f"{visit.origin}{OWN_PATH}failed")
    response = redirect(f"{visit.origin}{begun['uri']}")
    _set_cookie(response, cookie, "", 0)
    admitted = seal.close(Kind.PASS, door.port_id, token_id=code["token_id"])
    _set_cookie(response, _PASS_COOKIE, admitted, LIFETIME_SECONDS[Kind.PASS])
    return response

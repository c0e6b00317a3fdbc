"""The device flow of RFC 8628. We serve it ourselves, so that it works with every provider."""

import secrets
from datetime import timedelta
from typing import Any

from ..core.database import db, now
from ..core.errors import NotFound, NotGranted
from . import tokens
from .access import Caller
from .models import DeviceCode, Token

LIFETIME = timedelta(minutes=10)
TOKEN_LIFETIME = timedelta(days=30)
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # no vowels, so no words


def _fresh() -> Any:
    return DeviceCode.created_at > now() - LIFETIME


def _spelled(letters: str) -> str:
    return f"{letters[:4]}-{letters[4:]}"


def begin(name: str, address: str) -> tuple[DeviceCode, str]:
    DeviceCode.delete().where(~_fresh()).execute()
    secret = secrets.token_urlsafe(32)
    user_code = _spelled("".join(secrets.choice(_LETTERS) for _ in range(8)))
    return DeviceCode.create(digest=tokens.digest(secret), user_code=user_code, name=name, address=address), secret


def waiting(typed: str) -> DeviceCode:
    is_meant = DeviceCode.user_code == _spelled("".join(filter(str.isalnum, typed.upper())))
    code = DeviceCode.get_or_none(is_meant, _fresh(), DeviceCode.user.is_null(), ~DeviceCode.is_denied)
    if code:
        return code
    raise NotFound("no sign-in waits for this code; check it, or run dcs login again")


def decide(caller: Caller, typed: str, is_approved: bool) -> DeviceCode:
    tokens.require_may_issue(caller, caller.user)
    with db.atomic():
        (code := waiting(typed)).change(user=caller.user if is_approved else None, is_denied=not is_approved)
        return code


def collect(secret: str) -> tuple[Token, str]:
    """Works once. The refusals are the RFC's words."""
    with db.atomic():
        code = DeviceCode.get_or_none(DeviceCode.digest == tokens.digest(secret), _fresh())
        if code and code.user:
            code.delete_instance()
            return tokens.issue(code.user, code.name, TOKEN_LIFETIME)
    raise NotGranted("expired_token" if not code else "access_denied" if code.is_denied else "authorization_pending")

"""API tokens. Only a hash is stored; a token is random, so a fast hash is enough."""

import hashlib
import secrets
from datetime import timedelta

from ..core.database import Condition, now
from ..core.errors import Forbidden, Unauthenticated
from . import oidc, people
from .access import Caller, reach_of
from .models import SERVICE_ISSUER, Token, User

PREFIX = "dcs_"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(user: User, name: str, lifetime: timedelta) -> tuple[Token, str]:
    secret = f"{PREFIX}{secrets.token_urlsafe(32)}"
    return Token.create(user=user, name=name, digest=digest(secret), expires_at=now() + lifetime), secret


def find(secret: str) -> Token | None:
    found: Token | None = Token.get_or_none(digest=digest(secret))
    return found


def require_may_issue(caller: Caller, user: User) -> None:
    if caller.user.issuer == SERVICE_ISSUER:
        raise Forbidden("a service account makes no tokens, or its own would never end; ask its owner")
    if user == caller.user and len(Caller.of(user).held) > len(caller.held):
        raise Forbidden("your JWT lacks groups that a new token would have; sign in, and use that token")


def issue_for(caller: Caller, user: User, name: str, expires_in_days: int) -> tuple[Token, str]:
    require_may_issue(caller, user)
    return issue(user, name, timedelta(days=expires_in_days))


def _holder(is_meant: Condition) -> Caller | None:
    user = User.select().join(Token).where(is_meant, Token.expires_at > now()).first()
    return Caller.of(user) if user and reach_of(user) is not None else None


def holder_of(token_id: str) -> Caller | None:
    """Return who has this token, unless it has been revoked or has expired."""
    return _holder(Token.id == token_id)


def authenticate(secret: str) -> Caller:
    """One of ours, or a provider's JWT."""
    if secret.count(".") == 2:
        provider, claims = oidc.verify_access_token(secret)
        # Providers leave the claim out for a person in no group, so without it the stored groups do not count.
        return Caller.of(people.from_access_token(provider, claims), with_groups=provider.groups_claim in claims)
    holder = _holder(Token.digest == digest(secret))
    if holder is None:
        raise Unauthenticated("the token is unknown, revoked or expired; sign in at /auth/login for a new one")
    return holder

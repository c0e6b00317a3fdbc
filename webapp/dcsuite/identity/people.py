"""People as their provider describes them, and their SSH keys."""

from datetime import UTC, datetime
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from ..core.database import db, now
from . import audit
from .access import reach_of
from .models import INSTALLATION, Provider, SshKey, User

MAX_GROUPS = 1000


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value.isprintable() and len(value) <= 255 else None


def _groups(claim: Any) -> list[str]:
    """Some providers join them with commas."""
    names = claim.split(",") if isinstance(claim, str) else claim if isinstance(claim, list) else []
    return sorted({name for name in map(_text, names[:MAX_GROUPS]) if name})


def from_claims(provider: Provider, claims: dict[str, Any], is_complete: bool) -> User:
    """From a token that has been verified. An ID token `is_complete`: what it leaves out is gone."""
    identity = {"issuer": provider.issuer, "subject": claims["sub"]}
    user = User.get_or_none(**identity)
    if user is None:
        with db.atomic():
            user, _ = User.get_or_create(**identity, defaults={"organization": provider.__data__.get("organization")})
    issued_at = now() if is_complete else min(datetime.fromtimestamp(max(claims.get("iat") or 0, 0), UTC), now())
    if user.groups_seen_at and issued_at < user.groups_seen_at.replace(microsecond=0):  # we have heard newer
        return user
    said = {
        "email": ("email_verified", _text(claims.get("email")) if claims.get("email_verified") is True else None),
        "display_name": ("name", _text(claims.get("name"))),
        "groups": (provider.groups_claim, _groups(claims.get(provider.groups_claim))),
    }
    known: dict[str, Any] = {field: value for field, (claim, value) in said.items() if is_complete or claim in claims}
    if known.get("groups", user.groups) != user.groups:
        scope = reach_of(user) or INSTALLATION
        audit.by_system("change_groups", f"/v1/users/{user.id}", scope, before=user.groups, after=known["groups"])
    if "groups" in known:
        known["groups_seen_at"] = max(issued_at, user.groups_seen_at or issued_at)
    changed = {field: value for field, value in known.items() if getattr(user, field) != value}
    if changed:
        user.change(**changed)
    return user


def clean_public_key(text: str) -> str:
    """One line of authorized_keys, without options. The error never repeats the text."""
    line = text.strip("\ufeff \t\r\n")
    if "PRIVATE KEY" in line or "PuTTY-User-Key" in line:
        raise ValueError("this is a private key; give the public one, from the file that ends in .pub")
    try:
        if not line.replace("\t", " ").isprintable():
            raise ValueError
        load_ssh_public_key(line.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("must be one OpenSSH public key on one line, such as 'ssh-ed25519 AAAA... name'") from None
    return " ".join(line.split())


def saved_keys(user: User) -> list[str]:
    return [key.public_key for key in SshKey.select().where(SshKey.user == user).order_by(SshKey.created_at)]

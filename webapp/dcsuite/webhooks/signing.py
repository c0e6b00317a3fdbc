"""Secrets and signatures, as standardwebhooks.com defines them."""

import base64
import hmac
import secrets
from collections.abc import Iterable
from datetime import datetime

_PREFIX = "whsec_"
_KEY_BYTES = range(24, 65)


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _key(secret: str) -> bytes:
    return base64.b64decode(secret.removeprefix(_PREFIX), validate=True)


def checked_secret(secret: str) -> str:
    try:
        if secret.startswith(_PREFIX) and len(_key(secret)) in _KEY_BYTES:
            return secret
    except ValueError:
        pass
    raise ValueError(f"must be {_PREFIX} and the base64 of 24 to 64 random bytes")


def headers(message_id: str, sent_at: datetime, body: str, signing_secrets: Iterable[str]) -> dict[str, str]:
    """Return the headers of one attempt, with a signature for each of the secrets."""
    timestamp = str(int(sent_at.timestamp()))
    signed = f"{message_id}.{timestamp}.{body}".encode()
    digests = (hmac.digest(_key(secret), signed, "sha256") for secret in signing_secrets)
    return {
        "content-type": "application/json",
        "user-agent": "dcsuite",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests),
    }

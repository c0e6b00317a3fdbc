"""Looks for the news that no change brings: what expires soon, and equipment that has stopped answering."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from cryptography import x509

from ..core import site
from ..core.database import now
from ..core.wording import time_in_words
from ..events.kinds import Kind
from ..events.models import Event, still_open
from ..events.recording import News, record, record_all
from ..fleet.isolation.models import Switch
from ..fleet.models import Sweep
from ..identity.models import SERVICE_ISSUER, Token, User
from ..volumes.lifecycle import RECOVERABLE
from ..volumes.models import StorageBackend, Volume

TOKEN_NOTICE = timedelta(days=7)
VOLUME_NOTICE = timedelta(days=1)
CERTIFICATE_NOTICE = timedelta(days=14)
_STALE = timedelta(days=1)  # an older expiry is no news


def _news_of_token(token: Token) -> News:
    has_expired = token.expires_at <= now()
    owner = token.user
    verb = "has expired" if has_expired else f"expires at {time_in_words(token.expires_at)}"
    return News(
        Kind.TOKEN_EXPIRED if has_expired else Kind.TOKEN_EXPIRING,
        f"The token {token.name} of {owner} {verb}. Make a new one, if it is still in use.",
        organization_id=owner.__data__.get("organization"),
        user_id=None if owner.issuer == SERVICE_ISSUER else owner.id,
        details={"token_id": token.id, "owner_id": owner.id, "expires_at": token.expires_at},
        once=token.id,
    )


def tell_of_tokens() -> None:
    """A token that was made for a short time, such as a sign-in's, is meant to expire."""
    is_near = Token.expires_at.between(now() - _STALE, now() + TOKEN_NOTICE)
    tokens = Token.select(Token, User).join(User).where(is_near)
    record_all(_news_of_token(token) for token in tokens if token.expires_at - token.created_at > TOKEN_NOTICE)


def tell_of_volumes() -> None:
    is_near = Volume.erase_at.between(now(), now() + VOLUME_NOTICE)
    record_all(
        News(
            Kind.VOLUME_EXPIRING,
            f"The volume {volume.name} is erased at {time_in_words(volume.erase_at)}. "
            "To keep it, recover it before then.",
            tenant_id=volume.tenant_id,
            details={"volume_id": volume.id, "erase_at": volume.erase_at},
            once=f"{volume.id}:{volume.erase_at}",
        )
        for volume in Volume.select().where(Volume.state == RECOVERABLE, is_near)
    )


def tell_of_the_certificate() -> None:
    if not site.settings.tls_cert_file:
        return
    ends_at = x509.load_pem_x509_certificate(Path(site.settings.tls_cert_file).read_bytes()).not_valid_after_utc
    if ends_at < now() + CERTIFICATE_NOTICE:
        summary = (
            f"The API's certificate expires at {time_in_words(ends_at)}. Replace the one that tls_cert_file names."
        )
        record(Kind.CERTIFICATE_EXPIRING, summary, details={"expires_at": ends_at}, once=str(ends_at))


def _equipment() -> Iterator[tuple[str, str, str | None]]:
    """Yield the key of each piece of equipment, what it is called, and its error if it has one."""
    for switch in Switch.select():
        yield f"switch/{switch.id}", f"The switch {switch.name}", switch.last_error
    for backend in StorageBackend.select():
        yield f"storage-backend/{backend.id}", f"The storage backend {backend.name}", backend.last_error
    for sweep in Sweep.select():
        error = f"{sweep.missed} of {sweep.polled} BMCs do not answer" if sweep.breaker_open else None
        yield "bmc-network", "The BMCs' network", error


def tell_of_equipment() -> None:
    faulty = {key for (key,) in still_open(Event.equipment, Kind.EQUIPMENT_FAULTY, Kind.EQUIPMENT_RECOVERED)}
    news = []
    for key, name, error in _equipment():
        if error and key not in faulty:
            news.append(News(Kind.EQUIPMENT_FAULTY, f"{name} has a fault: {error}", equipment=key))
        elif not error and key in faulty:
            news.append(News(Kind.EQUIPMENT_RECOVERED, f"{name} works again.", equipment=key))
    record_all(news)


CHORES = [tell_of_equipment, tell_of_tokens, tell_of_volumes, tell_of_the_certificate]

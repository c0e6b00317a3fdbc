"""Checks a webhook's URL when it is given. No name is looked up: the courier judges addresses as it connects."""

import logging
import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from ..core import site
from ..core.errors import Invalid
from ..identity.models import INSTALLATION, Scope
from .addresses import Guard, spelled_by
from .models import Format

_SIGNED_SCHEMES = ("http", "https")
# Apprise's services that only open TCP connections, which the courier can guard. Others write to the host's own
# desktop or log, or use its cloud credentials.
_SCHEMES_WITH_A_HOST = {"mailto", "mailtos", "json", "jsons", "mmost", "mmosts", "rocket", "rockets"}
_SCHEMES_WITH_A_HOST |= {"ntfy", "ntfys", "gotify", "gotifys", "workflow", "workflows"}
_SCHEMES_WITH_A_TOKEN = {"slack", "discord", "gchat", "tgram", "zulip", "webex", "pagerduty", "opsgenie", "pover"}
TENANTS_SCHEMES = _SCHEMES_WITH_A_HOST | _SCHEMES_WITH_A_TOKEN
# The courier loads no file, whatever a URL says. These are refused beforehand, so that the error can name the cause.
_FILE_PARAMETERS = ("keyfile", "pgpprv", "pgppub", "subfile", "template")
# Others turn redirects on, or set the request's method and headers.
TENANTS_PARAMETERS = {"to", "cc", "bcc", "from", "name", "reply", "user", "pass", "smtp", "mode", "format", "verify"}
TENANTS_PARAMETERS |= {"channel", "botname", "thread", "topic", "token", "priority", "region", "image", "api-version"}


class Checked(NamedTuple):
    format: Format
    target: str  # the part of the URL that may be shown


def guard_for(scope: Scope) -> Guard | None:
    """Return what limits the addresses of a webhook. The installation's may reach any."""
    if scope == INSTALLATION:
        return None
    return Guard(site.settings.webhook_networks, site.settings.closed_networks)


def _split(url: str) -> SplitResult:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9]*://[!-~]*", url):
        try:
            return urlsplit(url)
        except ValueError:
            pass
    raise Invalid("url", "must be a URL without spaces, such as https://example.com/hook or slack://A/B/C")


def _require_reachable(host: str | None, guard: Guard | None) -> None:
    address = spelled_by(host) if host else None
    if guard and address and not guard.allows(address):
        raise Invalid("url", "its address is not public; only a webhook of the installation may reach such a one")


def _check_signed(parts: SplitResult, guard: Guard | None) -> str:
    try:
        has_a_place = bool(parts.hostname) and parts.port != 0 and "\\" not in parts.netloc
    except ValueError:
        has_a_place = False
    if not has_a_place:
        raise Invalid("url", "must have a host, and a port from 1 to 65535 if it has a colon after that")
    _require_reachable(parts.hostname, guard)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _require_no_file(parameters: Collection[str]) -> None:
    for name in _FILE_PARAMETERS:
        if name in parameters:
            raise Invalid("url", f"may not name a file or a template; leave out the parameter {name}")


def _require_fit_for_tenants(scheme: str, parameters: Collection[str]) -> None:
    if scheme not in TENANTS_SCHEMES:
        known = ", ".join(sorted({*_SIGNED_SCHEMES, *TENANTS_SCHEMES}))
        raise Invalid("url", f"a tenant's or an organization's must start with one of: {known}")
    if not TENANTS_PARAMETERS.issuperset(parameters):
        known = ", ".join(sorted(TENANTS_PARAMETERS))
        raise Invalid("url", f"a tenant's or an organization's may have only the parameters {known}")


def _check_for_apprise(url: str, scheme: str, guard: Guard | None) -> str:
    import apprise.plugins  # slow to import, and most processes never need it

    logging.getLogger("apprise").disabled = True  # it quotes the tokens that it refuses
    try:
        parsed = apprise.plugins.url_to_dict(url)
    except ValueError:
        parsed = None
    parameters = parsed["qsd"] if parsed else ()
    _require_no_file(parameters)
    if guard:
        _require_fit_for_tenants(scheme, parameters)
    service = apprise.Apprise.instantiate(parsed) if parsed else None
    if service is None:
        raise Invalid("url", f"Apprise cannot use it; see its documentation of {scheme}://")
    if scheme in _SCHEMES_WITH_A_HOST:
        _require_reachable((getattr(service, "smtp_host", None) or service.host or "").strip("[]"), guard)
    return f"{scheme}://"


def check(url: str, scope: Scope) -> Checked:
    """Return what kind of URL it is, or say why a webhook of this scope cannot have it."""
    parts = _split(url)
    guard = guard_for(scope)
    if parts.scheme in _SIGNED_SCHEMES:
        return Checked(Format.SIGNED, _check_signed(parts, guard))
    return Checked(Format.APPRISE, _check_for_apprise(url, parts.scheme, guard))

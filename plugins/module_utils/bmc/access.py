"""Where a BMC is, and how to know that it is the right one."""

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..errors import MetalError

Json = dict[str, Any]


class BmcError(MetalError):
    """A BMC could not be reached, or did not do what was asked."""


class LoginRefused(BmcError):
    """Trying the same credentials again could lock the account."""


class PasswordChangeRequired(LoginRefused):
    """The password is right, and the BMC allows nothing but changing it."""

    account_uri: str | None = None  # if the BMC has said where


class LostReply(BmcError):
    """The request may have been carried out: the connection broke after it was made."""


class Unreadable(BmcError):
    """The BMC has something that it did not show, so it is unknown and not absent."""


class StillBusy(Unreadable):
    """The BMC went on refusing for longer than the caller would wait. It carried nothing out."""


class FlashUnderWay(StillBusy):
    """Nothing was sent, because the BMC is writing firmware."""


class Unreachable(BmcError):
    """No connection was made."""


class SlowHandshake(Unreachable):
    """The BMC, or this computer, was too busy to agree on TLS in time. Nothing was sent."""


@dataclass(frozen=True)
class Access:
    address: str
    username: str
    password: str = field(repr=False)
    validate_certs: bool = True
    ca_path: str | None = None
    fingerprint: str | None = None
    system_id: str | None = None
    ciphers: str | None = None


def origin(address: str) -> str:
    """Reduce a host, host:port or URL to scheme://host[:port], in one spelling."""
    text = address.strip()
    if "://" not in text:
        text = f"https://[{text}]" if text.count(":") > 1 and "[" not in text else f"https://{text}"
    if "@" in text:
        raise BmcError("a BMC address must not hold credentials; give them as username and password")
    try:
        url = urlsplit(text)
        host = url.hostname or ""
        port = url.port
        if ":" in host:
            host = f"[{ipaddress.IPv6Address(host)}]"
        elif not re.fullmatch(r"[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?", host):
            raise ValueError("no host name")
        default_port = {"https": 443, "http": 80, "ipmi": 623}[url.scheme]
    except (ValueError, KeyError):
        raise BmcError(f"{address!r} is no BMC address; give a host, host:port, or an https or ipmi URL") from None
    return f"{url.scheme}://{host}" + ("" if port in (None, default_port) else f":{port}")


def system_in(address: str) -> str | None:
    """Return the id of the system that an address such as https://bmc/redfish/v1/Systems/1 names."""
    named = re.search(r"/redfish/v1/Systems/([^/?#\s]+)", address, re.IGNORECASE)
    return named[1] if named else None


def normalize_fingerprint(text: str) -> str:
    """Accept a SHA-256 fingerprint as browsers and openssl print it."""
    digits = re.sub(r"[:\s]", "", re.sub(r"^sha-?256( fingerprint)?[:=]", "", text.strip().lower()))
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise BmcError("a fingerprint is the certificate's SHA-256: 64 hexadecimal digits")
    return digits

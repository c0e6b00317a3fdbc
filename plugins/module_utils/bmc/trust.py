"""TLS towards a BMC: verified by CA or by a pinned fingerprint, before any request is sent."""

import functools
import hashlib
import os
import socket
import ssl
from typing import Any
from urllib.parse import urlsplit

from requests.adapters import HTTPAdapter

from .access import Access, BmcError, normalize_fingerprint, origin

# Stated here because Python's default depends on its build: Debian's also takes SHA-1 and keys without forward secrecy.
CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:!aNULL:!aDSS:!SHA1:!AESCCM"


@functools.lru_cache(maxsize=32)  # loading CAs costs more than a whole request
def _context(verify: bool, ca_path: str | None, ciphers: str | None, _modified: float = 0) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif ca_path:
            context.load_verify_locations(*((None, ca_path) if os.path.isdir(ca_path) else (ca_path,)))
        else:
            context.load_default_certs()
    except OSError as error:
        raise BmcError(f"no CA certificate can be read from {ca_path} ({error.strerror})") from None
    try:
        context.set_ciphers(ciphers or CIPHERS)
    except ssl.SSLError:
        raise BmcError(f"OpenSSL knows none of the ciphers {ciphers!r}") from None
    return context


class TrustAdapter(HTTPAdapter):
    """Decides trust by itself, whatever the `redfish` library asks of requests."""

    def __init__(self, access: Access) -> None:
        verify = access.validate_certs and not access.fingerprint
        ca_path = access.ca_path
        modified = os.path.getmtime(ca_path) if ca_path and os.path.exists(ca_path) else 0
        self._tls = {
            "ssl_context": _context(verify, ca_path, access.ciphers, modified),
            "cert_reqs": "CERT_REQUIRED" if verify else "CERT_NONE",
            "assert_fingerprint": access.fingerprint and normalize_fingerprint(access.fingerprint),
        }
        super().__init__()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        return super().build_connection_pool_key_attributes(request, verify, cert)[0], self._tls

    def cert_verify(self, *_: Any, **__: Any) -> None:
        pass


def shown_fingerprint(address: str, ciphers: str | None = None) -> str:
    """For pinning on first contact. It makes a handshake and sends nothing."""
    url = urlsplit(origin(address))
    if url.scheme != "https":
        raise BmcError(f"BMC {url.geturl()} has no certificate to pin")
    try:
        with (
            socket.create_connection((url.hostname, url.port or 443), timeout=10) as plain,
            _context(False, None, ciphers).wrap_socket(plain, server_hostname=url.hostname) as secured,
        ):
            return hashlib.sha256(secured.getpeercert(binary_form=True) or b"").hexdigest()
    except OSError as error:
        raise BmcError(f"BMC {url.geturl()} cannot be reached ({error.strerror or error})") from None

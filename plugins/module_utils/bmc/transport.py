"""One HTTP exchange with a BMC, through the `redfish` library with its unsafe defaults turned off.

Left alone, the library verifies no certificate, has no timeout, resends a reset ten times, follows
redirects to other hosts with the token, honours proxies and .netrc, and logs secrets.
"""

import json
import logging
import os
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import urljoin, urlsplit

import jmespath
from redfish.rest.v1 import HttpClient, RetriesExhaustedError
from requests import PreparedRequest, Response, exceptions
from requests.utils import requote_uri
from requests_toolbelt import MultipartEncoder
from urllib3 import Timeout

from .. import lease
from .access import Access, BmcError, Json, LostReply, SlowHandshake, Unreachable, origin
from .trust import TrustAdapter

CONNECT_SECONDS = 10
READ_SECONDS = 90  # some BMCs take most of a minute to answer an action
UPLOAD_TIMEOUT = Timeout(connect=120, read=900)  # the first also bounds each write; BMCs verify before they answer

logging.getLogger("redfish").setLevel(logging.CRITICAL)


@dataclass
class Reply:
    status: int
    headers: dict[str, str]
    body: Json

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def mentions(self, pattern: str) -> bool:
        """Vendors put message ids under different keys, so look at the whole body."""
        return bool(re.search(pattern, json.dumps(self.body)))

    @property
    def messages(self) -> list[Json]:
        """Return the extended information. Some BMCs send one message without a list, or outside `error`."""
        query = '[error."@Message.ExtendedInfo", "@Message.ExtendedInfo"][] | [?type(@) == \'object\']'
        return list(jmespath.search(query, self.body))

    def describe(self) -> str:
        texts = [one.get("Message") or one.get("MessageId") or one.get("MessageID") for one in self.messages]
        texts.append(jmespath.search("error.message", self.body))
        return " ".join([f"HTTP {self.status}", *dict.fromkeys(str(text) for text in texts if text)])[:500]


@dataclass
class Upload:
    """A firmware file and its parameters, as Redfish's multipart push wants them. It is streamed."""

    parameters: Json
    name: str
    file: IO[bytes]

    def encoder(self) -> MultipartEncoder:
        self.file.seek(0)
        parameters = ("UpdateParameters", (None, json.dumps(self.parameters), "application/json"))
        return MultipartEncoder([parameters, ("UpdateFile", (self.name, self.file, "application/octet-stream"))])

    @property
    def was_cut_short(self) -> bool:
        return self.file.tell() < os.fstat(self.file.fileno()).st_size


Body = Json | Upload | None


def _reply(status: int, headers: Iterable[tuple[str, str]], content: bytes) -> Reply:
    try:
        parsed = json.loads(content)
    except (ValueError, TypeError, RecursionError):
        parsed = None
    return Reply(status, {name.lower(): value for name, value in headers}, parsed if isinstance(parsed, dict) else {})


def _root_cause(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error


class _Wire:
    """Takes the place of the library's `requests.Session`. It knows no proxy, .netrc, cookie or redirect, and takes
    half the CPU time."""

    def __init__(self, access: Access) -> None:
        self._adapter = TrustAdapter(access)
        self.close = self._adapter.close

    def request(self, method: str, url: str, data: Any, headers: dict[str, str], timeout: Any, **_: Any) -> Response:
        request = PreparedRequest()
        request.method = method
        request.url = requote_uri(url)
        request.body = data
        request.prepare_headers(headers)
        request.prepare_content_length(data)
        return self._adapter.send(request, timeout=timeout)


class Transport:
    def __init__(self, access: Access, read_seconds: float = READ_SECONDS) -> None:
        self.origin = origin(access.address)
        if access.fingerprint and not self.origin.startswith("https:"):
            raise BmcError(f"BMC {self.origin} has a fingerprint, which needs an https address")
        timeout = Timeout(total=read_seconds, connect=CONNECT_SECONDS)
        self._client = HttpClient(self.origin, timeout=timeout, max_retry=0, check_connectivity=False)
        self._client._session = _Wire(access)
        self._encoding = "identity"  # compression makes some servers append -gzip to their ETags

    def close(self) -> None:
        """Close the connection that was kept open. The next request opens a new one."""
        self._client._session.close()

    def local_path(self, link: str) -> str:
        """Reduce a link to a path on this BMC. Credentials go nowhere else."""
        url = urlsplit(urljoin(f"{self.origin}/", link))
        if "@" in url.netloc or origin(f"{url.scheme}://{url.netloc}") != self.origin:
            raise BmcError(f"BMC {self.origin} points to another server ({url.hostname}), which is not followed")
        return url.path + (f"?{url.query}" if url.query else "")

    def send(self, method: str, link: str, body: Body, headers: dict[str, str]) -> Reply:
        """Send once. A redirect on the same origin keeps method and body."""
        if method in ("POST", "PATCH"):
            lease.require()
        for _ in range(4):
            reply = self._exchange(method, self.local_path(link), body, headers)
            if reply.status == 406 and self._encoding == "identity":  # some refuse to do without it
                self._encoding = "gzip"
            elif reply.status in (301, 302, 307, 308) and "location" in reply.headers:
                link = urljoin(link, reply.headers["location"])
            else:
                return reply
        raise BmcError(f"BMC {self.origin} redirects {link} in a loop")

    def _exchange(self, method: str, path: str, body: Body, headers: dict[str, str]) -> Reply:
        headers = {"Accept": "application/json", "Accept-Encoding": self._encoding, **headers}
        if isinstance(body, Upload):
            return self._upload(path, body, headers)
        try:
            response = self._client._rest_request(path, method, body=body, headers=headers)
        except RetriesExhaustedError as error:
            raise self._explain(error.__cause__ or error) from None
        return _reply(response.status, response.getheaders(), response.read)

    def _upload(self, path: str, upload: Upload, headers: dict[str, str]) -> Reply:
        """Go round the library, which would hold the whole file in memory."""
        encoder = upload.encoder()
        headers = headers | {"Content-Type": encoder.content_type, "OData-Version": "4.0"}
        try:
            response = self._client._session.request("POST", self.origin + path, encoder, headers, UPLOAD_TIMEOUT)
            return _reply(response.status_code, response.headers.items(), response.content)
        except exceptions.RequestException as error:
            raise self._explain(error) from None

    def _explain(self, error: BaseException) -> BmcError:
        cause = _root_cause(error)
        name = f"BMC {self.origin}"
        shown = re.search(r'Fingerprints did not match.* got "(\w+)"', str(error))
        if shown:
            return BmcError(
                f"{name} shows a certificate with fingerprint {shown[1]}, not the pinned one. "
                "If the certificate was replaced on purpose, pin the new one"
            )
        if isinstance(cause, ssl.SSLCertVerificationError):
            return BmcError(
                f"{name} has a certificate that is not trusted ({cause.verify_message}). Give its CA or its fingerprint"
            )
        if (
            isinstance(error, exceptions.ConnectTimeout)
            or "NewConnectionError" in repr(error)
            or "resolve" in str(error)
        ):
            return Unreachable(f"{name} cannot be reached ({getattr(cause, 'strerror', None) or cause})")
        if isinstance(cause, TimeoutError) and "handshake" in str(cause):
            return SlowHandshake(f"{name} did not answer (the TLS handshake timed out)")
        if isinstance(cause, ssl.SSLError) and re.search(
            "HANDSHAKE|PROTOCOL|VERSION|CIPHER|TOO_SMALL", str(cause.reason)
        ):
            return BmcError(f"{name} failed the TLS handshake ({cause.reason}). An old BMC may need the ciphers option")
        return LostReply(f"{name} did not answer ({cause})")

"""The control plane's API, for the modules, the fleet inventory and the `dcs` command. It needs only ansible-core."""

import json
import ssl
import time
from collections.abc import Callable, Iterator
from functools import cache
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit

from ansible.module_utils.urls import Request, make_context

from .errors import MetalError
from .waiting import attempts

Json = dict[str, Any]
PAGE = 1000
BUSY_SECONDS = 120  # how long to wait in all when told to slow down
_NO_CAS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # for http, where Ansible would read them all the same


class ApiError(MetalError):
    """The status is None if no answer came."""

    def __init__(self, message: str, status: int | None = None, body: Json | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body or {}

    @property
    def is_server_away(self) -> bool:
        """Say whether the server is restarting, overloaded or out of reach, so that a later try may succeed."""
        return self.status in (None, 502, 503, 504)


class Missing(MetalError):
    """Something that was named does not exist."""


@cache
def _tls(ca_path: str | None, validate_certs: bool) -> ssl.SSLContext:
    """Made once, because reading the system's CAs costs many times what a request does."""
    try:
        return make_context(cafile=ca_path, validate_certs=validate_certs)
    except OSError as error:
        raise MetalError(f"the CA file {ca_path} cannot be used: {error}") from None


def path(*parts: object) -> str:
    """`path("clusters", name)` is /v1/clusters/NAME, and the name stays one part whatever it holds."""
    return "/v1/" + "/".join(quote(str(part), safe="") for part in parts)


class Api:
    def __init__(self, url: str, token: str | None, ca_path: str | None = None, validate_certs: bool = True) -> None:
        self.timeout_seconds = 120.0
        self.url = url.strip().rstrip("/")
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise MetalError(f"the control plane's URL must start with https:// or http://, and is {url!r}")
        if token and not (token.strip().isascii() and token.strip().isprintable()):
            raise MetalError("the token holds characters that no token has")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._tls = _tls(ca_path or None, validate_certs) if urlsplit(self.url).scheme == "https" else _NO_CAS

    def open(self, method: str, target: str, /, body: Any = None, headers: Json | None = None, **query: Any) -> Any:
        """Return the unread response. A body is bytes or JSON. A query value of None is left out."""
        is_raw = body is None or isinstance(body, bytes)
        headers = {"Content-Type": "application/octet-stream" if is_raw else "application/json"} | (headers or {})
        asked = urlencode({name: value for name, value in query.items() if value is not None})
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                return Request().open(
                    method,
                    self.url + target + f"?{asked}" * bool(asked),
                    data=body if is_raw else json.dumps(body).encode(),
                    headers=self._headers | headers,
                    timeout=self.timeout_seconds,
                    follow_redirects="none",  # the token goes to this address only
                    use_netrc=False,
                    context=self._tls,
                )
            except HTTPError as error:
                pause = error.headers.get("Retry-After", "")
                if error.code != 429 or not pause.isdigit() or time.monotonic() + int(pause) > deadline:
                    raise self._refusal(error) from None
                time.sleep(int(pause))
            except (OSError, HTTPException, ValueError) as error:
                raise ApiError(f"{self.url} does not answer: {getattr(error, 'reason', error)}") from None

    def _refusal(self, error: HTTPError) -> ApiError:
        try:
            body = json.load(error)
            return ApiError(body["error"], error.code, body)
        except (ValueError, LookupError, TypeError, OSError):
            return ApiError(f"{self.url} answers {error.code} {error.reason}, and not as DC Suite does", error.code)

    def _read(self, response: Any) -> Any:
        try:
            with response:
                return json.loads(response.read() or "null")
        except (ValueError, OSError, HTTPException):
            raise ApiError(f"{self.url} does not answer as DC Suite does") from None

    def call(self, method: str, target: str, /, body: Any = None, headers: Json | None = None, **query: Any) -> Any:
        return self._read(self.open(method, target, body, headers, **query))

    def get(self, target: str, /, **query: Any) -> Any:
        return self.call("GET", target, **query)

    def find(self, target: str) -> Any:
        """None if it does not exist."""
        try:
            return self.get(target)
        except ApiError as error:
            if error.status != 404 or not error.body:
                raise
            return None

    def every(self, target: str, /, **query: Any) -> Iterator[Json]:
        """The items of all pages."""
        page: int | None = 1
        while page:
            response = self.open("GET", target, page=page, per_page=PAGE, **query)
            page = json.loads(response.headers.get("X-Pagination", "{}")).get("next_page")
            yield from self._read(response)

    def tenant(self, key: str) -> Json:
        """By id, by name, or as ORGANIZATION/NAME."""
        found = [
            one
            for one in self.every(path("tenants"))
            if key in (one["id"], one["name"], f"{one['organization']}/{one['name']}")
        ]
        if not found:
            raise Missing(f"you have no tenant {key}")
        if len(found) > 1:
            choices = " or ".join(f"{one['organization']}/{one['name']}" for one in found)
            raise MetalError(f"several tenants are called {key}; say {choices}")
        return found[0]

    def cluster(self, key: str, tenant: str | None = None) -> Json | None:
        """By name among those that are not deleted, or else by id."""
        named = self.every(path("clusters"), name=key, deleted=False, tenant_id=tenant and self.tenant(tenant)["id"])
        if len(found := list(named)) > 1:
            raise MetalError(f"several clusters are called {key}; give an id: {', '.join(one['id'] for one in found)}")
        return found[0] if found else self.find(path("clusters", key))

    def wait(self, operation_id: str, timeout_seconds: float, watch: Callable[[Json], None] | None = None) -> Json:
        """Return the operation once it has ended, either way. A restart of the control plane does not end the wait."""
        heard = time.monotonic()
        for _ in attempts(timeout_seconds, longest_pause=1):
            try:
                operation = self.get(path("operations", operation_id))
                heard = time.monotonic()
            except ApiError as error:
                if not error.is_server_away or time.monotonic() > heard + BUSY_SECONDS:
                    raise
                continue
            if watch:
                watch(operation)
            if operation["status"] in ("COMPLETED", "FAILED"):
                return operation
        raise MetalError(f"the operation {operation_id} goes on after {timeout_seconds:g} s; it was not cancelled")

"""Calls to Ironic. openstacksdk reads clouds.yaml, logs in and finds the endpoint, and is imported only when needed.

The calls use the SDK's session and not its resources, which are slow for thousands and outwait a locked node.
"""

import functools
import importlib.util
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ...core import seats, site
from ...core.database import db
from ...operations.redaction import Redactor

Json = dict[str, Any]
Item = TypeVar("Item")
Answer = TypeVar("Answer")

VERSION = "1.78"  # the first with a node's history
_PAGE_SIZE = 1000
_AT_ONCE = 8
_TIMEOUT_SECONDS = 60
_places = threading.Semaphore(_AT_ONCE)  # the session keeps ten connections
_CREDENTIALS_IN_A_URL = re.compile(r"(?<=://)[^/@\s]+@|(?<=\S)\?\S+")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*-----|$)", re.DOTALL)
_NO_CONDUCTOR = "No valid host was found"  # which comes with the status 400 or 404


def without_secrets(words: str) -> str:
    """Ironic's errors quote the URLs of BMCs, and may quote a request with a config drive."""
    return Redactor([]).clean(_CREDENTIALS_IN_A_URL.sub("", _PRIVATE_KEY.sub("(a private key)", words)))


class IronicError(MetalError):
    """Its text is fit for a tenant. `detail` has Ironic's own words, which are for the operator."""

    def __init__(self, text: str, detail: str = "") -> None:
        super().__init__(text)
        self.detail = without_secrets(detail)

    @property
    def in_full(self) -> str:
        return f"{self}: {self.detail}" if self.detail else str(self)


class Passing(IronicError):
    """The same request may succeed later."""


class Locked(Passing):
    """Ironic is busy with the node."""


class Outage(Passing):
    """A part of Ironic fails, such as the node's conductor. The request may have been carried out."""


class Away(Outage):
    """Ironic cannot be used now, for any node."""


class NoSuchNode(IronicError):
    pass


class Refused(IronicError):
    pass


def patience_seconds() -> int:
    """Return how long a create or a delete waits for an Ironic that is away."""
    return 3 * site.settings.sweep_timeout_seconds


def what_is_lacking() -> str | None:
    """Say why this site cannot use the driver at all."""
    if importlib.util.find_spec("openstack") is None:
        return "the driver ironic needs openstacksdk; install DC Suite with its extra, as dcsuite[ironic]"
    if not site.settings.ironic_cloud:
        return "the driver ironic needs the setting ironic_cloud, which names an entry of a clouds.yaml"
    return None


@functools.cache
def _connect(cloud: str, clouds_file: str) -> Any:
    import openstack.config
    import openstack.connection

    if clouds_file and not os.access(clouds_file, os.R_OK):
        raise OSError(f"{clouds_file} cannot be read")
    clouds = openstack.config.OpenStackConfig(config_files=[clouds_file] if clouds_file else None, load_envvars=False)
    return openstack.connection.Connection(config=clouds.get_one(cloud, api_timeout=_TIMEOUT_SECONDS))


def _send(method: str, path: str, body: Any, query: Json) -> Any:
    lacking = what_is_lacking()
    if lacking:
        raise Away(lacking)
    options = {"microversion": VERSION, "connect_retries": 0, "status_code_retries": 0, "log": False}
    try:
        with seats.standing_aside(), _places:
            ironic = _connect(site.settings.ironic_cloud, site.settings.ironic_clouds_file).baremetal
            return ironic.request(path, method, json=body, params=query, raise_exc=False, skip_cache=True, **options)
    except Exception as error:  # the SDK, its login plugins and the reader of clouds.yaml share no base class
        raise Away("Ironic does not answer", str(error)) from None


def _fault_of(reply: Any) -> str | None:
    """Return Ironic's explanation, or None if the answer is not Ironic's own."""
    try:
        fault = reply.json()["error_message"]
        return str((json.loads(fault) if isinstance(fault, str) else fault)["faultstring"])
    except (ValueError, LookupError, TypeError):
        return None


def _error_in(reply: Any) -> IronicError:
    fault = _fault_of(reply)
    status = reply.status_code
    if status == 401:
        return Away("Ironic refuses our login")
    if status == 406:
        return Away(f"Ironic is too old, since it lacks version {VERSION} of its API", fault or "")
    if fault is None:
        return Away("Ironic does not answer", f"status {status}")
    if status >= 500 or _NO_CONDUCTOR in fault:
        return Outage("Ironic cannot serve the request now", fault)
    if status == 409:
        return Locked("Ironic is busy", fault)
    if status == 404:
        return NoSuchNode("Ironic no longer knows it", fault)
    return Refused("Ironic has refused a request", fault)


def call(method: str, path: str, body: Any = None, **query: Any) -> Any:
    assert not db.in_transaction(), "Ironic must not be called while the write lock is held"
    try:
        reply = _send(method, path, body, query)
        if not reply.ok:
            raise _error_in(reply)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise Away("Ironic does not answer", "what answers in its place sends no JSON") from None
    except Away:
        _connect.cache_clear()  # clouds.yaml may have a new password or address by the next call
        raise


def list_all(path: str, **options: Any) -> Iterator[Json]:
    """Yield a list's entries, page by page. The link to the next page is not followed, since proxies get it wrong."""
    kind = path.rpartition("/")[2]
    query = {"limit": _PAGE_SIZE} | options
    while True:
        page = call("GET", path, **query)
        yield from page[kind]
        if not (page.get("next") and page[kind]):
            return
        query["marker"] = page[kind][-1]["uuid"]


def ask_each(items: Sequence[Item], ask: Callable[[Item], Answer]) -> list[Answer | IronicError]:
    """Return each answer, or the error in its place. Once Ironic is found away, the rest are not tried."""
    assert not db.in_transaction(), "Ironic must not be called while the write lock is held"
    outages: list[Away] = []

    def ask_one(item: Item) -> Answer | IronicError:
        if outages:
            return outages[0]
        try:
            return ask(item)
        except Away as outage:
            outages.append(outage)
            return outage
        except IronicError as error:
            return error

    with seats.standing_aside(), ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(ask_one, items))

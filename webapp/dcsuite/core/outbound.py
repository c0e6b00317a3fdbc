"""HTTP to servers that may hang or answer without end: identity providers and telemetry backends."""

import threading
import time
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import requests
import urllib3

from .errors import Unavailable

SECONDS = 15
MAX_BYTES = 16 << 20
AT_ONCE = 8
_slots: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()  # so that none takes all our threads


class Limited(requests.Session):
    """Follows no redirect. Its errors speak of `name`, and never of the address."""

    name = "the server"

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        slots = _slots.setdefault(urlsplit(str(request.url)).netloc, threading.Semaphore(AT_ONCE))
        if not slots.acquire(timeout=2):
            raise Unavailable(f"too many requests are waiting for {self.name}; try again")
        deadline = time.monotonic() + SECONDS
        body = bytearray()
        options.update(stream=True, timeout=SECONDS, allow_redirects=False)
        try:
            with super().send(request, **options) as reply:
                while data := reply.raw.read1(1 << 16, decode_content=True):
                    body += data
                    if len(body) > MAX_BYTES or time.monotonic() > deadline:
                        raise Unavailable(f"the answer of {self.name} is too large or too slow")
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise Unavailable(f"{self.name} does not answer ({type(error).__name__})") from None
        finally:
            slots.release()
        reply._content = bytes(body)
        return reply

    def resolve_redirects(self, *_: Any, **__: Any) -> Any:
        return iter(())  # it would read the whole body


def session(name: str) -> Limited:
    opened = Limited()
    opened.name = name
    return opened

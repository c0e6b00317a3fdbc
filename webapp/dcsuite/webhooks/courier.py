"""The process that makes one attempt at one delivery. It reads an errand as JSON, and prints why that failed.

A process can be ended whatever a receiver or a resolver does. And Apprise's services open their connections with
several libraries, so the guard is an audit hook: Python calls it with the very address of every connection.
"""

import json
import logging
import re
import resource
import signal
import socket
import sys
from dataclasses import dataclass, field
from typing import Any

import requests

from .addresses import Guard

SECONDS = 20
NOT_PUBLIC = "its address is not public, so nothing was sent"
_MAX_MEMORY_BYTES = 512 << 20  # Apprise reads the whole of an answer
_OTHER_WAYS_OUT = ("socket.sendto", "socket.sendmsg", "subprocess.Popen", "os.exec", "os.posix_spawn", "os.system")


@dataclass(frozen=True)
class Errand:
    """With headers it is a signed request, and without them a message for Apprise."""

    url: str
    body: str
    headers: dict[str, str] = field(default_factory=dict)
    title: str = ""
    tone: str = "info"  # one of Apprise's types of notification
    guard: dict[str, list[str]] | None = None  # the fields of a `Guard`


class Gate:
    """An audit hook that refuses each connection to an address which the guard does not allow."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self.has_refused = False
        self.has_allowed = False

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and self._allows(*arguments):
            self.has_allowed = True
        elif event == "socket.connect" or event in _OTHER_WAYS_OUT:
            self.has_refused = True
            raise PermissionError(NOT_PUBLIC)

    def _allows(self, connection: socket.socket, address: Any) -> bool:
        return connection.family in (socket.AF_INET, socket.AF_INET6) and self._guard.allows(address[0])


def _explained(error: requests.RequestException) -> str:
    """The error's own words hold the URL, and may quote the answer."""
    distrust = re.search(r"certificate verify failed: ([\w -]{1,60})", str(error))
    if isinstance(error, requests.exceptions.SSLError) and distrust:
        return f"the receiver's certificate is not trusted ({distrust[1].strip()})"
    if "NameResolutionError" in str(error):
        return "the receiver's name cannot be resolved"
    return f"the receiver does not answer ({type(error).__name__})"


def _post(errand: Errand) -> str | None:
    try:
        reply = requests.post(
            errand.url, errand.body.encode(), headers=errand.headers, allow_redirects=False, stream=True
        )
    except requests.RequestException as error:
        return _explained(error)
    if 200 <= reply.status_code < 300:
        return None
    advice = ", and redirects are not followed" if reply.is_redirect else ""
    return f"the receiver answered {reply.status_code}{advice}"


def _notify(errand: Errand) -> str | None:
    import apprise.plugins  # slow to import, and a signed request does without

    # Apprise loads each template and key that a URL names as an attachment, from a file or from a server.
    loaders = apprise.AttachmentManager()
    loaders.remove(*loaders.schemas(), unload=False)

    asset = apprise.AppriseAsset(app_id="DC Suite", app_desc="DC Suite", async_mode=False, http_redirects=False)
    # By default Apprise sends a text that is too long for the service, which then refuses it at each attempt.
    options = {"overflow": "truncate"} | (apprise.plugins.url_to_dict(errand.url) or {})
    with apprise.Apprise(apprise.Apprise.instantiate(options, asset), asset).notify(
        errand.body, errand.title, errand.tone, body_format=apprise.NotifyFormat.TEXT
    ) as result:
        return None if result else "the service does not answer, or did not take the message"


def _run(errand: Errand) -> str | None:
    gate = Gate(Guard(**errand.guard or {}))
    if errand.guard is not None:
        sys.addaudithook(gate)
    failure = _post(errand) if errand.headers else _notify(errand)
    return NOT_PUBLIC if failure and gate.has_refused and not gate.has_allowed else failure


def main() -> None:
    signal.alarm(SECONDS)  # which ends it also when its worker has died
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    logging.disable()
    print(json.dumps(_run(Errand(**json.load(sys.stdin)))))


if __name__ == "__main__":
    main()

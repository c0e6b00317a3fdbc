"""A logged-in conversation with a Redfish service: sessions, retries, ETags, paging and tasks.

What must stay true: the session is deleted whatever happens; refused credentials are not tried
again; and a POST is sent again only when the BMC has said that it did not carry it out.
"""

import base64
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import jmespath

from ..waiting import attempts, sleep
from .access import Access, BmcError, Json, LoginRefused, LostReply, SlowHandshake, Unreachable
from .transport import READ_SECONDS, Reply, Transport

ROOT = "/redfish/v1/"
BUSY_SECONDS = 120
MAX_PAGES = 100
MAX_HANDSHAKES = 3
LOGIN_PAUSE_SECONDS = 30  # between logins while a BMC restarts; lock-out counters usually forget within a minute


def link(resource: Any, path: str = "@") -> str | None:
    """The URI of the link that a JMESPath expression leads to, if there is one."""
    uri = jmespath.search(f'{path}."@odata.id"', resource)
    return uri if isinstance(uri, str) and uri else None


def links(resource: Any, path: str) -> list[str]:
    return [uri for uri in jmespath.search(f'{path}[]."@odata.id"', resource) or [] if isinstance(uri, str)]


def _asked_pause(reply: Reply) -> float:
    stated = jmespath.search('error."@Message.ExtendedInfo"[].MessageArgs[]', reply.body) or []
    numbers = [text for text in map(str, [reply.headers.get("retry-after"), *stated]) if text.isdecimal()]
    return float(numbers[0]) if numbers else 0


class Session:
    def __init__(
        self,
        access: Access,
        read_seconds: float = READ_SECONDS,
        busy_seconds: float = BUSY_SECONDS,
        basic: bool = False,
    ) -> None:
        """With `basic`, nothing is sent until the first read, and each request carries the password."""
        self.access = access
        self.transport = Transport(access, read_seconds)
        self.name = f"BMC {self.transport.origin}"
        self._root: Json = {}
        self._busy_seconds = busy_seconds
        self._basic = basic
        self._credentials: dict[str, str] = {}
        self._session_uri: str | None = None

    @property
    def root(self) -> Json:
        self._root = self._root or self._open_root() or self.get(ROOT)
        return self._root

    def _open_root(self) -> Json:
        """Without credentials, so that wrong ones do not count against the account. Some BMCs show nothing so."""
        held = self._credentials
        self._credentials = {}
        try:
            reply = self.request("GET", ROOT)
        finally:
            self._credentials = held
        return {} if reply.status == 401 else self.expect(reply, "show its Redfish service").body

    def __enter__(self) -> Self:
        try:
            self._root = {} if self._basic else self._open_root()
            self._log_in()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._log_out()
        self.transport.close()

    def _log_in(self) -> None:
        self._log_out()
        user = self.access.username
        password = self.access.password
        sessions = link(self._root, "Links.Sessions")
        if sessions:
            reply = self.request("POST", sessions, {"UserName": user, "Password": password})
            token = reply.headers.get("x-auth-token")
            if token:
                self._credentials = {"X-Auth-Token": token}
                self._session_uri = reply.headers.get("location") or link(reply.body)
            if reply.mentions("PasswordChangeRequired"):
                raise LoginRefused(f"{self.name} wants the password of {user!r} changed before it is used")
            if token:
                return
            if reply.mentions("RAC0218|SessionLimitExceeded"):
                raise BmcError(
                    f"{self.name} has no free session ({reply.describe()}). Close others, or let them expire"
                )
            if reply.status in (400, 401, 403):
                raise self._refusal(reply)
            if not reply.ok and reply.status not in (404, 405, 501):
                self.expect(reply, "open a session")
        self._credentials = {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}

    def _log_out(self) -> None:
        if self._session_uri:
            with suppress(BmcError):  # the work is done either way, and some iDRACs answer 401
                self.transport.send("DELETE", self._session_uri, None, self._credentials)
        self._credentials = {}
        self._session_uri = None

    def _refusal(self, reply: Reply) -> LoginRefused:
        return LoginRefused(
            f"{self.name} refused the user {self.access.username!r} ({self.describe(reply)}). "
            "Check the username and password"
        )

    def describe(self, reply: Reply) -> str:
        """The BMC's own words. Some repeat the values that they were sent."""
        words = re.sub(r"https?://\S+", "(a URL)", reply.describe())  # that of a boot medium is a secret
        return words.replace(self.access.password or "\0", "********")

    def expect(self, reply: Reply, wanted: str) -> Reply:
        if not reply.ok:
            raise BmcError(f"{self.name} did not {wanted}: {self.describe(reply)}")
        return reply

    def request(
        self, method: str, uri: str, body: Json | None = None, headers: dict[str, str] | None = None, wait: bool = True
    ) -> Reply:
        """Send, renewing a lost session once and, with `wait`, outwaiting a BMC that is busy or restarting."""
        deadline = time.monotonic() + (self._busy_seconds if wait else 0)
        may_renew = "X-Auth-Token" in self._credentials
        was_down = False
        pause = 0.5
        slow_handshakes = 0
        while True:
            try:
                reply = self.transport.send(method, uri, body, self._credentials | (headers or {}))
            except LostReply:
                # iDRAC8 answers a stale token with a 401 whose body is cut short.
                if method != "GET" or not may_renew:
                    raise
                reply = Reply(401, {}, {})
            except SlowHandshake:
                slow_handshakes += 1
                if slow_handshakes == MAX_HANDSHAKES or time.monotonic() > deadline:
                    raise
                continue
            except Unreachable:
                if not may_renew or time.monotonic() + 2 > deadline:  # never reached, or gone for too long
                    raise
                was_down = True
                sleep(2)
                continue
            if reply.status == 401 and may_renew:
                may_renew = False
                self._renew(deadline if was_down else 0)
                continue
            if reply.status == 401 and self._credentials:
                raise self._refusal(reply)
            if reply.ok:
                return reply
            pause = _asked_pause(reply) or min(pause * 2, 10)
            restarting = was_down and method == "GET" and reply.status >= 500
            if not (restarting or self._busy(method, reply)) or time.monotonic() + pause > deadline:
                return reply
            was_down = True
            sleep(pause)

    def _renew(self, deadline: float) -> None:
        """For minutes after a restart, an iDRAC refuses credentials that are right."""
        while True:
            try:
                return self._log_in()
            except LoginRefused:
                if time.monotonic() + LOGIN_PAUSE_SECONDS > deadline:
                    raise
                sleep(LOGIN_PAUSE_SECONDS)

    def _busy(self, method: str, reply: Reply) -> bool:
        if reply.mentions("UnableToModifyDuringSystemPOST"):  # HPE iLO
            return True
        if reply.status not in (429, 503) or reply.mentions("RAC0218|SessionLimitExceeded"):
            return False
        # A bare 503 can come from a front end that gave up waiting while the action went ahead.
        is_action = method == "POST" and bool(self._credentials)
        return not is_action or "retry-after" in reply.headers or reply.mentions("TemporarilyUnavailable")

    def get(self, uri: str) -> Json:
        body = self.expect(self.request("GET", uri), f"show {uri}").body
        if not body:
            raise BmcError(f"{self.name} answered {uri} with something other than Redfish JSON")
        return body | {"@odata.id": uri}

    def peek(self, uri: str | None) -> Json:
        """Read something optional: empty if it is missing or failing."""
        reply = self.request("GET", uri, wait=False) if uri else None
        return reply.body | {"@odata.id": uri} if reply and reply.ok and reply.body else {}

    def entries(self, uri: str | None) -> Iterator[Json]:
        """A collection's members as it lists them, over all its pages."""
        seen: set[str] = set()
        while uri and uri not in seen and len(seen) < MAX_PAGES:
            seen.add(uri)
            page = self.peek(uri)
            yield from jmespath.search("Members[?type(@) == 'object']", page) or []
            uri = page.get("Members@odata.nextLink") or page.get("@odata.nextLink")

    def members(self, uri: str | None) -> Iterator[Json]:
        """A collection's members, each read on demand; an unreadable one is empty. $expand is unreliable."""
        return (self.peek(link(entry)) for entry in self.entries(uri))

    def patch(self, uri: str, body: Json) -> Reply:
        """PATCH with the resource's ETag. After a 412: once more as it is, then the forms that vendors want."""
        for strip in ("^$", "^$", "^W/|-gzip", '^W/|-gzip|"', ".*"):
            current = self.request("GET", uri)
            tag = re.sub(strip, "", current.headers.get("etag") or current.body.get("@odata.etag") or "")
            reply = self.request("PATCH", uri, body, {"If-Match": tag} if tag else {})
            if reply.status != 412:
                break
        return reply

    def finish(self, reply: Reply, wanted: str, timeout_seconds: float) -> None:
        """Require success, following the task if the BMC started one."""
        monitor = self.expect(reply, wanted).headers.get("location")
        if reply.status != 202 or not monitor:
            return
        for attempt in attempts(timeout_seconds):
            task = self.request("GET", monitor)
            state = task.body.get("TaskState") or task.body.get("JobState")
            if state in ("Exception", "Killed", "Cancelled", "Failed") or task.body.get("TaskStatus") == "Critical":
                messages = jmespath.search("Messages[].Message || [Message]", task.body)
                raise BmcError(f"{self.name} did not {wanted}: its task ended {state} {messages}")
            if task.status == 404:
                if attempt >= 4:  # new jobs appear late on Dell, finished ones vanish; callers check the result
                    return
            elif state == "Completed" or (state is None and self.expect(task, wanted).status != 202):
                return
        raise BmcError(f"{self.name} did not {wanted}: its task was still running after {timeout_seconds:g} s")

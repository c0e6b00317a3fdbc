"""A logged-in conversation with a Redfish service: sessions, retries, ETags, paging and tasks.

What must stay true: the session is deleted whatever happens; refused credentials are not tried again; a refusal that
passes is waited out, and never taken for an answer; and an action is sent again here only when the BMC has said that
it did not carry it out. Where nobody knows, the caller gets `LostReply`, and settles it by reading (see `settling`).
"""

import base64
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

import jmespath

from ..waiting import attempts, sleep
from . import refusals
from .access import Access, BmcError, Json, LoginRefused, LostReply, SlowHandshake, StillBusy, Unreachable, Unreadable
from .transport import READ_SECONDS, Body, Reply, Transport

ROOT = "/redfish/v1/"
BUSY_SECONDS = 120
MAX_PAGES = 100
MAX_HANDSHAKES = 3
MAX_LOST_REPLIES = 5
MAX_SERVER_ERRORS = 3  # a 500 sometimes passes, but many BMCs have a resource that always gives one
LOGOUT_SECONDS = 45
LOGIN_PAUSE_SECONDS = 30  # between logins while a BMC restarts; lock-out counters usually forget within a minute


def link(resource: Any, path: str = "@") -> str | None:
    """The URI of the link that a JMESPath expression leads to, if there is one."""
    uri = jmespath.search(f'{path}."@odata.id"', resource)
    return uri if isinstance(uri, str) and uri else None


def links(resource: Any, path: str) -> list[str]:
    return [uri for uri in jmespath.search(f'{path}[]."@odata.id"', resource) or [] if isinstance(uri, str)]


def _places_of_a_session(sessions_uri: str, login: Reply) -> list[str]:
    """Return the paths at which a new session may be, the likeliest first.

    A Location may name a host that only the BMC knows itself by, lack the service's root, or be missing.
    """
    told = [urlsplit(uri).path for uri in (link(login.body), login.headers.get("location")) if uri]
    collection = urlsplit(sessions_uri).path.rstrip("/")
    ids = [path.rstrip("/").rsplit("/", 1)[-1] for path in told] + [login.body.get("Id")]
    paths = [urljoin(ROOT, path) for path in told] + [f"{collection}/{one}" for one in ids if one]
    return [path for path in dict.fromkeys(paths) if "session" in path.lower() and path.rstrip("/") != collection]


@dataclass
class _Patience:
    """What one request has been through, and how long it may go on."""

    deadline: float
    pause: float = 0.25
    slow_handshakes: int = 0
    lost_replies: int = 0
    server_errors: int = 0
    was_down: bool = False

    def wait(self, asked_seconds: float = 0) -> bool:
        """Pause before the next try, or return False if there is no time for one."""
        self.pause = asked_seconds or min(self.pause * 2, 10)
        if time.monotonic() + self.pause > self.deadline:
            return False
        sleep(self.pause)
        return True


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
        self._session_places: list[str] = []
        self._has_answered = False

    @property
    def root(self) -> Json:
        self._root = self._root or self._open_root() or self.get(ROOT)
        return self._root

    @property
    def is_open(self) -> bool:
        """Return whether the latest login has given us a session."""
        return "X-Auth-Token" in self._credentials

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
                self._session_places = _places_of_a_session(sessions, reply)
            if reply.mentions("PasswordChangeRequired"):
                raise refusals.password_change_required(self.name, user, reply)
            if token:
                return
            if reply.mentions(refusals.SESSION_TABLE_FULL):
                raise BmcError(
                    f"{self.name} has no free session ({reply.describe()}). Close others, or let them expire"
                )
            if reply.status in (400, 401, 403):
                raise self._refusal(reply)
            if not reply.ok and reply.status not in (404, 405, 501):
                self.expect(reply, "open a session")
        self._credentials = {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}

    def _log_out(self) -> None:
        patience = _Patience(time.monotonic() + min(self._busy_seconds, LOGOUT_SECONDS))
        with suppress(BmcError):  # the work is done either way
            any(self._delete_session(place, patience) for place in self._session_places)
        self._credentials = {}
        self._session_places = []

    def _delete_session(self, place: str, patience: _Patience) -> bool:
        """Return whether the session is gone. Some iDRACs end it and answer 401."""
        while True:
            try:
                reply = self.transport.send("DELETE", place, None, self._credentials)
            except LostReply:
                patience.lost_replies += 1
                if patience.lost_replies == MAX_LOST_REPLIES or not patience.wait():
                    raise
                continue
            if not self._wait_if_passing(reply, patience):
                return reply.ok or reply.status == 401

    def _refusal(self, reply: Reply) -> LoginRefused:
        return LoginRefused(
            f"{self.name} refused the user {self.access.username!r} ({self.describe(reply)}). "
            "Check the username and password"
        )

    def describe(self, reply: Reply) -> str:
        """Return the BMC's own words."""
        return self.censor(reply.describe())

    def censor(self, words: str) -> str:
        """Take secrets out of a BMC's words, since some repeat the values that they were sent."""
        words = re.sub(r"https?://\S+", "(a URL)", words)  # that of a boot medium is a secret
        return words.replace(self.access.password or "\0", "********")

    def expect(self, reply: Reply, wanted: str) -> Reply:
        if not reply.ok:
            raise BmcError(f"{self.name} did not {wanted}: {self.describe(reply)}")
        return reply

    def request(self, method: str, uri: str, body: Body = None, headers: dict[str, str] | None = None) -> Reply:
        """Send a request, outwaiting a BMC that is busy or restarting, and renewing a lost session once."""
        patience = _Patience(time.monotonic() + self._busy_seconds)
        may_renew = self.is_open
        is_login = method == "POST" and not self._credentials
        is_repeatable = method == "GET" or is_login
        while True:
            try:
                reply = self._send_when_reachable(method, uri, body, headers or {}, patience)
            except LostReply:
                patience.lost_replies += 1
                if not is_repeatable or patience.lost_replies == MAX_LOST_REPLIES or not patience.wait():
                    raise
                if may_renew and patience.lost_replies == 2:  # iDRAC8 answers a stale token with a body cut short
                    may_renew = False
                    self._renew(0)
                continue
            if method == "POST" and not is_login and refusals.is_no_answer(reply):
                raise LostReply(f"{self.name} did not say whether it did what was asked ({self.describe(reply)})")
            if self._wait_if_passing(reply, patience, is_repeatable):
                continue
            if reply.status == 401 and may_renew:
                may_renew = False
                self._renew(patience.deadline if patience.was_down else 0)
            elif reply.status == 401 and self._credentials:
                raise self._refusal(reply)
            else:
                return reply

    def _send_when_reachable(
        self, method: str, uri: str, body: Body, headers: dict[str, str], patience: _Patience
    ) -> Reply:
        """Try again for as long as nothing was sent. A BMC that has never answered is not waited for."""
        while True:
            try:
                reply = self.transport.send(method, uri, body, self._credentials | headers)
            except SlowHandshake:
                patience.slow_handshakes += 1
                if patience.slow_handshakes == MAX_HANDSHAKES or time.monotonic() > patience.deadline:
                    raise
            except Unreachable:
                patience.was_down = True
                if not (self._has_answered and patience.wait(2)):
                    raise
            else:
                self._has_answered = True
                return reply

    def _wait_if_passing(self, reply: Reply, patience: _Patience, is_repeatable: bool = True) -> bool:
        """Return whether the reply was a refusal that may have passed by now. Raise if there is no time left for it."""
        if refusals.says_try_later(reply) or refusals.is_no_answer(reply):
            patience.was_down = True
            if not patience.wait(refusals.asked_pause(reply)):
                raise StillBusy(f"{self.name} is still busy ({self.describe(reply)}). Try again later")
            return True
        if reply.status == 500 and is_repeatable:
            patience.server_errors += 1
            return (patience.was_down or patience.server_errors < MAX_SERVER_ERRORS) and patience.wait()
        return False

    def _renew(self, deadline: float) -> None:
        """For minutes after a restart, an iDRAC refuses credentials that are right."""
        while True:
            try:
                return self._log_in()
            except LoginRefused:
                if time.monotonic() + LOGIN_PAUSE_SECONDS > deadline:
                    raise
                sleep(LOGIN_PAUSE_SECONDS)

    def get(self, uri: str) -> Json:
        body = self.expect(self.request("GET", uri), f"show {uri}").body
        if not body:
            raise BmcError(f"{self.name} answered {uri} with something other than Redfish JSON")
        return body | {"@odata.id": uri}

    def peek(self, uri: str | None) -> Json:
        """Read something optional, which is empty if it is missing or broken. A busy BMC is waited for."""
        reply = self.request("GET", uri) if uri else None
        return reply.body | {"@odata.id": uri} if reply and reply.ok and reply.body else {}

    def read_if_present(self, uri: str | None) -> Json:
        """Read something that need not exist, and raise if it does exist and is not shown."""
        reply = self.request("GET", uri) if uri else None
        if reply is None or refusals.is_absent(reply):
            return {}
        if not (reply.ok and reply.body):
            raise Unreadable(f"{self.name} did not show {uri}: {self.describe(reply)}")
        return reply.body | {"@odata.id": uri}

    def entries(self, uri: str | None) -> Iterator[Json]:
        """Yield a collection's members as it lists them, over all its pages. Raise rather than leave a page out."""
        seen: set[str] = set()
        while uri and uri not in seen and len(seen) < MAX_PAGES:
            page = self.read_if_present(uri)
            if seen and not page:
                raise Unreadable(f"{self.name} did not show the page {uri}")
            seen.add(uri)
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


def allowed_values(session: Session, action: Json, parameter: str) -> list[str] | None:
    """Return what the BMC advertises for an action's parameter, inline or in its ActionInfo, or None if nothing."""
    return action.get(f"{parameter}@Redfish.AllowableValues") or jmespath.search(
        f"Parameters[?Name == '{parameter}'] | [0].AllowableValues", session.peek(action.get("@Redfish.ActionInfo"))
    )

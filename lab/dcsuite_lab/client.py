"""Uses the control plane as any client does: over HTTP, with a token from signing in."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import requests

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts

Json = dict[str, Any]


class LabError(Exception):
    pass


def browser() -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # no proxy for loopback
    return session


def sign_in(url: str, person: str, org: str | None = None) -> requests.Response:
    session = browser()
    at_provider = session.get(f"{url}/auth/login", params={"org": org}, allow_redirects=False, timeout=60).headers[
        "Location"
    ]
    return session.get(f"{at_provider}&{urlencode({'login_hint': person})}", timeout=60)


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.token = token

    def send(self, method: str, path: str, body: Any = None, **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}"} | options.pop("headers", {})
        with browser() as session:
            return session.request(method, self.url + path, json=body, headers=headers, timeout=120, **options)

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.send(method, path, body)
        if not reply.ok:
            raise LabError(f"{method} {path} answered {reply.status_code}: {reply.text.strip()}")
        return reply.json() if reply.content else None

    def get(self, path: str) -> Any:
        return self._call("GET", path)

    def post(self, path: str, body: Json | None = None) -> Any:
        return self._call("POST", path, body)

    def put(self, path: str, body: Json) -> Any:
        return self._call("PUT", path, body)

    def patch(self, path: str, body: Json) -> Any:
        return self._call("PATCH", path, body)

    def delete(self, path: str) -> Any:
        return self._call("DELETE", path)

    def find(self, path: str, matches: Callable[[Json], bool]) -> Any:
        return next(filter(matches, self.get(f"{path}?per_page=1000")), None)

    def ensure(self, path: str, body: Json) -> Json:
        return self.find(path, lambda item: item["name"] == body["name"]) or self.post(path, body)

    def wait(self, operation_id: str, watch: Callable[[Json], None] = lambda _: None) -> Json:
        """Return the operation once it has ended, either way."""
        for _ in attempts(3600, longest_pause=1):
            operation = self.get(f"/v1/operations/{operation_id}")
            watch(operation)
            if operation["status"] in ("COMPLETED", "FAILED"):
                return operation
        raise LabError(f"the operation {operation_id} has not ended after an hour")

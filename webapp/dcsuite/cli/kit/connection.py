"""Which control plane to ask, and as whom."""

import json
import os
import secrets
import shlex
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils.api import PAGE, Api, ApiError, Json, path

from .exits import DENIED, USAGE, Failure

__all__ = ["Api", "ApiError", "Json", "api", "call_once", "connect", "login_file", "newest", "path", "store", "stored"]

_PAUSES_SECONDS = (1, 3)  # before a request is sent again


def login_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "dcsuite", "login.json")


def stored() -> Json:
    try:
        login = json.loads(login_file().read_bytes())
        return {key: str(login[key]) for key in ("url", "token", "id")}
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError):
        raise Failure(f"{login_file()} is damaged; remove it, and run `dcs login`") from None


def store(login: Json) -> None:
    login_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=login_file().parent, delete=False) as file:  # which is 0600
        json.dump(login, file)
    os.replace(file.name, login_file())


def connect(url: str, token: str | None) -> Api:
    ca_path = os.environ.get("DCS_CA_PATH")
    if ca_path and not os.path.isfile(ca_path):
        raise Failure(f"DCS_CA_PATH names {ca_path}, which is not a file", USAGE)
    return Api(url, token, ca_path)


def _url_in_the_environment() -> str:
    return os.environ.get("DCS_URL", "").strip().rstrip("/")


def known_url() -> str:
    """Return the control plane's address, or an empty one if none is set or stored."""
    return _url_in_the_environment() or stored().get("url", "")


def api() -> Api:
    """The environment wins. The stored token goes only to the address that gave it."""
    url = _url_in_the_environment()
    token = os.environ.get("DCS_TOKEN")
    login = {} if url and token else stored()
    url = url or login.get("url", "")
    token = token or (login["token"] if url == login.get("url") else None)
    if not (url and token):
        where = f" to {url}" * bool(url)
        raise Failure(
            f"you are not signed in{where}; run `dcs login {url or 'URL'}`, or set DCS_URL and DCS_TOKEN", DENIED
        )
    return connect(url, token)


def newest(target: str, limit: int, /, **query: Any) -> list[Json]:
    """The start of a long list, without asking for more than that."""
    return list(
        api().get(target, per_page=limit, **query) if limit <= PAGE else islice(api().every(target, **query), limit)
    )


def call_once(
    method: str, target: str, body: Json | None, key: str | None, headers: Json | None = None, **query: Any
) -> Json:
    """Send a request with an Idempotency-Key, and again if its reply is lost. It is carried out once at most."""
    key = key or secrets.token_hex(16)
    headers = {"Idempotency-Key": key} | (headers or {})
    pauses = list(_PAUSES_SECONDS)
    while True:
        try:
            return dict(api().call(method, target, body, headers, **query))
        except ApiError as error:
            if not error.is_server_away:
                raise
            if error.body or not pauses:  # with a body, it is the control plane's own answer
                advice = f"With --idempotency-key {shlex.quote(key)}, a repeat does nothing twice"
                raise ApiError(f"{error}. {advice}", error.status, error.body) from None
        time.sleep(pauses.pop(0))

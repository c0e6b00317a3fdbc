"""Calls the API in this process, as the person who is signed in."""

import io
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, abort, current_app, request, session
from werkzeug import Response

pages = Blueprint("gateway", __name__)
Json = dict[str, Any]
PAGE_MEMORY = "dcsuite.page"  # a key of the environment, with which the API knows the calls for one page
_OF_THE_SERVER = ("SERVER_NAME", "SERVER_PORT", "REMOTE_ADDR", "wsgi.url_scheme", "wsgi.errors")
_OF_THE_REQUEST = (
    *("REQUEST_METHOD", "QUERY_STRING", "CONTENT_TYPE", "CONTENT_LENGTH", "wsgi.input", "wsgi.input_terminated"),
    *("HTTP_TRANSFER_ENCODING", "HTTP_IDEMPOTENCY_KEY", "HTTP_IF_MATCH"),
)


def _call(path: str, environ: Json) -> Response:
    of_the_server = {name: request.environ[name] for name in _OF_THE_SERVER if name in request.environ}
    of_the_server[PAGE_MEMORY] = request.environ.setdefault(PAGE_MEMORY, {})
    asked = {"PATH_INFO": path, "HTTP_AUTHORIZATION": f"Bearer {session['token']}"}
    return Response.from_app(current_app.extensions["api"], of_the_server | asked | environ, buffered=True)


def send(method: str, *parts: str, query: Json | None = None, body: Json | None = None) -> Response:
    """To /v1/PART/PART."""
    path = "/".join(("/v1", *parts)).encode().decode("latin-1")
    data = b"" if body is None else json.dumps(body).encode()
    environ = {"REQUEST_METHOD": method, "QUERY_STRING": urlencode(query or {})}
    return _call(path, environ | {"wsgi.input": io.BytesIO(data), "CONTENT_LENGTH": str(len(data))})


def _accepted(reply: Response) -> Response:
    if reply.status_code != 200:
        abort(reply.status_code, reply.get_json()["error"])
    return reply


def _ask(parts: tuple[str, ...], query: Json) -> Response:
    given = {name: value for name, value in query.items() if value not in ("", None)}
    return _accepted(send("GET", *parts, query=given))


def get(*parts: str, **query: Any) -> Any:
    return _ask(parts, query).json


def post(*parts: str, body: Json) -> Any:
    return _accepted(send("POST", *parts, body=body)).json


@dataclass
class Page:
    items: list[Json]
    number: int
    pages: int
    total: int


def page(*parts: str, size: int = 50, number: int | None = None, **query: Any) -> Page:
    """By default the one that the browser asks for."""
    number = number or request.args.get("page", 1, type=int)
    reply = _ask(parts, query | {"page": number, "per_page": size})
    paging = json.loads(reply.headers["X-Pagination"])
    return Page(reply.get_json(), number, paging["total_pages"], paging["total"])


def count(*parts: str, **query: Any) -> int:
    """Ask for a page far past the end, which has only the total."""
    return page(*parts, size=1, number=10**9, **query).total


def every(*parts: str, **query: Any) -> list[Json]:
    first = page(*parts, size=1000, number=1, **query)
    later = (page(*parts, size=1000, number=number, **query).items for number in range(2, first.pages + 1))
    return first.items + [item for items in later for item in items]


@pages.route("/v1/<path:target>", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
def forward(target: str) -> Response:
    """For the pages' forms and downloads."""
    if target.endswith("/log/follow"):
        abort(404, "the console does not pass streams on")
    # The body is passed on unread, so the API's own limits hold.
    of_the_request = {name: request.environ[name] for name in _OF_THE_REQUEST if name in request.environ}
    return _call(request.environ["PATH_INFO"], of_the_request)

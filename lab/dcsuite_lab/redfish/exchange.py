"""A request to the lab's Redfish service, and its answer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .trees import Json


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: Json
    form: bytes = field(default=b"", repr=False)  # a multipart body, as it was sent


@dataclass
class Response:
    status: int
    body: Json | str | None = None
    headers: dict[str, str] = field(default_factory=dict)


Handler = Callable[[Request], Response]
# Stands between client and service. Raising ConnectionError drops the connection.
Fault = Callable[[Request, Handler], Response]


def error(status: int, message_id: str, message: str = "", *arguments: str) -> Response:
    detail = {"MessageId": message_id, "Message": message or message_id, "MessageArgs": list(arguments)}
    return Response(status, {"error": {"code": message_id, "@Message.ExtendedInfo": [detail]}})

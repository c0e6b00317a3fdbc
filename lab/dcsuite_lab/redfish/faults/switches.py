"""What all faults are built from."""

import re
from collections.abc import Callable
from itertools import count

from ..exchange import Fault, Handler, Request, Response
from ..service import Service

Switch = Callable[[Service], None]
FAULTS: dict[str, Switch] = {}

LOGIN = "POST .*/Sessions$"
RESET = "POST .*Reset$"
INSERT = "POST .*InsertMedia$"
HOST = "GET .*/Systems/[^/]+$"


def fault(switch: Switch) -> Switch:
    FAULTS[switch.__name__] = switch
    return switch


def on(service: Service, pattern: str, times: float = float("inf")) -> Callable[[Fault], None]:
    """Let a function answer the first `times` requests whose "METHOD path" matches."""
    seen = count()

    def install(instead: Fault) -> None:
        def maybe(request: Request, answer: Handler) -> Response:
            if re.match(pattern, f"{request.method} {request.path}") and next(seen) < times:
                return instead(request, answer)
            return answer(request)

        service.faults.append(maybe)

    return install


def reply(service: Service, pattern: str, response: Response, times: float = float("inf")) -> None:
    """Answer so, and carry nothing out."""
    on(service, pattern, times)(lambda *_: response)


def lose_reply(service: Service, pattern: str, times: float = float("inf")) -> None:
    """Carry the request out, and drop the connection."""

    @on(service, pattern, times)
    def _(request: Request, answer: Handler) -> Response:
        answer(request)
        raise ConnectionError


def drop_request(service: Service, pattern: str, times: float = float("inf")) -> None:
    """Drop the connection, and carry nothing out."""

    @on(service, pattern, times)
    def _(*_: object) -> Response:
        raise ConnectionError

"""Logging in and out, and BMCs that are busy or restarting."""

import time
from dataclasses import replace

from ..exchange import Handler, Request, Response, error
from ..service import Service
from .switches import HOST, LOGIN, fault, on, reply


@fault
def session_table_full(service: Service) -> None:
    """iDRAC, once leaked sessions have filled its table."""
    reply(service, LOGIN, error(503, "IDRAC.2.1.RAC0218", "No more user sessions can be opened."))


@fault
def logout_refused(service: Service) -> None:
    """iDRAC9 ends the session and answers 401."""
    on(service, "DELETE")(lambda request, answer: replace(answer(request), status=401))


@fault
def stale_token_cut_short(service: Service) -> None:
    """iDRAC8 answers an expired token with a chunked page that stops halfway."""

    @on(service, HOST, times=1)
    def _(*_: object) -> Response:
        service.sessions.clear()
        return Response(401, "80\r\n<html>", {"Transfer-Encoding": "chunked", "Connection": "close"})


@fault
def restarts(service: Service) -> None:
    """Sessions vanish; then come 503, 500, and refusals of the right password."""
    outage = [Response(503), Response(500)]

    @on(service, HOST, times=len(outage))
    def _(*_: object) -> Response:
        service.sessions.clear()
        if len(outage) == 1:
            reply(service, LOGIN, error(401, "Base.1.0.NoValidSession"), times=2)
        return outage.pop(0)


@fault
def busy_with_seconds(service: Service) -> None:
    """iDRAC names the wait in the message's arguments."""
    reply(service, HOST, error(503, "Base.1.12.ServiceTemporarilyUnavailable", "Try again later.", "2"), times=1)


@fault
def busy_without_json(service: Service) -> None:
    """iDRAC answers 503 with a web page, or with nothing."""
    reply(service, HOST, Response(503, "<html>Service Unavailable</html>"), times=1)
    reply(service, HOST, Response(503), times=1)


@fault
def redirects_to_a_slash(service: Service) -> None:
    """Older Supermicro and iLO4, the login included."""
    on(service, ".*[^/]$")(lambda request, _: Response(301, headers={"Location": f"{request.path}/"}))


@fault
def no_basic_authentication(service: Service) -> None:
    """Hardened sites allow sessions only."""

    @on(service, "")
    def _(request: Request, answer: Handler) -> Response:
        return error(401, "Base.1.0.NoValidSession") if "authorization" in request.headers else answer(request)


def latency(service: Service, seconds: float, pattern: str = "") -> None:
    @on(service, pattern)
    def _(request: Request, answer: Handler) -> Response:
        time.sleep(seconds)
        return answer(request)

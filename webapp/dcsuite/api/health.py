"""Liveness and readiness."""

from importlib.metadata import version

from ..operations.models import Operation
from .guard import OPEN
from .routing import Routes

routes = Routes("health", __name__)
_VERSION = version("dcsuite")


@routes.on("GET", "/healthz", OPEN)
@routes.response(200)
def alive() -> dict[str, str]:
    """The process answers, with its version"""
    return {"status": "ok", "version": _VERSION}


@routes.on("GET", "/readyz", OPEN)
@routes.response(200)
def ready() -> dict[str, str]:
    """The database answers too"""
    Operation.select().exists()
    return {"status": "ok"}

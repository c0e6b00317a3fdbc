"""The console: pages rendered from the API's answers, and forms that call the API.

It asks the API with the token of the person's sign-in, so permissions, limits and audit are the API's. What it works
out itself, such as a price or which buttons to offer, is only advice.
"""

from typing import Any

from flask import Flask, Response, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.utils import redirect

from . import (
    access,
    baselines,
    bmc_access,
    catalogue,
    charts,
    clusters,
    costs,
    events,
    fleet,
    formats,
    gateway,
    machine_history,
    maintenance,
    overview,
    ports,
    reservations,
    sessions,
    volumes,
)
from .gateway import PAGE_MEMORY
from .sessions import admitted, refused

__all__ = ["PAGE_MEMORY", "admitted", "mount", "refused"]

_SECTIONS = (
    sessions,
    gateway,
    overview,
    clusters,
    ports,
    volumes,
    fleet,
    catalogue,
    costs,
    access,
    events,
    baselines,
    bmc_access,
    reservations,
    machine_history,
    maintenance,
)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _protect(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _explain(error: HTTPException) -> Any:
    if request.endpoint in ("gateway.forward", "sessions.sign_out"):
        return {"error": error.description}, error.code
    if error.code == 401:
        return sessions.to_sign_in()
    return render_template("error.html", error=error), error.code


def mount(api: Flask) -> None:
    """Serve it under /console, beside the API."""
    app = Flask(__name__)
    app.config.update({name: value for name, value in api.config.items() if name.startswith(("SECRET", "SESSION"))})
    app.extensions["api"] = bare = api.wsgi_app
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    app.jinja_env.filters |= formats.FILTERS
    app.jinja_env.globals |= {"may": sessions.may, "charts": charts, "this_page": formats.this_page}
    app.jinja_env.globals |= {"page_of": formats.page_of}
    for module in _SECTIONS:
        app.register_blueprint(module.pages)
    app.before_request(sessions.check)
    app.after_request(_protect)
    app.register_error_handler(HTTPException, _explain)

    def outside(environ: dict[str, Any], start: Any) -> Any:
        return (redirect("/console/") if environ["PATH_INFO"] == "/" else bare)(environ, start)

    api.wsgi_app = DispatcherMiddleware(outside, {"/console": app})  # type: ignore[method-assign]

"""What the fronts share: HTTPS on loopback, a login, and faults."""

import base64
import copy
import ssl
import threading
from typing import Any, Self

from flask import Flask, Response, request
from werkzeug.serving import WSGIRequestHandler, make_server

from ..ports import free_port

Json = dict[str, Any]
USERNAME = "admin"
PASSWORD = "switch-{{ 7*7 }}-'secret\""


class _Quiet(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        pass


class Front:
    driver: str

    def __init__(self, context: ssl.SSLContext) -> None:
        self.state: Json = {}  # all that it has been told
        self.changes = 0  # how often it has been told to apply something
        self.is_down = False
        self.stuck_ports: set[str] = set()  # it accepts a change of these, and does not make it
        self.app = Flask(__name__)
        self.app.before_request(self._admit)
        port = free_port()
        self._server = make_server("127.0.0.1", port, self.app, request_handler=_Quiet, ssl_context=context)
        self.settings = {
            "driver": self.driver,
            "address": f"127.0.0.1:{port}",
            "username": USERNAME,
            "password": PASSWORD,
        }

    def _credentials(self) -> str:
        return base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()

    def _admit(self) -> Response | None:
        if self.is_down:
            return Response("Service Unavailable", 503)
        if request.headers.get("Authorization") != f"Basic {self._credentials()}":
            return Response("Unauthorized", 401)
        return None

    def restart(self) -> None:
        """Lose what was not saved."""
        self.state["running"] = copy.deepcopy(self.state["saved"])

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

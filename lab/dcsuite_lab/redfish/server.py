"""Serves a Redfish service over HTTPS on loopback."""

import json
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ..ports import free_port
from .exchange import Request
from .service import Service


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "BmcServer"

    def _serve(self) -> None:
        length = int(self.headers.get("Content-Length") or 0)
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        if headers.get("content-type", "").startswith("multipart/form-data"):
            request = Request(self.command, self.path, headers, {}, form=sent)
        else:
            request = Request(self.command, self.path, headers, json.loads(sent or "{}"))
        response = self.server.service.handle(request)
        is_json = isinstance(response.body, dict)
        body = (json.dumps(response.body) if is_json else str(response.body or "")).encode()
        self.send_response(response.status)
        standard = {"Content-Type": "application/json" if is_json else "text/html", "Content-Length": str(len(body))}
        for name, value in (standard | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_: Any) -> None:
        pass


class BmcServer(ThreadingHTTPServer):
    def __init__(self, service: Service, context: ssl.SSLContext, port: int = 0, ipv6: bool = False) -> None:
        self.service = service
        self.context = context
        self.address_family = socket.AF_INET6 if ipv6 else socket.AF_INET
        super().__init__(("::1" if ipv6 else "127.0.0.1", port or free_port()), _Handler)
        self.address = f"{'[::1]' if ipv6 else '127.0.0.1'}:{self.server_port}"
        self.is_up = True
        threading.Thread(target=self._accept, daemon=True).start()

    def restarted(self) -> "BmcServer":
        """Return a server for the same BMC at the same address, as after an outage."""
        return BmcServer(self.service, self.context, self.server_port, self.address_family == socket.AF_INET6)

    def _accept(self) -> None:
        """Unlike serve_forever it does not poll, so a thousand idle BMCs cost nothing."""
        with suppress(OSError):
            while True:
                link, address = self.get_request()
                self.process_request(link, address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with self.context.wrap_socket(request, server_side=True) as connection:
                super().finish_request(connection, client_address)
        except (ssl.SSLError, ConnectionError):
            pass  # a client that distrusts us, or a fault that drops the connection

    def stop(self) -> None:
        self.is_up = False
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.server_close()

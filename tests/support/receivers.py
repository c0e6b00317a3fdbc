"""Receivers of webhooks, on loopback."""

import email
import email.policy
import json
import socketserver
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import standardwebhooks

from dcsuite.core.database import now
from dcsuite.webhooks import delivering, gathering
from dcsuite.webhooks.models import Delivery, Status, Webhook

ANSWER = "what-only-the-receiver-knows"


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def message(self):
        return json.loads(self.body)

    def verified_with(self, secret):
        return standardwebhooks.Webhook(secret).verify(self.body, self.headers)


class _Http(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.received.append(Received(self.path, dict(self.headers), body))
        server.may_answer.wait()
        self.send_response(server.status, ANSWER)
        self.send_header("Location", server.location)
        self.send_header("Content-Length", len(ANSWER))
        self.end_headers()
        self.wfile.write(ANSWER.encode())

    def log_message(self, *_):
        pass


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if verb == b"QUIT" else b"250 fine\r\n")


class Receiver(ThreadingHTTPServer):
    """It counts its connections, answers with `status`, and hangs while `may_answer` is clear."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.status = 200
        self.location = self.url
        self.connections = 0
        self.received = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """A client that has gone is what some tests are about."""


@contextmanager
def receiving(mail=False, tls=None):
    with Receiver(_Smtp if mail else _Http) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()


def deliver(webhook_id):
    """Take the worker's place for this one webhook: try each of its pending deliveries once, due or not."""
    gathering.gather()
    pending = (Delivery.webhook == webhook_id) & (Delivery.status == Status.PENDING)
    for _ in range(Delivery.update(next_attempt_at=now()).where(pending).execute()):
        delivering.attempt_next(Webhook.get_by_id(webhook_id))

"""A tenant's web server, which tells what it was sent, answers with the headers asked for, and speaks WebSocket."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455
_TEXT_FRAME = 0x81


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def _echo_short_texts(self):
        accept = hashlib.sha1(f"{self.headers['Sec-WebSocket-Key']}{_WEBSOCKET_GUID}".encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(accept).decode())
        self.end_headers()
        self.close_connection = True
        with suppress(OSError):
            while len(head := self.rfile.read(6)) == 6 and head[0] == _TEXT_FRAME:
                length, mask = head[1] & 0x7F, head[2:]
                text = bytes(byte ^ mask[index % 4] for index, byte in enumerate(self.rfile.read(length)))
                self.wfile.write(bytes([_TEXT_FRAME, length]) + text)

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        seen = {"port": self.server.server_port, "path": self.path, "headers": dict(self.headers), "body": body}
        self.server.seen.append(seen)
        if "Sec-WebSocket-Key" in self.headers:
            self._echo_short_texts()
            return
        place = urlsplit(self.path)
        is_a_script = place.path.endswith(".js")
        answer = b"" if is_a_script else json.dumps(seen).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/javascript" if is_a_script else "text/html")
        self.send_header("Content-Length", str(len(answer)))
        for name, value in parse_qsl(place.query):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def do_PUT(self):
        """Take a body in chunks, and tell its size in the first line of an answer that lasts until the visitor goes."""
        total = 0
        while size := int(self.rfile.readline(), 16):
            total += len(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        self.close_connection = True
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{total}\n".encode())
        with suppress(OSError):
            self.rfile.read(1)


@contextmanager
def tenants_server():
    """Its `seen` lists the requests that have reached it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

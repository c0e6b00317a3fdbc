"""Serves boot media to BMCs and images to nodes, on a port of its own.

Neither can hold a token, so the unguessable path is the credential. It exists only while its task
needs it, and is refused after a day in any case. Nodes raise their alarms here too, since they need not reach the API.
"""

import os
import random
import re
import threading
import time
from pathlib import Path
from urllib.parse import quote

from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.security import safe_join

from .clusters.health.alarms import raise_alarm
from .core.database import db
from .fleet import media_fetches
from .fleet.firmware import files as firmware_files

LONGEST_SECONDS = 24 * 3600
NETWORK_BOOT_SECONDS = 900  # anyone can guess such a path, so it ends even if no playbook withdraws it
STALLED_SECONDS = 300  # after which a download that takes no more bytes loses its place
_ALARMS_AT_ONCE = 8  # each has a connection to the database


def _is_past_its_window(directory: Path, path: Path) -> bool:
    """Say whether the path is a machine's known one for network boot, and was offered too long ago."""
    is_by_known_path = path.parent != directory and path.parent.is_symlink()
    return is_by_known_path and time.time() - path.parent.lstat().st_mtime > NETWORK_BOOT_SECONDS


def create_app(directory: Path, software_dir: str = "", parallel_downloads: int = 32) -> Flask:
    app = Flask(__name__, static_folder=None)
    places = threading.Semaphore(parallel_downloads)
    alarm_places = threading.Semaphore(_ALARMS_AT_ONCE)

    @app.get("/software/<path:name>")
    def software(name: str) -> Response | str:
        """It is no secret, and pip needs a folder's listing."""
        path = Path((software_dir and safe_join(software_dir, name)) or abort(404))
        if os.path.isdir(path):
            return "".join(f'<a href="{quote(one.name)}">{quote(one.name)}</a>\n' for one in sorted(path.iterdir()))
        return send_from_directory(software_dir, name, mimetype="application/octet-stream")

    @app.post("/alarms/<cluster_id>/<token>/<hostname>")
    def alarm(cluster_id: str, token: str, hostname: str) -> tuple[str, int]:
        is_plain = re.fullmatch(r"[0-9a-z-]{1,200}", cluster_id + token + hostname)
        with alarm_places, db.connection_context():
            if not (is_plain and raise_alarm(cluster_id, token, hostname)):
                abort(404)
        return "", 204

    @app.get("/firmware/<token>/<name>")
    def firmware(token: str, name: str) -> Response:
        with alarm_places, db.connection_context():
            path = firmware_files.offered(token) if re.fullmatch("[0-9a-f]{32}", token) else None
        if path is None or path.name != name:
            abort(404)
        return send_from_directory(path.parent, name, mimetype="application/octet-stream")

    @app.get("/<path:name>")
    def fetch(name: str) -> Response:
        path = Path(safe_join(str(directory), name) or abort(404))
        if not path.is_file() or time.time() - path.parent.stat().st_mtime > LONGEST_SECONDS:
            abort(404)
        if _is_past_its_window(directory, path) or path.name == media_fetches.NOTE:
            abort(404)
        link = request.environ.get("gunicorn.socket")
        if link:
            link.settimeout(STALLED_SECONDS)
        response = send_from_directory(directory, name, mimetype="application/octet-stream")
        if path.suffix != ".zst" and request.method == "GET":
            # The known path of a network boot is a link into the machine's own directory.
            media_fetches.note_fetch(path.parent.resolve().parent, response.content_length or 0)
        if path.suffix != ".zst" or request.method == "HEAD":  # firmware and BMCs do not try again, so they never wait
            return response
        if not places.acquire(blocking=False):
            response.close()
            return Response("Too many downloads at once.", 503, {"Retry-After": str(random.randint(2, 8))})
        response.direct_passthrough = False  # or the server would not tell us of the end
        response.call_on_close(places.release)
        return response

    return app

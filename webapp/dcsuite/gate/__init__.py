"""The gate of published ports: the proxy asks it about each request, and it answers with the way to the node.

It is a process of its own, on a socket that only the proxy can open, so no visitor takes anything from the API. No
body passes through it. The proxy sends an admitted request into an SSH tunnel to the node, and gives any other answer
of the gate to the visitor. `roles/ports_proxy` has the proxy's side of this.
"""

import logging
from pathlib import Path

from flask import Flask, Response, request

from ..clusters.ports import certificates, passes
from ..clusters.ports.models import Access
from ..core import database, site
from ..core.errors import DcsError, Unavailable
from ..core.settings_rules import require_private
from . import doors, signing_in
from .doors import Door, Viewer
from .tunnels import Tunnels
from .visits import Visit, label_of, page

ADMITTED = 204
SOCKET = "gate"


def _viewer(visit: Visit, door: Door, seal: passes.Seal) -> Viewer | None:
    """Return as whom the visitor comes, or None for one who must sign in."""
    if door.access == Access.PUBLIC:
        return Viewer()
    network = door.network_with(visit.address)
    if network:
        return Viewer(network=network)
    token_id = doors.token_id_of(visit.our_token) if visit.our_token else signing_in.token_id_of(visit, door, seal)
    holder = doors.holder_of(token_id) if token_id else None
    return Viewer(token_id, holder.user.id) if holder else None


def _refuse(visit: Visit, door: Door, viewer: Viewer | None, seal: passes.Seal) -> Response:
    """A browser goes to the console even if it has a pass, since another person may have signed in there since."""
    if visit.is_a_navigation and not visit.our_token:
        return signing_in.begin(visit, door, seal)
    if viewer is None:
        return page(401, "Open this address in a browser to sign in, or send 'Authorization: Bearer TOKEN'.")
    return page(403, "You may not use this cluster.")


def _decide(visit: Visit, seal: passes.Seal, tunnels: Tunnels) -> Response:
    if visit.label == certificates.DOCTORS_LABEL:
        return page(200, certificates.DOCTORS_ANSWER)
    door = doors.door_of(visit.label)
    if door is None:
        return page(404, "Nothing is published here, or it is disabled.")
    if visit.is_for_the_gate:
        return signing_in.finish(visit, door, seal)
    if visit.is_for_a_ca:
        return page(404, "Only the proxy answers a certificate authority.")
    if visit.is_for_a_root_service_worker:
        return page(403, "A service worker must lie in a folder, since at the top it would see the sign-in.")
    if door.access != Access.PUBLIC and visit.is_from_another_page:
        return page(403, "This port is not public, so only its own pages may use it.")
    viewer = _viewer(visit, door, seal)
    if viewer is None or not doors.admits(door, viewer):
        return _refuse(visit, door, viewer, seal)
    if viewer.token_id and visit.our_token:
        doors.audit_program(door, viewer)
    if door.target is None:
        return page(503, "This port leads nowhere now. Its cluster's page in the console says why.")
    headers = visit.headers_for_the_server(f"localhost:{door.target.port}" if door.rewrite_host else None)
    headers["Socket"] = str(tunnels.socket_for(door.label, viewer, door.target))
    return Response(status=ADMITTED, headers={f"X-Gate-{name}": value for name, value in headers.items()})


def _explain(error: Exception) -> Response:
    if isinstance(error, Unavailable):
        return page(503, str(error))
    logging.getLogger(__name__).error("the database does not answer: %s", error)
    return page(503, "The control plane cannot read its records now; try again.")


def create_app() -> Flask:
    app = Flask(__name__, static_folder=None)
    with database.db.connection_context():  # which must not outlive the fork of the server's worker
        seal = passes.Seal()
    tunnels = Tunnels(Path(site.settings.ports_socket_dir))

    @app.get("/decide")
    def decide() -> Response:
        return _decide(Visit(request.headers), seal, tunnels)

    @app.get("/certificate")
    def certificate() -> Response:
        with doors.connected():
            is_allowed = certificates.claim(label_of(request.args.get("domain", "")))
        return page(200, "Order it.") if is_allowed else page(403, "This name gets no certificate.")

    for kind in (Unavailable, *database.GONE):
        app.register_error_handler(kind, _explain)
    return app


def prepare_socket() -> str:
    """Return the address to listen on. Whoever can enter its directory is believed, and reaches the nodes' ports."""
    if not site.settings.ports_domain:
        raise DcsError("the gate has nothing to do without the setting ports_domain")
    directory = Path(site.settings.ports_socket_dir)
    directory.mkdir(mode=0o750, exist_ok=True)
    require_private(directory, "ports_socket_dir")
    return f"unix:{directory / SOCKET}"

"""Who may enter a port, and the sealed notes that carry a sign-in from the console to it.

The gate gives a browser a secret, and sends it to the console with that secret's digest, the challenge. The console
sends it back with a code, for which the gate gives a pass. A code is worth nothing in a browser without the secret.
Neither holds a token: they name one, and end with it.
"""

import json
from enum import StrEnum
from urllib.parse import urlencode

from cryptography.fernet import Fernet, InvalidToken

from ...core import secrets
from ...core.errors import Conflict, Forbidden
from ...identity.access import Caller
from ...identity.models import Token
from ..logins.people import MAY_LOG_IN
from ..models import Cluster
from . import targets
from .models import PublishedPort

OWN_PATH = "/.dcs/"  # on a port's host name, what lies below it is the gate's
RETURN_PATH = f"{OWN_PATH}sign-in"


class Kind(StrEnum):
    BEGUN = "begun"
    CODE = "code"
    PASS = "pass"


LIFETIME_SECONDS = {Kind.BEGUN: 900, Kind.CODE: 60, Kind.PASS: 12 * 3600}


class Seal:
    """Makes and opens notes, each of which is good for one purpose and one port."""

    def __init__(self) -> None:
        self._cipher = Fernet(secrets.get_or_make("site", "ports_key", lambda: Fernet.generate_key().decode()))

    def close(self, kind: Kind, port_id: str, **values: str) -> str:
        return self._cipher.encrypt(json.dumps([kind, port_id, values]).encode()).decode()

    def open(self, kind: Kind, port_id: str, note: str) -> dict[str, str] | None:
        """Return its values, unless it is forged, too old, or meant for something else."""
        try:
            its_kind, its_port_id, values = json.loads(self._cipher.decrypt(note, LIFETIME_SECONDS[kind]))
        except (InvalidToken, ValueError):
            return None
        return dict(values) if (its_kind, its_port_id) == (kind, port_id) else None


def permissions_to_enter(cluster: Cluster) -> tuple[str, ...]:
    """Return those of which a person needs one to use the cluster."""
    return MAY_LOG_IN if cluster.has_logins else ("cluster:write",)


def url_with_code(port: PublishedPort, caller: Caller, token: Token, challenge: str) -> str:
    """Return where a browser that has begun to sign in goes next."""
    if not caller.may(permissions_to_enter(port.cluster), port.cluster.scope):
        raise Forbidden(f"you may not use this cluster; {caller.whom_to_ask()}")
    problem = targets.problem_of(port) if port.is_enabled else "it is disabled"
    if problem:
        raise Conflict(f"the port {port} cannot be opened: {problem}")
    code = Seal().close(Kind.CODE, port.id, token_id=token.id, challenge=challenge)
    return f"{port.url}{RETURN_PATH}?{urlencode({'code': code})}"

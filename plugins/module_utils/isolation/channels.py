"""The two ways to a switch: verified HTTPS, and SSH with a pinned host key."""

from typing import Any

import requests

from ..bmc.access import Access
from ..bmc.trust import TrustAdapter
from ..errors import MetalError
from ..ssh import PinnedLogin
from .ports import SwitchError
from .switches import Switch

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 120
_SCRIPT_SECONDS = 600


def _why_unreachable(error: requests.RequestException) -> str:
    """The library's own words have the switch's address in them."""
    if isinstance(error, requests.exceptions.SSLError):
        return "has a certificate that is not trusted. Give its CA or its fingerprint"
    if isinstance(error, requests.exceptions.ReadTimeout):
        return "did not answer in time"
    return "cannot be reached"


class Https:
    """It follows no redirect and knows no proxy, so the password goes nowhere else."""

    def __init__(self, switch: Switch, usual_port: int, base_path: str = "") -> None:
        host, port = switch.endpoint(usual_port)
        origin = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        trust = Access(origin, "", "", ca_path=switch.ca_path or None, fingerprint=switch.fingerprint or None)
        self._switch = switch
        self._base_url = origin + base_path
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.mount("https://", TrustAdapter(trust))
        self._session.headers["Connection"] = "close"
        if switch.username:
            self._session.auth = (switch.username.encode(), switch.password.encode())  # type: ignore[assignment]
        else:
            self._session.headers["Authorization"] = f"Basic {switch.password.strip()}"  # UFM's way with a token

    def send(self, method: str, path: str, body: Any = None) -> Any:
        """Return the answer's JSON, or None if it has no body."""
        timeout = (_CONNECT_SECONDS, _ANSWER_SECONDS)
        try:
            reply = self._session.request(
                method, self._base_url + path, json=body, timeout=timeout, allow_redirects=False
            )
        except requests.RequestException as error:
            raise SwitchError(f"the switch {self._switch} {_why_unreachable(error)}") from None
        if reply.status_code in (401, 403):
            raise SwitchError(f"the switch {self._switch} refuses our login")
        if reply.status_code >= 300:
            words = " ".join(reply.text.split())[:300]
            raise SwitchError(f"the switch {self._switch} answers {method} with HTTP {reply.status_code}: {words}")
        return reply.json() if reply.content.strip() else None


def run_script(switch: Switch, script: str, stdin: str = "") -> str:
    """Run a shell script on the switch, and return its output."""
    host, port = switch.endpoint(22)
    login = PinnedLogin(host, port, switch.username, switch.private_key, switch.host_key)
    try:
        return login.run(f"set -e\nPATH=$PATH:/usr/sbin\n{script}\n", stdin, _SCRIPT_SECONDS)
    except MetalError as error:
        raise SwitchError(f"the switch {switch} {error}") from None

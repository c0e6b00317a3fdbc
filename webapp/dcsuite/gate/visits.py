"""What the proxy tells of a request, and which of its headers the tenant's server may have."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import unquote

from flask import Response
from werkzeug.datastructures import Headers

from ..clusters.ports.passes import OWN_PATH
from ..core import site
from ..identity import tokens

COOKIE_PREFIX = "__Host-dcs-"  # a browser takes such a cookie only from the host itself, and sends it only there
_PATHS_OF_CAS = ("/.well-known/acme-challenge", "/.well-known/pki-validation")
_OUR_TOKEN = re.compile(rf"(?a){tokens.PREFIX}[\w-]{{43}}")
_PAGE_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}


def page(status: int, text: str) -> Response:
    return Response(f"{text}\n", status, _PAGE_HEADERS, mimetype="text/plain")


def redirect(url: str) -> Response:
    return Response(status=302, headers=_PAGE_HEADERS | {"Location": url})


def label_of(host: str) -> str:
    """Return the first label of a name directly below the ports' domain, or else nothing."""
    found = re.fullmatch(rf"([a-z0-9-]{{1,63}})\.{re.escape(site.settings.ports_domain)}(:[0-9]+)?", host.lower())
    return found[1] if found else ""


class Visit:
    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        self._method = headers["X-Gate-Method"]
        self.label = label_of(headers["Host"])
        self.origin = site.settings.url_of_port(self.label)
        self.uri = headers["X-Gate-Uri"]
        self.path, _, self.query = self.uri.partition("?")
        # No quoting is honoured, or a page's cookie with an open quote could carry ours along to the server.
        self._cookies = [one for one in re.split(r";[ \t]*", headers.get("Cookie", "")) if one]

    @property
    def address(self) -> IPv4Address | IPv6Address:
        """Return the address from which the proxy was reached. No header of the visitor's counts."""
        return ip_address(self._headers["X-Gate-Address"])

    @property
    def our_token(self) -> str | None:
        found = _OUR_TOKEN.search(self._headers.get("Authorization", ""))
        return found[0] if found else None

    def cookies(self, name: str) -> list[str]:
        return [one.partition("=")[2] for one in self._cookies if one.startswith(f"{name}=")]

    @property
    def is_for_the_gate(self) -> bool:
        return self.path.startswith(OWN_PATH)

    @property
    def is_for_a_ca(self) -> bool:
        """A server that answered these could get certificates for its name, at the cost of the domain's limits."""
        return unquote(self.path).lower().startswith(_PATHS_OF_CAS)

    @property
    def is_for_a_root_service_worker(self) -> bool:
        """A service worker sees all requests below its script's folder."""
        return "Service-Worker" in self._headers and self.path.count("/") == 1

    @property
    def is_a_navigation(self) -> bool:
        """Say whether a browser is to show the answer as a whole page."""
        destination = self._headers.get("Sec-Fetch-Dest")
        is_a_page = destination == "document" if destination else "text/html" in self._headers.get("Accept", "")
        return self._method == "GET" and is_a_page

    @property
    def is_from_another_page(self) -> bool:
        """Say whether another origin made the browser ask, other than by a link.

        All tenants' pages are one site to a browser, so it sends our cookie with their requests too.
        """
        source = self._headers.get("Sec-Fetch-Site")
        if source:
            return source not in ("same-origin", "none") and not self.is_a_navigation
        return self._headers.get("Origin", self.origin) != self.origin  # a WebSocket has only this one

    def headers_for_the_server(self, local_host: str | None) -> dict[str, str]:
        """Return the headers that take the place of the visitor's. One that is empty is left out."""
        headers = {
            "Host": local_host or self._headers["Host"],
            "Is-Local": "true" if local_host else "",
            "Cookie": "; ".join(one for one in self._cookies if COOKIE_PREFIX not in one),
            "Authorization": "" if self.our_token else self._headers.get("Authorization", ""),
        }
        for name in ("Origin", "Referer"):
            value = headers[name] = self._headers.get(name, "")
            if local_host and f"{value}/".startswith(f"{self.origin}/"):
                headers[name] = f"http://{local_host}{value.removeprefix(self.origin)}"
        return headers

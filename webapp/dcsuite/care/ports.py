"""The doctor's check of published ports."""

from ..clusters.ports.certificates import DOCTORS_ANSWER, DOCTORS_LABEL
from ..core import outbound, site
from ..core.errors import DcsError


def published_ports() -> str:
    """Ask as a browser would, so that DNS, the certificate, the proxy and the gate all have their part in it."""
    settings = site.settings
    if not settings.ports_domain:
        return "no ports_domain is set, so people reach their clusters' ports with dcs cluster forward"
    url = settings.url_of_port(DOCTORS_LABEL)
    with outbound.session(f"the proxy at {url}", "ports_ca_path") as session:
        session.trust_env = False
        reply = session.get(url)
    if reply.status_code == 502:
        raise DcsError(f"the proxy at {url} does not reach the gate; is it running, in {settings.ports_socket_dir}?")
    if reply.text.strip() != DOCTORS_ANSWER:
        raise DcsError(f"{url} leads to another server than the proxy (status {reply.status_code})")
    return f"{url} has a valid certificate, and leads to the gate"

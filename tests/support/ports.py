"""The real proxy of published ports on loopback, with the role's own configuration, and ways to visit it."""

import base64
import datetime
import hashlib
import http.client
import json
import os
import shutil
import socket
import ssl
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from dcsuite_lab import processes
from dcsuite_lab.ports import free_port, free_ports
from support.site import wait_until

DOMAIN = "ports.test"
ROLE = Path(__file__).parents[2] / "roles/ports_proxy"


def write_wildcard_certificate(directory):
    """It is its own CA. The files have the names that the role gives them."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN=*.{DOMAIN}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(f"*.{DOMAIN}")]), critical=False)
    (directory / "tls.crt").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM))
    (directory / "tls.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return directory / "tls.crt"


@contextmanager
def port_settings(directory):
    """Yield a site's settings for published ports."""
    if not shutil.which("caddy"):
        pytest.skip("caddy is not installed")
    with tempfile.TemporaryDirectory() as sockets:  # whose path must be short
        yield {
            "ports_domain": DOMAIN,
            "ports_https_port": free_port(),
            "ports_socket_dir": sockets,
            "ports_ca_path": str(write_wildcard_certificate(directory)),
        }


def chromium_options(settings):
    """Return what `support.browser.chromium` needs to find the proxy and to trust it."""
    key = x509.load_pem_x509_certificate(Path(settings["ports_ca_path"]).read_bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return {"loopback_domain": DOMAIN, "trusted_key": base64.b64encode(digest).decode()}


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _running(command, log, is_ready, **options):
    process = processes.start(command, log, **options)
    try:
        wait_until(lambda: is_ready() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        processes.stop(process)


def gate(control_plane):
    """For a control plane that runs in the test's process, and so has none."""
    command = [sys.executable, "-m", "dcsuite", "serve", "--only", "gate", "--config", str(control_plane.config)]
    place = Path(control_plane.settings["ports_socket_dir"], "gate")
    return _running(command, control_plane.config.with_name("gate.log"), place.exists)


def proxy(directory, settings, **variables):
    """Run Caddy as the role would configure it."""
    chosen = yaml.safe_load((ROLE / "defaults/main.yml").read_text()) | {
        **{f"ports_proxy_{name}": settings[f"ports_{name}"] for name in ("domain", "https_port", "socket_dir")},
        **{"ports_proxy_address": "127.0.0.1", "ports_proxy_http_port": free_port()},
        **{"ports_proxy_ask_port": free_port(), "__ports_proxy_dir": directory},
        **variables,
    }
    text = (ROLE / "templates/Caddyfile.j2").read_text()
    template = jinja2.Template(text, trim_blocks=True, undefined=jinja2.StrictUndefined)
    (directory / "Caddyfile").write_text(template.render(chosen))
    command = [shutil.which("caddy"), "run", "--config", str(directory / "Caddyfile")]
    environment = {"HOME": str(directory), "PATH": os.environ["PATH"]}
    return _running(
        command, directory / "caddy.log", lambda: _listens(chosen["ports_proxy_https_port"]), env=environment
    )


@contextmanager
def pebble(directory, certificates, https_port):
    """Run an ACME server that really validates, at 127.0.0.1. Yield the role's variables, and its root's file."""
    if not shutil.which("pebble"):
        pytest.skip("pebble is not installed")
    acme, management, http_port, dns, dns_management = free_ports(5)
    pem = str(certificates.ca_path.with_name("bmc.pem"))
    config = {"listenAddress": f"127.0.0.1:{acme}", "managementListenAddress": f"127.0.0.1:{management}"}
    config |= {"certificate": pem, "privateKey": pem, "httpPort": http_port, "tlsPort": https_port}
    (directory / "pebble.json").write_text(json.dumps({"pebble": config}))
    shutil.copy(certificates.ca_path, directory / "acme-ca.crt")
    names = ["pebble-challtestsrv", f"-dns01=127.0.0.1:{dns}", f"-management=127.0.0.1:{dns_management}"]
    names += ["-defaultIPv4=127.0.0.1", "-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01="]
    server = ["pebble", f"-config={directory}/pebble.json", f"-dnsserver=127.0.0.1:{dns}"]
    environment = os.environ | {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
    with ExitStack() as stack:
        stack.enter_context(_running(names, directory / "names.log", lambda: _listens(dns)))
        is_ready = lambda: _listens(acme) and _listens(management)  # noqa: E731
        stack.enter_context(_running(server, directory / "pebble.log", is_ready, env=environment))
        root = ask(f"https://127.0.0.1:{management}/roots/0", certificates.ca_path)
        (directory / "root.pem").write_text(root.text)
        variables = {"ports_proxy_acme_url": f"https://127.0.0.1:{acme}/dir", "ports_proxy_http_port": http_port}
        variables |= {"ports_proxy_acme_ca_file": "given", "ports_proxy_acme_email": f"operator@{DOMAIN}"}
        yield variables, directory / "root.pem"


def connect(url, ca_path, source="127.0.0.1"):
    """Return a verified connection to loopback, whatever the URL's host name."""
    place = urlsplit(url)
    plain = socket.create_connection(("::1" if source == "::1" else "127.0.0.1", place.port), 120, (source, 0))
    connection = http.client.HTTPConnection(place.netloc)
    connection.sock = ssl.create_default_context(cafile=ca_path).wrap_socket(plain, server_hostname=place.hostname)
    return connection


def ask(url, ca_path, headers=None, method="GET", body=None, source="127.0.0.1"):
    """Return the answer with its `text`. No redirect is followed."""
    connection = connect(url, ca_path, source)
    try:
        connection.request(method, "/" + "".join(url.split("/", 3)[3:]), body, headers or {})
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        return reply
    finally:
        connection.close()

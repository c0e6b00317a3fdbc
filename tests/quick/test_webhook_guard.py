"""Where a tenant's webhook may connect, and that no webhook reads a file.

Addresses are judged by the pure functions, while this process can neither resolve nor connect. The real courier is
only ever given the address of a listener of the test's own, so even a broken guard would send nothing elsewhere.
"""

import json
import socket
from types import SimpleNamespace

import pytest

from dcsuite.core import site
from dcsuite.core.errors import Invalid
from dcsuite.identity.models import INSTALLATION, Scope
from dcsuite.webhooks import urls
from dcsuite.webhooks.addresses import Guard
from dcsuite.webhooks.courier import NOT_PUBLIC, Errand, Gate
from dcsuite.webhooks.delivering import send
from support.receivers import receiving

TENANT = Scope("org", "team")
HEADERS = {"webhook-id": "1"}
GUARDED = {"opened_networks": [], "closed_networks": []}
OPEN_TO_THE_LISTENER = {"opened_networks": ["127.0.0.1"], "closed_networks": []}
NOT_PUBLIC_ADDRESSES = [
    *("127.0.0.1", "127.255.0.9", "0.0.0.0", "0.1.2.3", "10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1"),
    *("169.254.169.254", "100.64.0.1", "100.100.100.200", "168.63.129.16", "192.0.0.192", "198.18.0.1"),
    *("224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fe80::1%eth0", "fc00::1"),
    *("fd00:ec2::254", "fec0::1", "ff02::1", "ff0e::1", "::ffff:127.0.0.1", "::ffff:a9fe:a9fe", "::10.0.0.1"),
    *("::ffff:0:10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001:0:4136:e378::1", "2001:db8::1"),
]
PUBLIC_ADDRESSES = ["93.184.215.14", "172.32.0.1", "2606:2800:21f::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"]


@pytest.fixture
def offline(monkeypatch):
    def impossible(*_, **__):
        raise AssertionError("judging an address must not touch the network")

    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, impossible)
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, impossible)
    monkeypatch.setattr(site, "settings", SimpleNamespace(webhook_networks=[], closed_networks=[]), raising=False)


def refusal(url, scope=TENANT):
    with pytest.raises(Invalid) as raised:
        urls.check(url, scope)
    return str(raised.value)


def test_only_public_addresses_are_allowed(offline):
    assert [address for address in NOT_PUBLIC_ADDRESSES if Guard().allows(address)] == []
    assert [address for address in PUBLIC_ADDRESSES if not Guard().allows(address)] == []


def test_an_operator_can_open_a_private_network_and_close_a_public_one(offline):
    guard = Guard(opened_networks=["10.9.0.0/24"], closed_networks=["93.184.215.0/24", "10.0.0.0/8"])
    asked = ["10.9.0.7", "10.9.1.7", "93.184.215.14", "::ffff:93.184.215.14", "93.184.216.14"]
    assert [address for address in asked if guard.allows(address)] == ["10.9.0.7", "93.184.216.14"]


def test_the_gate_judges_each_connection_by_its_own_address(offline):
    """So a name that resolves to a public address first, and to a private one later, gains nothing."""
    gate = Gate(Guard())
    internet = SimpleNamespace(family=socket.AF_INET)
    gate("socket.connect", (internet, ("93.184.215.14", 443)))
    for event, arguments in [
        ("socket.connect", (internet, ("10.0.0.1", 443))),
        ("socket.connect", (internet, ("example.com", 443))),
        ("socket.connect", (SimpleNamespace(family=socket.AF_UNIX), "/run/a-socket")),
        ("socket.sendto", (internet, ("93.184.215.14", 514))),
        ("subprocess.Popen", ("a-program", [], None, None)),
    ]:
        with pytest.raises(PermissionError):
            gate(event, arguments)


def test_a_url_that_spells_such_an_address_is_refused_when_it_is_given(offline):
    hosts = [f"[{address}]" if ":" in address else address for address in NOT_PUBLIC_ADDRESSES]
    hosts += ["localhost", "LOCALHOST.", "a.localhost", "2130706433", "0x7f.1", "0177.0.0.1", "127.1", "a@10.0.0.1:80"]
    for host in hosts:
        assert "not public" in refusal(f"https://{host}/hook"), host
        assert "not public" in refusal(f"http://{host}/hook", Scope("org")), host
        assert urls.check(f"https://{host}/hook", INSTALLATION).format == "signed"
    for url in ("json://10.0.0.1/", "mmosts://[::1]/token", "mailto://example.com?smtp=10.0.0.1&from=a@example.com"):
        assert "not public" in refusal(url), url


def test_a_tenant_gets_only_the_services_and_parameters_that_can_be_guarded(offline):
    for url in ("syslog://", "dbus://", "file:///tmp/x", "ses://a@example.com/a/b/us-east-1", "rsyslog://example.com"):
        assert "must start with one of" in refusal(url), url
    assert "only the parameters" in refusal("slack://T1/B2/C3?redirect=yes")
    assert urls.check("slack://T1/B2/C3/#ops", TENANT) == ("apprise", "slack://")
    assert urls.check("mailtos://u:p@example.com?to=ops@example.com", TENANT) == ("apprise", "mailtos://")
    assert urls.check("https://u:p@example.com:8443/token?a=b", TENANT) == ("signed", "https://example.com:8443")


@pytest.mark.parametrize("scope", [TENANT, INSTALLATION])
def test_a_url_that_names_a_file_is_refused_when_it_is_given(offline, scope):
    for parameters in ("template=/x", "to=a;TEMPLATE=/x", "%74emplate=/x", "to=a#&template=/x"):
        assert "may not name a file" in refusal(f"slack://T1/B2/C3?{parameters}", scope), parameters
    for url in ("mailtos://u:p@example.com?pgpprv=/x", "fcm://project/device?keyfile=/x"):
        assert "may not name a file" in refusal(url, scope), url


def test_the_courier_loads_no_template_from_a_file_or_a_server(tmp_path, certificates):
    template = tmp_path / "card.json"
    template.write_text(json.dumps({"type": "message", "attachments": [{"contentType": "hush"}]}))
    with receiving(tls=certificates.context) as receiver, receiving() as other:
        url = f"workflow://127.0.0.1:{receiver.port}/flow/signature?verify=no"
        failures = [send(Errand(f"{url}&template={place}", "text")) for place in (template, other.url)]
        assert (all(failures), receiver.connections, other.connections) == (True, 0, 0)


def test_apprise_knows_each_service_that_tenants_are_offered(offline):
    from apprise import NotificationManager

    assert [scheme for scheme in urls.TENANTS_SCHEMES if scheme not in NotificationManager()] == []


def test_a_url_that_is_malformed_is_refused_without_being_quoted(offline, caplog):
    for url in ("hush", "https://", "https://a b/hush", "https://a:hush", "https://[hush/", "nosuch://hush"):
        assert "hush" not in refusal(url, INSTALLATION)
    assert "Apprise cannot use it" in refusal("slack://hush", INSTALLATION)
    assert "hush" not in caplog.text


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:{port}/",
        "http://localhost:{port}/",
        "http://2130706433:{port}/",
        "http://[::ffff:127.0.0.1]:{port}/",
        "json://localhost:{port}/",
        "mailto://127.0.0.1:{port}?from=a@example.com&to=b@example.com",
    ],
)
def test_the_courier_makes_no_connection_to_loopback(url):
    with receiving() as listener:
        errand = Errand(url.format(port=listener.port), "{}", HEADERS if url.startswith("http") else {}, guard=GUARDED)
        assert (send(errand), listener.connections) == (NOT_PUBLIC, 0)


@pytest.mark.parametrize("scheme", ["http", "json"])
def test_the_courier_follows_no_redirect_and_uses_no_proxy(scheme, monkeypatch):
    with receiving() as receiver, receiving() as other:
        receiver.status, receiver.location = 307, other.url
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{other.port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        url = f"{scheme}://127.0.0.1:{receiver.port}/"
        failure = send(Errand(url, "{}", HEADERS if scheme == "http" else {}, guard=OPEN_TO_THE_LISTENER))
        assert failure not in (None, NOT_PUBLIC)
        assert (receiver.connections, other.connections) == (1, 0)

"""Published ports through the real Caddy, gate and sshd, with Chromium and with programs as visitors."""

import json
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import count, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlencode

import pytest
from playwright.sync_api import expect

from ansible_collections.dcsuite.metal.plugins.module_utils.keys import new_ssh_key, public_half
from dcsuite.care.ports import published_ports
from dcsuite.clusters.models import Member
from dcsuite.core import secrets
from dcsuite.core import site as core_site
from dcsuite.core.database import db
from dcsuite.core.errors import DcsError
from dcsuite.fleet.models import Machine
from dcsuite.gate import tunnels
from dcsuite.gate.doors import Viewer, door_of
from dcsuite.identity.models import AuditEvent
from dcsuite_lab.ports import free_port
from dcsuite_lab.switches.ssh_host import serve_ssh
from support import ports
from support.browser import chromium, fill_in, picture, press, visit
from support.simulated import simulated_site
from support.site import wait_until
from support.stand_in import replace_playbooks
from support.tenants_server import tenants_server
from support.world import person

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the gate logs in to a node as root")

NAVIGATION = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "none"}
HANDSHAKE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "A" * 22 + "=="}
ECHO = """url => new Promise(resolve => {
  const link = window.link = new WebSocket(url.replace("https", "wss"));
  link.onopen = () => link.send("hello");
  link.onmessage = message => resolve(message.data);
  link.onerror = () => resolve("refused");
})"""
REGISTER = "path => navigator.serviceWorker.register(path).then(() => true, () => false)"
_numbers = count()


def has_ipv6_loopback():
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    """Each cluster's one node is the same real sshd, whose loopback is this host's."""
    directory = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        settings = stack.enter_context(ports.port_settings(directory))
        opened = stack.enter_context(simulated_site(directory, certificates, ports_certificates_per_week=1, **settings))
        replace_playbooks(opened, stack.enter_context(pytest.MonkeyPatch.context()))
        opened.settings, opened.directory = settings, directory
        opened.server = stack.enter_context(tenants_server())
        opened.rival = opened.api.post(
            f"/v1/orgs/{opened.api.post('/v1/orgs', {'name': 'rival'})['id']}/tenants", {"name": "rival"}
        )
        profile, _ = opened.pool(3)
        opened.path, opened.doomed = (opened.cluster(profile, 1, tenant="team") for _ in range(2))
        opened.theirs = opened.cluster(profile, 1, tenant="rival")
        login = serve_ssh(stack, directory, {})
        Machine.update(ssh_port=int(login["address"].rpartition(":")[2])).execute()
        Member.update(host_public_key=login["host_key"]).execute()
        for path in (opened.path, opened.doomed, opened.theirs):
            secrets.put(path.rpartition("/")[2], "admin", login["private_key"])
        stack.enter_context(ports.gate(opened.control_plane))
        stack.enter_context(ports.proxy(directory, settings))
        yield opened


@pytest.fixture(scope="module")
def browser(site):
    with chromium(**ports.chromium_options(site.settings)) as opened:
        yield opened


def publish(site, cluster=None, **values):
    """Return its URL and its path in the API."""
    listing, name = f"{cluster or site.path}/ports", f"web{next(_numbers)}"
    made = site.api.post(listing, {"name": name, "port": site.server.server_port} | values)
    return made["url"], f"{listing}/{name}"


def ask(site, url, headers=None, **options):
    return ports.ask(url, site.settings["ports_ca_path"], headers, **options)


def bearer(client):
    return {"Authorization": f"Bearer {client.token}"}


def colleague(site, role="tenant_user"):
    name = f"person{next(_numbers)}"
    client = person(site, name, role, tenant_id=site.tenant["id"])
    client.name = name
    return client


def cookie_of(reply, part):
    return next(one.partition(";")[0] for one in reply.headers.get_all("Set-Cookie") if part in one)


def begin(site, client, url, path, uri="/"):
    """Return the cookie with which a browser begins to sign in, and where the console sends it back to."""
    begun = ask(site, url + uri, NAVIGATION)
    challenge = begun.headers["Location"].rpartition("=")[2]
    return {"Cookie": cookie_of(begun, "begun")}, client.post(f"{path}/sign-in", {"challenge": challenge})["url"]


def pass_for(site, client, url, path):
    cookie, back = begin(site, client, url, path)
    return {"Cookie": cookie_of(ask(site, back, cookie), "pass")}


def open_websocket(site, url, headers=None):
    connection = ports.connect(url, site.settings["ports_ca_path"])
    connection.request("GET", "/", headers=HANDSHAKE | (headers or {}))
    link = connection.sock
    assert link.recv(4096).startswith(b"HTTP/1.1 101")
    assert echoes(link)
    return link


def echoes(link):
    with suppress(ConnectionError, ssl.SSLError):
        link.sendall(b"\x81\x82\0\0\0\0hi")
        return link.recv(4096) == b"\x81\x02hi"
    return False


def test_a_user_publishes_a_port_opens_it_and_loses_it_by_signing_out(site, browser):
    user = colleague(site)
    with visit(browser, site.api.url, user.name) as page:
        page.goto(f"clusters/{site.path.rpartition('/')[2]}/ports")
        fill_in(page, "Publish port", {"name": "board", "port": site.server.server_port}, "Publish")
        row = page.get_by_role("row").filter(has_text="board")
        with page.context.expect_page() as opening:
            row.get_by_role("link", name="Open").click()
        tab, url = opening.value, site.api.get(f"{site.path}/ports/board")["url"]
        expect(tab.locator("body")).to_contain_text('"path": "/"')
        picture(page, "ports")
        assert tab.evaluate(ECHO, url) == "hello"
        assert (tab.evaluate(REGISTER, "/worker.js"), tab.evaluate(REGISTER, "/app/worker.js")) == (False, True)
        assert (tab.url, tab.evaluate("document.cookie"), tab.evaluate("window.opener")) == (f"{url}/", "", None)
        assert [word for word in ("dcs", "code=", "Cookie") if word in json.dumps(site.server.seen)] == []

        fill_in(page, "Edit", {"access": "networks", "allowed_networks": "192.0.2.0/24"}, "Save", row)
        expect(row).to_contain_text("Its users, and anyone from some networks")
        press(page, "Sign out")
        tab.wait_for_function("link.readyState === WebSocket.CLOSED")
        tab.goto(f"{url}/deep?a=b")
        expect(tab.get_by_role("link", name="Sign in")).to_be_visible()
        tab.get_by_role("link", name="Sign in").click()  # as the lab's admin
        expect(tab.locator("body")).to_contain_text('"path": "/deep?a=b"')


def test_another_tenants_people_and_pages_get_nothing(site, browser):
    (url, _), (hostile, _) = publish(site), publish(site, site.theirs, access="public")
    person(site, "stranger", "tenant_user", tenant_id=site.rival["id"])
    with visit(browser, site.api.url, "stranger") as page:
        page.expected.append(404)
        page.goto(f"{url}/forbidden")
        expect(page.get_by_role("main")).to_contain_text("There is no cluster")
    with visit(browser, site.api.url, colleague(site).name) as page:
        tab = page.context.new_page()  # whose refusals are meant
        tab.goto(url)
        assert tab.evaluate(ECHO, url) == "hello"
        tab.goto(hostile)
        assert tab.evaluate(ECHO, f"{url}/forbidden") == "refused"
        for method in ("GET", "POST"):
            options = {"method": method, "mode": "no-cors", "credentials": "include"}
            tab.evaluate(
                "([url, options]) => fetch(url, options).then(() => 0, () => 0)", [f"{url}/forbidden", options]
            )
        with tab.expect_response(f"{url}/forbidden") as framed:
            tab.evaluate(
                "src => document.body.append(Object.assign(document.createElement('iframe'), {src}))",
                f"{url}/forbidden",
            )
        assert framed.value.status == 403
    assert [seen for seen in site.server.seen if "forbidden" in seen["path"]] == []


def test_a_code_works_only_in_its_browser_and_a_pass_only_at_its_port(site):
    user, (url, path), (other, _) = colleague(site), publish(site), publish(site)
    cookie, back = begin(site, user, url, path, "//elsewhere.test/")
    another_browsers, _ = begin(site, user, url, path)
    renamed = {"Cookie": f"{cookie['Cookie'].partition('=')[0]}={another_browsers['Cookie'].partition('=')[2]}"}
    for headers in ({}, another_browsers, renamed):
        refused = ask(site, back, headers)
        assert (refused.headers["Location"], refused.headers["Set-Cookie"]) == (f"{url}/.dcs/failed", None)
    admitted = ask(site, back, cookie)
    assert admitted.headers["Location"] == f"{url}//elsewhere.test/"
    held = {"Cookie": cookie_of(admitted, "pass")}
    as_a_pass = {"Cookie": f"__Host-dcs-pass={unquote(back.rpartition('=')[2])}"}
    assert [ask(site, *tried).status for tried in ((url, held), (other, held), (url, as_a_pass))] == [200, 401, 401]


def test_only_who_may_use_the_cluster_gets_in(site):
    url, path = publish(site)
    for role in ("read_only", "cluster_user"):  # the cluster has no logins
        client = colleague(site, role)
        assert client.send("POST", f"{path}/sign-in", {"challenge": "0" * 64}).status_code == 403
        assert ask(site, url, bearer(client)).status == 403
    assert ask(site, url, {"Authorization": f"Bearer dcs_{'a' * 43}"}).status == 401


def test_a_programs_visit_is_audited_and_not_each_of_its_requests(site):
    user, (url, path) = colleague(site), publish(site)
    assert [ask(site, url, bearer(user)).status for _ in range(3)] == [200] * 3
    events = site.api.get(f"/v1/audit?action=sign_in_to_port&actor_id={user.id}")
    assert {event["target"] for event in events} == {f"{path}/sign-in"}
    assert len(events) < 3


def test_a_browser_whose_pass_no_longer_admits_can_sign_in_as_another(site):
    user, (url, path) = colleague(site), publish(site)
    held = pass_for(site, user, url, path)
    site.api.send("DELETE", f"/v1/grants/{user.grant}")
    wait_until(lambda: ask(site, url, held).status == 403)
    assert ask(site, url, held | NAVIGATION).headers["Location"].startswith(f"{site.api.url}/console/")


def test_the_server_gets_its_own_cookies_and_credentials_and_none_of_ours(site):
    user, (url, path), (public, _) = colleague(site), publish(site), publish(site, access="public")
    own = 'a="open; b={http.request.header.Cookie}; d=' + "voilà".encode().decode("latin-1")
    headers = {"Cookie": f'{own}; {pass_for(site, user, url, path)["Cookie"]}; c=shut"', "Authorization": "token own"}
    seen = json.loads(ask(site, url, headers, method="POST", body="a body").text)
    assert (seen["headers"]["Cookie"], seen["headers"]["Authorization"]) == (f'{own}; c=shut"', "token own")
    assert (seen["body"], f"https://{seen['headers']['Host']}") == ("a body", url)
    for place in (url, public):
        assert "Authorization" not in json.loads(ask(site, place, bearer(user)).text)["headers"]


def test_a_servers_answer_stays_within_its_origin(site):
    url, _ = publish(site, access="public")
    reaching = {"Alt-Svc": 'h2=":1"', "Clear-Site-Data": '"cookies"', "NEL": "{}", "Service-Worker-Allowed": "/"}
    cookies = [("Set-Cookie", f"a=1; DOMAIN = {ports.DOMAIN}; Path=/"), ("Set-Cookie", f"b=2;domain={ports.DOMAIN}")]
    reply = ask(site, f"{url}/?{urlencode([*reaching.items(), *cookies])}")
    assert [name for name in reaching if name in reply.headers] == []
    assert reply.headers.get_all("Set-Cookie") == ["a=1;; Path=/", "b=2;"]
    assert ask(site, f"{url}/.well-known/acme-challenge/proof").status == 404


def test_a_server_can_be_asked_as_localhost_and_still_tells_origins_apart(site):
    url, _ = publish(site, access="public", rewrite_host=True)
    local = f"localhost:{site.server.server_port}"
    reply = ask(site, f"{url}/?Location=http://{local}/next", {"Origin": url, "Referer": f"{url}.elsewhere.test/"})
    seen = json.loads(reply.text)["headers"]
    assert (seen["Host"], seen["Origin"], seen["Referer"]) == (local, f"http://{local}", f"{url}.elsewhere.test/")
    assert reply.headers["Location"] == f"{url}/next"


def test_an_allowed_network_is_the_connections_and_no_headers(site):
    url, _ = publish(site, access="networks", allowed_networks=["127.0.0.2/32"])
    forged = dict.fromkeys(("X-Gate-Address", "X_Gate_Address", "X-Forwarded-For", "X-Real-Ip"), "127.0.0.2")
    assert ask(site, url, forged).status == 401
    seen = json.loads(ask(site, url, {"X-Forwarded-For": "192.0.2.1"}, source="127.0.0.2").text)
    assert seen["headers"]["X-Forwarded-For"] == "127.0.0.2"


@pytest.mark.skipif(not has_ipv6_loopback(), reason="this host has no IPv6")
def test_the_proxy_listens_on_several_addresses_and_tells_an_ipv6_visitor(site, tmp_path):
    settings = site.settings | {"ports_https_port": free_port()}
    url, _ = publish(site, access="networks", allowed_networks=["::1/128"])
    url = f"{url.rpartition(':')[0]}:{settings['ports_https_port']}"
    with ports.proxy(tmp_path, settings, ports_proxy_address="::1 127.0.0.1", __ports_proxy_dir=site.directory):
        assert [ask(site, url, source=source).status for source in ("::1", "127.0.0.1")] == [200, 401]


def test_an_upload_in_chunks_arrives_whole_and_an_answer_flows_before_it_ends(site):
    url, _ = publish(site, access="public")
    with closing(ports.connect(url, site.settings["ports_ca_path"])) as connection:
        connection.request("PUT", "/", repeat(bytes(1 << 20), 32))
        assert int(connection.getresponse().readline()) == 32 << 20


def test_many_requests_reach_each_their_own_port_and_leave_the_audit_alone(site):
    with tenants_server() as second:
        numbers = [site.server.server_port, second.server_port]
        urls = [publish(site, access="public", port=number)[0] for number in numbers]
        closed, _ = publish(site)
        events = AuditEvent.select().count()
        with ThreadPoolExecutor(16) as pool:
            replies = list(pool.map(lambda url: ask(site, url), [*urls, closed] * 40))
    assert [json.loads(reply.text)["port"] if reply.status == 200 else reply.status for reply in replies] == [
        *numbers,
        401,
    ] * 40
    assert AuditEvent.select().count() == events


def test_each_withdrawal_ends_its_open_websockets_and_no_others(site):
    stays, leaves = colleague(site), colleague(site)
    shared, disabled, removed = publish(site), publish(site), publish(site)
    closed, narrowed = publish(site, access="public"), publish(site, access="networks", allowed_networks=["127.0.0.1"])
    visits = {
        "revoked": (shared[0], pass_for(site, leaves, *shared)),
        "disabled": (disabled[0], bearer(stays)),
        "removed": (removed[0], bearer(stays)),
        "no longer public": (closed[0], {}),
        "another network": (narrowed[0], {}),
        "suspended": (publish(site, site.theirs, access="public")[0], {}),
        "deleted": (publish(site, site.doomed, access="public")[0], {}),
        "kept": (shared[0], pass_for(site, stays, *shared)),
    }
    state = f"/v1/orgs/rival/tenants/{site.rival['id']}/state"
    with ExitStack() as stack:
        links = {name: stack.enter_context(closing(open_websocket(site, *one))) for name, one in visits.items()}
        site.api.send("DELETE", f"/v1/grants/{leaves.grant}")
        site.api.patch(disabled[1], {"is_enabled": False})
        site.api.send("DELETE", removed[1])
        site.api.patch(closed[1], {"access": "users"})
        site.api.patch(narrowed[1], {"allowed_networks": ["192.0.2.0/24"]})
        site.api.put(state, {"state": "SUSPENDED"})
        stack.callback(site.api.put, state, {"state": "ACTIVE"})
        site.start(site.doomed, method="DELETE")
        wait_until(lambda: [name for name, link in links.items() if echoes(link)] == ["kept"])
        assert [ask(site, *one).status for one in visits.values()] == [403, 404, 404, 401, 401, 503, 404, 200]


def test_a_host_with_another_key_at_the_nodes_address_gets_no_request(site):
    head = Member.get(name=site.api.get(site.path)["head"]["name"])
    pinned = head.host_public_key
    head.change(host_public_key=public_half(new_ssh_key()))
    try:
        url, _ = publish(site, access="public")
        reply = ask(site, url)
        assert (reply.status, reply.text) == (503, "The node does not answer.\n")
    finally:
        head.change(host_public_key=pinned)
    wait_until(lambda: ask(site, url).status == 200)


def test_a_port_without_a_server_says_so_and_the_proxy_logs_no_address(site):
    url, _ = publish(site, access="public", port=free_port())
    assert "may not be running" in ask(site, f"{url}/?token=hush", {"Referer": f"{url}/?token=hush"}).text
    assert "hush" not in (site.directory / "caddy.log").read_text()


def test_without_its_records_the_gate_lets_nobody_in_or_stay(site):
    url, _ = publish(site, access="public")
    with closing(open_websocket(site, url)) as link:
        db.execute_sql("ALTER TABLE published_port RENAME TO away")
        try:
            wait_until(lambda: not echoes(link))
            assert ask(site, url).status == 503
        finally:
            db.execute_sql("ALTER TABLE away RENAME TO published_port")
    assert ask(site, url).status == 200


@pytest.fixture
def tunnel_for(site):
    """Return a function that opens a tunnel of this process, to a cluster's public port."""
    with TemporaryDirectory() as directory:
        own = tunnels.Tunnels(Path(directory))

        def opened(path, user_id=None):
            _, _, _, cluster_id, _, name = path.split("/")
            door = door_of(f"{name}-{cluster_id}")
            return own.socket_for(door.label, Viewer(user_id=user_id), door.target)

        yield opened
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tunnels, "_IDLE_SECONDS", 0)
            wait_until(lambda: not os.listdir(directory))


def test_a_crowd_logs_in_to_a_node_a_few_at_a_time(site, tunnel_for, monkeypatch):
    """sshd drops some from ten on, though on loopback a login is too quick for that to show."""
    connect, under_way, counts = tunnels._Tunnel._connect, set(), []

    def counting(tunnel):
        under_way.add(tunnel)
        counts.append(len(under_way))
        is_ready = connect(tunnel)
        under_way.remove(tunnel)
        return is_ready

    monkeypatch.setattr(tunnels._Tunnel, "_connect", counting)
    _, path = publish(site, access="public")
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(tunnel_for, repeat(path), map(str, range(16))))) == 16
    assert max(counts) < 10


def test_a_tenant_that_has_all_tunnels_gives_its_oldest_to_another(site, tunnel_for, monkeypatch):
    monkeypatch.setattr(tunnels, "MAX_TUNNELS", 2)
    oldest, newer = (tunnel_for(publish(site, access="public")[1]) for _ in range(2))
    with pytest.raises(DcsError, match="Too many"):
        tunnel_for(publish(site, access="public")[1])
    theirs = tunnel_for(publish(site, site.theirs, access="public")[1])
    assert [path.exists() for path in (oldest, newer, theirs)] == [False, True, True]


def test_an_idle_tunnel_ends_and_one_with_a_quiet_connection_does_not(site, tunnel_for, monkeypatch):
    used, idle = (tunnel_for(publish(site, access="public")[1]) for _ in range(2))
    with socket.socket(socket.AF_UNIX) as quiet:
        quiet.connect(str(used))
        quiet.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert quiet.recv(4096).startswith(b"HTTP/1.1 200")
        monkeypatch.setattr(tunnels, "_IDLE_SECONDS", 0)
        wait_until(lambda: not idle.exists())
        assert used.exists()
        quiet.close()
        wait_until(lambda: not used.exists())


def test_the_doctor_goes_the_way_of_a_browser(site, monkeypatch, tmp_path):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    assert "leads to the gate" in published_ports()
    without_a_gate = site.settings | {"ports_https_port": free_port(), "ports_socket_dir": str(tmp_path)}
    monkeypatch.setattr(
        core_site, "settings", replace(core_site.settings, ports_https_port=without_a_gate["ports_https_port"])
    )
    with ports.proxy(tmp_path, without_a_gate, __ports_proxy_dir=site.directory):
        with pytest.raises(DcsError, match="does not reach the gate"):
            published_ports()
        monkeypatch.setattr(core_site, "settings", replace(core_site.settings, ports_ca_path=""))
        with pytest.raises(DcsError, match="is not trusted"):
            published_ports()


def test_acme_orders_only_for_published_names_within_an_organizations_share(site, certificates, tmp_path):
    settings = site.settings | {"ports_https_port": free_port()}
    (first, _), (second, second_path) = publish(site, access="public"), publish(site, access="public")
    theirs, _ = publish(site, site.theirs, access="public")

    def status(url):
        with suppress(ssl.SSLError):
            return ports.ask(f"{url.rpartition(':')[0]}:{settings['ports_https_port']}", root).status
        return None

    with (
        ports.pebble(tmp_path, certificates, settings["ports_https_port"]) as (variables, root),
        ports.proxy(tmp_path, settings, **variables),
    ):
        unknown = first.replace("//web", "//unknown")
        assert [status(url) for url in (unknown, first, second, theirs)] == [None, 200, None, 200]
    assert Path(tmp_path, "pebble.log").read_text().count("Issued certificate") == 2
    assert "has had 1 new ones" in site.api.get(second_path)["problem"]

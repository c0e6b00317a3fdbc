"""Published ports as records: their routes, and how they follow templates, nodes and clusters."""

import json
from contextlib import closing
from dataclasses import replace

import peewee
import pytest
from playhouse.migrations import Runner

from dcsuite import migrations
from dcsuite.clusters.ports.models import PublishedPort
from dcsuite.clusters.ports.targets import target_of
from dcsuite.core import site as core_site
from dcsuite.core.errors import Invalid
from dcsuite.gate.crowding import Holder, who_gives_way
from support import formats
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.zips import upload

WEB = {"name": "web", "port": 8080}


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with (
        simulated_site(tmp_path_factory.mktemp("site"), certificates, ports_domain="ports.test") as opened,
        pytest.MonkeyPatch.context() as patch,
    ):
        replace_playbooks(opened, patch)
        opened.gpu, _ = opened.pool(3)
        opened.path = opened.cluster(opened.gpu, 2)
        opened.at_first = opened.snapshot()
        yield opened


@pytest.fixture
def ports(site):
    site.restore(site.at_first)
    return f"{site.path}/ports"


def names(site):
    return [port["name"] for port in site.api.get(f"{site.path}/ports")]


def test_a_ports_address_holds_its_clusters_id_and_outlasts_a_renaming(site, ports):
    made = site.api.post(ports, WEB)
    assert made["url"] == f"https://web-{made['cluster_id']}.ports.test"
    assert (made["access"], made["is_enabled"], made["node"], made["problem"]) == ("users", True, None, None)
    site.api.patch(site.path, {"name": "Another name ✓"})
    assert site.api.get(f"{ports}/web") == made


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"name": "Web"}, "name"),
        ({"name": "a.b"}, "name"),
        ({"name": "xn--a"}, "name"),
        ({"name": "a" * 41}, "name"),
        ({"port": 0}, "port"),
        ({"node": "127.0.0.1"}, "node"),
        ({"interface": "192.0.2.1"}, "interface"),
        ({"access": "networks"}, "allowed_networks"),
        ({"allowed_networks": ["192.0.2.0/24"]}, "allowed_networks"),
        ({"access": "networks", "allowed_networks": ["192.0.2.1/24"]}, "allowed_networks"),
        ({"access": "networks", "allowed_networks": ["fe80::%any text/64"]}, "allowed_networks"),
    ],
)
def test_a_bad_definition_is_refused_by_its_field(site, ports, given, field):
    assert site.refusal("POST", ports, WEB | given).startswith(field)
    assert names(site) == []


def test_another_clusters_node_is_no_target(site, ports):
    (stranger,) = site.members(site.cluster(site.gpu, 1))
    assert "has no node" in site.refusal("POST", ports, WEB | {"node": stranger})


def test_a_repeat_gets_the_first_answer_and_a_stale_change_is_refused(site, ports):
    def send(method, path, body, key):
        return site.api.send(method, path, body, headers={"Idempotency-Key": key})

    first = send("POST", ports, WEB, "one")
    assert (first.status_code, send("POST", ports, WEB, "one").json()) == (201, first.json())
    assert "already" in site.refusal("POST", ports, WEB, 409)
    site.api.patch(f"{ports}/web", {"is_enabled": False})
    stale = {"If-Match": f'"{first.json()["version"]}"'}
    assert site.api.send("PATCH", f"{ports}/web", {"access": "public"}, headers=stale).status_code == 412
    assert send("DELETE", f"{ports}/web", None, "two").status_code == 204
    site.api.post(ports, WEB)
    assert send("DELETE", f"{ports}/web", None, "two").status_code == 204
    assert names(site) == ["web"]


def test_a_templates_port_comes_and_goes_with_it_and_its_owners_choices_last(site, ports):
    def apply():
        site.do(f"{site.path}/stacks", {"name": "jupyterlab"})

    apply()
    (port,) = site.api.get(ports)
    assert (port["name"], port["template"], port["port"], port["access"]) == ("jupyterlab", "jupyterlab", 8888, "users")
    assert "follows the template" in site.refusal("PATCH", f"{ports}/jupyterlab", {"port": 1})
    site.api.patch(f"{ports}/jupyterlab", {"is_enabled": False})
    apply()
    assert site.api.get(f"{ports}/jupyterlab")["is_enabled"] is False
    site.do(f"{site.path}/stacks/jupyterlab", method="DELETE")
    assert names(site) == []

    site.api.post(ports, WEB | {"name": "jupyterlab"})
    apply()
    assert names(site) == ["jupyterlab", "jupyterlab-web"]
    site.api.send("DELETE", f"{ports}/jupyterlab-web")
    apply()
    assert names(site) == ["jupyterlab"]


def test_only_a_templates_web_ports_are_published(site, ports):
    declared = {"web": {"port": 1, "web": False}, "api": {"port": 2}, "board": {"port": 3, "web": True}}
    manifest = {"name": "mine", "title": "Mine", "ports": declared}
    assert upload(site.api, {"template.yml": json.dumps(manifest), "tasks/main.yml": "[]"}).ok
    site.do(f"{site.path}/stacks", {"name": "mine"})
    assert [port["port"] for port in site.api.get(ports)] == [3]


def test_a_port_follows_a_replaced_node_and_goes_with_its_cluster(site, ports):
    _, old = site.api.get(f"{site.path}/nodes")
    site.api.post(ports, WEB | {"node": old["hostname"]})
    site.do(f"{site.path}/nodes/{old['name']}/replace")
    _, new = site.api.get(f"{site.path}/nodes")
    assert site.api.get(f"{ports}/web")["node"] == new["hostname"] != old["hostname"]
    assert target_of(PublishedPort.get()).host_public_key == new["host_public_key"]

    site.do(f"{site.path}/resize", {"node_count": 1})
    assert site.api.get(f"{ports}/web")["problem"] == f"the cluster has no node {new['hostname']} now"
    site.start(site.path, method="DELETE")
    assert names(site) == []
    assert "DELETING" in site.refusal("POST", ports, WEB, 409)


@pytest.mark.parametrize(("archive", "is_enabled"), [(None, True), (b"an upload", False)])
def test_an_upgrade_enables_only_the_ports_of_built_in_templates(tmp_path, archive, is_enabled):
    with closing(peewee.SqliteDatabase(tmp_path / "old.db")) as records:
        records.connection().executescript((formats.DIRECTORY / "7.sql").read_text())
        records.execute_sql("UPDATE stack SET archive = ?", [archive])
        Runner(records, migrations.__path__[0]).up()
        assert records.execute_sql("SELECT is_enabled FROM published_port").fetchall() == [(is_enabled,)]


@pytest.mark.parametrize(
    ("holders", "newcomer", "gives_way"),
    [
        ("Aa1 Aa1 Aa2", "Aa3", "Aa1"),  # one person's many tokens
        ("Aa1 Ab1 Ac1 Ba2 Ba2", "Ca3", "Aa1"),  # one organization's many tenants
        ("Aa1 Aa1 Bb2", "Aa1", None),
        ("Aa1 Aa1 Bb2", "Bb2", None),  # or the two would take turns
    ],
)
def test_when_tunnels_run_out_whoever_has_most_gives_way(holders, newcomer, gives_way):
    """The letters and the digit stand for an organization, a tenant and a person."""
    found = who_gives_way([Holder(*one) for one in holders.split()], Holder(*newcomer))
    assert found == (gives_way and Holder(*gives_way))


@pytest.mark.parametrize(
    ("console", "domain", "is_taken"),
    [
        ("dcs.example.com", "example-ports.com", True),
        ("dcs.example.ac.uk", "example-ports.ac.uk", True),
        ("dcs.example.com", "ports.example.com", False),
        ("DCS.Example.com.:8443", "example.com", False),
        ("example.co.uk", "ports.example.co.uk", False),
        ("dcs.example.co.uk", "co.uk", False),
        ("dcs.example.com", "*.example.net", False),
        ("dcs.example.com", "192.0.2.1", False),
    ],
)
def test_the_domain_must_be_another_site_than_the_console(site, console, domain, is_taken):
    chosen = {"url": f"https://{console}", "ports_domain": domain}
    if is_taken:
        assert replace(core_site.settings, **chosen).url_of_port("a") == f"https://a.{domain}"
    else:
        with pytest.raises(Invalid, match="ports_domain"):
            replace(core_site.settings, **chosen)

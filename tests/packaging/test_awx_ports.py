"""The job template and the modules for published ports, and for templates on chosen nodes."""

import pytest

from support.busy_site import busy_site
from support.modules import diff, story

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates, ports_domain="ports.test") as opened:
        opened.path = opened.cluster(opened.pool(2, opened.profile(name="gpu"))[0], 2)
        yield opened


def test_a_job_publishes_a_port_and_another_disables_it(site, launch):
    answers = {"cluster": "c", "port_name": "board"}
    opening = {"port_number": 6006, "port_access": "networks", "port_networks": "192.0.2.0/24, 2001:db8::/32"}
    returned = launch("Publish a port", **answers, **opening, port_state="enabled").returned
    launch("Publish a port", **answers, port_state="disabled")
    port = site.api.get(f"{site.path}/ports/board")
    assert (port["url"], port["port"], port["is_enabled"]) == (returned["dcs_port_url"], 6006, False)
    assert port["allowed_networks"] == ["192.0.2.0/24", "2001:db8::/32"]


def test_the_modules_declare_a_port_and_a_templates_nodes(site, play):
    def port(**options):
        return {"dcsuite.metal.published_port": {"cluster": "c", "name": "web"} | options}

    def monitoring(nodes):
        return {"dcsuite.metal.stack": {"cluster": "c", "name": "monitoring", "nodes": nodes}}

    results = play(
        no_port=(port(), "port is required"),
        **story("made", port(port=8080, node="gpu-2")),
        **story("opened", port(access="public")),
        no_networks=(port(access="networks"), "allowed_networks: must name"),
        listed=({"dcsuite.metal.published_port_info": {"cluster": "c", "name": "web"}}, False),
        **story("removed", port(state="absent")),
        **story("chosen", monitoring(["gpu-2"])),
        **story("everywhere", monitoring([])),
    )
    assert diff(results["opened"]) == ({"access": "users"}, {"access": "public"})
    assert [one["node"] for one in results["listed"]["published_ports"]] == ["gpu-2"]
    assert [results[name]["stack"]["nodes"] for name in ("chosen", "everywhere")] == [["gpu-2"], None]

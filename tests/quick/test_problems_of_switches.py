"""Switches and ports in the list of all that is broken."""

from dcsuite.fleet.isolation.sweeping import sweep_switches
from support.problems import kinds, problems
from support.simulated import isolated_site
from support.stand_in import replace_playbooks
from support.world import person


def test_a_port_that_cannot_be_restored_and_a_switch_that_is_away_are_listed(tmp_path, certificates, monkeypatch):
    with isolated_site(tmp_path, certificates) as site:
        replace_playbooks(site, monkeypatch)
        profile, (name,) = site.pool(1)
        site.cluster(profile, 1)
        sweep_switches()
        assert problems(site.api) == []
        cluster_port = f"swp{name.removeprefix('m')}s1"
        site.leaf.state["running"]["interface"][cluster_port]["bridge"]["domain"]["br_default"]["vlan"]["1777"] = {}
        site.leaf.stuck_ports = {cluster_port}
        sweep_switches()
        (port,) = problems(site.api)
        sweep_switches()
        assert (port["kind"], port["tenant_name"]) == ("port_differs", "org/team")
        assert problems(site.api)[0]["since"] == port["since"] is not None
        tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
        assert kinds(tenant) == [("c", "port_differs")]
        assert "leaf" not in tenant.send("GET", "/v1/problems").text

        site.leaf.is_down = True
        sweep_switches()
        assert ("leaf", "switch_unreadable") in kinds(site.api)

"""Isolation by the control plane: the real playbooks, simulated nodes, a front for NVUE, and the real OpenSM."""

import json

import pytest

from dcsuite.core.database import now
from dcsuite.fleet import sweep
from dcsuite.fleet.isolation.sweeping import sweep_switches
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite_lab.switches.front import PASSWORD
from dcsuite_lab.switches.infiniband import InfinibandFabric
from support.care import dcs
from support.rules import vlans_of
from support.simulated import isolated_site
from support.switches import nvue_vlans
from support.world import person

pytestmark = pytest.mark.long


@pytest.fixture
def site(tmp_path, certificates):
    with isolated_site(tmp_path, certificates) as opened:
        yield opened


def port_of(name, nic):
    return f"swp{name.removeprefix('m')}s{nic}"


def on_infiniband(site, fabric):
    """Return a profile, and its nodes by the names of their ports in the fabric."""
    site.api.post("/v1/switches", fabric.settings | {"name": "sm"})
    profile, names = site.pool(3, site.profile(interconnect="infiniband", required_checks=["scheduler"]))
    hosts = dict(zip(("h1", "h2", "h3"), names, strict=True))
    for host, name in hosts.items():
        site[name].plug_infiniband(0, fabric.guids[host])
        Machine.get(name=name).change(wiring=site[name].wiring)
    return profile, hosts


def test_clusters_get_a_vlan_and_a_partition_and_a_node_that_moves_loses_both(site):
    with InfinibandFabric(["h1", "h2", "h3"]) as fabric:
        profile, hosts = on_infiniband(site, fabric)
        for number, name in enumerate(hosts.values()):
            Machine.get(name=name).change(leaf=f"leaf{number}")
        first = site.cluster(profile, 2)
        assert f"-leaf1 Nodes={profile}-2" in site[hosts["h1"]].files["/etc/slurm/topology.conf"]
        second = site.cluster(profile, 1)
        assert [vlans_of(site, name) for name in hosts.values()] == [{1000}, {1000}, {1001}]
        assert (fabric.has_path("h1", "h2"), fabric.has_path("h2", "h3")) == (True, False)

        person(site, "tenant", "tenant_user", tenant_id=site.tenant["id"])
        proof = site.control_plane.client("tenant").get(f"{second}/isolation")
        assert (proof["level"], proof["vlan_id"], proof["pkey"]) == ("switch", 1001, 0x101)
        assert (proof, site.api.get(second)["isolation"]) == (site.api.get(f"{second}/report")["isolation"], "switch")
        (node,) = proof["nodes"]
        assert [(port["purpose"], port["vlan_id"], port["pkey"], port["is_filtered"]) for port in node["ports"]] == [
            ("cluster", 1001, None, False),
            ("provisioning", None, None, True),
            ("rail", None, 0x101, False),
        ]
        assert all(port["status"] == "confirmed" and port["read_at"] for port in node["ports"])

        site.do(f"{first}/resize", {"node_count": 1})
        assert nvue_vlans(site.leaf, port_of(hosts["h2"], 1)) == (999, set())
        site.do(f"{second}/resize", {"node_count": 2})
        assert [vlans_of(site, name) for name in hosts.values()] == [{1000}, {1001}, {1001}]
        assert (fabric.has_path("h1", "h2"), fabric.has_path("h2", "h3")) == (False, True)

        fabric.partitions_file.write_text("a mistake")
        sweep_switches()
        assert (fabric.has_path("h1", "h2"), "dcs0100" in fabric.partitions_file.read_text()) == (False, True)
        found = {one["check"]: one for one in json.loads(dcs(site.control_plane, "doctor", "--json"))}
        assert (found["switches"]["result"], "sm: m_key is not a secret" in found["switches"]["detail"]) == (
            "warning",
            True,
        )

    logs = [
        site.api.send("GET", f"/v1/operations/{one['id']}/log?per_page=1000").text
        for one in site.api.get("/v1/operations")
    ]
    said = "".join([*logs, *(site.api.send("GET", f"/v1/{path}").text for path in ("switches", "audit"))])
    stored = b"".join(path.read_bytes() for path in site.control_plane.data_dir.glob("dcsuite.db*"))
    for secret in (PASSWORD[:12], fabric.settings["private_key"].splitlines()[2]):
        assert (secret in said, secret.encode() in stored) == (False, False)


def test_a_subnet_manager_that_is_down_keeps_the_p_key_and_the_node_until_it_is_back(site):
    with InfinibandFabric(["h1", "h2", "h3"]) as fabric:
        profile, hosts = on_infiniband(site, fabric)
        first = site.cluster(profile, 1)
        site.api.patch("/v1/switches/sm", {"username": "nobody"})
        assert "sm refuses our login" in site.do(first, method="DELETE")["result"]["quarantined"][hosts["h1"]]
        assert (site[hosts["h1"]].is_on, bool(site[hosts["h1"]].files)) == (False, True)
        assert "may be in clusters' segments" in site.refusal("DELETE", "/v1/switches/sm", status=409)

        site.api.patch("/v1/switches/sm", {"username": fabric.settings["username"]})
        proof = site.api.get(f"{site.cluster(profile, 1)}/isolation")
        assert (proof["vlan_id"], proof["pkey"], fabric.has_path("h1", "h2")) == (1001, 0x101, False)
        Node.update(erase_due_at=now()).where(Node.erase_due_at.is_null(False)).execute()
        start_owed_erases()
        site.settle()
        assert (site.states(hosts["h1"]), fabric.guids["h1"] in fabric.partitions_file.read_text()) == (
            ["AVAILABLE"],
            False,
        )


def test_the_sweep_parks_idle_ports_and_restores_what_somebody_changed(site):
    profile, (member, idle) = site.pool(2)
    path = site.cluster(profile, 1)
    site.leaf.add_port("swp49")
    sweep_switches()
    assert [nvue_vlans(site.leaf, port_of(idle, nic)) for nic in (0, 1)] == [(20, set()), (999, set())]
    assert (len(nvue_vlans(site.leaf, "swp49")[1]), site.api.get("/v1/audit?action=restore_port")) == (4093, [])
    changes = site.leaf.changes
    sweep_switches()
    assert site.leaf.changes == changes

    def cluster_port():
        return site.api.get(f"{path}/isolation")["nodes"][0]["ports"][0]

    running = site.leaf.state["running"]
    running["interface"][port_of(member, 1)]["bridge"]["domain"]["br_default"]["vlan"]["1777"] = {}
    site.leaf.stuck_ports = {port_of(member, 1)}
    sweep_switches()
    assert (cluster_port()["status"], site.api.get(path)["isolation"]) == ("differs", "host")
    assert "1777" not in str(cluster_port() | {"read_at": None})
    site.leaf.stuck_ports = set()
    sweep_switches()
    assert (vlans_of(site, member), site.api.get(path)["isolation"]) == ({1000}, "switch")
    assert cluster_port()["restored_at"]
    (event,) = site.api.get("/v1/audit?action=restore_port")
    assert event["details"]["found"] == "segments: 1000, 1777; its VLANs differ"

    site.leaf.is_down = True
    read_at = cluster_port()["read_at"]
    sweep_switches()
    assert (cluster_port()["read_at"], "HTTP 503" in site.api.get("/v1/switches/leaf")["last_error"]) == (read_at, True)


def test_onboarding_checks_typed_cables_and_a_moved_one_quarantines_with_both_places(site):
    name = site.registered(site.profile())
    mac = site[name].spec.mac(1)
    site.api.patch(f"/v1/machines/{name}", {"cables": [f"{mac.upper()} = leaf:swp7"]})
    reason = site.do(f"/v1/machines/{name}/onboard", {"erase_disks": True}, status="FAILED")["reason"]
    assert f"the NIC {mac} is cabled to leaf:{port_of(name, 1)}, and the machine's cables say leaf:swp7" in reason
    site.api.patch(f"/v1/machines/{name}", {"cables": []})
    site.do(f"/v1/machines/{name}/onboard", {"erase_disks": True})
    machine = site.api.get(f"/v1/machines/{name}")
    assert (machine["wiring"], machine["leaf"]) == (site[name].wiring, "leaf")

    # It is moved while the node is idle, so the create must notice before the tenant gets it.
    site[name].plug(1, "leaf", "swp7")
    moved = f"the cable of the NIC {mac} has moved from leaf:{port_of(name, 1)} to leaf:swp7"
    site.leaf.add_port("swp7")
    assert moved in site.finish(site.create(machine["profile"], 1)[1], "FAILED")["reason"]
    node = site.api.get(f"/v1/nodes/{name}")
    assert (node["state"], node["may_return"], moved in node["reason"]) == ("QUARANTINE", False, True)


def test_a_node_from_before_the_isolation_is_held_back_until_its_wiring_is_learned(site):
    _, (name,) = site.pool(1)
    Machine.get(name=name).change(wiring=None)
    sweep_switches()
    assert "its wiring must be learned" in site.api.get(f"/v1/nodes/{name}")["reason"]
    sweep.sweep()
    site.settle()
    assert (site.states(name), site.api.get(f"/v1/machines/{name}")["leaf"]) == (["AVAILABLE"], "leaf")


def test_a_cable_that_was_taken_from_an_idle_node_does_not_put_its_old_port_into_a_cluster(site):
    profile, (name,) = site.pool(1)
    site.leaf.add_port("swp7")
    site[name].plug(2, "leaf", "swp7")
    Machine.get(name=name).change(wiring=site[name].wiring)
    del site[name].wiring[site[name].spec.mac(2)]
    assert "has come or gone since it was recorded" in site.finish(site.create(profile, 1)[1], "FAILED")["reason"]
    assert (site.states(name), site.api.get(f"/v1/machines/{name}")["wiring"]) == (["AVAILABLE"], site[name].wiring)

"""Burn-in, reports, passive checks and repair on simulated nodes, through the real playbooks."""

import json

import pytest

from dcsuite import worker
from dcsuite.clusters.models import CheckRun, Cluster
from dcsuite.core.database import now
from dcsuite.fleet.models import Node
from dcsuite.operations.models import Operation
from dcsuite_lab.simulation.tools import FORGED_TOOL
from support.rules import admitted
from support.simulated import simulated_site

EXPECTED = {"ethernet_gbit_per_second": 9, "nccl_node_gbyte_per_second": 10, "nccl_pair_gbyte_per_second": 10}

pytestmark = pytest.mark.long


@pytest.fixture
def site(tmp_path, certificates):
    with simulated_site(tmp_path, certificates, auto_repairs_per_day=1) as opened:
        yield opened


def time_passes(site, retests=False):
    Cluster.update(checked_at=now().replace(year=2000)).execute()
    Node.update(retest_at=now()).where(Node.retest_at.is_null(False), retests).execute()
    worker.do_chores(worker.DUE_WORK)
    site.settle()


def verdicts(checks):
    return {name: check["verdict"] for name, check in checks.items() if check["verdict"] != "pass"}


def test_a_burn_in_finds_the_faulty_nodes_and_stands_beside_the_stable_one(site):
    own = [{"name": "fans", "script": "echo {{ 7*7 }}", "level": "full"}]
    profile = site.profile(
        expected=EXPECTED, custom_checks=own, required_checks=["gpu", "interconnect", "dcgm", "nccl"]
    )
    _, (cable, _, inside, _) = site.pool(4, profile)
    site.do("/v1/images/base/1/burnin")
    site.image("base", "2", "BUILT")
    site[cable].faults.add("cable")
    site[inside].faults |= {"nvlink", "memory", "script"}
    site.do("/v1/images/base/2/burnin", {"node_count": 4}, status="FAILED")

    (burn_in,) = site.api.get("/v1/images/base/2/burnin")
    assert {name: found for name, checks in burn_in["checks"].items() if (found := verdicts(checks))} == {
        cable: {"interconnect": "hardware_fault", "nccl": "hardware_fault"},
        inside: {"dcgm": "hardware_fault", "nccl": "hardware_fault", "fans": "hardware_fault"},
    }
    assert not burn_in["checks"][inside]["fans"]["required"]
    assert burn_in["summary"]["nccl"]["measured"]["nccl_pair_gbyte_per_second"] == {
        "least": 2,
        "median": 20,
        "most": 20,
    }
    assert (burn_in["stable"]["version"], burn_in["stable"]["summary"]["nccl"]["nodes"]) == ("1", {"pass": 2})
    raw = site.api.get(f"/v1/checks/{burn_in['run_ids'][inside]}")["raw"]
    assert '"Fail"' in raw["dcgm"]["dcgmi diag -r 3 -j"]
    assert site.states(*site.nodes) == ["QUARANTINE", "AVAILABLE"] * 2

    site[cable].faults.clear()
    time_passes(site, retests=True)
    assert site.states(*site.nodes) == ["AVAILABLE", "AVAILABLE", "QUARANTINE", "AVAILABLE"]
    latest, *_ = site.api.get(f"/v1/nodes/{cable}/checks")
    assert (latest["level"], latest["image_version"]) == ("full", "1")
    assert latest["checks"]["interconnect"]["measured"] == {"ethernet_gbit_per_second": 10}
    condemned = site.api.get(f"/v1/nodes/{inside}")
    assert (condemned["retest_at"], condemned["reason"].startswith("it did not pass its retest")) == (None, True)


def test_a_tenant_sees_their_nodes_evidence_and_nothing_of_the_earlier_tenant(site):
    profile, (name,) = site.pool(1)
    earlier = site.cluster(profile, 1, name="secret-project")
    theirs = site.api.get(f"{earlier}/report")["nodes"][0]["acceptance"]["id"]
    deletion = site.do(earlier, method="DELETE")

    tenant, user = site.api.post("/v1/orgs/org/tenants", {"name": "later"}), site.control_plane.client("bob")
    grant = {"user_id": user.get("/v1/whoami")["user"]["id"], "role": "tenant_user", "tenant_id": tenant["id"]}
    site.api.post("/v1/grants", grant)
    report = user.get(f"{site.cluster(profile, 1, tenant='later')}/report")
    (node,) = report["nodes"]
    assert (node["name"], node["erasure"]["disks"][0]["result"], node["acceptance"]["level"]) == (
        name,
        "erased",
        "quick",
    )
    assert node["acceptance"]["checks"]["gpu"]["expected"] == {"gpu_count": 4}
    assert "<nvidia_smi_log>" in user.get(f"/v1/checks/{node['acceptance']['id']}")["raw"]["gpu"]["nvidia-smi -q -x"]
    for trace in ("secret-project", earlier.rpartition("/")[2], site.tenant["id"], deletion["id"], theirs):
        assert trace not in json.dumps(report)
    assert [user.send("GET", path).status_code for path in (f"/v1/checks/{theirs}", f"{earlier}/report")] == [404, 404]


def test_faults_are_repaired_up_to_the_limit_and_a_forged_one_costs_no_hardware(site):
    profile, (head, forged, spare, last) = site.pool(4)
    path = site.cluster(profile, 2, auto_repair=True)
    site[forged].files[FORGED_TOOL] = ""
    time_passes(site)
    cluster = site.api.get(path)
    assert (cluster["state"], site[head].drained) == ("READY_DEGRADED", {f"{profile}-2": "hardware fault"})
    assert cluster["reason"].startswith(f"{forged}: the gpu check says hardware_fault (the driver sees 3 GPUs, not 4")

    time_passes(site)
    assert (site.api.get(path)["state"], list(site.members(path))) == ("READY", [head, spare])
    assert admitted(site, head) == admitted(site, spare) == [f"{profile}-1", f"{profile}-3"]
    assert (site.states(forged), site[forged].files) == (["QUARANTINE"], {})

    site[spare].faults.add("gpu")
    time_passes(site, retests=True)
    time_passes(site)
    assert "automatic repair is paused after 1 in a day" in site.api.get(path)["reason"]
    assert site.states(forged, spare, last) == ["AVAILABLE", "IN_CLUSTER", "AVAILABLE"]
    assert Operation.select().where(Operation.kind == "check_health").count() == 1
    assert CheckRun.select().where(CheckRun.level == "passive").count() == 3


def test_a_faulty_head_node_is_reported_and_rejoins_unerased(site):
    profile, (head, _, spare) = site.pool(3)
    path = site.cluster(profile, 2, auto_repair=True)
    site[head].faults.add("gpu")
    site[head].files["/shared/data"] = "precious"
    site.do(f"{path}/check")
    time_passes(site)
    assert "it is the head node, which holds the shared data" in site.api.get(path)["reason"]
    assert "head node" in site.refusal("POST", f"{path}/nodes/{head}/replace", status=409)
    assert (list(site[head].drained), site.states(spare)) == ([f"{profile}-1"], ["AVAILABLE"])

    site[head].faults = {"node_check"}  # silence clears nothing
    site.do(f"{path}/check")
    node = site.api.get(f"{path}/report")["nodes"][0]
    assert (verdicts(node["health"]["checks"]), bool(node["fault"])) == ({"node": "not_measured"}, True)
    site[head].faults.clear()
    site.do(f"{path}/check")
    assert (site.api.get(path)["state"], site[head].drained, site[head].files["/shared/data"]) == (
        "READY",
        {},
        "precious",
    )


def test_a_dead_node_stays_while_no_spare_works_and_then_is_replaced(site):
    profile, (head, dead) = site.pool(2)
    path = site.cluster(profile, 2)
    site[dead].halt()
    replace = f"{path}/nodes/{dead}/replace"
    assert "insufficient capacity" in site.do(replace, status="FAILED")["reason"]
    _, (bad, good) = site.pool(2, profile)
    site[bad].faults.add("gpu")
    assert site.api.post(f"{replace}?dry_run=true")["plan"]["adds"][0]["name"] == bad
    assert "Then" not in site.do(replace, status="FAILED")["reason"]
    assert (list(site.members(path)), admitted(site, head)) == ([head, dead], [f"{profile}-1", f"{profile}-2"])
    result = site.do(replace)["result"]
    assert (result["removed"], result["added"]) == ({dead: f"{profile}-2"}, {good: f"{profile}-3"})
    assert (site.api.get(path)["state"], site.states(dead, bad)) == ("READY", ["QUARANTINE"] * 2)

"""Who is retested, with whom, and how often. The playbooks have a stand-in."""

import pytest

from dcsuite import worker
from dcsuite.core.database import now
from dcsuite.fleet.models import Node
from dcsuite_lab.simulation.tools import FORGED_TOOL
from support.simulated import simulated_site
from support.stand_in import replace_playbooks


@pytest.fixture
def site(tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates, suspects_per_tenant=2) as opened:
        replace_playbooks(opened, monkeypatch)
        yield opened


def retest_those_waiting(site):
    Node.update(retest_at=now()).where(Node.retest_at.is_null(False)).execute()
    worker.do_chores(worker.DUE_WORK)
    site.settle()


def test_an_infiniband_node_is_retested_with_a_partner_and_again_if_the_partner_fails(site):
    profile, (suspect, bad, _) = site.pool(3, site.profile(interconnect="infiniband"))
    site[bad].faults.add("boot")
    assert site.do(f"/v1/nodes/{suspect}/sanitize", {"retest": True}, status="FAILED")["reason"].startswith(bad)
    assert site.api.get(f"/v1/nodes/{suspect}")["retest_at"]
    retest_those_waiting(site)
    assert site.states(*site.nodes) == ["AVAILABLE", "QUARANTINE", "AVAILABLE"]
    assert site.api.get(f"/v1/profiles/{profile}")["available"] == 2


def test_a_tenant_cannot_empty_the_pool_with_forged_faults(site):
    profile, names = site.pool(4)
    path = site.cluster(profile, 2)
    for name in names[:2]:
        site[name].files[FORGED_TOOL] = ""
    site.do(f"{path}/check")
    site.do(path, method="DELETE")
    request = {"name": "c", "profile": profile, "node_count": 2}
    assert "await their retest" in site.refusal("POST", "/v1/clusters", request, 429)
    retest_those_waiting(site)
    assert site.states(*names) == ["AVAILABLE"] * 4
    site.do("/v1/clusters", request)


def test_a_second_broken_node_does_not_hold_a_replacement_up(site):
    profile, (head, first, second, *spares) = site.pool(5)
    path = site.cluster(profile, 3, auto_repair=True)
    for name in (first, second):
        site[name].faults.add("gpu")
    site.do(f"{path}/check")
    for name in (first, second):
        site[name].halt()
    for _ in spares:
        worker.do_chores(worker.DUE_WORK)
        site.settle()
    assert (site.api.get(path)["state"], list(site.members(path))) == ("READY", [head, *spares])


def test_hardware_that_differed_from_its_profile_returns_only_through_a_retest(site):
    _, (name,) = site.pool(1)
    Node.update(state="QUARANTINE", reason="3 GPUs", suspicion="3 GPUs").execute()
    site.do(f"/v1/machines/{name}/onboard", {"erase_disks": True})
    assert site.api.get(f"/v1/nodes/{name}")["reason"] == "it waits for a retest, since 3 GPUs"
    site[name].faults.add("gpu")
    assert site.do(f"/v1/nodes/{name}/sanitize", status="FAILED")["kind"] == "retest"
    retest_those_waiting(site)
    assert len(site.api.get(f"/v1/nodes/{name}/checks")) == 1
    site[name].faults.clear()
    site.do(f"/v1/nodes/{name}/sanitize")
    assert site.states(name) == ["AVAILABLE"]

"""Warm spares, and the head node's succession, through the real playbooks on simulated nodes."""

import pytest

from dcsuite.clusters.changing.replacing import start_due_repairs
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.sweep import sweep
from dcsuite.fleet.warm_spares import keep_warm
from dcsuite.images.models import Image
from support.rules import admitted
from support.simulated import simulated_site

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def formed(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site:
        _, site.names = site.pool(4, site.profile(name="gpu", staging=True, warm_spares=1))
        site.add_storage()
        keep_warm()
        site.settle()
        site.spare = site.names[0]
        site.path = site.cluster("gpu", 2, auto_repair=True, logins=True)
        yield site, site.snapshot()


@pytest.fixture
def site(formed):
    formed[0].restore(formed[1])
    return formed[0]


def disks(site, name):
    return site.api.get(f"/v1/nodes/{name}")["disks"]


def test_a_spare_runs_stays_available_and_is_taken_last_by_a_create(site):
    sweep()
    keep_warm()
    assert (site.runnable(), site.states(site.spare), site[site.spare].is_on) == ([], ["AVAILABLE"], True)
    assert site.spare not in site.members(site.path)
    assert {key: site.api.get("/v1/profiles/gpu")[key] for key in ("available", "warm")} == {"available": 2, "warm": 1}


def test_a_repair_takes_it_without_a_boot_and_starts_the_requeued_job(site):
    head, worker = site.members(site.path)
    boots = site.bmcs[site.spare].service.boots
    site[head].has_job = site[worker].has_job = True
    site[worker].faults.add("gpu")
    site.do(f"{site.path}/check")
    start_due_repairs()
    site.settle()
    assert list(site.members(site.path)) == [head, site.spare]
    assert (site.bmcs[site.spare].service.boots, site[site.spare].has_job) == (boots, True)
    assert [fault["outcome"] for fault in site.api.get(f"{site.path}/faults")] == ["left"]


def test_it_succeeds_a_head_node(site):
    site.do(f"{site.path}/nodes/gpu-1/replace")
    assert (site.api.get(site.path)["head"]["name"], site[site.spare].hostname) == (site.spare, "gpu-1")
    assert (admitted(site, site.spare), site[site.spare].held) == (["gpu-1", "gpu-2"], set())


@pytest.mark.parametrize("does_its_bmc_tell", [True, False])
def test_one_that_somebody_has_restarted_is_erased_and_goes_to_nobody(site, does_its_bmc_tell):
    site[site.spare].halt()
    site[site.spare].boot(from_cd=False)
    if does_its_bmc_tell:
        site.note_a_start(site.spare)
        sweep()
        assert (site.states(site.spare), disks(site, site.spare)) == (["QUARANTINE"], "dirty")
        start_owed_erases()
        site.settle()
    else:
        assert "has run since" in site.do(f"{site.path}/nodes/gpu-2/replace", status="FAILED")["reason"]
    assert (disks(site, site.spare), site[site.spare].is_on) == ("staged", False)


def test_one_with_an_old_image_is_erased_and_one_with_a_fault_gives_way(site):
    Image.update(state="DEPRECATED").execute()
    site.image("base", "2", "STABLE")
    site[site.names[3]].faults.add("gpu")
    keep_warm()
    site.settle()
    assert (disks(site, site.spare), site.api.get(f"/v1/nodes/{site.spare}")["staged_image"]) == ("staged", "base/2")
    node = site.api.get(f"/v1/nodes/{site.names[3]}")
    assert (node["state"], "gpu check" in node["suspicion"], site[site.names[3]].is_on) == ("QUARANTINE", True, False)

"""The list of all that is broken. Things break in the lab, and each problem's own next step mends it."""

from datetime import timedelta

import pytest

from dcsuite.care.problems import listing
from dcsuite.clusters.volumes.access import tend_backends
from dcsuite.core.database import now
from dcsuite.fleet.lifecycle import Hardware
from dcsuite.fleet.models import Machine, Sweep
from dcsuite.fleet.standing import changing_one
from dcsuite.identity.access import Caller
from dcsuite.identity.models import User
from dcsuite.volumes.models import StorageBackend
from support.problems import cluster_with_a_fault, kinds, problems, set_health, statements, sweep_times
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates, requests_per_minute=10**6) as opened:
        yield opened


@pytest.fixture
def site(shared_site, monkeypatch):
    replace_playbooks(shared_site, monkeypatch)
    empty = shared_site.snapshot()
    yield shared_site
    shared_site.restore(empty)


def press(site, client, problem):
    site.settle()
    operation_id = client.post(problem["button"]["path"])["operation_id"]
    return site.finish(operation_id)


def test_nothing_is_listed_while_all_is_well(site):
    profile, (_, _, stopped, in_maintenance, _) = site.pool(5)
    site.add_storage()
    path = site.cluster(profile, 3)
    site.do(f"{path}/nodes/{stopped}/power", {"action": "stop"})
    site.api.patch(f"/v1/machines/{in_maintenance}", {"maintenance": True})
    site.bmcs[in_maintenance].stop()
    site.registered(profile)
    sweep_times(3)
    assert problems(site.api) == []


def test_a_quarantine_keeps_its_beginning_through_a_failed_attempt_and_its_button_ends_it(site):
    _, (name,) = site.pool(1)
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a fan rattles"})
    (first,) = problems(site.api)
    assert (first["kind"], first["what"]) == ("node_quarantined", "It is in quarantine: a fan rattles.")
    assert (first["tenant_name"], first["command"]) == (None, f"dcs node sanitize {name}")
    assert problems(person(site, "watcher", "read_only"))[0]["button"] is None

    site[name].faults.add("disk_erase")
    site.do(first["button"]["path"], status="FAILED")
    (second,) = problems(site.api)
    assert second["since"] == first["since"] is not None

    site[name].faults.clear()
    press(site, site.api, second)
    assert problems(site.api) == []
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "again"})
    assert problems(site.api)[0]["since"] > first["since"]


def test_each_trouble_of_the_pool_is_listed_once_and_goes_with_its_cause(site):
    profile, (silent, refusing, critical, drifted, *_) = site.pool(9)
    failing = site.registered(profile)
    sweep_times()
    site[failing].faults.add("boot")
    site.do(f"/v1/machines/{failing}/onboard", {"erase_disks": True}, status="FAILED")
    site.bmcs[silent].stop()
    password, site.bmcs[refusing].service.password = site.bmcs[refusing].service.password, "changed"
    set_health(site, critical, "Critical")
    with changing_one(Machine.find(drifted).id) as standing:
        standing.condemn_hardware("firmware gained BIOS 2.0", Hardware.DRIFTED)
    sweep_times(3)
    assert kinds(site.api) == [
        (silent, "bmc_silent"),
        (refusing, "bmc_refuses_login"),
        (critical, "health_critical"),
        (drifted, "node_drifted"),
        (failing, "machine_error"),
    ]
    times = [problem["since"] for problem in problems(site.api)]
    assert all(times) and times == sorted(times)

    site.bring_bmc_back(silent)
    site.bmcs[refusing].service.password = password
    Machine.update(bmc_refused_at=now() - timedelta(hours=2)).where(Machine.name == refusing).execute()
    set_health(site, critical, "OK")
    sweep_times()
    site.settle()
    assert kinds(site.api) == [(drifted, "node_drifted"), (failing, "machine_error")]


def test_an_erase_that_is_owed_is_listed(site):
    profile, (name,) = site.pool(1)
    path = site.cluster(profile, 1)
    site.bmcs[name].stop()
    site.do(path, method="DELETE")
    assert kinds(site.api) == [(name, "erase_owed")]


def test_an_open_breaker_is_one_problem_and_so_is_a_worker_that_no_longer_sweeps(site):
    _, names = site.pool(3)
    sweep_times()
    for name in names:
        site.bmcs[name].stop()
    sweep_times(3)
    assert kinds(site.api) == [("The site", "sweep_breaker_open")]
    Sweep.update(created_at=now() - timedelta(days=1), breaker_open=False).execute()
    assert kinds(site.api) == [("The site", "sweep_overdue")]
    site.api.post("/v1/pause", {"reason": "an upgrade"})
    assert kinds(site.api) == []


def test_tenant_operator_and_stranger_each_see_their_own_side_of_a_clusters_troubles(site):
    profile, _ = site.pool(8)
    path = site.cluster(profile, 5, name="secret-project")
    _, faulty, unpowered, unseen, critical = hostnames = site.members(path)
    site[faulty].faults.add("gpu")
    site.do(f"{path}/check")
    site[unpowered].halt()
    site.bmcs[unseen].stop()
    set_health(site, critical, "Critical")
    sweep_times(3)

    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    by_host = {problem["what"].split()[2]: problem for problem in problems(tenant)}
    assert {host: problem["kind"] for host, problem in by_host.items()} == {
        hostnames[faulty]: "node_faulty",
        hostnames[unpowered]: "node_lost",
        hostnames[unseen]: "node_lost",
        hostnames[critical]: "node_faulty",
    }
    assert all(problem["since"] and problem["cluster_name"] == "secret-project" for problem in by_host.values())
    said = tenant.send("GET", "/v1/problems").text
    assert "BMC" not in said and "127.0.0.1" not in said

    operator = person(site, "otto", "fleet_operator")
    assert kinds(operator) == [
        (faulty, "node_faulty"),
        (unpowered, "node_lost"),
        (unseen, "bmc_silent"),
        (critical, "health_critical"),
    ]
    assert {problem["tenant_name"] for problem in problems(operator)} == {"org/team"}
    assert "secret-project" not in operator.send("GET", "/v1/problems").text

    sibling = site.api.post("/v1/orgs/org/tenants", {"name": "sibling"})["id"]
    assert problems(person(site, "sam", "tenant_user", tenant_id=sibling)) == []
    reader = person(site, "rita", "cluster_user", tenant_id=site.tenant["id"])
    assert [problem["button"] for problem in problems(reader)] == [None] * 4


def test_a_tenants_button_replaces_the_node_which_then_awaits_its_retest(site):
    _, _, faulty = cluster_with_a_fault(site)
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    press(site, tenant, *problems(tenant))
    assert problems(tenant) == []
    assert kinds(site.api) == [(faulty, "node_suspect")]


def test_failed_and_incomplete_clusters_are_listed_until_their_next_step_is_taken(site):
    profile, (_, broken) = site.pool(2)
    site[broken].faults.add("boot")
    short = site.cluster(profile, 2, name="short", failure_policy="best_effort")
    site.finish(site.create(profile, 1, name="late")[1], "FAILED")
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    degraded, failed = problems(tenant)
    assert (degraded["kind"], failed["kind"]) == ("cluster_degraded", "cluster_failed")
    assert "has 1 of its 2 nodes" in degraded["what"] and "insufficient capacity" in failed["what"]

    site.pool(2, profile)
    press(site, tenant, failed)
    site.do(f"{short}/resize", {"node_count": 2})
    assert problems(tenant) == []


def test_a_failed_template_and_a_failed_burn_in_are_listed(site):
    profile, (head, other, _) = site.pool(3)
    path = site.cluster(profile, 1)
    site.do(f"{path}/stacks", {"name": "jupyterlab"})
    site[head].faults.add("template_run")
    site.do(f"{path}/stacks", {"name": "jupyterlab"}, status="FAILED")
    site.image("base", "2", "BUILT")
    site[other].faults.add("disk_image")
    site.do("/v1/images/base/2/burnin", {"profile": profile}, status="FAILED")
    assert {("c", "cluster_degraded"), ("base/2", "burn_in_failed")} <= set(kinds(site.api))
    site.image("base", "3", "BUILT")
    assert ("base/2", "burn_in_failed") not in kinds(site.api)


def test_a_backend_that_is_away_is_the_operators_problem_and_its_volumes_their_tenants(site):
    site.add_storage()
    doomed = site.volume("doomed")
    site.storage.is_down = True
    site.do(doomed, method="DELETE", status="FAILED")
    site.do("/v1/volumes", {"name": "unmade", "size_gib": 1}, status="FAILED")
    StorageBackend.update(last_read_at=now() - timedelta(days=1)).execute()
    tend_backends()
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    assert kinds(tenant) == [("doomed", "erase_owed"), ("unmade", "volume_failed")]
    assert all(problem["since"] for problem in problems(tenant))
    assert kinds(person(site, "otto", "fleet_operator")) == [("store", "storage_unreachable")]


def test_more_problems_take_no_more_queries(site):
    def break_more():
        _, head, _ = cluster_with_a_fault(site, spares=0)
        profile, (quarantined, critical) = site.pool(2)
        site.api.post(f"/v1/nodes/{quarantined}/quarantine", {"reason": "noise"})
        site.finish(site.create(profile, 9)[1], "FAILED")
        set_health(site, head, "Critical")
        set_health(site, critical, "Critical")
        sweep_times()

    def count_queries():
        counts = []
        for client in (site.api, tenant):
            caller = Caller.of(User.get_by_id(client.get("/v1/whoami")["user"]["id"]))
            with statements() as run:
                counts += [len(listing.seen_by(caller)), len(run)]
        return counts

    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    break_more()
    all_problems, all_queries, own_problems, own_queries = count_queries()
    break_more()
    assert count_queries() == [2 * all_problems, all_queries, 2 * own_problems, own_queries]

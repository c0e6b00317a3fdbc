"""The list of all that is broken. Things break in the lab, and each problem's own next step mends it."""

import pkgutil
from datetime import timedelta
from importlib import import_module

import pytest

from dcsuite.care import problems as finders
from dcsuite.care.problems import listing
from dcsuite.clusters import lifetime
from dcsuite.clusters.logins.updating import follow_people
from dcsuite.clusters.volumes.access import tend_backends
from dcsuite.core import site as core_site
from dcsuite.core.database import now
from dcsuite.core.errors import DcsError
from dcsuite.fleet.firmware.models import Flash
from dcsuite.fleet.lifecycle import Hardware
from dcsuite.fleet.models import Machine, Node, Sweep
from dcsuite.fleet.standing import changing_one
from dcsuite.identity.access import Caller
from dcsuite.identity.models import User
from dcsuite.volumes.models import StorageBackend
from support.problems import cluster_with_a_fault, follow, kinds, problems, set_health, statements, sweep_times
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


def plan_of_its_button(client, problem):
    return client.post(f"{problem['button']['path']}?dry_run=true")["plan"]


def test_each_finder_is_asked():
    modules = [import_module(f"{finders.__name__}.{found.name}") for found in pkgutil.iter_modules(finders.__path__)]
    assert {module.find for module in modules if hasattr(module, "find")} == set(listing._FINDERS)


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
    site.do(second["button"]["path"])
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
    site[failing].faults.clear()
    follow(site, site.api, problems(site.api)[0])
    assert kinds(site.api) == [(drifted, "node_drifted")]


def test_a_warning_of_a_bmc_is_listed_beside_a_quarantine(site):
    _, (name,) = site.pool(1)
    set_health(site, name, "Warning")
    sweep_times()
    (problem,) = problems(site.api)
    assert problem["kind"] == "health_warning" and problem["since"]
    follow(site, site.api, problem)
    with changing_one(Machine.find(name).id) as standing:
        standing.doubt_hardware("its rack was moved")
    assert kinds(site.api) == [(name, "health_warning"), (name, "node_quarantined")]


def test_a_routine_erase_is_a_problem_only_if_it_does_not_begin(site):
    _, (name,) = site.pool(1)
    with changing_one(Machine.find(name).id) as standing:
        standing.owe_erase("it has been in a maintenance window")
    assert problems(site.api) == []
    Node.update(erase_due_at=now() - timedelta(hours=1)).execute()
    (problem,) = problems(site.api)
    assert problem["kind"] == "erase_owed"
    follow(site, site.api, problem)
    assert problems(site.api) == []


def test_a_worker_that_has_never_swept_and_a_full_disk_are_listed(site, monkeypatch):
    site.pool(1)
    Machine.update(created_at=now() - timedelta(days=1)).execute()
    monkeypatch.setattr(core_site, "LEAST_FREE_BYTES", 1 << 70)
    assert kinds(site.api) == [("The site", "disk_full"), ("The site", "sweep_overdue")]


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

    for client in (tenant, operator):
        site[unpowered].halt()
        sweep_times()
        follow(site, client, next(problem for problem in problems(client) if "lost its power" in problem["what"]))
        assert site[unpowered].is_on


def test_no_replacing_is_suggested_where_it_would_be_refused(site):
    _, head, faulty = cluster_with_a_fault(site)
    site.api.patch(f"/v1/machines/{faulty}", {"maintenance": True})
    site[head].halt()
    sweep_times()
    for client in (site.api, person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])):
        in_maintenance, lost = problems(client)
        assert in_maintenance["button"] is None and "replace" not in in_maintenance["command"]
        assert "in place" in lost["advice"] and "replace" not in lost["advice"]


def test_a_clusters_node_that_waits_for_an_operator_is_listed_for_operators(site):
    profile, _ = site.pool(2)
    condemned, flashed = site.members(site.cluster(profile, 2))
    with changing_one(Machine.find(condemned).id) as standing:
        standing.condemn_hardware("it differs from the backup")
    file = {"component": "BIOS", "version": "2", "sha256": "0", "file_name": "bios.bin"}
    Flash.create(machine=Machine.find(flashed), **file, ticket={}, deadline=now(), failure="the flash has failed")
    assert kinds(site.api) == sorted([(condemned, "node_condemned"), (flashed, "flash_failed")])
    assert problems(person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])) == []


def test_a_tenants_command_replaces_the_node_which_then_awaits_its_retest(site):
    _, _, faulty = cluster_with_a_fault(site)
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    (problem,) = problems(tenant)
    assert [node["name"] for node in plan_of_its_button(tenant, problem)["erases"]] == [faulty]
    follow(site, tenant, problem)
    assert problems(tenant) == []
    assert kinds(site.api) == [(faulty, "node_suspect")]
    site[faulty].faults.clear()
    follow(site, site.api, *problems(site.api))
    assert problems(site.api) == []


def test_failed_and_incomplete_clusters_are_listed_until_their_next_step_is_taken(site):
    profile, (_, broken) = site.pool(2)
    site[broken].faults.add("boot")
    site.cluster(profile, 2, name="short", failure_policy="best_effort")
    site.finish(site.create(profile, 1, name="late")[1], "FAILED")
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    degraded, failed = problems(tenant)
    assert (degraded["kind"], failed["kind"]) == ("cluster_degraded", "cluster_failed")
    assert "has 1 of its 2 nodes" in degraded["what"] and "insufficient capacity" in failed["what"]

    site.pool(2, profile)
    assert plan_of_its_button(tenant, failed)["kind"] == "create_cluster"
    follow(site, tenant, failed)
    follow(site, tenant, degraded)
    assert problems(tenant) == []


def test_the_command_for_a_failed_reimaging_goes_on_to_the_same_image(site):
    profile, _ = site.pool(2)
    path = site.cluster(profile, 2)
    _, worker = site.members(path)
    site.image("base", "2", "CANARY")
    for request, version in (({"image_version": "2"}, "2"), ({"rollback": True}, "1")):
        site[worker].faults.add("disk_image")
        site.do(f"{path}/reimage", request, status="FAILED")
        site[worker].faults.clear()
        follow(site, site.api, *problems(site.api))
        assert problems(site.api) == [] and site.api.get(f"{path}/nodes")[1]["image_version"] == version


def test_a_delete_that_did_not_finish_is_listed(site, monkeypatch):
    def refuse(*_):
        raise DcsError("the database is away")

    path = site.cluster(site.pool(1)[0], 1)
    operation_id = site.start(path, method="DELETE")
    assert problems(site.api) == []
    with monkeypatch.context() as patch:
        patch.setattr(lifetime, "keep_init_script", refuse)
        while site.step(operation_id):
            pass
    assert kinds(site.api) == [("c", "cluster_not_deleted")]
    follow(site, site.api, *problems(site.api))
    assert problems(site.api) == []


def test_a_running_node_that_has_missed_a_change_of_keys_or_people_is_listed(site):
    path = site.cluster(site.pool(2)[0], 2, logins=True)
    _, deaf = hostnames = site.members(path)
    site[deaf].is_on = False
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    follow_people()
    operation_id = site.start(f"{path}/ssh-keys", {"ssh_keys": []}, "PUT")
    assert problems(tenant) == []
    site.finish(operation_id, "FAILED")
    assert kinds(tenant) == [("c", "access_not_updated")] * 2
    assert all(f"has not reached {hostnames[deaf]}." in problem["what"] for problem in problems(tenant))
    assert problems(person(site, "otto", "fleet_operator")) == []
    site[deaf].is_on = True
    follow(site, tenant, problems(tenant)[0])
    assert problems(tenant) == []


def test_a_failed_template_and_a_failed_burn_in_are_listed(site):
    profile, (head, other, _) = site.pool(3)
    path = site.cluster(profile, 1)
    site[head].faults.add("template_run")
    site.do(f"{path}/stacks", {"name": "jupyterlab"}, status="FAILED")
    assert kinds(site.api) == [("c", "template_failed")]
    site[head].faults.clear()
    follow(site, site.api, *problems(site.api))
    assert problems(site.api) == []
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
    small = site.volume("small")
    site.do(f"{small}/snapshots", {"name": "old"})
    site.storage.is_down = True
    site.do(f"{small}/snapshots/old", method="DELETE", status="FAILED")
    site.do(f"{small}/snapshots", {"name": "new"}, status="FAILED")
    site.do(f"{small}/grow", {"size_gib": 11}, status="FAILED")
    site.do(doomed, method="DELETE", status="FAILED")
    site.do("/v1/volumes", {"name": "unmade", "size_gib": 1}, status="FAILED")
    StorageBackend.update(last_read_at=now() - timedelta(days=1)).execute()
    tend_backends()
    tenant = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
    assert kinds(tenant) == [
        ("doomed", "erase_owed"),
        ("small", "snapshot_failed"),
        ("small", "snapshot_failed"),
        ("small", "volume_failed"),
        ("unmade", "volume_failed"),
    ]
    assert all(problem["since"] for problem in problems(tenant))
    assert kinds(person(site, "otto", "fleet_operator")) == [("store", "storage_unreachable")]
    follow(site, site.api, next(problem for problem in problems(site.api) if problem["subject_name"] == "store"))

    site.storage.is_down = False
    for problem in problems(tenant):
        follow(site, tenant, problem)
    assert kinds(tenant) == [("doomed", "erase_owed")]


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

"""What becomes an event, and who sees it."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest

from dcsuite import worker
from dcsuite.care import watching
from dcsuite.clusters.health.condition import update_all_states
from dcsuite.clusters.models import Cluster
from dcsuite.core import site as open_site
from dcsuite.core.database import db, now
from dcsuite.events.kinds import Kind
from dcsuite.events.models import last_number
from dcsuite.events.recording import News, record, record_all
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.standing import NO_LONGER_WARM, changing_one
from dcsuite.fleet.sweep import sweep
from dcsuite.identity.models import Token
from dcsuite.operations import news
from dcsuite.operations.models import Operation
from dcsuite.volumes.models import StorageBackend, Volume
from dcsuite.volumes.requests import start_due_erases
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(opened, patch)
        sibling = opened.api.post("/v1/orgs/org/tenants", {"name": "sibling"})
        opened.user = person(opened, "user", "tenant_user", tenant_id=opened.tenant["id"])
        opened.neighbour = person(opened, "neighbour", "tenant_user", tenant_id=sibling["id"])
        opened.owner = person(opened, "owner", "organization_admin", organization_id="org")
        opened.operator = person(opened, "operator", "fleet_operator")
        yield opened


@pytest.fixture
def told(site):
    """Return the events that somebody sees, of those since the test began."""
    before = last_number()
    return lambda client, query="": client.get(f"/v1/events?after={before}&per_page=1000&{query}")


def kinds(events):
    return [event["kind"] for event in events]


def sweeps(times):
    for _ in range(times):
        sweep()
        update_all_states()


def test_an_event_commits_with_its_transaction_and_a_repeated_one_is_dropped(site, told):
    with suppress(RuntimeError), db.atomic():
        record(Kind.MACHINE_FAULTY, "rolled back")
        raise RuntimeError
    for _ in range(2):
        record_all([News(Kind.CLUSTER_ENDING, "once\0\x1b[2J\n", once="key")] * 2)
        record(Kind.CLUSTER_ENDING, "another audience", tenant_id=site.tenant["id"], once="key")
    assert [event["summary"] for event in told(site.api)] == ["once [2J", "another audience"]


def test_each_sees_the_events_of_their_own_scope(site, told):
    record(Kind.MACHINE_FAULTY, "hardware", machine="gpu-017")
    record(Kind.NODE_FAULTY, "team", tenant_id=site.tenant["id"], machine="gpu-017")
    record(Kind.MONTH_CLOSED, "costs", tenant_id=site.tenant["id"])
    record(Kind.MONTH_CLOSED, "org", organization_id=site.tenant["organization_id"])
    record(Kind.TOKEN_EXPIRED, "personal", user_id=site.neighbour.id)
    clients = {name: getattr(site, name) for name in ("api", "operator", "owner", "user", "neighbour")}
    clients["member"] = person(site, "member", "cluster_user", tenant_id=site.tenant["id"])
    clients["stranger"] = person(site, "stranger")
    assert {name: [event["summary"] for event in told(client)] for name, client in clients.items()} == {
        "api": ["hardware", "team", "costs", "org", "personal"],
        "operator": ["hardware"],
        "owner": ["team", "costs", "org"],
        "user": ["team", "costs"],
        "neighbour": ["personal"],
        "member": ["team"],
        "stranger": [],
    }
    assert "gpu-017" not in json.dumps(told(site.user))
    assert kinds(told(site.api, "kind=month.*") + told(site.api, "machine=gpu-017")) == [
        *("month.closed", "month.closed", "machine.faulty")
    ]
    assert "machine.faulty" in site.refusal("GET", "/v1/events?kind=faulty")


def test_a_fault_and_its_repair_are_told_to_each_side_in_its_own_words(site, told):
    profile, _ = site.pool(3)
    path = site.cluster(profile, 2, name="secret-project", auto_repair=True)
    name, hostname = list(site.members(path).items())[1]
    site[name].faults.add("gpu")
    for _ in ("check", "replace"):
        Cluster.update(checked_at=now().replace(year=2000)).execute()
        worker.do_chores(worker.DUE_WORK)
        site.settle()

    tenants, operators = told(site.user), told(site.operator)
    assert kinds(tenants) == ["node.faulty", "cluster.degraded", "repair.started", "node.replaced", "cluster.recovered"]
    assert tenants[0]["summary"].startswith(f"The node {hostname} of the cluster secret-project has a fault: the gpu")
    assert kinds(operators) == ["machine.faulty", "repair.started", "node.replaced", "machine.quarantined"]
    assert {event["machine"] for event in operators} == {name}
    assert "secret-project" not in json.dumps(operators)
    assert not [event for event in tenants if name in event["summary"]]
    assert told(site.neighbour) == []


def test_a_silent_bmc_is_told_once_and_so_is_its_return(site, told):
    profile, (name,) = site.pool(1)
    site.cluster(profile, 1)
    site.bmcs[name].stop()
    sweeps(5)
    site.bring_bmc_back(name)
    sweeps(2)
    assert kinds(told(site.operator, f"machine={name}")) == ["machine.faulty", "machine.recovered"]
    assert kinds(told(site.user)) == ["node.faulty", "cluster.degraded", "node.recovered", "cluster.recovered"]
    assert "BMC" not in json.dumps(told(site.user))


def test_a_quarantine_and_the_return_are_told_but_not_maintenance_or_a_release(site, told):
    profile, (name, other) = site.pool(2)
    site.do(site.cluster(profile, 2), method="DELETE")
    for is_in_maintenance in (True, False):
        site.api.patch(f"/v1/machines/{other}", {"maintenance": is_in_maintenance})
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a fan rattles"})
    site.do(f"/v1/nodes/{name}/sanitize")
    assert [event["summary"] for event in told(site.api)] == [
        f"{name} is in quarantine: a fan rattles",
        f"{name} is back in the pool.",
    ]


def test_an_erase_that_keeps_failing_is_told_once_and_a_routine_one_never(site, told):
    _, (name,) = site.pool(1)
    with changing_one(Machine.get(name=name).id) as standing:
        standing.owe_erase(NO_LONGER_WARM)
    assert told(site.operator) == []
    site.bmcs[name].stop()
    for _ in range(3):
        Node.update(erase_due_at=now()).where(Node.machine == standing.machine.id).execute()
        start_owed_erases()
    assert kinds(told(site.operator, f"machine={name}")) == ["machine.quarantined"]


def test_the_operators_are_not_told_the_name_of_a_tenants_cluster(site, told):
    profile, _ = site.pool(1)
    cluster_id = site.cluster(profile, 1, name="secret-project").rpartition("/")[2]
    news.record_failure(Operation(kind="reconcile_cluster", subject=cluster_id, reason="it broke"))
    assert [event["summary"] for event in told(site.operator)] == ["The operation reconcile_cluster failed: it broke"]


def test_a_failed_create_is_told_and_a_cancelled_one_is_not(site, told):
    profile, (name,) = site.pool(1)
    _, cancelled = site.create(profile, 1)
    site.api.post(f"/v1/operations/{cancelled}/cancel")
    site.finish(cancelled, "FAILED")
    site[name].faults.add("boot")
    cluster_id, operation_id = site.create(profile, 1, name="secret-project")
    site.finish(operation_id, "FAILED")

    (own,) = told(site.user)
    assert (own["kind"], own["cluster_id"], own["operation_id"]) == ("operation.failed", cluster_id, operation_id)
    assert own["summary"].startswith("The operation create_cluster on the cluster secret-project failed: ")
    (theirs,) = told(site.operator, "kind=operation.failed")
    assert theirs["summary"] == f"A tenant's operation create_cluster failed on {name} (boot_timeout)."
    assert "secret-project" not in json.dumps(told(site.operator))


def test_a_create_that_fails_at_a_bmc_does_not_show_it_to_the_tenant(site, told):
    profile, (name,) = site.pool(1)
    site.bmcs[name].stop()
    site.finish(site.create(profile, 1)[1], "FAILED")
    assert kinds(told(site.user)) == ["operation.failed"]
    assert "127.0.0.1" not in json.dumps(told(site.user))
    assert "127.0.0.1" in told(site.operator, "kind=machine.quarantined")[0]["summary"]


def test_a_repair_without_a_spare_is_told_as_failed(site, told):
    profile, _ = site.pool(2)
    path = site.cluster(profile, 2)
    site.do(f"{path}/nodes/{list(site.members(path))[1]}/replace", status="FAILED")
    assert kinds(told(site.user)) == ["repair.started", "repair.failed"]


def test_a_token_is_warned_of_once_and_a_sign_in_never(site, told):
    token = site.user.post("/v1/tokens", {"name": "ci", "expires_in_days": 30})
    for days_left in (8, 6, 5, 0, 0):
        ends_at = now() + timedelta(days=days_left)
        Token.get_by_id(token["id"]).change(created_at=ends_at - timedelta(days=30), expires_at=ends_at)
        watching.tell_of_tokens()
    assert kinds(told(site.user)) == kinds(told(site.api)) == ["token.expiring", "token.expired"]
    assert told(site.operator) == told(site.neighbour) == []


def test_a_kept_volume_is_warned_of_before_its_erase(site, told):
    site.add_storage()
    volume = Volume.get_by_id(site.volume("kept").rpartition("/")[2])
    volume.change(state="RECOVERABLE", erase_at=now() + timedelta(hours=5))
    for _ in range(2):
        watching.tell_of_volumes()
    volume.change(erase_at=now())
    start_due_erases()
    site.settle()
    assert kinds(told(site.user)) == ["volume.expiring", "volume.expired"]


def test_equipment_that_stops_answering_is_told_once_and_so_is_its_return(site, told):
    site.add_storage("filer")
    Machine.update(maintenance=True).execute()
    _, names = site.pool(2)
    for name in names:
        site.bmcs[name].stop()
    sweep()
    StorageBackend.get(name="filer").change(last_error="it is down")
    for _ in range(2):
        watching.tell_of_equipment()
    for name in names:
        site.bring_bmc_back(name)
    sweep()
    StorageBackend.get(name="filer").change(last_error=None)
    for _ in range(2):
        watching.tell_of_equipment()
    assert [event["summary"] for event in told(site.operator)] == [
        "The storage backend filer has a fault: it is down",
        "The BMCs' network has a fault: 2 of 2 BMCs do not answer",
        "The storage backend filer works again.",
        "The BMCs' network works again.",
    ]


def test_the_certificate_is_warned_of_once(site, told, certificates, monkeypatch):
    path = str(certificates.ca_path.with_name("bmc.pem"))
    monkeypatch.setattr(open_site, "settings", replace(open_site.settings, tls_cert_file=path, tls_key_file=path))
    watching.tell_of_the_certificate()
    assert told(site.operator) == []
    monkeypatch.setattr(watching, "now", lambda: now() + timedelta(days=3640))
    for _ in range(2):
        watching.tell_of_the_certificate()
    assert kinds(told(site.operator)) == ["certificate.expiring"]

"""Suspending and archiving organizations and tenants."""

import pytest

from dcsuite.api import create_app, guard
from dcsuite.core.database import now
from dcsuite.events.models import Event
from dcsuite.volumes.models import Volume
from dcsuite.volumes.requests import start_due_erases
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person

TENANT = "/v1/orgs/org/tenants/team/state"
ORGANIZATION = "/v1/orgs/org/state"
NEW_CLUSTER = {"name": "new", "profile": "gpu", "node_count": 1, "tenant": "team"}


@pytest.fixture(scope="module")
def arranged(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        site.pool(3, site.profile(name="gpu"))
        site.add_storage()
        site.path = site.cluster("gpu", 2, deletion_protection=True)
        site.member = person(site, "member", "tenant_user", tenant_id=site.tenant["id"])
        site.boss = person(site, "boss", "organization_admin", organization_id="org")
        site.arranged = site.snapshot()
        yield site


@pytest.fixture
def site(arranged):
    arranged.restore(arranged.arranged)
    return arranged


@pytest.mark.parametrize("holder", [TENANT, ORGANIZATION])
def test_the_suspended_can_look_and_give_back_and_get_nothing_more(site, holder):
    site.api.put(holder, {"state": "SUSPENDED", "reason": "The invoice is overdue"})
    for client, path, body in (
        (site.member, "/v1/clusters", NEW_CLUSTER),
        (site.api, "/v1/clusters", NEW_CLUSTER),
        (site.member, "/v1/volumes", {"name": "v", "size_gib": 1}),
        (site.member, f"{site.path}/resize", {"node_count": 3}),
        (site.member, f"{site.path}/jobs", {"script": "id"}),
        (site.member, f"{site.path}/stacks", {"name": "ray"}),
        (site.member, f"{site.path}/power", {"action": "start"}),
    ):
        refusal = client.send("POST", path, body).json()
        assert (refusal["code"], "The invoice is overdue" in refusal["error"]) == ("suspended", True), path
    assert site.member.get(site.path)["state"] == "READY"
    assert Event.get(Event.summary.contains("is now suspended")).tenant_id == site.tenant["id"]

    site.member.patch(site.path, {"deletion_protection": False})
    site.finish(site.member.post(f"{site.path}/resize", {"node_count": 1})["operation_id"])
    stop_id = site.start(f"{site.path}/power", {"action": "stop"})  # an operator may
    assert site.member.send("POST", f"/v1/operations/{stop_id}/cancel").json().get("code") == "suspended"
    site.finish(stop_id)
    site.finish(site.member.delete(site.path)["operation_id"])
    assert site.api.put(holder, {"state": "ACTIVE"})["state_reason"] is None
    site.finish(site.member.post("/v1/clusters", NEW_CLUSTER)["operation_id"])


def test_only_an_operator_undoes_what_an_operator_did(site):
    assert site.member.send("PUT", TENANT, {"state": "SUSPENDED"}).status_code == 403
    site.boss.put(TENANT, {"state": "SUSPENDED"})
    site.boss.put(TENANT, {"state": "ACTIVE"})
    site.api.put(TENANT, {"state": "SUSPENDED"})
    site.api.put(ORGANIZATION, {"state": "SUSPENDED"})
    assert [site.boss.send("PUT", path, {"state": "ACTIVE"}).status_code for path in (TENANT, ORGANIZATION)] == [
        403
    ] * 2
    assert site.boss.send("POST", "/v1/orgs/org/tenants", {"name": "fresh"}).json()["code"] == "suspended"


def test_only_what_holds_nothing_is_archived_and_its_costs_stay(site):
    assert "the cluster c (READY)" in site.refusal("PUT", ORGANIZATION, {"state": "ARCHIVED"}, 409)
    site.api.patch(site.path, {"deletion_protection": False})
    site.do(site.path, method="DELETE")
    assert "(RECOVERABLE)" in site.refusal("PUT", TENANT, {"state": "ARCHIVED"}, 409)
    Volume.update(erase_at=now()).execute()
    start_due_erases()
    site.settle()

    other = site.api.post("/v1/orgs/org/tenants", {"name": "other"})
    site.api.put(TENANT, {"state": "ARCHIVED"})
    assert [one["name"] for one in site.api.get("/v1/tenants")] == ["other"]
    assert site.api.send("POST", "/v1/clusters", NEW_CLUSTER).json()["code"] == "archived"
    assert site.boss.post("/v1/volumes?dry_run=true", {"name": "v", "size_gib": 1}), "the other is the only one now"
    site.api.put(ORGANIZATION, {"state": "ARCHIVED"})
    assert site.api.get("/v1/orgs") == site.api.get("/v1/tenants") == []
    assert other["id"] in [one["id"] for one in site.api.get("/v1/tenants?with_archived=true")]
    assert {row["tenant"] for row in site.member.get("/v1/billing/costs")["rows"]} == {"team"}


def test_what_is_allowed_while_suspended_names_routes(site):
    assert set(guard.ALLOWED_WHILE_SUSPENDED) <= {view.__name__ for view in create_app().view_functions.values()}

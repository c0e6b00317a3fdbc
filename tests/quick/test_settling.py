"""Organizations' own rates, credits and closed months."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count

import pytest

from dcsuite.billing.prices import Payer, Prices
from dcsuite.clusters.credits import Credit
from dcsuite.clusters.health.condition import update_all_states
from dcsuite.clusters.models import Cluster, Stack
from dcsuite.core.database import now
from dcsuite.fleet.models import MISSES_UNTIL_GONE, Allocation, Machine
from dcsuite.fleet.sweep import sweep
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person

OWN_RATES = "/v1/billing/organization-rates"
JANUARY = "/v1/billing/costs?month=2025-01"
_generations = count(100)


@pytest.fixture(scope="module")
def arranged(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        _, site.names = site.pool(3, site.profile(name="gpu"))
        site.api.post("/v1/billing/rates", priced("2024-01-01", node_hour_price="10"))
        site.api.post("/v1/orgs", {"name": "rival"})
        site.rival = site.api.post("/v1/orgs/rival/tenants", {"name": "theirs"})
        site.arranged = site.snapshot()
        yield site


@pytest.fixture
def site(arranged):
    arranged.restore(arranged.arranged)
    return arranged


def priced(starts_at, **more):
    return {"profile": "gpu", "currency": "USD", "starts_at": starts_at} | more


def at(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


def held(site, start, end, tenant="team"):
    """Return the allocation of a cluster of the past."""
    cluster_id, operation_id = site.create("gpu", 99, tenant=tenant)
    site.finish(operation_id, "FAILED")
    machine = Machine.get()
    own = {"machine": machine, "profile": machine.profile, "gpu_count": 4, "generation": next(_generations)}
    tenant = Cluster.get_by_id(cluster_id).tenant
    return Allocation.create(holder=cluster_id, tenant=tenant, allocated_at=at(start), released_at=at(end), **own)


def credit(allocation, start, end):
    times = {"began_at": at(start), "ended_at": at(end)}
    return Credit.create(
        cluster=allocation.holder, allocation_id=allocation.id, node="n", cause="fault", reason="a fault", **times
    )


def amounts(site, path=JANUARY):
    return {row["organization"]: Decimal(row["amount"]) for row in site.api.get(f"{path}&group_by=tenant")["rows"]}


def test_an_organizations_rate_holds_for_it_alone_and_until_its_end(site):
    held(site, "2025-01-01", "2025-01-01T10:00")
    held(site, "2025-01-01", "2025-01-01T10:00", tenant="theirs")
    own = priced("2025-01-01T02:00", organization="org", gpu_hour_price="0.25", ends_at="2025-01-01T05:00")
    rate = site.api.post(OWN_RATES, own)
    assert amounts(site) == {"org": 2 * 10 + 3 * 1 + 5 * 10, "rival": 100}
    site.api.patch(f"{OWN_RATES}/{rate['id']}", {"ends_at": None})
    site.api.post("/v1/billing/rates", priced("2025-01-01T06:00", node_hour_price="20"))
    assert amounts(site) == {"org": 2 * 10 + 8 * 1, "rival": 6 * 10 + 4 * 20}

    assert person(site, "theirs", "tenant_user", tenant_id=site.rival["id"]).get(OWN_RATES) == []
    assert person(site, "ours", "tenant_user", tenant_id=site.tenant["id"]).get(OWN_RATES)[0]["id"] == rate["id"]
    assert "starts then already" in site.refusal("POST", OWN_RATES, own, 409)
    assert "must be after the start" in site.refusal("POST", OWN_RATES, own | {"ends_at": "2024-01-01"})
    assert "no gib_hour_price" in site.refusal("POST", OWN_RATES, own | {"gib_hour_price": "1"})


def test_one_organizations_rates_add_no_work_to_the_report_of_another(site):
    site.api.post(OWN_RATES, priced("2025-01-02", organization="org", node_hour_price="1"))
    ours, theirs = (Payer(site.api.get(f"/v1/orgs/{name}")["id"], None) for name in ("org", "rival"))
    assert Prices().changes_for(ours) - Prices().changes_for(theirs) == {at("2025-01-02")}


def test_an_organization_can_have_its_own_price_of_storage(site):
    site.add_storage()
    site.volume("v", tenant="team")
    own = {"organization": "org", "currency": "EUR", "gib_hour_price": "1", "starts_at": "2020-01-01"}
    site.api.post(OWN_RATES, own)
    (row,) = site.api.get("/v1/billing/costs")["rows"]
    assert (row["currency"], row["amount"]) == ("EUR", row["gib_hours"])


def test_credits_count_once_and_only_while_the_node_is_held(site):
    allocation = held(site, "2025-01-31T14:00", "2025-02-01T02:00")
    credit(allocation, "2025-01-31T10:00", "2025-01-31T16:00")
    credit(allocation, "2025-01-31T15:00", "2025-01-31T17:00")
    credit(allocation, "2025-01-31T23:00", None)
    site.api.post("/v1/billing/rates", priced("2025-01-31T16:00", node_hour_price="20"))
    (row,) = site.api.get(JANUARY)["rows"]
    shown = [Decimal(row[name]) for name in ("node_hours", "credited_node_hours", "credited_amount", "amount")]
    assert shown == [10, 4, 2 * 10 + 2 * 20, 6 * 20]
    assert amounts(site, "/v1/billing/costs?month=2025-02") == {"org": 0}
    assert "credited_amount" in site.api.send("GET", "/v1/billing/costs.csv?month=2025-01").text.splitlines()[0]


def test_a_faulty_node_is_credited_until_it_recovers_unless_that_is_withdrawn(site):
    path = site.cluster("gpu", 2, tenant="team")
    worker = list(site.members(path))[1]
    site[worker].faults.add("gpu")
    site.api.send("POST", f"{path}/check")
    site.settle()
    (open_one,) = site.api.get("/v1/billing/credits")
    assert (open_one["node"], open_one["cause"], open_one["ended_at"]) == (worker, "fault", None)
    site[worker].faults.clear()
    site.do(f"{path}/nodes/{worker}/replace")
    assert site.api.get("/v1/billing/credits")[0]["ended_at"]
    assert "credited_amount" in site.api.get("/v1/billing/costs")["rows"][0]
    assert person(site, "theirs", "tenant_user", tenant_id=site.rival["id"]).get("/v1/billing/credits") == []

    withdrawn = site.api.post(f"/v1/billing/credits/{open_one['id']}/withdraw", {"reason": "The driver was unloaded"})
    assert (Decimal(withdrawn["node_hours"]), withdrawn["withdrawal_reason"]) == (0, "The driver was unloaded")
    assert "credited_amount" not in site.api.get("/v1/billing/costs")["rows"][0]


def open_credits(site):
    update_all_states()
    return [one["node"] for one in site.api.get("/v1/billing/credits") if not one["ended_at"]]


@pytest.mark.parametrize("stopped", [0, 1], ids=["the head node", "the faulty node"])
def test_a_fault_is_not_credited_while_no_check_can_clear_it(site, stopped):
    path = site.cluster("gpu", 2, tenant="team")
    names = list(site.members(path))
    site[names[1]].faults.add("gpu")
    site.do(f"{path}/check")
    assert open_credits(site) == [names[1]]
    site.do(f"{path}/nodes/{names[stopped]}/power", {"action": "stop"})
    assert open_credits(site) == []
    site.do(f"{path}/nodes/{names[stopped]}/power", {"action": "start"})
    assert open_credits(site) == [names[1]]


def test_a_dead_node_that_has_left_is_credited_for_as_long_as_it_is_metered(site):
    path = site.cluster("gpu", 2, tenant="team")
    dead = list(site.members(path))[1]
    site.bmcs[dead].stop()
    try:
        for _ in range(MISSES_UNTIL_GONE):
            sweep()
        assert open_credits(site) == [dead]
        site.do(f"{path}/nodes/{dead}/replace")
        assert dead not in site.members(path)
        assert open_credits(site) == [dead]
    finally:
        site.bring_bmc_back(dead)
    site.do(f"/v1/nodes/{dead}/sanitize")
    assert open_credits(site) == []


def is_free(site):
    (row,) = site.api.get("/v1/billing/costs")["rows"]
    assert Decimal(row["node_hours"]) > 0
    return Decimal(row["amount"]) == 0


@pytest.mark.parametrize(
    ("fault", "script", "is_ours"), [("boot", "true", True), ("gpu", "true", True), ("gpu", "false", False)]
)
def test_a_failed_create_is_free_unless_the_tenant_was_the_cause(site, fault, script, is_ours):
    site[site.names[0]].faults.add(fault)
    _, operation_id = site.create("gpu", 3, tenant="team", init_script=script)
    site.finish(operation_id, "FAILED")
    assert is_free(site) == is_ours


@pytest.mark.parametrize("is_built_in", [True, False])
def test_a_template_that_fails_a_create_is_ours_if_it_is_built_in(site, is_built_in):
    site[site.names[0]].faults.add("template_run")
    cluster_id, operation_id = site.create("gpu", 3, tenant="team", scheduler="ray")
    if not is_built_in:
        Stack.update(archive=b"a zip").where(Stack.cluster == cluster_id).execute()
    assert "the template ray failed" in site.finish(operation_id, "FAILED")["reason"]
    assert is_free(site) == is_built_in


@pytest.mark.parametrize("is_deleted", [False, True], ids=["cancelled", "deleted"])
def test_a_create_that_has_failed_is_free_also_if_it_is_given_up_before_its_clean_up(site, is_deleted):
    site[site.names[0]].faults.add("boot")
    cluster_id, operation_id = site.create("gpu", 3, tenant="team")
    site.run_until(operation_id, "Erase the nodes")
    if is_deleted:
        site.api.delete(f"/v1/clusters/{cluster_id}")
    else:
        site.api.post(f"/v1/operations/{operation_id}/cancel")
    site.settle()
    assert is_free(site)


def test_a_create_that_is_cancelled_is_paid_for(site):
    _, operation_id = site.create("gpu", 1, tenant="team")
    site.run_until(operation_id, "Configure the cluster")
    site.api.post(f"/v1/operations/{operation_id}/cancel")
    site.finish(operation_id, "FAILED")
    assert not is_free(site)


def test_only_the_nodes_that_a_create_or_a_growth_gave_up_are_credited(site):
    site[site.names[0]].faults.add("boot")
    path = site.cluster("gpu", 1, tenant="team", failure_policy="best_effort")
    (last,) = set(site.names[1:]) - set(site.members(path))
    site[last].faults.add("boot")
    site.api.send("POST", f"{path}/resize", {"node_count": 2})
    site.settle()
    assert {one["node"] for one in site.api.get("/v1/billing/credits")} == {site.names[0], last}


def test_a_closed_month_stays_whatever_changes_later(site):
    allocation = held(site, "2025-01-31T14:00", "2025-02-01T02:00")
    spanning = credit(allocation, "2025-01-31T22:00", None)
    inside = credit(allocation, "2025-01-31T14:00", "2025-01-31T15:00")
    own = site.api.post(OWN_RATES, priced("2025-01-01", organization="org", node_hour_price="5"))
    exchange = {"from_currency": "USD", "to_currency": "EUR", "rate": "0.5", "starts_at": "2024-01-01"}
    exchange_id = site.api.post("/v1/billing/exchange-rates", exchange)["id"]
    a_part = "/v1/billing/costs?start=2025-01-31T16:00&end=2025-01-31T23:00"
    before = [site.api.get(path) for path in (JANUARY, a_part)]
    site.api.post("/v1/billing/closed-months", {"month": "2025-01"})

    for method, path, body in (
        ("POST", "/v1/billing/rates", priced("2025-01-31", node_hour_price="1")),
        ("POST", "/v1/billing/exchange-rates", exchange | {"starts_at": "2025-01-02"}),
        ("POST", "/v1/billing/storage-rates", {"currency": "USD", "gib_hour_price": "1", "starts_at": "2024-01-01"}),
        ("DELETE", f"/v1/billing/exchange-rates/{exchange_id}", None),
        ("DELETE", f"{OWN_RATES}/{own['id']}", None),
        ("PATCH", f"{OWN_RATES}/{own['id']}", {"ends_at": "2025-01-20"}),
        ("POST", f"/v1/billing/credits/{inside.id}/withdraw", {"reason": "late"}),
        ("POST", "/v1/billing/closed-months", {"month": "2025-01"}),
    ):
        assert site.api.send(method, path, body).json().get("code") == "month_closed", path
    site.api.patch("/v1/orgs/org/billing-currency", {"currency": "EUR"})
    site.api.post(f"/v1/billing/credits/{spanning.id}/withdraw", {"reason": "forged"})
    site.api.patch(f"{OWN_RATES}/{own['id']}", {"ends_at": "2025-02-01"})
    credit(allocation, "2025-01-31T17:00", "2025-01-31T18:00")
    assert [site.api.get(path) for path in (JANUARY, a_part)] == [one | {"is_closed": True} for one in before]

    Allocation.update(allocated_at=at("2025-01-01")).execute()
    site.api.patch(f"/v1/clusters/{allocation.holder}", {"name": "renamed"})
    assert site.api.get(JANUARY)["rows"] == before[0]["rows"]
    both = site.api.get("/v1/billing/costs?start=2024-12-01&end=2025-03-01")
    assert (both["totals"], both["is_closed"]) == ({"USD": "35.000000", "EUR": "10.000000"}, False)
    assert person(site, "theirs", "tenant_user", tenant_id=site.rival["id"]).get(JANUARY)["rows"] == []


def test_a_month_is_closed_only_when_it_has_ended_and_is_priced(site):
    held(site, "2023-05-01", "2023-05-02")
    closing = "/v1/billing/closed-months"
    assert "has not ended" in site.refusal("POST", closing, {"month": f"{now() + timedelta(hours=1):%Y-%m}"}, 409)
    assert "had no rate" in site.refusal("POST", closing, {"month": "2023-05"}, 409)
    site.api.post(closing, {"month": "2023-05", "allow_unpriced": True})
    assert [one["month"] for one in site.api.get(closing)] == ["2023-05"]

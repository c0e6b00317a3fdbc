"""Metering and prices."""

import csv
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dcsuite.billing import metering
from dcsuite.billing.spreadsheet import as_csv
from dcsuite.clusters.models import Cluster
from dcsuite.core.database import db
from dcsuite.fleet.models import Allocation, Machine, Profile
from support.simulated import simulated_site
from support.stand_in import replace_playbooks

_generations = count(100)


@pytest.fixture
def site(tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates) as opened:
        replace_playbooks(opened, monkeypatch)
        opened.pool(4, opened.profile(name="gpu"))
        yield opened


def hold(site, start, end, name="c", tenant="team"):
    cluster, operation_id = site.create("gpu", 99, name=name, tenant=tenant)
    site.finish(operation_id, "FAILED")
    start, end = (text and datetime.fromisoformat(text).replace(tzinfo=UTC) for text in (start, end))
    machine = Machine.get()
    own = {"machine": machine, "profile": machine.profile, "gpu_count": 4, "generation": next(_generations)}
    Allocation.create(
        holder=cluster, tenant=Cluster.get_by_id(cluster).tenant, allocated_at=start, released_at=end, **own
    )
    return cluster


def rate(site, starts_at, currency="USD", **prices):
    return site.api.post("/v1/billing/rates", {"profile": "gpu", "currency": currency, "starts_at": starts_at} | prices)


def rows(report, *columns):
    return [tuple(row[name] and row[name].rstrip("0").rstrip(".") for name in columns) for row in report["rows"]]


def test_hours_are_cut_at_the_windows_edges_and_at_each_rate(site):
    hold(site, "2025-01-31T22:30", "2025-02-01T06:00")
    rate(site, "2025-02-01T01:00:00Z", gpu_hour_price=0.1)
    rate(site, "2025-02-01T06:00:00+02:00", node_hour_price="1.25", gpu_hour_price="0.2")
    assert rows(site.api.get("/v1/billing/costs?month=2025-01"), "status", "node_hours", "amount") == [
        ("unrated", "1.5", None)
    ]
    february = site.api.get("/v1/billing/costs?month=2025-02")
    assert rows(february, "status", "node_hours", "gpu_hours", "amount") == [
        ("rated", "5", "20", "5.3"),
        ("unrated", "1", "4", None),
    ]
    assert (february["totals"], february["unrated_gpu_hours"]) == ({"USD": "5.300000"}, "4.000000")
    one_second = site.api.get("/v1/billing/costs?start=2025-02-01T06:59:59+01:00&end=2025-03-01")
    assert rows(one_second, "node_hours", "amount") == [("0.000278", "0.000569")]
    assert site.api.get("/v1/billing/costs?start=2025-02-01T06:00")["rows"] == []
    assert [(day["day"], day["gpu_hours"]) for day in site.api.get("/v1/obs/usage?start=2025-01-01")] == [
        ("2025-01-31", "6.000000"),
        ("2025-02-01", "24.000000"),
    ]


def test_a_currency_converts_only_at_a_rate_that_was_entered(site):
    hold(site, "2025-03-01", "2025-03-03")
    rate(site, "2025-01-01", node_hour_price="10")
    site.api.patch("/v1/orgs/org/billing-currency", {"currency": "eur"})
    exchange = {"from_currency": "USD", "to_currency": "EUR", "rate": "0.9", "starts_at": "2025-03-02"}
    site.api.post("/v1/billing/exchange-rates", exchange | {"from_currency": "EUR", "to_currency": "USD"})
    (row,) = site.api.get("/v1/billing/costs?month=2025-03")["rows"]
    assert (row["amount"], row["currency"], row["note"].startswith("not converted to EUR")) == (
        "480.000000",
        "USD",
        True,
    )
    site.api.post("/v1/billing/exchange-rates", exchange)
    report = site.api.get("/v1/billing/costs?month=2025-03")
    assert rows(report, "status", "amount", "currency", "rated_amount") == [
        ("converted", "216", "EUR", "240"),
        ("not_converted", "240", "USD", "240"),
    ]
    assert site.api.get("/v1/billing/currencies")[0] == {"code": "EUR", "has_rates": False, "converts_from": ["USD"]}
    assert "starts then already" in site.refusal("POST", "/v1/billing/exchange-rates", exchange, 409)


def test_reports_group_and_filter_and_the_csv_has_the_same_rows_as_text(site):
    other = site.api.post("/v1/orgs/org/tenants", {"name": "other"})["id"]
    for name, tenant in (("=cmd|'/c calc'!A0", "team"), ('a,"b";@c', "team"), ("c", "other")):
        cluster = hold(site, "2025-03-01", "2025-03-02", name, tenant)
    path = "/v1/billing/costs?month=2025-03"
    assert rows(site.api.get(f"{path}&group_by=tenant"), "tenant", "node_hours") == [("other", "24"), ("team", "48")]
    assert rows(site.api.get(f"{path}&group_by=organization"), "organization", "gpu_hours") == [("org", "288")]
    for only in (f"tenant_id={other}", f"cluster_id={cluster}"):
        assert rows(site.api.get(f"{path}&{only}"), "cluster") == [("c",)]
    table = list(csv.DictReader(site.api.send("GET", path.replace("?", ".csv?")).text.splitlines()))
    assert [(row["cluster"], row["node_hours"], row["amount"]) for row in table] == [
        (name, "24.000000", "") for name in ("c", "'=cmd|'/c calc'!A0", 'a,"b";\'@c')
    ]


def test_the_meter_follows_a_cluster_through_a_resize_and_a_repair_and_leaves_burn_ins_out(site):
    site.do("/v1/images/base/1/burnin")
    path = site.cluster("gpu", 2)
    site.do(f"{path}/resize", {"node_count": 3})
    site.do(f"{path}/nodes/gpu-2/replace")
    running = Decimal(site.api.get("/v1/billing/costs?start=2020-01-01")["node_hours"])
    site.do(path, method="DELETE")
    holds = list(Allocation.select().where(Allocation.tenant.is_null(False)))
    held = sum((one.released_at - one.allocated_at for one in holds), timedelta()) / timedelta(hours=1)
    (row,) = site.api.get("/v1/billing/costs?start=2020-01-01")["rows"]
    assert (len(holds), float(row["node_hours"])) == (4, pytest.approx(held, abs=1e-6))
    assert 0 < running <= Decimal(row["node_hours"])


def test_bad_prices_and_windows_are_named(site):
    good = {"profile": "gpu", "currency": "USD", "starts_at": "2025-01-01", "gpu_hour_price": "1"}
    for field, value in [
        *(("gpu_hour_price", price) for price in ("-1", "1,50", "NaN", "1e99", "1e-99", True)),
        ("currency", "dollar"),
        ("starts_at", "01/02/2025"),
        ("profile", "unknown"),
    ]:
        assert site.refusal("POST", "/v1/billing/rates", good | {field: value}).startswith(f"{field}: ")
    for query, field in (
        ("month=2025-13", "month"),
        ("month=2025-01&start=2025-01-01", "start"),
        ("start=2025-02-01&end=2025-01-01", "end"),
    ):
        assert site.refusal("GET", f"/v1/billing/costs?{query}").startswith(f"{field}: ")


_moments = st.datetimes(datetime(2020, 1, 1), datetime(2020, 3, 1), timezones=st.just(UTC))


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(_moments, min_size=2, max_size=2, unique=True).map(sorted), st.lists(_moments, max_size=5))
def test_no_cut_loses_or_doubles_a_microsecond(site, edges, cuts):
    with db.atomic() as transaction:
        hold = {"machine": Machine.get(), "generation": 9999, "profile": Profile.get(), "gpu_count": 1}
        Allocation.create(holder="cut", allocated_at=edges[0], released_at=edges[1], **hold)
        periods = metering.Periods(datetime(2019, 1, 1, tzinfo=UTC), edges[1], lambda _: cuts)
        uses = metering.uses(Allocation.holder == "cut", periods)
        transaction.rollback()
    assert timedelta(microseconds=sum(use.microseconds for use in uses)) == edges[1] - edges[0]


@settings(derandomize=True, database=None)
@given(st.integers(0, 10**12), st.sampled_from([2 * 10**6, 3, 3_600_000_000]))
def test_figures_are_rounded_half_to_even(numerator, denominator):
    assert metering.rounded(numerator, denominator) == round(Fraction(numerator, denominator), 6)


@pytest.mark.parametrize("text", ["=1", "+1", "-1", "@a", " =1", "\t=1", "a;=1", 'a;"=1', "\uff1d1"])
def test_no_cell_starts_a_formula_whatever_the_separator(text):
    line = as_csv(["name"], [{"name": text}]).splitlines()[1]
    for separator in ",;\t":
        assert not any(
            cell.lstrip(' \t"').startswith(tuple("=+-@\uff1d"))
            for cell in next(csv.reader([line], delimiter=separator))
        )

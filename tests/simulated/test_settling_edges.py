"""Own rates, credits, closed months and suspending: in Chromium, by modules, and from AWX."""

import pytest
from playwright.sync_api import expect

from support.ansible import task
from support.browser import chromium, fill_in, picture, press, visit
from support.busy_site import busy_site
from support.modules import story
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        _, opened.names = opened.pool(2, opened.profile(name="gpu"))
        yield opened


def test_an_operator_prices_credits_closes_and_suspends_in_the_console(site):
    site[site.names[0]].faults.add("boot")
    site.finish(site.create("gpu", 1)[1], "FAILED")
    with chromium() as browser, visit(browser, site.api.url) as page:
        page.goto("costs")
        fill_in(page, "Add own rate", {"currency": "EUR", "node_hour_price": "7200"})
        expect(page.get_by_text("after a credit of")).to_be_visible()
        picture(page, "credits")
        fill_in(page, "Withdraw", {"reason": "A <b>test</b>"})
        expect(page.get_by_text("Withdrawn: A <b>test</b>")).to_be_visible()
        page.goto("costs?month=2020-01")
        fill_in(page, "Close month", {"": "2020-01"})
        expect(page.get_by_role("heading", level=1)).to_contain_text("Closed")
        page.goto("tenants")
        fill_in(page, "Suspend tenant", {"reason": "Overdue"}, "Suspend")
        expect(page.get_by_role("row").filter(has_text="Overdue")).to_contain_text("Suspended")
        picture(page, "suspended")

        person(site, "member", "tenant_user", tenant_id=site.tenant["id"])
        with visit(browser, site.api.url, "member") as theirs:
            theirs.goto("clusters/new")
            theirs.get_by_role("button", name="Add gpu").click()
            expect(theirs.get_by_text("The tenant team is suspended: Overdue")).to_be_visible()
            expect(theirs.get_by_text("7,200.00 EUR an hour")).to_be_visible()
        press(page, "Resume tenant")
        expect(page.get_by_text("Overdue")).to_be_hidden()


def test_modules_price_close_suspend_and_archive(site, play):
    rate = {"organization": "acme", "starts_at": "2030-01-01", "currency": "usd", "gib_hour_price": "0.50"}
    results = play(
        **story("suspend", task("organization", name="acme", state="suspended", reason="Overdue")),
        **story("price", task("organization_rate", **rate)),
        **story("end", task("organization_rate", **rate, ends_at="2031-01-01")),
        dearer=(task("organization_rate", **rate | {"gib_hour_price": 1}), "cannot change gib_hour_price"),
        listed=(task("organization_rate_info", organization="acme"), False),
        **story("unprice", task("organization_rate", organization="acme", starts_at="2030-01-01", state="absent")),
        **story("close", task("closed_month", month="2020-02")),
        **story("archive", task("tenant", name="old", organization="org", state="archived")),
    )
    assert [one["ends_at"][:10] for one in results["listed"]["organization_rates"]] == ["2031-01-01"]
    assert site.api.get("/v1/orgs/acme")["state_reason"] == "Overdue"
    assert site.api.get("/v1/orgs/org/tenants/old")["state"] == "ARCHIVED"


def test_awx_closes_a_month_and_suspends_only_what_exists(site, launch):
    launch("Close a month", month="2020-03")
    assert site.api.get("/v1/billing/costs?month=2020-03")["is_closed"]
    launch("Suspend or archive", organization="org", tenant="taem", tenancy_state="suspended", fails="There is no")
    launch("Suspend or archive", organization="org", tenant="team", tenancy_state="suspended", reason="{{ 6*6 }}")
    assert site.api.get("/v1/orgs/org/tenants/team")["state_reason"] == "{{ 6*6 }}"

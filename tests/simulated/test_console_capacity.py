"""A reservation, a cluster that ends with it and a create that waits, in Chromium."""

from datetime import timedelta

from playwright.sync_api import expect

from dcsuite.core.database import now
from support.browser import chromium, fill_in, picture, press, visit
from support.busy_site import busy_site
from support.world import person

ODD = "<b>march</b> {{ 7*7 }}"


def in_hours(hours):
    return f"{now() + timedelta(hours=hours):%Y-%m-%dT%H:%M}"


def ask_for_a_cluster(page, name, node_count):
    page.goto("clusters/new")
    page.locator("[name=name]").fill(name)
    page.locator("[data-profile=gpu]").click()
    page.locator("[data-key=node_count]").fill(str(node_count))


def test_an_operator_promises_nodes_and_a_tenant_uses_them(tmp_path, certificates):
    with busy_site(tmp_path, certificates) as site, chromium() as browser:
        site.pool(2, site.profile(name="gpu"))
        site.api.put("/v1/orgs/org/tenants/team/quota", {"nodes": 2})
        other = site.api.post("/v1/orgs/org/tenants", {"name": "other"})
        person(site, "ours", "tenant_user", tenant_id=site.tenant["id"])
        person(site, "theirs", "tenant_user", tenant_id=other["id"])
        with visit(browser, site.api.url) as page:
            page.expected.append(409)
            page.goto("reservations")
            asked = {"name": ODD, "tenant": site.tenant["id"], "node_count": 3, "ends_at": in_hours(10)}
            dialog = fill_in(page, "Make reservation", asked)
            expect(dialog).to_contain_text("gpu has 2 to promise for that time, 3 needed")
            dialog.locator("[name=node_count]").fill("2")
            press(dialog, "Make reservation")
            expect(page.get_by_role("heading", name=ODD, level=1)).to_be_visible()
            fill_in(page, "Change", {"ends_at": (ends_at := in_hours(12))}, "Save")
            expect(page.get_by_text(ends_at.replace("T", " "))).to_be_visible()
            page.goto("reservations")
            picture(page, "reservations")

        with visit(browser, site.api.url, "theirs") as page:
            ask_for_a_cluster(page, "patient", 1)
            expect(page.get_by_text("gpu has 0 nodes available now, and you ask for 1.")).to_be_visible()
            page.locator("[name=capacity_wait_seconds]").select_option("3600")
            picture(page, "new-cluster-that-waits")
            press(page, "Create cluster")
            expect(page.get_by_role("status").filter(has_text="2 more are promised to reservations")).to_be_visible()
            picture(page, "cluster-that-waits")

        with visit(browser, site.api.url, "ours") as page:
            ask_for_a_cluster(page, "training", 2)
            press(page, "Create cluster")
            expect(page.get_by_text("unless it fits without its reservation")).to_be_visible()
            picture(page, "cluster-that-ends")
            page.goto("reservations")
            page.get_by_role("link", name=ODD).click()
            expect(page.get_by_role("link", name="training")).to_be_visible()
            expect(page.get_by_role("button", name="Change")).to_have_count(0)
            picture(page, "reservation")
            page.get_by_role("link", name="training").click()
            fill_in(page, "Extend", {"ends_at": (ends_at := in_hours(100))}, "Save")
            expect(page.get_by_role("button", name="Extend")).to_have_count(0)
        assert site.api.get("/v1/clusters?name=training")[0]["ends_at"].startswith(ends_at)

"""Passwords, host access and serial consoles, in Chromium."""

from playwright.sync_api import expect

from dcsuite.fleet.bmc_security import locks
from support.browser import chromium, fill_in, picture, press, visit
from support.busy_site import busy_site
from support.consoles import record
from support.site import PASSWORD, wait_until
from support.world import person

MARKUP = "<script>alert(1)</script> secret-project login:"


def agree(page, opener, submit):
    dialog = fill_in(page, opener, submit=submit)
    expect(dialog.get_by_text("Goes ahead")).to_be_visible()
    dialog.locator("footer button").last.click()
    expect(dialog.get_by_role("link", name="Started")).to_be_visible()
    press(dialog, "Close")


def test_an_operator_secures_a_bmc_and_only_the_tenant_reads_its_console(tmp_path, certificates, monkeypatch):
    monkeypatch.setattr(locks, "GRACE_SECONDS", 0)
    with busy_site(tmp_path, certificates) as site, chromium() as browser:
        profile, (name,) = site.pool(1)
        service = site.bmcs[name].service
        path = site.cluster(profile, 1)
        record(name, "BdsDxe: starting Boot0001\n", job="provision")
        record(name, MARKUP, tenant_id=site.tenant["id"], cluster_id=path.rpartition("/")[2])
        person(site, "operator", "fleet_operator")
        person(site, "tenant", "tenant_user", tenant_id=site.tenant["id"])

        with visit(browser, site.api.url, "operator") as page:
            page.goto(f"machines/{name}")
            page.get_by_role("link", name="BMC and console").click()
            agree(page, "Rotate password", "Rotate password")
            agree(page, "Host access", "Set it")
            wait_until(lambda: site.api.get(f"/v1/machines/{name}/bmc-access")["ways"])
            page.reload()
            expect(page.get_by_role("row").filter(has_text="host interface")).to_contain_text("Closed")
            expect(page.get_by_text("It is withheld")).to_be_visible()
            assert "secret-project" not in page.content()
            picture(page, "bmc-access")
            expect(fill_in(page, "Show password", submit="Show it").locator("code")).to_have_text(service.password)
            assert service.password != PASSWORD

        with visit(browser, site.api.url, "tenant") as page:
            page.goto(path.removeprefix("/v1/"))
            page.get_by_role("link", name="Console", exact=True).click()
            expect(page.locator("pre")).to_have_text(MARKUP)
            picture(page, "node-console")

"""Switches and the proof of isolation, in Chromium."""

from playwright.sync_api import expect

from dcsuite.fleet.isolation.sweeping import sweep_switches
from support.browser import chromium, fill_in, picture, visit
from support.simulated import isolated_site
from support.stand_in import replace_playbooks
from support.world import person


def test_an_operator_registers_a_switch_and_a_tenant_sees_its_ports(tmp_path, certificates, monkeypatch):
    with isolated_site(tmp_path, certificates) as site:
        replace_playbooks(site, monkeypatch)
        site.api.delete("/v1/switches/leaf")
        with chromium() as browser, visit(browser, site.api.url) as page:
            page.goto("switches")
            fill_in(page, "Add switch", {"name": "leaf"} | site.leaf.settings | {"uplinks": "swp49\nswp50"})
            page.get_by_role("link", name="leaf").click()
            fill_in(page, "Edit", {"vni_offset": 10000}, "Save")
            expect(page.get_by_role("dialog")).to_be_hidden()
            switch = site.api.get("/v1/switches/leaf")
            assert (switch["uplinks"], switch["vni_offset"]) == (["swp49", "swp50"], 10000)

        profile, (name, _, _) = site.pool(3)
        path = site.cluster(profile, 2)
        sweep_switches()
        with chromium() as browser, visit(browser, site.api.url) as page:
            page.goto("switches/leaf")
            expect(page.get_by_role("row").filter(has_text="Confirmed")).to_have_count(6)
            picture(page, "switch")
            page.goto(f"machines/{name}")
            expect(page.get_by_role("row").filter(has_text="leaf.example.com")).to_have_count(2)

        person(site, "tenant", "tenant_user", tenant_id=site.tenant["id"])
        with chromium() as browser, visit(browser, site.api.url, "tenant") as page:
            page.goto(path.removeprefix("/v1/"))
            page.get_by_role("link", name="Isolation").click()
            expect(page.get_by_text("Every port of this cluster was read back")).to_be_visible()
            expect(page.get_by_role("row").filter(has_text="VLAN 1000")).to_have_count(2)
            expect(page.get_by_role("row").filter(has_text="filtered")).to_have_count(2)
            picture(page, "isolation")

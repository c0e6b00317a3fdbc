"""An operator's way in Chromium from a problem to a repaired cluster, a note and a bundle for the vendor."""

import json

from playwright.sync_api import expect

from support.browser import chromium, fill_in, picture, press, visit
from support.busy_site import busy_site
from support.problems import cluster_with_a_fault
from support.site import wait_until
from support.world import person

HOSTILE = "<img src=x onerror=alert(1)> {{ 7*7 }}"


def test_an_operator_replaces_a_node_from_the_first_page_and_gets_its_bundle(tmp_path, certificates):
    with busy_site(tmp_path, certificates) as site, chromium() as browser:
        person(site, "otto", "fleet_operator")
        with visit(browser, site.api.url, "otto") as page:
            expect(page.get_by_text("Nothing is broken")).to_be_visible()
            path, _, faulty = cluster_with_a_fault(site, name="secret-project")
            _, (noisy,) = site.pool(1)
            site.api.post(f"/v1/nodes/{noisy}/quarantine", {"reason": HOSTILE})
            page.reload()
            expect(page.get_by_role("row").filter(has_text=noisy).first).to_contain_text(HOSTILE)
            row = page.get_by_role("row").filter(has_text=f"dcs node replace {faulty}")
            expect(row).to_contain_text("org/team")
            assert "secret-project" not in page.content()
            picture(page, "problems")

            press(row, "Replace")
            press(page.get_by_role("dialog"), "Replace")
            wait_until(lambda: faulty not in site.members(path))
            page.reload()
            page.get_by_role("link", name="Replace node").first.click()
            expect(page.get_by_text("This is an outline")).to_be_visible()
            assert "secret-project" not in page.content()
            picture(page, "outline")

            page.get_by_role("link", name=faulty).first.click()
            fill_in(page, "Add a note", {"text": HOSTILE, "ticket": "RMA-1"})
            expect(page.get_by_role("row").filter(has_text="RMA-1")).to_contain_text(HOSTILE)
            picture(page, "machine-with-history")
            page.get_by_role("link", name="Whole history").click()
            picture(page, "history")
            page.get_by_role("link", name="Faults").click()
            expect(page.get_by_role("row").filter(has_text="An operator has asked")).to_contain_text("otto")
            with page.expect_download() as download:
                page.get_by_role("link", name="Support bundle").click()
            assert download.value.suggested_filename == f"{faulty}-support.json"
            assert json.loads(download.value.path().read_text())["tickets"] == ["RMA-1"]

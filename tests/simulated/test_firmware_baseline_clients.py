"""Firmware baselines through the console in Chromium, and through the modules."""

import pytest
from playwright.sync_api import expect

from dcsuite.fleet.firmware import compliance
from dcsuite_lab.redfish.exchange import Response
from dcsuite_lab.redfish.faults import switches
from support.baselines import bios, offer, updates
from support.browser import chromium, fill_in, picture, visit
from support.busy_site import busy_site
from support.modules import diff, story


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates, boot_timeout_seconds=60) as opened:
        yield opened


def test_an_operator_rolls_a_bios_out_sees_it_stop_and_resumes(site):
    profile, (first, second, third) = site.pool(3, site.profile(required_checks=["gpu"]))
    entry = {f"firmware.0.{name}": value for name, value in offer("BIOS", "2.0").items()}
    switches.reply(site.bmcs[second].service, "POST .*/upload$", Response(404), times=1)
    own_page = f"baselines/{profile}/2"

    def await_the_operation(status):
        page.wait_for_url("**/operations/*")
        site.finish(page.url.rpartition("/")[2], status)
        page.goto(own_page)

    with chromium() as browser, visit(browser, site.api.url) as page:
        page.goto("baselines")
        fill_in(page, "Add baseline", {"profile": profile, "version": "2", "capture_from": first} | entry, "Add")
        await_the_operation("COMPLETED")
        expect(page.get_by_role("row").filter(has_text="BIOS-2.0.bin")).to_be_visible()
        fill_in(page, "Try on a canary")
        await_the_operation("COMPLETED")
        fill_in(page, "Promote to stable", {"nodes_at_once": 1})
        await_the_operation("FAILED")
        expect(page.get_by_text(f"The rollout has stopped: {second}")).to_be_visible()
        compliance.read_what_is_due()
        page.reload()
        picture(page, "baseline")

        page.get_by_role("link", name="Differs: 2").click()
        expect(page.get_by_role("row").filter(has_text="BIOS is 1.0, not 2.0")).to_have_count(2)
        picture(page, "compliance")
        page.goto(own_page)
        fill_in(page, "Resume")
        await_the_operation("COMPLETED")
        page.goto("baselines")
        picture(page, "baselines")
    assert [updates(site, name).version("BIOS") for name in (first, second, third)] == ["2.0", "1.0", "2.0"]


@pytest.mark.long
def test_the_module_tells_a_firmware_baselines_story(site, play):
    profile, (name,) = site.pool(1, site.profile(required_checks=["gpu"]))
    content = {"firmware": [offer("BMC", "2.0")], "bios_settings": {"NumaNodesPerSocket": 2}}

    def baseline(**options):
        return {"dcsuite.metal.firmware_baseline": {"profile": profile, "version": "1"} | options}

    results = play(
        nothing_given=(baseline(), "to make it, give one of"),
        **story("added", baseline(**content)),
        changed=(baseline(bios_settings={"NumaNodesPerSocket": 4}), "a version never changes"),
        **story("stable", baseline(state="stable", **content)),
        found=({"dcsuite.metal.firmware_baseline_info": {"profile": profile, "compliance": True}}, False),
        **story("deprecated", baseline(state="deprecated")),
        **story("removed", baseline(state="absent")),
    )
    assert diff(results["stable"]) == ({"state": "DRAFT"}, {"state": "STABLE"})
    assert [node["status"] for node in results["found"]["compliance"]] == ["compliant"]
    assert (updates(site, name).flashes, bios(site, name).attributes["NumaNodesPerSocket"]) == ([("BMC", "2.0")], 2)

"""Maintenance windows through the modules, AWX's job templates and Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from dcsuite.core.database import db
from dcsuite.maintenance.tending import tend_windows
from support.browser import chromium, fill_in, picture, press, visit
from support.busy_site import busy_site
from support.modules import diff, story
from support.site import wait_until
from support.windows import WINDOWS, in_hours
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    """A cluster of two nodes, of which the windows name the second."""
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        _, (opened.head, opened.worker, opened.idle) = opened.pool(3, opened.profile(name="gpu"))
        opened.path = opened.cluster("gpu", 2)
        is_over = threading.Event()

        def tend():
            with db.connection_context():
                while not is_over.wait(0.3):
                    tend_windows()

        (tending := threading.Thread(target=tend, daemon=True)).start()
        yield opened
        is_over.set()
        tending.join()


def task(**options):
    return {"dcsuite.metal.maintenance_window": {"name": "fans"} | options}


def test_the_module_plans_moves_and_ends_a_window(site, play):
    later = {"machines": [site.worker], "starts_at": in_hours(9).replace("+00:00", "+02:00"), "duration_seconds": 60}
    results = play(
        without_an_end=(task(machines=[site.worker]), "ends_at"),
        unset_names=(task(machines="", profile="gpu", duration_seconds=60), "machines is empty"),
        unset_start=(task(**later | {"starts_at": ""}), "starts_at is empty"),
        **story("planned", task(**later)),
        **story("widened", task(**later | {"machines": [site.worker, site.idle]})),
        listed=({"dcsuite.metal.maintenance_window_info": {"name": "fans"}}, False),
        **story("cancelled", task(state="absent")),
        ready=(task(machines=[site.worker], duration_seconds=600, state="ready"), True),
        too_late=(task(action="swap"), "has started"),
        ended=(task(state="absent"), True),
    )
    assert results["planned"]["maintenance_window"]["starts_at"][:13] in (in_hours(7)[:13], in_hours(6.9)[:13])
    before, after = diff(results["widened_checked"])
    assert (before, list(after)) == ({"machine_names": site.worker}, ["machine_names"])
    assert [window["machine_count"] for window in results["listed"]["maintenance_windows"]] == [2]
    assert results["ready"]["maintenance_window"]["machines"][0]["status"] == "ready"
    wait_until(lambda: site.api.get(WINDOWS) == [])


def test_the_job_templates_plan_and_cancel_a_window(site, launch):
    times = {"starts_at": in_hours(3), "ends_at": in_hours(4)[:16]}
    machines = f"{site.worker},{site.idle}"
    answers = times | {"node_action": "swap", "running_jobs": "wait", "firmware": "keep"}
    run = launch("Plan maintenance", window_name="7", machines=machines, tenant_message="{{ 7*7 }}: fans", **answers)
    window = site.api.get(f"{WINDOWS}/{run.returned['dcs_window_id']}")
    assert (window["machine_count"], window["starts_at"]) == (2, times["starts_at"])
    assert (window["message"], window["action"], window["running_jobs"]) == ("{{ 7*7 }}: fans", "swap", "wait")
    launch("End maintenance", window_name="7")
    assert site.api.get(f"{WINDOWS}/7")["state"] == "CANCELLED"


def test_an_operator_plans_and_ends_a_window_and_the_tenant_sees_its_part(site):
    person(site, "tenant", "tenant_user", tenant_id=site.tenant["id"])
    message = "New <b>fans</b>"
    with (
        chromium() as browser,
        visit(browser, site.api.url) as page,
        visit(browser, site.api.url, "tenant") as tenants_page,
    ):
        page.goto("fleet")
        for name in (site.worker, site.idle):
            page.get_by_label(f"Select {name}").check()
        times = {"starts_at": in_hours(3)[:16], "ends_at": in_hours(5)[:16]}
        fill_in(page, "Plan a window", times | {"name": "pdu-7", "message": message})
        expect(page.get_by_role("row").filter(has_text="Planned")).to_have_count(2)
        picture(page, "window-planned")

        tenants_page.goto(site.path.removeprefix("/v1/"))
        expect(tenants_page.get_by_role("status").filter(has_text=message)).to_be_visible()
        picture(tenants_page, "window-on-cluster")
        tenants_page.get_by_role("link", name="See the window").click()
        expect(tenants_page.get_by_role("row").filter(has_text="gpu-2")).to_be_visible()
        assert not [secret for secret in ("pdu-7", site.idle) if secret in tenants_page.content()]

        site.api.send("PATCH", f"{WINDOWS}/pdu-7", {"action": "swap"})
        tenants_page.goto(site.path.removeprefix("/v1/"))
        expect(tenants_page.get_by_role("status").filter(has_text="are erased")).to_be_visible()
        site.api.send("PATCH", f"{WINDOWS}/pdu-7", {"action": "drain"})
        page.reload()

        fill_in(page, "Edit", {"starts_at": in_hours(-0.05)[:16]}, "Save")
        expect(page.get_by_text("All machines are ready")).to_be_visible()
        picture(page, "window-open")
        page.goto(f"machines/{site.idle}")
        expect(page.get_by_text("Maintenance is under way")).to_be_visible()
        picture(page, "window-on-machine")
        page.get_by_role("link", name="Maintenance", exact=True).click()
        picture(page, "windows")
        page.get_by_role("link", name="pdu-7").click()
        press(page, "End now")
        press(page.get_by_role("dialog", name="Confirm"), "End now")
        wait_until(lambda: site.api.get(f"{WINDOWS}/pdu-7")["state"] != "ACTIVE")

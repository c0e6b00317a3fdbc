"""Selecting many machines, and recording a swap, in Chromium."""

import pytest
from playwright.sync_api import expect

from support.browser import chromium, fill_in, picture, press, visit
from support.busy_site import busy_site
from support.swaps import swap_board


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened, chromium() as opened.browser:
        yield opened


@pytest.fixture
def page(site):
    with visit(site.browser, site.api.url) as opened:
        yield opened


def test_the_machines_of_a_filter_are_labelled_and_quarantined_as_the_dry_run_said(site, page):
    profile, names = site.pool(3, rack="R1")
    _, (elsewhere,) = site.pool(1, profile, rack="R2")
    (member,) = site.members(site.cluster(profile, 1, name="training"))
    page.goto(f"fleet?name={','.join({*names, member})}")
    page.get_by_label("Select all").check()
    dialog = fill_in(page, "Label", {"add": "row=a spare"})
    expect(dialog).to_contain_text("This affects the cluster training of org/team")
    assert site.api.get("/v1/machines?labels=spare") == []
    press(dialog, "Label")
    expect(dialog).to_contain_text("Accepted for")
    press(dialog, "Close")
    expect(page.get_by_role("link", name="row=a")).to_have_count(len({*names, member}))

    page.goto("fleet")
    spared, *idle = (name for name in (*names, elsewhere) if name != member)
    page.get_by_label("Select all").check()
    page.get_by_label(f"Select {spared}").uncheck()
    picture(page, "fleet-selected")
    dialog = fill_in(page, "Quarantine", {"reason": "a leak"})
    expect(dialog.get_by_role("row").nth(1)).to_contain_text(f"{member}Refused")
    picture(page, "fleet-dry-run")
    dialog.get_by_label("Go on without").check()
    press(dialog, "Quarantine")
    expect(dialog).to_contain_text("Accepted for 2 of 3 machines, and 1 refused")
    assert site.states(spared, member, *idle) == ["AVAILABLE", "IN_CLUSTER", "QUARANTINE", "QUARANTINE"]
    press(dialog, "Close")

    press(page, "Sanitize")
    dialog.get_by_role("button", name="Sanitize").dblclick()
    expect(dialog).to_contain_text("Nothing has changed yet")
    assert set(site.states(*idle)) == {"QUARANTINE"}


def test_a_new_board_is_shown_and_then_burned_in(site, page):
    _, (name,) = site.pool(1)
    old = site[name].spec
    site.api.post(f"/v1/nodes/{name}/quarantine", {"reason": "a dead board"})
    site.api.patch(f"/v1/machines/{name}", {"serial": old.serial})
    new = swap_board(site, name)
    page.goto(f"machines/{name}")
    fill_in(page, "Swap board", {"ticket": "RMA-1", "mac": new.mac(0), "erase_disks": True}, "Record and burn in")
    question = page.locator("#question[open]")
    expect(question).to_contain_text(f"serial: {old.serial} → {new.serial}")
    picture(page, "swap-question")
    press(question, "Record and burn in")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Completed")
    picture(page, "swap-done")
    assert (site.api.get(f"/v1/machines/{name}")["serial"], site.states(name)) == (new.serial, ["AVAILABLE"])

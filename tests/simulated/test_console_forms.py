"""The console's forms in Chromium: lost replies, stale pages, and what each sends."""

import pytest
from playwright.sync_api import expect

from dcsuite.clusters.models import Cluster
from support.browser import chromium, fill_in, picture, press, visit
from support.console import console_site
from support.every_step import KEY
from support.site import wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with console_site(tmp_path_factory.mktemp("site"), certificates) as opened, chromium() as opened.browser:
        yield opened


@pytest.fixture
def page(site):
    with visit(site.browser, site.api.url) as opened:
        yield opened


def row(page, text):
    return page.get_by_role("row").filter(has_text=text).first


def question(page):
    return page.locator("#question[open]")


def open_cluster(site, page, size, spares=0, tab="", **values):
    path = site.cluster(site.pool(size + spares)[0], size, **values)
    page.goto(path.removeprefix("/v1/") + tab)
    return path


def test_trying_a_create_again_after_a_lost_reply_makes_one_cluster(site, page):
    site.pool(1, site.profile(name="last-node"))
    page.goto("clusters/new")
    page.get_by_label("Name", exact=True).fill("lost")
    page.get_by_role("button", name="Add last-node").click()
    page.route("**/v1/clusters", lambda route: (route.fetch(), route.fulfill(status=502, body="")), times=1)
    page.expected.append(502)
    press(page, "Create cluster")
    expect(page.locator("output")).to_contain_text("answers 502")
    press(page, "Create cluster")
    expect(page.get_by_role("heading", level=1)).to_contain_text("lost")
    assert Cluster.select().where(Cluster.name == "lost").count() == 1


def test_a_stale_page_changes_only_what_was_typed_or_is_refused(site, page):
    path = open_cluster(site, page, 1, spares=2, tab="/settings", name="two  spaces")
    page.get_by_label("Name", exact=True).fill("two  spaces still")
    site.api.patch(path, {"deletion_protection": True})
    press(page, "Save")
    wait_until(lambda: site.api.get(path)["name"] == "two  spaces still")
    assert site.api.get(path)["deletion_protection"]

    site.api.patch(path, {"deletion_protection": False})
    page.reload()
    press(page, "Resize")
    site.do(f"{path}/resize", {"node_count": 3})
    page.expected.append(412)
    page.get_by_role("dialog").get_by_label("Nodes").fill("2")
    press(page.get_by_role("dialog"), "Resize")
    expect(page.get_by_role("dialog")).to_contain_text("has changed since you looked")

    page.reload()
    fill_in(page, "Resize", {"node_count": 2})
    expect(question(page)).to_contain_text("is erased")
    picture(page, "shrink")
    press(question(page), "Go back")
    assert site.api.get(path)["held_node_count"] == 3

    page.reload()
    fill_in(page, "Delete", {None: "two spaces still"}, "Delete and erase")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Deleted")


def test_a_reboot_drains_by_default_and_what_cannot_be_done_is_not_asked(site, page):
    path = open_cluster(site, page, 2)
    node = row(page, site.api.get(f"{path}/nodes")[1]["hostname"])
    press(node, "Replace")
    expect(page.locator("#toast")).to_contain_text("insufficient capacity")
    fill_in(page, "Reboot", within=node)
    expect(question(page)).to_contain_text("get 900 s to end")
    press(question(page), "Reboot")
    rebooted = wait_until(lambda: (one := site.api.get(f"{path}/operations")[0])["kind"] == "reboot_nodes" and one)
    assert site.finish(rebooted["id"])["steps"][0]["key"] == "drain_the_nodes"


def test_replacing_keys_names_those_that_go_and_shows_that_they_arrived(site, page):
    path = open_cluster(site, page, 1, tab="/settings", ssh_keys=[f"{KEY} a-colleague"])
    expect(page.get_by_text("have reached all 1 node")).to_be_visible()
    press(page, "Report drift")
    expect(page.get_by_text("No drift was found")).to_be_visible()
    page.go_back()
    page.get_by_label("SSH public keys").fill("")
    press(page, "Replace keys")
    expect(question(page)).to_contain_text("a-colleague")
    press(question(page), "Replace keys")
    wait_until(lambda: site.api.get(path)["ssh_keys"] == [])


def test_a_cleared_field_is_cleared_and_a_profile_is_corrected_and_removed(site, page):
    profile = site.profile(expected={"nvlinks": 18})
    machine = site.machine(profile)
    page.goto("profiles")
    fill_in(page, "Edit", {"expected": "", "gpu_count": 8}, "Save", within=row(page, profile))
    expect(row(page, profile)).to_contain_text("8 ×")  # noqa: RUF001
    assert site.api.get(f"/v1/profiles/{profile}")["expected"] == {}

    page.goto(f"profiles/{profile}")
    for name in ("numa", "fans"):
        index = len(site.api.get(f"/v1/profiles/{profile}")["custom_checks"])
        fill_in(
            page, "Add check", {f"custom_checks.{index}.name": name, f"custom_checks.{index}.script": "true"}, "Save"
        )
        expect(row(page, name)).to_be_visible()
    press(row(page, "numa"), "Remove")
    press(question(page), "Remove")
    wait_until(
        lambda: [check["name"] for check in site.api.get(f"/v1/profiles/{profile}")["custom_checks"]] == ["fans"]
    )

    page.goto(f"machines/{machine}")
    fill_in(page, "Edit", {"profile": ""}, "Save")
    expect(page.get_by_text("No profile")).to_be_visible()
    page.goto("profiles")
    press(row(page, profile), "Remove")
    press(question(page), "Remove")
    expect(row(page, profile)).to_be_hidden()


def test_many_machines_are_onboarded_at_once(site, page):
    profile = site.profile()
    first, second, left_out = (site.registered(profile, rack="new") for _ in range(3))
    page.goto("fleet?rack=new")
    press(page, "Onboard new machines")
    page.get_by_role("dialog").get_by_label(left_out).uncheck()
    page.get_by_label("Erase every local disk").check()
    press(page.get_by_role("dialog"), "Onboard")
    wait_until(lambda: {site.api.get(f"/v1/machines/{name}")["state"] for name in (first, second)} == {"READY"})
    assert site.api.get(f"/v1/machines/{left_out}")["state"] == "REGISTERED"


def test_mounts_roles_exchange_rates_providers_and_templates_are_set_here(site, page, tmp_path):
    page.goto("mounts")
    fill_in(page, "Add mount", {"source": "filer:/b", "path": "/datasets"})
    expect(row(page, "/datasets")).to_contain_text("org / team")
    page.goto("roles")
    press(page, "Add role")
    page.get_by_label("audit:read").check()
    page.get_by_role("dialog").locator("[name=name]").fill("auditor")
    press(page.get_by_role("dialog"), "Add role")
    expect(row(page, "Auditor")).to_contain_text("audit:read")
    page.goto("costs")
    fill_in(page, "Add exchange rate", {"from_currency": "usd", "to_currency": "chf", "rate": "0.8"})
    expect(row(page, "CHF")).to_contain_text("0.8")
    page.goto("orgs/org/provider")
    fill_in(page, "Change provider", {"groups_claim": "teams"}, "Save")
    expect(page.locator(".facts")).to_contain_text("teams")

    (tmp_path / "own.zip").write_bytes(site.api.send("GET", "/v1/stacks/ray/download").content)
    page.goto("templates")
    fill_in(page, "Upload template", {"file": tmp_path / "own.zip", "name": "own"}, "Upload")
    (tmp_path / "new.zip").write_bytes(site.api.send("GET", "/v1/stacks/monitoring/download").content)
    fill_in(page, "Update", {"file": tmp_path / "new.zip"}, "Upload")
    expect(page.get_by_role("heading", level=1)).to_contain_text(site.api.get("/v1/stacks/monitoring")["title"])
    page.goto("templates/jupyterlab")
    expect(page.get_by_text("These have it already")).to_contain_text("secret-project")


def test_a_backend_and_the_price_of_storage_are_set_here(site, page):
    page.goto("storage")
    ceph = {"driver": "ceph", "name": "big", "monitors": "127.0.0.1:1", "username": "dcs", "key": "A" * 40}
    fill_in(page, "Add backend", ceph | {"filesystem": "cephfs", "pool": "rbd"})
    fill_in(page, "Edit", {"overcommit_percent": 150}, "Save", within=row(page, "big"))
    wait_until(lambda: site.api.get("/v1/storage-backends/big")["overcommit_percent"] == 150)
    picture(page, "storage")
    press(row(page, "big"), "Remove")
    press(question(page), "Remove")
    expect(row(page, "big")).to_be_hidden()
    page.goto("costs")
    fill_in(page, "Add storage rate", {"currency": "usd", "gib_hour_price": "0.0007"})
    expect(row(page, "0.0007")).to_contain_text("USD")


def test_a_volume_is_made_restored_and_attached_and_outlives_a_reimaged_cluster(site, page):
    heading = page.get_by_role("heading", level=1)
    page.goto("volumes")
    fill_in(page, "Create volume", {"name": "disk", "kind": "block", "size_gib": 5, "tenant": site.tenant["id"]})
    fill_in(page, "Take snapshot", {"name": "monday"})
    expect(row(page, "monday")).to_contain_text("Ready")
    fill_in(page, "Grow", {"size_gib": 6})
    expect(page.get_by_text("block volume of 6 GiB")).to_be_visible()
    picture(page, "volume")
    fill_in(page, "Restore", {"name": "copy"})
    expect(heading).to_contain_text("copy Ready")
    copy, homes = page.url.rpartition("/")[2], site.volume("homes", tenant="team").rpartition("/")[2]

    _, (_, worker) = site.pool(2, site.profile(name="keeping"))
    site.image("base", "next", "CANARY")
    page.goto("clusters/new")
    page.get_by_label("Name", exact=True).fill("keeper")
    page.get_by_role("button", name="Add keeping").click()
    page.locator("[data-key=node_count]").fill("2")
    page.locator("[name=shared_volume]").select_option(homes)
    picture(page, "new-on-volumes")
    press(page, "Create cluster")
    expect(heading).to_contain_text("keeper Ready")
    here = page.url
    path = f"/v1/clusters/{here.rpartition('/')[2]}"

    page.goto(f"{here}/volumes")
    fill_in(page, "Attach volume", {"volume": copy, "path": "/db"}, "Attach")
    expect(row(page, "Attach volume")).to_contain_text("Completed")
    page.goto(f"{here}/volumes")
    picture(page, "cluster-volumes")
    fill_in(page, "Detach", within=row(page, "/db"))
    expect(row(page, "Detach volume")).to_contain_text("Completed")
    page.goto(f"{here}/logins")
    expect(row(page, site.api.get(path)["login"])).to_be_visible()
    picture(page, "logins")

    page.goto(f"{here}/settings")
    fill_in(page, "Re-image", {"image_version": "next"})
    expect(question(page)).to_contain_text("written anew")
    press(question(page), "Re-image")
    expect(row(page, "Reimage cluster")).to_contain_text("Completed")
    expect(row(page, worker)).to_contain_text("image next")
    site[worker].faults.add("gpu")
    site.do(f"{path}/check")
    page.reload()
    expect(row(page, "Still faulty")).to_contain_text(worker)
    picture(page, "faults")

    fill_in(page, "Delete", {"volumes": "recoverable", None: "keeper"}, "Delete and erase")
    expect(heading).to_contain_text("Deleted")
    page.goto(f"{here}/report")
    row(page, "Still exists").get_by_role("link").click()
    press(page, "Recover")
    expect(heading).to_contain_text("Ready")
    fill_in(page, "Delete", {None: site.api.get(f"{path}/report")["volumes"][0]["name"]}, "Delete and erase")
    expect(heading).to_contain_text("Deleted")
    assert site.api.get(f"/v1/volumes/{homes}")["state"] == "READY"


def test_signing_out_works_after_another_tabs_sign_in_and_says_when_it_has_not(site, page):
    page.expected.append(503)
    page.route("**/sign-out", lambda route: route.fulfill(status=503, body=""), times=1)
    press(page, "Sign out")
    expect(page.locator("#toast")).to_contain_text("You are still signed in")
    assert page.context.request.get(f"{site.api.url}/auth/login?next=/console/").ok
    press(page, "Sign out")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")

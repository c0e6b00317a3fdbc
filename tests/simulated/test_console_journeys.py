"""The console in Chromium. What a journey did is read from the API."""

import csv
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from dcsuite.core.database import BATCH, db, now
from dcsuite.fleet.models import Allocation, Machine, Node, Profile
from dcsuite.operations.models import LogLine
from dcsuite_lab.client import Client
from support.browser import chromium, fill_in, picture, press, visit
from support.console import PAGES, console_site
from support.every_step import KEY
from support.site import wait_until
from support.world import person

HOSTILE = '<img src=x onerror=alert(1)> {{ 7*7 }} "q" {id}'
UNLABELLED = """[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
  .filter((field) => !field.labels.length && !field.ariaLabel).map((field) => field.outerHTML)"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with console_site(tmp_path_factory.mktemp("site"), certificates) as opened, chromium() as opened.browser:
        yield opened


@pytest.fixture
def page(site):
    with visit(site.browser, site.api.url) as opened:
        yield opened


def heading(page):
    return page.get_by_role("heading", level=1)


def row(page, text):
    return page.get_by_role("row").filter(has_text=text).first


def test_every_page_shows_in_light_and_dark_and_fits_a_phone(site, page):
    for pattern, address in zip(PAGES, site.pages, strict=True):
        assert page.goto(address or ".").ok
        assert page.evaluate(UNLABELLED) == []
        colours = set()
        for name, width, scheme in (("phone", 390, "light"), ("dark", 1360, "dark"), ("light", 1360, "light")):
            page.set_viewport_size({"width": width, "height": 860})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            picture(page, f"{name}-{re.sub(r'[^a-z]+', '-', pattern)}")
        assert len(colours) == 2


def test_a_newcomer_signs_in_by_keyboard_and_lands_where_they_wanted(site):
    with visit(site.browser, site.api.url, None) as page:
        page.goto("account")
        picture(page, "sign-in")
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(heading(page)).to_have_text("Tokens and keys")
        page.get_by_role("button", name="New token").focus()
        page.keyboard.press("Enter")
        page.keyboard.type("laptop\n")
        token = page.locator("dialog[open] code").text_content()
        expect(page.get_by_role("button", name="Make token")).to_be_disabled()
        assert Client(site.api.url, token).get("/v1/whoami")["installation_admin"]
        page.keyboard.press("Escape")
        expect(row(page, "laptop")).to_be_visible()
        expect(page.get_by_role("button", name="New token")).to_be_focused()
        assert token not in page.content()
        press(page, "Light or dark")
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        press(page, "Sign out")
        expect(heading(page)).to_have_text("Sign in")


def test_a_tenant_creates_watches_changes_and_deletes_a_cluster(site):
    tenant = site.api.post("/v1/orgs/org/tenants", {"name": "vision"})["id"]
    site.api.put(f"/v1/orgs/org/tenants/{tenant}/quota", {"gpus": 12})
    site.pool(4, site.profile(name="h100", gpu_model="H100"))
    site.pool(1, site.profile(name="cpu", gpu_count=0))
    rate = {"currency": "USD", "gpu_hour_price": "2.5", "node_hour_price": "1", "starts_at": "2021-01-01"}
    site.api.post("/v1/billing/rates", rate | {"profile": "h100"})
    site.api.post("/v1/billing/rates", rate | {"profile": "h100", "gpu_hour_price": "9", "starts_at": "2999-01-01"})
    user = person(site, "researcher", "tenant_user", tenant_id=tenant)
    user.post("/v1/ssh-keys", {"public_key": KEY})
    with visit(site.browser, site.api.url, "researcher") as page:
        page.get_by_role("link", name="Create cluster").click()
        page.get_by_label("Name", exact=True).fill(HOSTILE)
        page.get_by_role("button", name=re.compile("Add h100.* 4 nodes available now")).click()
        create, nodes = page.get_by_role("button", name="Create cluster"), page.get_by_label("Nodes", exact=True).first
        for count, refusal in ((5, "h100 has 4 nodes available now"), (4, "has 12 GPUs left, and this needs 16")):
            nodes.fill(str(count))
            expect(page.locator("output")).to_contain_text(refusal)
            expect(create).to_be_disabled()
        nodes.fill("2")
        page.get_by_role("button", name="Add cpu").click()
        expect(page.locator("[data-sum]").last).to_contain_text(re.compile(r"22.00 USD an hour[\s\S]*No rate for cpu"))
        picture(page, "create")
        with site.paused:
            create.click()
            expect(heading(page)).to_have_text(f"{HOSTILE} Pending")
        expect(heading(page)).to_have_text(f"{HOSTILE} Ready")  # without a reload
        (cluster,) = user.get("/v1/clusters")
        path = f"/v1/clusters/{cluster['id']}"
        assert [(one["profile"], one["node_count"]) for one in cluster["node_groups"]] == [("h100", 2), ("cpu", 1)]
        assert (cluster["name"], cluster["ssh_keys"], cluster["logins"]) == (HOSTILE, [KEY], True)
        expect(page.get_by_text(f"ssh -p {cluster['head']['ssh_port']} researcher@127.0.0.1")).to_be_visible()
        expect(page.locator(".timeline")).to_contain_text("Hand the cluster over")
        picture(page, "cluster")

        def done(kind):
            return wait_until(lambda: (one := user.get(f"{path}/operations")[0])["kind"] == kind and one["finished_at"])

        page.expected.append(409)
        dialog = fill_in(page, "Resize", {"node_count": 4})
        expect(dialog).to_contain_text("over quota")
        picture(page, "resize")
        dialog.locator("[name=node_count]:enabled").fill("3")
        press(dialog, "Resize")
        assert done("grow_cluster")
        expect(page.get_by_role("cell", name="h100-3")).to_be_visible()
        press(row(page, "h100-3"), "Stop")
        press(page.get_by_role("dialog"), "Stop")
        assert done("stop_nodes")
        assert [node["hostname"] for node in user.get(f"{path}/nodes") if node["is_stopped"]] == ["h100-3"]
        expect(heading(page)).to_contain_text("1 stopped")
        fill_in(page, "Power", {"action": "start"}, "Do it")
        assert done("start_nodes")

        page.goto("templates/ray")
        page.get_by_label("Use GPUs").uncheck()
        page.get_by_label("Packages").fill("numpy\r\n pandas \n")
        press(page, "Apply")
        assert done("apply_template")
        ray = user.find(f"{path}/stacks", lambda stack: stack["name"] == "ray")
        assert (ray["inputs"]["use_gpus"], ray["inputs"]["packages"]) == (False, ["numpy", "pandas"])
        page.get_by_text("Show token").click()
        expect(page.get_by_text(ray["outputs"]["token"])).to_be_visible()
        picture(page, "cluster-templates")

        press(page.get_by_role("main").locator("header").first, "Delete")
        press(page, "Delete and erase")
        assert user.get(path)["state"] == "READY"  # its name was not typed
        page.locator("[data-expect]").fill(HOSTILE)
        press(page, "Delete and erase")
        expect(heading(page)).to_contain_text("Deleted")
        page.get_by_role("link", name="Report").click()
        expect(page.locator("summary .badge").filter(has_text="Erased")).to_have_count(4)
        picture(page, "report-of-deleted")
        page.goto("costs")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert cluster["id"] in download.value.path().read_text()
        expect(page.get_by_role("img", name="GPU hours each day")).to_be_visible()


def test_a_failed_cluster_says_why_and_is_retried(site, page):
    profile, (bad, _) = site.pool(2)
    site[bad].faults.add("gpu")
    cluster, operation_id = site.create(profile, 1, init_script="echo first")
    site.finish(operation_id, "FAILED")
    page.goto(f"clusters/{cluster}")
    expect(page.locator(".notice.bad").first).to_contain_text(bad)
    picture(page, "failed")
    press(page, "Retry")
    expect(page.get_by_label("Init script")).to_have_value("echo first")
    press(page.get_by_role("dialog"), "Retry")
    expect(heading(page)).to_have_text("c Ready")


def test_metrics_are_drawn_with_their_gaps(site, page):
    page.goto(f"clusters/{site.ids['cluster_id']}/metrics")
    paths = page.get_by_role("img", name="GPU utilization").locator("path").all()
    assert [path.get_attribute("d").count("M") for path in paths] == [2, 2]


def test_each_nodes_draw_and_temperature_are_shown(site, page):
    page.goto(f"clusters/{site.ids['cluster_id']}/power")  # which is stopped
    expect(row(page, "gpu-2")).to_contain_text(re.compile(r"Off\s+18 W\s+22 °C"))
    picture(page, "power")


def test_logs_are_shown_for_a_time_and_stand_still_while_paused(site, page):
    def write(text, minutes_ago=0):
        LogLine.create(operation=site.ids["operation_id"], text=text, time=now() - timedelta(minutes=minutes_ago))

    log = page.get_by_role("log")
    write("of long ago", minutes_ago=200)
    write("of late")
    page.clock.install()
    page.goto(f"clusters/{site.ids['cluster_id']}/logs?contains=of+l")
    expect(log).to_contain_text("of long ago")
    page.get_by_label("Time").select_option(label="1 hour")
    press(page, "Search")
    expect(log).not_to_contain_text("of long ago")
    page.wait_for_load_state()

    fetched = []
    page.on("request", fetched.append)
    press(page, "Pause")
    write("of later still")
    page.clock.run_for(60_000)
    picture(page, "logs")
    assert "fetch" not in [request.resource_type for request in fetched]
    press(page, "Resume")
    expect(log).to_contain_text("of later still")

    page.get_by_label("Until (UTC)").fill(f"{now() - timedelta(minutes=190):%Y-%m-%dT%H:%M}")
    press(page, "Search")
    expect(log).to_contain_text("of long ago")
    expect(log).not_to_contain_text("of late")


def test_costs_are_shown_for_a_range_of_days_across_a_new_year(site, page):
    held = Allocation.get(holder=site.ids["cluster_id"])
    times = {"allocated_at": datetime(2024, 12, 30, tzinfo=UTC), "released_at": datetime(2025, 1, 3, tzinfo=UTC)}
    same = {name: getattr(held, name) for name in ("machine", "holder", "tenant", "profile")}
    Allocation.create(generation=-1, gpu_count=1, **same, **times)
    page.goto("costs")
    page.get_by_label("Or from").fill("2024-12-31")
    page.get_by_label("Up to and including").fill("2025-01-01")
    press(page, "Show")
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"Node hours\s*48\b"))
    expect(page.get_by_role("button", name="Close month")).to_have_count(0)
    picture(page, "costs-of-a-range")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    (line,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert float(line["node_hours"]) == 48
    page.expected.append(400)
    page.get_by_label("Up to and including").fill("2024-12-01")
    press(page, "Show")
    expect(page.get_by_role("main")).to_contain_text("last day must not be before the first")


def test_an_operator_takes_machines_in_and_promotes_an_image(site, page, tmp_path):
    page.goto("profiles")
    fill_in(page, "Add profile", {"name": "l40s", "image": "next", "gpu_count": 4})
    expect(row(page, "l40s")).to_be_visible()
    first, second = site.registration("l40s", rack="r1"), site.registration("l40s", rack="r1")
    page.goto("fleet")
    page.expected += [400, 409]
    typed = {name: value for name, value in first.items() if name != "ssh_port"}
    dialog = fill_in(page, "Register machine", typed | {"mac": "nonsense"}, "Register")
    expect(dialog.locator("output")).to_contain_text("Provisioning MAC: must be a MAC address")
    expect(dialog.locator("[name=mac]")).to_be_focused()
    picture(page, "register")
    dialog.locator("[name=mac]").fill(first["mac"])
    press(dialog, "Register")
    expect(heading(page)).to_have_text(f"{first['name']} Registered")
    fill_in(page, "Edit", {"rack": ""}, "Save")
    expect(page.get_by_text("rack r1")).to_be_hidden()
    assert site.api.get(f"/v1/machines/{first['name']}")["rack"] is None

    page.goto("fleet")
    (tmp_path / "rack.csv").write_text(";".join(second) + "\r\n" + ";".join(map(str, second.values())), "utf-8-sig")
    expect(dialog := fill_in(page, "Import", {"file": tmp_path / "rack.csv"}, "Preview")).to_contain_text("1 created")
    assert site.api.send("GET", f"/v1/machines/{second['name']}").status_code == 404
    press(dialog, "Import")
    expect(dialog).to_contain_text("Imported: 1 created")

    name = site.registered("l40s")
    page.goto(f"machines/{name}")
    fill_in(page, "Onboard", {"erase_disks": True})
    expect(heading(page)).to_have_text("Onboard Completed")
    site.pool(1, "l40s")
    page.goto("images")
    fill_in(page, "Build image", {"name": "next", "version": "1", "recipe.hooks.0": "true"}, "Build")
    page.get_by_role("link", name="next/1").click()
    press(page, "Promote to canary")
    expect(page.locator("#toast")).to_contain_text("no passing burn-in")
    fill_in(page, "Burn in")
    expect(page.locator(".badge").filter(has_text="Passed")).to_be_visible()
    press(page, "Promote to canary")
    fill_in(page, "Promote to stable")
    expect(heading(page)).to_have_text("next 1 Stable")
    picture(page, "burn-in")

    wait_until(lambda: site.states(name) == ["AVAILABLE"])
    page.goto(f"machines/{name}")
    fill_in(page, "Quarantine", {"reason": HOSTILE})
    expect(heading(page)).to_contain_text("Quarantine")
    page.goto("fleet")
    expect(row(page, name)).to_contain_text(HOSTILE)


def test_an_admin_lets_a_newcomer_in_who_signs_in_a_command_line(site, page):
    with visit(site.browser, site.api.url, "newcomer") as theirs:
        (user_id,) = re.findall(r"user id (\w+)", theirs.get_by_text("for a grant").text_content())
        picture(theirs, "no-grant")
        page.goto("tenants")
        fill_in(page, "Add tenant", {"name": "speech"})
        fill_in(page, "Set quota", {"nodes": 0}, "Save", within=row(page, "speech"))
        expect(row(page, "speech")).to_contain_text("0 of 0")
        page.goto("grants")
        fill_in(page, "Add grant", {"user_id": user_id, "scope": "Tenant org / speech"}, "Grant")
        expect(row(page, "newcomer")).to_contain_text("Tenant org/speech")
        page.goto("audit?action=add_grant")
        expect(row(page, "Holder: newcomer")).to_contain_text("Succeeded")

        begun = (nobody := Client(site.api.url, "")).post("/auth/device", {"name": "dcs on laptop"})
        theirs.goto(begun["verification_uri_complete"])
        picture(theirs, "approve")
        press(theirs, "Approve")
        expect(theirs.get_by_text("Go back to your terminal")).to_be_visible()
    token = nobody.post("/auth/device/token", {"device_code": begun["device_code"]})["token"]
    assert [(one["name"], one["quota"]) for one in Client(site.api.url, token).get("/v1/tenants")] == [
        ("speech", {"nodes": 0})
    ]


def test_one_quarantined_node_is_found_among_five_thousand(site, page):
    same = {"profile": Profile.get(), "state": "READY", "bmc_address": "", "bmc_username": "", "mac": ""}
    machines = [same | {"id": str(n), "name": f"n{n:04}", "rack": f"rack-{n // 40:03}"} for n in range(5000)]
    nodes = [{"machine": str(n), "state": "AVAILABLE" if n % 97 < 30 else "IN_CLUSTER"} for n in range(5000)]
    with db.atomic():
        for model, rows in ((Machine, machines), (Node, nodes)):
            for start in range(0, 5000, BATCH):
                model.insert_many(rows[start : start + BATCH]).execute()
        Node.get(machine="4321").change(state="QUARANTINE", reason="GPU 3 has fallen off the bus")
    page.goto("fleet")
    assert page.locator(".map p a").count() >= 5000
    assert page.get_by_role("row").count() == 51
    picture(page, "fleet-5000")
    page.get_by_role("link", name="Quarantine").click()
    expect(row(page, "n4321")).to_contain_text("fallen off the bus")
    page.locator(".map a[title^=n4321]").click()
    expect(heading(page)).to_have_text("n4321 Quarantine")


def test_a_bad_time_in_a_filter_gets_no_5xx(site, page):
    logs = f"clusters/{site.ids['cluster_id']}/logs"
    for value in ("-1", "9" * 30, "%00", "0001-01-01", "9999-12-31"):
        assert page.request.get(f"{logs}?minutes={value}").status == 200
        for target in (f"{logs}?until", "costs?first_day", "costs?last_day"):
            assert page.request.get(f"{target}={value}").status == 400

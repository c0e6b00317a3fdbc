"""The console's sessions and guards, and the device flow. tests/simulated has its journeys in a browser."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from flask import Flask

from dcsuite.console import costs, formats, mount
from dcsuite.core.database import now
from dcsuite.identity.models import DeviceCode
from dcsuite_lab.client import Client, browser
from support.console import PAGES, console_site
from support.world import person

FOR_TENANTS = "clusters volumes reservations templates mounts operations maintenance-windows events webhooks costs"
FOR_TENANTS += " profiles images tenants"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with console_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def signed_in(site, name):
    session, url = browser(), site.api.url
    begun = session.get(f"{url}/auth/login?next=/console/", allow_redirects=False)
    home = session.get(f"{begun.headers['Location']}&login_hint={name}")
    session.csrf = {"X-CSRF-Token": re.search(r'name="csrf" content="(.+)"', home.text)[1]}
    return session, f"{url}/console/"


def test_without_a_session_every_page_leads_to_the_sign_in_and_back(site):
    for page in site.pages:
        reply = browser().get(f"{site.api.url}/console/{page}")
        assert urlsplit(reply.url).path == "/console/sign-in"
        assert parse_qs(urlsplit(reply.url).query) == {"next": [f"/console/{page}"]}
    assert browser().get(f"{site.api.url}/console/v1/whoami").status_code == 401
    assert browser().get(site.api.url).url.startswith(f"{site.api.url}/console/sign-in")


def test_the_list_of_pages_is_whole(site):
    api = Flask(__name__)
    mount(api)
    console = api.wsgi_app.mounts["/console"]
    listed = {console.url_map.bind("").match(f"/{page.partition('?')[0]}")[0] for page in PAGES}
    others = {"static", "gateway.forward", "sessions.sign_in", "sessions.sign_out", "ports.sign_in"}
    others |= {"overview.log", "machine_history.support_bundle"}  # which are downloads
    assert console.view_functions.keys() - others == listed


@pytest.mark.parametrize("target", ["https://example.com/console/", "//example.com", "/console/\r\nSet-Cookie: a=b"])
def test_a_sign_in_leads_only_to_the_console(site, target):
    assert browser().get(f"{site.api.url}/auth/login", params={"next": target}).status_code == 400


def test_a_failed_sign_in_says_why_on_a_page(site):
    session = browser()
    session.get(f"{site.api.url}/auth/login?next=/console/", allow_redirects=False)
    assert "it was not begun in this browser" in session.get(f"{site.api.url}/auth/callback?state=other").text


def test_a_change_needs_the_csrf_token_of_this_session_and_the_api_takes_no_cookie(site):
    (mine, url), (other, _) = signed_in(site, "lab-admin"), signed_in(site, "lab-admin")
    for headers in ({}, other.csrf, {"X-CSRF-Token": "é"}):
        assert mine.post(f"{url}v1/orgs", json={"name": "forged"}, headers=headers).status_code == 403
        assert mine.post(f"{url}sign-out", headers=headers).status_code == 403
    assert mine.post(f"{site.api.url}/v1/orgs", json={"name": "forged"}, headers=mine.csrf).status_code == 401
    assert site.api.send("GET", "/v1/orgs/forged").status_code == 404
    assert mine.post(f"{url}v1/orgs", json={"name": "meant"}, headers=mine.csrf).status_code == 201
    assert site.api.get("/v1/audit?action=add_organization")[0]["actor"] == "lab-admin"


def test_signing_out_ends_a_copied_cookie_too(site):
    session, url = signed_in(site, "leaver")
    (cookie,) = session.cookies
    assert cookie.has_nonstandard_attr("HttpOnly")
    assert cookie.get_nonstandard_attr("SameSite") == "Lax"
    session.post(f"{url}sign-out", headers=session.csrf).raise_for_status()
    assert browser().get(f"{url}v1/whoami", cookies={cookie.name: cookie.value}).status_code == 401


@pytest.mark.parametrize(
    ("role", "sections", "changes"),
    [
        (None, "events", "ssh-keys tokens"),
        (
            "fleet_operator",
            "reservations operations maintenance-windows events webhooks "
            "fleet switches storage profiles images baselines",
            "ssh-keys tokens switches storage-backends machines profiles images maintenance-windows webhooks baselines",
        ),
        (
            "read_only",
            f"{FOR_TENANTS} people grants roles audit",
            None,
        ),
        (
            "tenant_user",
            FOR_TENANTS,
            "ssh-keys tokens clusters volumes stacks webhooks",
        ),
    ],
)
def test_a_role_is_offered_only_what_it_may_do(site, role, sections, changes):
    who = person(site, f"{role}", role, **({} if role == "fleet_operator" else {"tenant_id": site.tenant["id"]}))
    (session, url), offered = signed_in(site, f"{role}"), set()
    menu = re.search(r'(?s)<nav aria-label="Main">.*?</nav>', session.get(url).text)[0]
    assert re.findall(r'href="/console/([\w-]+)"', menu) == [*sections.split(), "account"]
    waiting, seen = [""], set()
    while waiting:  # every link that it is shown
        seen.add(page := waiting.pop())
        reply = session.get(url + page)
        assert reply.status_code == 200, page
        offered |= set(re.findall(r'data-api="\w+ /([\w-]+)', reply.text))
        waiting += set(re.findall(r'<a [^>]*href="/console/([^"?]*)"', reply.text)) - seen - set(waiting)
        assert role == "fleet_operator" or not [bmc for bmc in site.bmcs.values() if bmc.address in reply.text]
    assert offered - {"nodes"} == set((changes or "ssh-keys tokens").split())
    assert not site.api.get(f"/v1/audit?actor_id={who.id}&outcome=denied")
    assert {session.get(url + page).status_code for page in site.pages} <= {200, 403, 404}


def test_every_answer_has_the_strict_policy_and_bad_parameters_get_no_5xx(site):
    session, url = signed_in(site, "lab-admin")
    for page in [*site.pages, "nothing", "static/console.js", "v1/whoami"]:
        for value in ("-1", "9" * 30, "%00", "a%2Fb"):
            names = ("page", "hours", "month", "group_by", "job", "code", "state", "key", "endpoint", "_scheme")
            reply = session.get(f"{url}{page}?" + "&".join(f"{name}={value}" for name in names))
            assert reply.status_code < 500, (page, value)
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy


def test_without_a_domain_the_console_says_so_and_offers_to_forward(site):
    session, url = signed_in(site, "lab-admin")
    for tab in ("templates", "ports"):
        page = session.get(f"{url}clusters/{site.ids['cluster_id']}/{tab}").text
        assert "This site has no domain for published ports" in page
        assert (f"dcs cluster forward {site.ids['cluster_id']}" in page, ">Open<" in page) == (True, False)


def test_the_catalogue_is_searched_and_narrowed_to_a_category(site):
    session, url = signed_in(site, "lab-admin")

    def found(**wanted):
        return re.findall(r'href="/console/templates/(\w+)"', session.get(f"{url}templates", params=wanted).text)

    assert found(search="head NOTEBOOKS") == ["jupyterlab"]
    assert found(category="Schedulers", search="") == ["kubernetes", "ray", "slurm"]
    assert found(category="Schedulers", search="notebooks") == []


def test_a_device_gets_one_token_of_whoever_approves_it(site):
    nobody, someone = Client(site.api.url, ""), person(site, "someone")
    begun = nobody.post("/auth/device", {"name": "dcs on laptop"})
    ask = {"device_code": begun["device_code"]}
    assert nobody.send("POST", "/auth/device/token", ask).json()["error"] == "authorization_pending"
    someone.post(f"/v1/device-codes/{begun['user_code'].lower().replace('-', '')}/approve")
    assert site.api.send("POST", f"/v1/device-codes/{begun['user_code']}/approve").status_code == 404
    token = nobody.post("/auth/device/token", ask)["token"]
    assert Client(site.api.url, token).get("/v1/whoami")["user"]["id"] == someone.id
    assert nobody.send("POST", "/auth/device/token", ask).json()["error"] == "expired_token"
    assert [event["actor"] for event in site.api.get("/v1/audit?action=sign_device_in")] == ["someone"]


def test_a_device_gets_nothing_if_denied_too_late_or_through_a_service_account(site):
    nobody = Client(site.api.url, "")
    denied, late = nobody.post("/auth/device"), nobody.post("/auth/device")
    secret = site.api.post(f"/v1/service-accounts/{site.ids['account_id']}/tokens", {"name": "t"})["token"]
    assert Client(site.api.url, secret).send("POST", f"/v1/device-codes/{late['user_code']}/approve").status_code == 403
    site.api.post(f"/v1/device-codes/{denied['user_code']}/deny")
    site.api.post(f"/v1/device-codes/{late['user_code']}/approve")
    DeviceCode.get(user_code=late["user_code"]).change(created_at=now() - timedelta(minutes=11))
    answers = [nobody.send("POST", "/auth/device/token", {"device_code": one["device_code"]}) for one in (denied, late)]
    assert [answer.json()["error"] for answer in answers] == ["access_denied", "expired_token"]


def test_numbers_keep_their_digits_and_namesakes_their_own_bars():
    assert [formats.shown(value) for value in (12345678.0, 0.000012, 391.23456)] == ["12345678", "0.000012", "391.235"]
    rows = [
        {"organization": owner, "tenant": "team", "tenant_id": owner, "amount": amount, "currency": "USD"}
        for owner, amount in (("a", "1"), ("b", "2"))
    ]
    assert costs._dearest(rows, "tenant") == {"USD": {"b/team": 2, "a/team": 1}}

"""Every route in the OpenAPI document with every role, in and out of scope. What each may do is written here anew."""

import json
import re
from contextlib import ExitStack

import pytest

from dcsuite.api import create_app, guard
from dcsuite_lab.client import Client, browser
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import BODIES, person, populate

OPEN = r"GET /(healthz|readyz)|.* /auth/.*"
OWN = r".* /v1/(whoami|tokens|ssh-keys|device-codes|events).*"
CATALOGUE = r"GET /v1/(profiles|images)(?!.*(burnin|capacity)).*"
TOLD = r"GET /v1/(problems|reservations|maintenance-windows|webhooks).*"
USE = rf".* /v1/(clusters|volumes|inventory|operations|checks|stacks|webhooks).*|{TOLD}"
USE += r"|GET /v1/(mounts|tenants|billing/.*|obs/(metrics|logs|usage)|orgs(?!.*provider).*)"
SCRAPE = r"GET /(metrics|v1/obs/targets)"
FLEET = rf".* /v1/(profiles|images|inventory|machines|nodes|switches|racks|sweep|pause|operations|checks).*|{SCRAPE}"
FLEET += rf"|.* /v1/(storage-backends|baselines|maintenance-windows|webhooks).*|{TOLD}"
RUN_AN_ORGANIZATION = r".* /v1/(grants|users|service-accounts|audit|billing|roles|orgs(?!.*quota)).*"
READING = r"GET (?!.*/init-script)"  # which may hold secrets
SEE_A_TENANT = rf"(?={READING})({CATALOGUE}|{USE}|{RUN_AN_ORGANIZATION})"
WORK_ON_A_CLUSTER = rf"(?={READING})GET /v1/(clusters|volumes|inventory|operations|checks|mounts|obs/(?!targets)).*"
WORK_ON_A_CLUSTER += rf"|.*/jobs.*|.*/sign-in|GET /v1/tenants|{TOLD}"
ROLES = {
    "installation_admin": ".*",
    "fleet_operator": FLEET,
    "monitoring": SCRAPE,
    "organization_admin": f"{CATALOGUE}|{USE}|{RUN_AN_ORGANIZATION}",
    "tenant_user": f"{CATALOGUE}|{USE}",
    "cluster_user": f"{CATALOGUE}|{WORK_ON_A_CLUSTER}",
    "read_only": SEE_A_TENANT,
    None: "nothing",
}
# What takes the permission for the whole installation, for a whole organization, or is about the tenant's things.
WHOLE_INSTALLATION = r"(POST|PATCH|DELETE) /v1/(billing|roles).*|POST /v1/orgs|PUT /v1/orgs/{org_id}/state"
WHOLE_ORGANIZATION = r".* /v1/(orgs/{org_id}/provider|service-accounts/{account_id}.*)"
ORGANIZATIONS = r".*{org_id}.*|POST /v1/service-accounts"
TENANTS = r".*{(cluster|operation|run|tenant|grant|account|mount|volume|webhook|window|reservation)_id}.*"
TENANTS += r"|POST /v1/(clusters|volumes|grants|webhooks)|GET /v1/obs/(metrics|logs)"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with ExitStack() as stack:
        # A fast host walks the routes faster than either limit allows. The limits have tests of their own.
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(guard, "REFUSALS_PER_MINUTE", 10**6)
        directory = tmp_path_factory.mktemp("site")
        opened = stack.enter_context(simulated_site(directory, certificates, requests_per_minute=10**6))
        replace_playbooks(opened, patch)
        opened.ids = populate(opened)
        rival = opened.api.post("/v1/orgs", {"name": "rival"})["id"]
        opened.scopes = {
            "installation": {},
            "organization": {"organization_id": "org"},
            "tenant": {"tenant_id": opened.tenant["id"]},
            "sibling tenant": {"tenant_id": opened.api.post("/v1/orgs/org/tenants", {"name": "sibling"})["id"]},
            "rival organization": {"organization_id": rival},
            "rival tenant": {"tenant_id": opened.api.post("/v1/orgs/rival/tenants", {"name": "theirs"})["id"]},
        }
        yield opened


def routes(site):
    paths = browser().get(f"{site.api.url}/openapi.json").json()["paths"]
    return [f"{method.upper()} {path}" for path, item in paths.items() for method in item if method != "parameters"]


def ask(site, client, route):
    method, path = route.split()
    names = {"name": "gpu" if "profiles" in path else "base" if "images" in path else "monitoring", "key_id": "x"}
    if "/ports" in path:
        names["name"] = site.ids["stack"]
    bodies = BODIES | {
        "grants": {"role": "read_only", "group": "g", "tenant_id": site.tenant["id"]},
        "webhooks": BODIES["webhooks"] | {"tenant_id": site.tenant["id"]},
        "{organization_rate_id}": {"ends_at": None},
        "service-accounts": {"name": "new", "organization_id": "org"},
    }
    query = f"?cluster_id={site.ids['cluster_id']}" * path.endswith(("obs/metrics", "obs/logs"))
    query += "&query=slurm_jobs" * path.endswith("obs/metrics")
    if path.endswith("}/volumes"):
        bodies["volumes"] = {"volume": "secret-volume", "path": "/data"}
    body = bodies.get(path.rpartition("/")[2], {}) if method in ("POST", "PUT", "PATCH") else None
    return client.send(method, path.format(**site.ids, **names, user_code="x") + query, body)


def expected(route, role, scope):
    """403, 404, or None for a request that gets through."""

    def matches(*patterns):
        return any(re.fullmatch(pattern, route) for pattern in patterns)

    if not matches(f"{READING}.*" if (role, scope) == ("read_only", "installation") else ROLES[role]):
        return 403
    if role == "fleet_operator":
        if route == "POST /v1/webhooks":  # for a tenant
            return 403
        return 404 if matches(".*{(operation|webhook)_id}.*") else None  # they are a tenant's
    if scope == "installation":
        return None
    if scope.startswith("rival") and matches(ORGANIZATIONS, TENANTS):
        return 404
    if scope == "sibling tenant" and matches(TENANTS):
        return 404
    if "tenant" in scope and matches(WHOLE_ORGANIZATION):
        return 404 if "{account_id}" in route else 403
    return 403 if matches(WHOLE_INSTALLATION) else None


@pytest.mark.parametrize(
    ("role", "scope"),
    [
        *((role, "installation") for role in ("installation_admin", "fleet_operator", "monitoring", "read_only", None)),
        *(("organization_admin", scope) for scope in ("organization", "rival organization")),
        *((role, scope) for role in ("tenant_user", "read_only") for scope in ("organization", "tenant")),
        *((role, scope) for role in ("tenant_user", "read_only") for scope in ("sibling tenant", "rival tenant")),
        *(("cluster_user", scope) for scope in ("tenant", "sibling tenant")),
    ],
)
def test_each_role_gets_just_its_routes_and_sees_just_its_own(site, role, scope):
    client, wrong = person(site, f"{role} {scope}", role, **site.scopes[scope]), {}
    records, _, _ = before = site.snapshot()
    hidden = [bmc.address for bmc in site.bmcs.values()] if scope != "installation" or not role else []
    if scope.startswith(("sibling", "rival")):
        hidden += ["secret-", *(site.ids[f"{kind}_id"] for kind in ("cluster", "tenant", "operation", "run", "grant"))]
    walked = [route for route in routes(site) if not re.fullmatch(f"{OPEN}|{OWN}", route)]
    for route in walked:
        reply, refusal = ask(site, client, route), expected(route, role, scope)
        # These three do not exist, so who gets through is told so.
        is_absent = reply.status_code == 404 and re.search("sweep|exchange-rates/|{job_id}", route) and not refusal
        if (reply.status_code if reply.status_code in (401, 403, 404) and not is_absent else None) != refusal:
            wrong[route] = reply.status_code, reply.text
        assert reply.status_code < 500, route
        said = reply.text if reply.ok else ""
        if route == "GET /v1/audit" and reply.ok:  # which shows the caller's own attempts
            said = json.dumps([event for event in reply.json() if event["actor_id"] != client.id])
        assert not [trace for trace in hidden if trace in said], route
        if reply.ok and not route.startswith("GET"):
            site.restore(before)
    records.close()
    assert len(walked) > 170
    assert not wrong


def test_every_route_but_the_open_ones_needs_a_token(site):
    for route in [*(route for route in routes(site) if not re.fullmatch(OPEN, route)), "GET /no-such-route"]:
        assert {ask(site, Client(site.api.url, token), route).status_code for token in ("", "dcs_guess")} == {401}, (
            route
        )


def test_a_route_that_declares_no_permission_is_closed(site):
    app = create_app()
    app.add_url_rule("/forgotten", view_func=lambda: "open")
    assert app.test_client().get("/forgotten", headers={"Authorization": f"Bearer {site.api.token}"}).status_code == 403


def test_a_suspended_organization_can_change_only_what_gives_back_or_is_a_persons_own(site):
    client = person(site, "debtor", "organization_admin", organization_id="org")
    active = site.snapshot()
    site.api.put("/v1/orgs/org/state", {"state": "SUSPENDED"})
    changing = [route for route in routes(site) if not re.fullmatch(f"(GET|DELETE) .*|{OPEN}|{OWN}", route)]
    replies = {route: ask(site, client, route) for route in changing}
    site.restore(active)
    is_refused = {route: reply.status_code == 403 or '"suspended"' in reply.text for route, reply in replies.items()}
    assert {route for route in changing if not is_refused[route]} == {
        "PATCH /v1/clusters/{cluster_id}",
        "POST /v1/clusters/{cluster_id}/resize",
        "PUT /v1/clusters/{cluster_id}/ssh-keys",
        "PUT /v1/orgs/{org_id}/tenants/{tenant_id}/state",
        "POST /v1/stacks",
        "PATCH /v1/stacks/{name}",
    }

"""Granting, service accounts, quotas, audit, keys and limits."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.fernet import Fernet, InvalidToken

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.api import create_app, guard
from dcsuite.clusters.changing import ssh_keys
from dcsuite.clusters.models import Cluster
from dcsuite.core import secrets
from dcsuite.core import site as core_site
from dcsuite.fleet.models import Machine
from dcsuite.operations.redaction import without_bmc_address
from dcsuite_lab.client import Client
from support.simulated import simulated_site
from support.site import PASSWORD
from support.stand_in import replace_playbooks
from support.world import person


@pytest.fixture
def site(request, tmp_path, certificates, monkeypatch):
    with simulated_site(tmp_path, certificates, **getattr(request, "param", {})) as opened:
        replace_playbooks(opened, monkeypatch)
        opened.team = {"tenant_id": opened.tenant["id"]}
        yield opened


def test_nobody_grants_takes_or_borrows_more_than_they_hold(site):
    site.api.post("/v1/roles", {"name": "gatekeeper", "permissions": ["grant:write", "tenancy:read"]})
    keeper, boss = (
        person(site, "keeper", "gatekeeper", organization_id="org"),
        person(site, "boss", "organization_admin", organization_id="org"),
    )

    def granting(client, role, **scope):
        return client.send("POST", "/v1/grants", {"user_id": client.id, "role": role} | scope).status_code

    assert [granting(keeper, role, **site.team) for role in ("gatekeeper", "tenant_user", "read_only")] == [
        201,
        403,
        403,
    ]
    assert [granting(boss, role) for role in ("installation_admin", "fleet_operator", "read_only")] == [403] * 3
    assert [granting(boss, "read_only", tenant_id=given) for given in ("", site.tenant["id"])] == [400, 201]
    assert keeper.send("DELETE", f"/v1/grants/{boss.grant}").status_code == 403

    account = boss.post("/v1/service-accounts", {"name": "awx", "organization_id": "org"})["id"]
    grant = boss.post("/v1/grants", {"user_id": account, "role": "tenant_user"} | site.team)
    assert keeper.send("POST", f"/v1/service-accounts/{account}/tokens", {"name": "t"}).status_code == 403
    assert site.refusal("POST", "/v1/grants", {"user_id": account, "role": "fleet_operator"}).startswith("user_id: ")
    robot = Client(site.api.url, boss.post(f"/v1/service-accounts/{account}/tokens", {"name": "t"})["token"])
    assert (robot.get("/v1/clusters"), robot.send("POST", "/v1/tokens", {"name": "for ever"}).status_code) == ([], 403)
    boss.delete(f"/v1/grants/{grant['id']}")
    grant = boss.post("/v1/grants", {"user_id": account, "role": "organization_admin", "organization_id": "org"})
    assert robot.send("POST", f"/v1/service-accounts/{account}/tokens", {"name": "t"}).status_code == 403
    boss.delete(f"/v1/grants/{grant['id']}")
    assert "ask boss for a grant" in robot.send("GET", "/v1/clusters").json()["error"]
    boss.delete(f"/v1/service-accounts/{account}")
    assert (robot.send("GET", "/v1/whoami").status_code, boss.get("/v1/service-accounts")) == (401, [])


def test_saved_keys_leave_with_their_owner_and_a_stranger_cannot_take_one_out(site):
    profile, _ = site.pool(2)
    leaving, staying, loose = (keys.public_half(keys.new_ssh_key()) for _ in range(3))
    leaver, stayer = (person(site, name, "tenant_user", **site.team) for name in ("leaver", "stayer"))
    saved = leaver.post("/v1/ssh-keys", {"public_key": f"{leaving} laptop"})
    stayer.post("/v1/ssh-keys", {"public_key": staying})
    person(site, "stranger").post("/v1/ssh-keys", {"public_key": loose})
    ready = site.cluster(profile, 1, ssh_keys=[leaving, staying, loose])
    forming, operation_id = site.create(profile, 1, ssh_keys=[leaving])
    site.run_until(operation_id, "Check the cluster")
    leaver.delete(f"/v1/ssh-keys/{saved['id']}")
    ssh_keys.follow_access()
    assert len(site.api.get(ready)["ssh_keys"]) == 3

    site.api.delete(f"/v1/grants/{leaver.grant}")
    site.settle()
    for path, left in ((ready, [staying, loose]), (f"/v1/clusters/{forming}", [])):
        cluster, latest = site.api.get(path), site.api.get(f"{path}/operations")[0]
        assert (cluster["ssh_keys"], cluster["head"]["ssh_keys_confirmed"]) == (left, True)
        assert (latest["kind"], latest["status"]) == ("replace_ssh_keys", "COMPLETED")


def test_racing_requests_cannot_exceed_a_quota(site):
    profile, _ = site.pool(6)
    site.api.put("/v1/orgs/org/tenants/team/quota", {"gpus": 12, "nodes": None})
    request = {"name": "c", "profile": profile, "node_count": 1}
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda _: site.api.send("POST", "/v1/clusters", request), range(10)))
    assert sorted(reply.status_code for reply in replies) == [202] * 3 + [409] * 7
    assert site.refusal("POST", "/v1/clusters", request, 409) == (
        "over quota: the tenant team may have 12 gpus, has 12, and this needs 4 more"
    )
    assert site.api.get("/v1/whoami")["quota"][0]["usage"] == {"nodes": 3, "gpus": 12, "clusters": 3, "storage_gib": 0}
    site.settle()

    first, second, third = (f"/v1/clusters/{cluster.id}" for cluster in Cluster.select())
    site.do(third, method="DELETE")
    growing = site.start(f"{first}/resize", {"node_count": 2})
    assert "over quota" in site.refusal("POST", f"{second}/resize", {"node_count": 2}, 409)
    site.start(f"/v1/operations/{growing}/cancel")
    site.settle()
    site.do(f"{second}/resize", {"node_count": 2})
    site.api.put("/v1/orgs/org/tenants/team/quota", {"nodes": 0})
    site.do(f"{second}/resize", {"node_count": 1})


def test_a_retry_claims_anew_and_a_new_tenant_does_not_escape_its_organizations_quota(site):
    profile = site.profile()
    site.api.put("/v1/orgs/org/quota", {"clusters": 1})
    failed, operation_id = site.create(profile, 1)
    site.finish(operation_id, "FAILED")
    site.api.post("/v1/orgs/org/tenants", {"name": "second"})
    site.create(profile, 1, tenant="second")
    assert "the organization org may have 1 clusters" in site.refusal(
        "POST", f"/v1/clusters/{failed}/retry", status=409
    )


def test_changes_and_refusals_are_audited_without_secrets(site):
    profile, user = site.profile(), person(site, "user", "tenant_user", **site.team)
    site.machine(profile)
    site.api.post("/v1/orgs/org/tenants", {"name": "other"})
    theirs, _ = site.create(profile, 1, tenant="other")
    request = {"name": "c", "profile": profile, "node_count": 1, "init_script": "hush-hush"}
    user.post("/v1/clusters?dry_run=true", request)
    replies = [
        user.send("POST", "/v1/clusters", request, headers={"X-Request-Id": "my-own-request"}),
        user.send("GET", "/v1/clusters"),
        user.send("GET", "/v1/clusters/no-such-one"),
        user.send("GET", f"/v1/clusters/{theirs}"),
        user.send("GET", "/v1/machines"),
        user.send("POST", "/v1/clusters", {}),
        Client(site.api.url, "guess").send("DELETE", f"/v1/clusters/{theirs}"),
    ]
    events = [site.api.get(f"/v1/audit?request_id={reply.headers['X-Request-Id']}") for reply in replies]
    assert [[(one["actor"], one["action"], one["target"], one["outcome"]) for one in own] for own in events] == [
        [("user", "create_cluster", "/v1/clusters", "succeeded")],
        [],
        [],
        [("user", "get_cluster", f"/v1/clusters/{theirs}", "denied")],
        [("user", "list_machines", "/v1/machines", "denied")],
        [("user", "create_cluster", "/v1/clusters", "failed")],
        [("anonymous", "delete_cluster", f"/v1/clusters/{theirs}", "denied")],
    ]
    assert events[4][0]["organization_id"] == site.tenant["organization_id"]
    (created,) = events[0]
    assert (created["request_id"], created["tenant_id"]) == ("my-own-request", site.tenant["id"])
    assert created["details"]["cluster_id"] == replies[0].json()["cluster"]["id"]
    assert [one["action"] for one in site.api.get(f"/v1/audit?actor_id={user.id}&outcome=succeeded")] == [
        "create_cluster",
        "sign_in",
    ]
    everything = site.api.send("GET", "/v1/audit?per_page=1000").text
    assert not [secret for secret in ("hush-hush", "-'secret", user.token) if secret in everything]


def test_the_key_is_rotated_while_the_site_runs(site, monkeypatch):
    machine, old = Machine.get(name=site.machine(site.profile())), core_site.key_file().read_text()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # the first try is cut short
        patch.setattr(core_site, "digest", lambda _: 1 / 0)
        secrets.rotate_key()
    assert secrets.get(machine.id, "bmc_password") == PASSWORD

    rotation = subprocess.Popen([sys.executable, "-m", "dcsuite", "rotate-key", "--config", site.control_plane.config])
    written = 0
    while rotation.poll() is None:
        secrets.put("test", str(written := written + 1), "value")
        assert secrets.get(machine.id, "bmc_password") == PASSWORD
    (new,) = core_site.key_file().read_text().split()
    assert (rotation.returncode, secrets.Secret.select().count() > written) == (0, True)
    for secret in secrets.Secret.select():
        Fernet(new).decrypt(secret.ciphertext)
    with pytest.raises(InvalidToken):
        Fernet(old).decrypt(secret.ciphertext)
    core_site.open_site(core_site.settings)


@pytest.mark.parametrize("site", [{"requests_per_minute": 60}], indirect=True)
def test_one_callers_flood_is_refused_and_holds_up_no_other(site):
    flooder = site.control_plane.client("flooder")
    refused = next(reply for _ in range(5000) if not (reply := flooder.send("GET", "/v1/whoami")).ok)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert site.api.get("/v1/clusters") == []


def test_guessing_tokens_is_slowed_down_and_holds_up_nobody_who_has_one(site, monkeypatch):
    monkeypatch.setattr(guard, "REFUSALS_PER_MINUTE", 1)
    client = create_app().test_client()

    def status_with(token):
        return client.get("/v1/whoami", headers={"Authorization": f"Bearer {token}"}).status_code

    assert [status_with(token) for token in ("dcs_guess", "dcs_guess", site.api.token)] == [401, 429, 200]


def test_a_tenant_is_not_told_the_address_of_a_bmc_that_fails(site):
    profile, (name,) = site.pool(1)
    site.bmcs[name].stop()
    cluster, operation_id = site.create(profile, 1)
    assert site.finish(operation_id, "FAILED")["reason"].startswith(f"{name}: BMC cannot be reached")
    for path in (f"clusters/{cluster}", f"operations/{operation_id}", f"operations/{operation_id}/log"):
        assert site.bmcs[name].address not in site.api.send("GET", f"/v1/{path}").text


@pytest.mark.parametrize(
    ("address", "text"),
    [
        ("https://bmc-7.example.com", "BMC https://bmc-7.example.com: not valid for 'BMC-7.example.com'."),
        ("https://[2001:db8::7]:8443", "BMC https://[2001:db8::7]:8443 refused; host 2001:db8::7 is down"),
        ("ipmi://192.0.2.7", "BMC ipmi://192.0.2.7 points to another server (192.0.2.77), which is not followed"),
    ],
)
def test_no_spelling_of_a_bmcs_address_is_left(address, text):
    assert "7" not in without_bmc_address(text, address)

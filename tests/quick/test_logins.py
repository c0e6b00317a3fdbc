"""Who gets an account on a cluster, and how a change reaches its nodes."""

import json

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.keys import new_ssh_key, public_half
from dcsuite.clusters.jobs import head_node
from dcsuite.clusters.logins import updating
from dcsuite.clusters.logins.updating import follow_people
from dcsuite.core.errors import DcsError
from dcsuite.identity.access import Caller
from dcsuite.identity.accounts import accounts_of
from dcsuite.identity.models import Role, User
from dcsuite.operations.models import Operation
from dcsuite.operations.playbooks import play
from support.simulated import simulated_site
from support.stand_in import replace_playbooks
from support.world import person

KEY = public_half(new_ssh_key())


@pytest.fixture(scope="module")
def formed(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        _, site.names = site.pool(4, site.profile(name="gpu"))
        site.ada = person(site, "ada", "tenant_user", tenant_id=site.tenant["id"])
        site.path = site.cluster("gpu", 2, logins=True)
        yield site, site.snapshot()


@pytest.fixture
def site(formed):
    formed[0].restore(formed[1])
    return formed[0]


def on_node(site, index=0):
    return {one["name"]: one for one in json.loads(site[site.names[index]].files["people"])}


def follow(site):
    follow_people()
    site.settle()


def test_those_who_may_use_it_get_an_account_and_sudo_only_by_permission(site):
    team, other = site.tenant["id"], site.api.post("/v1/orgs/org/tenants", {"name": "other"})["id"]
    roles = {"user": "cluster_user", "lead": "tenant_admin", "reader": "read_only"}
    for name, role in roles.items():
        person(site, name, role, tenant_id=team)
    person(site, "owner", "organization_admin", organization_id="org")
    person(site, "stranger", "tenant_admin", tenant_id=other)
    follow(site)
    has_sudo = {"lab-admin": True, "ada": False, "user": False, "lead": True, "owner": True}
    assert {name: one["has_sudo"] for name, one in on_node(site, 1).items()} == has_sudo
    assert {one["login"]: one["has_sudo"] for one in site.api.get(f"{site.path}/logins")} == has_sudo


def test_a_uid_is_the_same_on_every_cluster_and_is_never_given_to_another(site):
    site.cluster("gpu", 1, logins=True)
    uid = on_node(site)["ada"]["uid"]
    assert on_node(site, 2)["ada"]["uid"] == uid == 70001
    site.api.delete(f"/v1/grants/{site.ada.grant}")
    person(site, "Ada", "tenant_user", tenant_id=site.tenant["id"])
    follow(site)
    assert ("ada" in on_node(site), on_node(site)["ada2"]["uid"]) == (False, uid + 1)


@pytest.mark.parametrize(
    ("email", "display_name", "login"),
    [
        ("Grace.Hopper@example.com", "x", "grace-hopper"),
        (None, "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS} O'Neill", "zoe-o-neill"),
        (None, "\N{CJK UNIFIED IDEOGRAPH-674E}", "user"),
        ("root@example.com", None, "root2"),
        ("cluster@example.com", None, "cluster2"),
        ("1234@example.com", None, "user-1234"),
        ("dcs-admins@example.com", None, "user-dcs-admins"),
        (None, "$(id) {{ 7*7 }}" + "x" * 50, "id-7-7-" + "x" * 17),
    ],
)
def test_a_login_is_a_plain_name_that_no_system_account_has(site, email, display_name, login):
    user = User.create(issuer="i", subject="s", email=email, display_name=display_name)
    assert accounts_of([user])[user.id].name == login


def test_a_key_comes_and_goes_while_another_operation_has_the_cluster(site):
    growing = site.start(f"{site.path}/resize", {"node_count": 3})
    key_id = site.ada.post("/v1/ssh-keys", {"public_key": KEY})["id"]
    for wanted in ([KEY], []):
        follow_people()
        follow_people()
        (update,) = set(site.runnable()) - {growing}
        site.step(update)
        site.step(update)
        assert on_node(site, 1)["ada"]["ssh_keys"] == wanted
        site.ada.send("DELETE", f"/v1/ssh-keys/{key_id}")
    assert Operation.filter(kind="update_logins").count() == 1


def test_a_person_whose_arrival_had_failed_half_way_is_withdrawn_too(site, monkeypatch):
    def play_and_lose_the_answer(*arguments, **options):
        play(*arguments, **options)
        raise DcsError("the answer is lost")

    visitor = person(site, "visitor", "cluster_user", tenant_id=site.tenant["id"])
    with monkeypatch.context() as patch:
        patch.setattr(updating, "play", play_and_lose_the_answer)
        follow(site)
    assert "visitor" in on_node(site)
    site.api.delete(f"/v1/grants/{visitor.grant}")
    follow(site)
    assert "visitor" not in on_node(site)


def test_a_node_that_was_off_loses_a_person_at_its_start(site):
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "stop"})
    site.api.delete(f"/v1/grants/{site.ada.grant}")
    follow(site)
    assert ("ada" in on_node(site, 0), "ada" in on_node(site, 1)) == (False, True)
    by_hand = {"machines": [site.names[1]], "action": "start"}
    assert "start it through that cluster" in site.refusal("POST", "/v1/machines/power", by_hand, 409)
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "start"})
    assert "ada" not in on_node(site, 1)


def test_jobs_run_as_their_caller_and_never_as_the_shared_user_for_one_who_only_logs_in(site, monkeypatch):
    ran_as = []

    def run(cluster, script, stdin="", user=None):
        ran_as.append(user)
        return 0, "job 7\n"

    monkeypatch.setattr(head_node, "run", run)
    user = person(site, "user", "cluster_user", tenant_id=site.tenant["id"])
    shared = site.cluster("gpu", 1)
    for client, path in ((user, site.path), (site.ada, site.path), (site.ada, shared)):
        client.post(f"{path}/jobs", {"script": "id"})
    assert ran_as == ["user", "ada", None]
    assert user.send("POST", f"{shared}/jobs", {"script": "id"}).status_code == 403
    assert user.send("PUT", f"{site.path}/ssh-keys", {"ssh_keys": [KEY]}).status_code == 403


def test_everyones_rights_are_those_of_each(site):
    person(site, "lead", "tenant_admin", tenant_id=site.tenant["id"])
    site.api.post("/v1/grants", {"group": "team", "role": "cluster_user", "tenant_id": site.tenant["id"]})
    User.update(groups=["team"]).execute()

    def rights(caller):
        return sorted((grant.role, grant.scope, sorted(permissions)) for grant, permissions in caller.held)

    assert all(rights(caller) == rights(Caller.of(caller.user)) for caller in Caller.of_everyone())


def test_a_sites_own_role_keeps_its_meaning_when_one_of_its_name_is_built_in(site):
    Role.create(name="tenant_admin", permissions=["audit:read"])
    (role,) = [role for role in site.api.get("/v1/roles") if role["name"] == "tenant_admin"]
    assert (role["permissions"], role["built_in"]) == (["audit:read"], False)


@pytest.mark.parametrize("has_logins", [True, False])
def test_a_withdrawn_key_leaves_the_shared_user_where_there_are_logins(site, has_logins):
    saved = site.ada.post("/v1/ssh-keys", {"public_key": KEY})
    nobodys = public_half(new_ssh_key())
    path = site.cluster("gpu", 1, logins=has_logins, ssh_keys=[KEY, nobodys])
    site.ada.delete(f"/v1/ssh-keys/{saved['id']}")
    site.settle()
    assert site.api.get(path)["ssh_keys"] == ([nobodys] if has_logins else [KEY, nobodys])

"""A request that is repeated, or made from a stale view, does what its sender meant or is refused."""

import pexpect
import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.clusters.jobs import head_node
from dcsuite.clusters.models import Cluster
from dcsuite.core.errors import Unavailable
from dcsuite.fleet import registry
from dcsuite.fleet.models import Machine
from support.busy_site import busy_site
from support.cli import Dcs
from support.lost_replies import losing_first_replies
from support.world import person


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        opened.profile_name, _ = opened.pool(8)
        opened.path = opened.cluster(opened.profile_name, 2, name="shared")
        yield opened


@pytest.fixture
def dcs(site, tmp_path):
    return Dcs(site, tmp_path)


def test_a_change_from_an_old_version_is_refused_and_changes_nothing(site):
    path = site.cluster(site.profile_name, 1)
    seen = {"If-Match": f'"{site.api.get(path)["version"]}"'}
    grown = site.api.send("POST", f"{path}/resize", {"node_count": 3}, headers=seen | {"Idempotency-Key": "grow"})
    site.finish(grown.json()["operation_id"])
    for method, part, body in (
        ("POST", "/resize", {"node_count": 2}),
        ("DELETE", "", None),
        ("PATCH", "", {"name": "x"}),
    ):
        reply = site.api.send(method, path + part, body, headers=seen)
        assert (reply.status_code, reply.json()["code"]) == (412, "stale")
    repeated = site.api.send("POST", f"{path}/resize", {"node_count": 3}, headers=seen | {"Idempotency-Key": "grow"})
    assert (repeated.json(), site.api.get(path)["held_node_count"]) == (grown.json(), 3)
    assert site.api.send("POST", f"{path}/check", headers=seen).json()["error"].startswith("If-Match: ")
    site.do(path, method="DELETE")


def test_machines_profiles_and_quotas_have_versions_too(site):
    things = [
        (f"/v1/machines/{site.machine(site.profile())}", "PATCH", "", {"rack": "a"}),
        (f"/v1/profiles/{site.profile()}", "PATCH", "", {"staging": True}),
        ("/v1/orgs/org/tenants/team", "PUT", "/quota", {"nodes": 900}),
    ]
    for path, method, part, body in things:
        seen = {"If-Match": site.api.get(path)["version"]}
        assert [site.api.send(method, path + part, body, headers=seen).status_code for _ in range(2)] == [200, 412]


def test_an_import_is_checked_again_if_a_machine_was_changed_meanwhile(site, monkeypatch):
    other = site.machine(site.profile())
    plan_import = registry._plan_import

    def overtaken(*arguments):
        planned = plan_import(*arguments)
        Machine.update(mac="52:54:00:77:00:01").where(Machine.name == other).execute()
        return planned

    monkeypatch.setattr(registry, "_plan_import", overtaken)
    row = "name,bmc,user,password,mac\nlate,127.0.0.1:1,u,p,52:54:00:77:00:01"
    assert f"the machine {other} has that already" in site.api.send("POST", "/v1/machines/import", data=row).text
    assert not Machine.get_or_none(name="late")


def test_a_promotion_that_names_its_target_goes_no_further(site, dcs):
    site.image("base", "2", "BUILT")
    site.do("/v1/images/base/2/burnin", {"profile": site.profile_name})
    for profile in site.api.get("/v1/profiles"):
        if profile["name"] != site.profile_name:
            site.api.patch(f"/v1/profiles/{profile['name']}", {"image": "another"})
    assert "its next step is CANARY" in site.refusal("POST", "/v1/images/base/2/promote", {"to": "STABLE"}, 409)
    assert [dcs.json("image promote base/2 --to canary")["state"] for _ in range(2)] == ["CANARY"] * 2
    assert "only STABLE" in site.api.get("/v1/images/base/1")["deprecation_warning"]


@pytest.fixture
def submit(site, monkeypatch):
    """Submit with a key, to a head node that does this. Return the status, and how often sbatch has been run."""
    runs = []

    def submit(key, answer):
        def run(cluster, script, stdin="", user=None):
            runs.append(script)
            if isinstance(answer, Exception):
                raise answer
            return answer

        monkeypatch.setattr(head_node, "run", run)
        reply = site.api.send("POST", f"{site.path}/jobs", {"script": "id"}, headers={"Idempotency-Key": key})
        return reply.status_code, len(runs), reply.json().get("id") or reply.json()["error"]

    return submit


def test_a_job_is_submitted_once_for_a_key(submit):
    assert [submit("once", (0, f"job {number}\n")) for number in (7, 8)] == [(201, 1, "7")] * 2


@pytest.mark.parametrize(
    "lost", [head_node.NoAnswer("it hangs"), (1, "sbatch: Socket timed out on send/recv operation")]
)
def test_a_submission_without_an_answer_says_so_and_is_not_repeated(submit, lost):
    outcomes = [submit(str(lost), lost), submit(str(lost), (0, "job 9\n"))]
    assert [(status, runs) for status, runs, _ in outcomes] == [(503, 1), (409, 1)]
    assert all("may have been made" in text for _, _, text in outcomes)


def test_a_submission_that_never_arrived_can_be_repeated(submit):
    assert submit("again", Unavailable("no connection")) == (503, 1, "no connection. No job was made")
    assert submit("again", (0, "job 10\n")) == (201, 2, "10")


def test_the_command_line_makes_one_cluster_although_a_reply_is_lost(site, dcs):
    with losing_first_replies(site) as (url, posts):
        dcs(f"cluster create once --profile {site.profile_name} -n 1", DCS_URL=url)
    assert (len(posts), Cluster.select().where(Cluster.name == "once").count()) == (2, 1)


def test_a_person_is_told_whose_keys_would_go_and_a_script_is_not_asked(site, dcs, tmp_path):
    theirs, mine = (keys.public_half(keys.new_ssh_key()).strip() for _ in range(2))
    person(site, "colleague", "tenant_user", tenant_id=site.tenant["id"]).post("/v1/ssh-keys", {"public_key": theirs})
    site.do(f"{site.path}/ssh-keys", {"ssh_keys": [theirs]}, "PUT")
    (tmp_path / "mine.pub").write_text(mine)
    line = f"cluster set-keys shared {tmp_path}/mine.pub"
    assert "(saved by colleague)" in dcs(f"{line} --dry-run").stdout
    for command, warning in ((line, "saved by colleague"), ("cluster reboot shared", "end at once")):
        terminal = dcs.terminal(command)
        terminal.expect_exact(warning)
        terminal.expect_exact("Go on?")
        terminal.sendline("n")
        terminal.expect(pexpect.EOF)
    assert site.api.get(site.path)["ssh_keys"] == [theirs]
    dcs(line)
    assert site.api.get(site.path)["ssh_keys"] == [mine]

"""Whatever happens to an apply, the provider neither loses a cluster nor makes a second one."""

import os
import signal
import stat
import tempfile
from pathlib import Path

import pytest

from dcsuite.clusters.models import Cluster
from dcsuite_lab.ports import free_port
from support.every_step import KEY
from support.lost_replies import losing_first_replies
from support.site import wait_until
from support.tofu import Tofu, needs_tofu, site_for_tofu
from support.world import person

pytestmark = needs_tofu


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with site_for_tofu(tmp_path_factory.mktemp("site"), certificates) as opened:
        opened.profile_name, _ = opened.pool(10)
        yield opened


def cluster(site, name, more=""):
    return f"""
        resource "dcsuite_cluster" "it" {{
          name       = "{name}"
          profile    = "{site.profile_name}"
          node_count = 1
          {more}
        }}
    """


def states(site, name):
    """Oldest first."""
    return [one["state"] for one in reversed(site.api.get(f"/v1/clusters?name={name}"))]


def timeout(seconds):
    return f'provider "dcsuite" {{ timeout_seconds = {seconds} }}\n'


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "timeout"])
def test_an_apply_that_stops_waiting_keeps_its_cluster_and_the_next_goes_on(site, tmp_path, how):
    tofu = Tofu(site, tmp_path, cluster(site, how) + (timeout(1) if how == "timeout" else ""))
    with site.paused, tofu.started("apply", "-auto-approve") as process:
        wait_until(lambda: states(site, how))
        if how != "timeout":
            os.killpg(process.pid, getattr(signal, how))
        assert "The cluster is not ready yet" in tofu.ended(process, 0 if how == "timeout" else 1)
        kept = tofu.resources()["cluster.it"]
        assert (kept["state"], kept["is_tainted"]) == ("PENDING", False)
        tofu.write(cluster(site, how))
        assert "0 to add, 1 to change, 0 to destroy" in tofu("plan", "-out=plan")
    tofu("apply", "plan")
    formed = tofu.resources()["cluster.it"]
    assert (formed["id"], formed["state"], states(site, how)) == (kept["id"], "READY", ["READY"])
    assert formed["hostnames"] == [formed["head_hostname"]]


def test_a_killed_apply_leaves_no_plugin_and_the_next_names_the_cluster_to_import(site, tmp_path):
    tofu = Tofu(site, tmp_path, cluster(site, "killed", 'ssh_keys = []\n init_script = "true"\n allow_shrink = true'))
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,  # since a socket's path must be short
        site.paused,
        tofu.started("apply", "-auto-approve", TMPDIR=sockets) as process,
    ):
        wait_until(lambda: states(site, "killed"))
        (socket,) = Path(sockets).glob("*/plugin")
        assert [stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (socket, socket.parent)] == [0, 0]
        process.kill()
        wait_until(lambda: not socket.parent.exists())
    cluster_id = Cluster.get(name="killed").id
    assert f"run `tofu import ADDRESS {cluster_id}`" in tofu.apply(code=1)
    wait_until(lambda: states(site, "killed") == ["READY"])
    tofu("import", "dcsuite_cluster.it", cluster_id)
    tofu.require_an_empty_plan()


def test_a_failed_create_stays_in_the_state_and_is_replaced_despite_its_protection(site, tmp_path):
    tofu = Tofu(site, tmp_path, cluster(site, "failing", 'init_script = "false"\n deletion_protection = true'))
    assert "the init script failed" in tofu.apply(code=1)
    failed = tofu.resources()["cluster.it"]
    assert (failed["id"], failed["state"], failed["is_tainted"]) == (Cluster.get(name="failing").id, "FAILED", True)
    tofu.write(cluster(site, "failing", 'init_script = "echo hush"\n deletion_protection = true'))
    assert "hush" not in tofu.apply()
    assert states(site, "failing") == ["DELETED", "READY"]


def test_a_tainted_cluster_that_someone_has_retried_is_not_replaced(site, tmp_path):
    tofu = Tofu(site, tmp_path, cluster(site, "retried", 'init_script = "false"'))
    tofu.apply(code=1)
    site.do(f"/v1/clusters/{tofu.resources()['cluster.it']['id']}/retry", {"init_script": "true"})
    assert "has been retried since the plan was made" in tofu.apply("-refresh=false", code=1)
    assert "Run `tofu untaint ADDRESS` and apply" in tofu.apply(code=1)
    tofu("untaint", "dcsuite_cluster.it")
    assert "0 added, 1 changed, 0 destroyed" in tofu.apply()
    assert (states(site, "retried"), tofu.resources()["cluster.it"]["was_retried"]) == (["READY"], False)


def test_no_lost_reply_doubles_anything_and_no_error_is_read_as_gone(site, tmp_path):
    others = f"""
        resource "dcsuite_volume" "it" {{
          name     = "lost"
          size_gib = 1
        }}
        resource "dcsuite_reservation" "it" {{
          name       = "lost"
          profile    = "{site.pool(1)[0]}"
          node_count = 1
          starts_at  = "2020-01-01"
          ends_at    = "2990-01-01"
        }}
        resource "dcsuite_ssh_key" "it" {{ public_key = "{KEY} lost" }}
        resource "dcsuite_port" "it" {{
          cluster_id = dcsuite_cluster.it.id
          name       = "web"
          port       = 80
        }}
    """
    tofu = Tofu(site, tmp_path, cluster(site, "lost") + others)
    with losing_first_replies(site) as (url, posts):
        assert "5 added" in tofu.apply(DCS_URL=url)
    assert (len(posts), states(site, "lost")) == (10, ["READY"])
    tofu.require_an_empty_plan()

    elsewhere = site.api.post("/v1/orgs/org/tenants", {"name": "elsewhere"})["id"]
    before = tofu.resources()
    for env, words in (
        ({"DCS_URL": f"http://127.0.0.1:{free_port()}"}, "does not answer"),
        ({"DCS_TOKEN": "revoked"}, "token"),
        ({"DCS_TOKEN": person(site, "nobody").token}, "cluster:read"),
        ({"DCS_TOKEN": person(site, "stranger", "tenant_user", tenant_id=elsewhere).token}, "to this token"),
    ):
        output = tofu.apply("-refresh-only", code=1, **env)
        assert (output.count("could not be read"), words in output) == (4, True), output
        assert tofu.resources() == before

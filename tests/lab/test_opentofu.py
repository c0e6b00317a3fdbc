"""The provider against `dcs serve`, with its own worker and the real playbooks on simulated nodes."""

from dcsuite_lab.control_plane import ControlPlane
from support.simulated import simulated_site
from support.site import wait_until
from support.tofu import Tofu, needs_tofu

pytestmark = needs_tofu

CONFIGURATION = """
    variable "node_count" {}
    resource "dcsuite_cluster" "it" {
      name         = "it"
      profile      = "gpu"
      node_count   = var.node_count
      allow_shrink = true
    }
    resource "dcsuite_template" "it" {
      for_each   = toset(["jupyterlab", "monitoring"])
      cluster_id = dcsuite_cluster.it.id
      name       = each.key
    }
"""


def test_an_apply_outlasts_a_restart_of_the_server_and_the_nodes_follow_it(tmp_path, certificates):
    with simulated_site(tmp_path, certificates, ControlPlane) as site:
        _, names = site.pool(3, site.profile(name="gpu"))
        tofu = Tofu(site, tmp_path / "home", CONFIGURATION)

        def running():
            return sum(site[name].is_on for name in names)

        tofu.set_variables(node_count=2)
        with tofu.started("apply", "-auto-approve") as process:
            wait_until(lambda: site.api.get("/v1/clusters"))
            site.control_plane.stop()
            site.control_plane.start()
            assert "3 added" in tofu.ended(process)
        assert ([one["state"] for one in site.api.get("/v1/clusters")], running()) == (["READY"], 2)
        tofu.require_an_empty_plan()

        for node_count in (3, 1):
            tofu.set_variables(node_count=node_count)
            assert "0 added, 1 changed, 0 destroyed" in tofu.apply()
            wait_until(lambda: running() == node_count)  # noqa: B023, since it is called at once

        assert "3 destroyed" in tofu.destroy()
        wait_until(lambda: site.states(*names) == ["AVAILABLE"] * 3)
        assert running() == 0

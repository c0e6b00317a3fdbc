"""The provider against `dcs serve` with the real playbooks, and the changes for which CI has no time."""

from contextlib import ExitStack
from datetime import timedelta

import pytest

from dcsuite import api
from dcsuite.clusters.capacity.models import Reservation
from dcsuite.core.database import now
from dcsuite.images.models import Image
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.ports import free_port
from support.every_step import KEY
from support.loki import serving
from support.simulated import simulated_site
from support.site import wait_until
from support.tofu import Tofu, cluster, groups, mixed_site, needs_tofu, part_of, resource
from support.world import person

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
FORCE = 'variable "force" { default = false }\n'
FORCED = {"force_destroy": "var.force"}
# Of its name and its networks, a plan knows a part.
PORT = {
    "name": '"disk-${dcsuite_volume.disk.id}"',
    "port": 80,
    "access": '"networks"',
    "allowed_networks": 'distinct(["192.0.2.0/24", "192.0.2.${length(dcsuite_volume.disk.id)}"])',
}
CATALOGUE = """
    data "dcsuite_profiles" "all" {}
    data "dcsuite_images" "base" { name = "base" }
    output "gpus" { value = { for name, one in data.dcsuite_profiles.all.profiles : name => one.gpu_count } }
    output "images" { value = { for name, one in data.dcsuite_images.base.versions : name => one.state } }
"""


@pytest.fixture
def site(tmp_path, certificates):
    with mixed_site(tmp_path, certificates) as opened:
        yield opened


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


def test_a_mixed_cluster_changes_in_place(site, tmp_path):
    def configuration(gpu_count, version, token, **more):
        mixed = {"name": '"mixed"', "tenant": '"org/team"', "node_groups": groups(gpu_count, version)}
        part = {"cluster_id": "dcsuite_cluster.it.id"}
        return (
            resource("cluster", "it", **mixed | more)
            + resource("volume", "disk", name='"disk"', kind='"block"', size_gib=1)
            + resource("volume_attachment", "disk", **part, volume_id="dcsuite_volume.disk.id", node=second_node)
            + resource("template", "lab", **part, name='"jupyterlab"', secret_inputs=f'{{ token = "{token}" }}')
            + resource("port", "it", **part, **PORT)
            + CATALOGUE
        )

    second_node = "dcsuite_cluster.it.hostnames[1]"
    site.image("base", "2", "CANARY")
    tofu = Tofu(site, tmp_path / "home", configuration(1, "", "first-secret", ends_at='"2990-01-01"'))
    tofu.env["DCS_TOKEN"] = person(site, "researcher", "tenant_user", tenant_id=site.tenant["id"]).token
    assert "first-secret" not in tofu.apply()
    assert tofu.outputs() == {"gpus": {"cpu": 0, "gpu": 4}, "images": {"1": "STABLE", "2": "CANARY"}}
    path = f"/v1/clusters/{tofu.resources()['cluster.it']['id']}"
    tofu.require_an_empty_plan()

    changes = {
        "name": '"renamed"',
        "tenant": f'"{site.tenant["id"]}"',
        "ssh_keys": f'["{KEY}"]',
        "auto_repair": "true",
        "deletion_protection": "true",
        "shared_storage_quota_gib": 200,
        "scheduler_inputs": "{ inactive_seconds = 60, health_check_seconds = 15 }",
        "allow_reimage": "true",
    }
    tofu.write(configuration(2, ', image_version = "2"', "second-secret", **changes))
    output = tofu.apply()
    assert "0 added, 2 changed, 0 destroyed" in output
    assert "-secret" not in output
    shown = site.api.get(path)
    settings = [shown[name] for name in ("name", "ssh_keys", "auto_repair", "deletion_protection", "ends_at")]
    assert settings == ["renamed", [KEY], True, True, None]
    versions = {node["hostname"]: node["image_version"] for node in site.api.get(f"{path}/nodes")}
    assert versions == {"login-1": "1", "work-1": "2", "work-2": "2"}
    volumes = {one["path"]: (one["size_gib"], one["node"]) for one in site.api.get(f"{path}/volumes")}
    assert (volumes["/shared"], volumes[None]) == ((200, None), (1, "work-1"))
    slurm, lab = site.api.get(f"{path}/stacks")
    assert (slurm["inputs"]["inactive_seconds"], lab["outputs"]["token"]) == (60, "second-secret")
    assert "detach_volume" not in [one["kind"] for one in site.api.get(f"{path}/operations")]
    tofu.require_an_empty_plan()


def test_a_recoverable_volume_is_imported_and_parts_move_between_nodes(site, tmp_path):
    site.do(site.cluster("cpu", 1), method="DELETE")
    own = site.api.find("/v1/volumes", lambda volume: volume["size_gib"] == 100)
    disk = site.api.get(site.volume("disk", kind="block"))
    path = site.cluster("gpu", 3)
    machines = list(site.members(path))
    part = part_of(path)
    tofu = Tofu(
        site,
        tmp_path / "home",
        f'import {{\n to = dcsuite_volume.own\n id = "{own["name"]}"\n}}\n'
        + 'variable "node" {}\nvariable "nodes" { type = list(string) }\n'
        + resource("volume", "own", name=f'"{own["name"]}"', size_gib=100)
        + resource("volume_attachment", "disk", **part, volume_id=f'"{disk["id"]}"', node="var.node")
        + resource("template", "lab", **part, name='"jupyterlab"', nodes="var.nodes")
        + resource("port", "it", **part, name='"it"', port=80, node="var.node"),
    )
    for count in (2, 3):
        tofu.set_variables(node=machines[count - 1], nodes=machines[:count])
        assert "0 destroyed" in tofu.apply()
        hostnames = [f"gpu-{number + 1}" for number in range(count)]
        assert site.api.get(f"{path}/stacks")[1]["nodes"] == hostnames
        assert site.api.get(f"{path}/ports/it")["node"] == hostnames[-1]
        assert [one["node"] for one in site.api.get(f"/v1/volumes/{disk['id']}")["attachments"]] == hostnames[-1:]
    assert (own["state"], site.api.get(f"/v1/volumes/{own['id']}")["state"]) == ("RECOVERABLE", "READY")
    tofu.require_an_empty_plan()


def test_a_busy_cluster_is_waited_for_and_what_has_failed_or_was_deleted_is_made_again(site, tmp_path):
    path = site.cluster("gpu", 1)
    part = part_of(path)
    tofu = Tofu(site, tmp_path / "home", cluster("it") + resource("template", "lab", **part, name='"jupyterlab"'))
    (head,) = site.members(path)
    site[head].faults.add("template_run")
    with ExitStack() as running:
        with site.paused:
            site.start(f"{path}/reconcile")
            process = running.enter_context(tofu.started("apply", "-auto-approve"))
            wait_until(lambda: "is using the cluster" in str(site.api.get("/v1/audit")))
        assert "The template has failed" in tofu.ended(process, 1)
    assert tofu.resources()["template.lab"]["is_tainted"]
    site[head].faults.clear()
    site.do(f"/v1/clusters/{tofu.resources()['cluster.it']['id']}", method="DELETE")
    assert "2 added, 0 changed, 1 destroyed" in tofu.apply()
    assert site.api.get(f"{path}/stacks")[1]["state"] == "APPLIED"
    assert [one["state"] for one in site.api.get("/v1/clusters?name=it")] == ["READY", "DELETED"]


def test_equal_resources_are_never_one_and_a_destroyed_one_is_made_anew(site, tmp_path):
    def states():
        return sorted(one["state"] for one in site.api.get("/v1/clusters"))

    key = f'resource "dcsuite_ssh_key" "it" {{\n count = 2\n public_key = "{KEY} twin"\n}}\n'
    tofu = Tofu(site, tmp_path / "home", cluster("twin", count=2) + key)
    refusals = tofu.apply(code=1)
    assert "has a cluster twin already" in refusals
    assert "you have saved this key as key already" in refusals
    assert (states(), len(tofu.resources())) == (["READY"], 2)
    tofu.write(cluster("twin", count=2, allow_same_name="true"))
    tofu.apply()
    assert states() == ["READY", "READY"]
    tofu.destroy()
    tofu.apply()
    assert states() == ["DELETED", "DELETED", "READY", "READY"]
    assert len({one["id"] for one in tofu.resources().values()}) == 2


def test_parts_that_name_a_node_follow_its_spares(site, tmp_path):
    def configuration(node, packages):
        inputs = f'{{ packages = jsonencode(["{packages}"]) }}'
        return (
            resource("volume_attachment", "disk", **part_of(path), volume_id=f'"{disk_id}"', node=node)
            + resource("template", "lab", **part_of(path), name='"jupyterlab"', nodes=nodes, inputs=inputs)
            + resource("port", "it", **part_of(path), name='"it"', port=80, node='"gpu-2"')
        )

    def holders():
        return [one["node"] for one in site.api.get(f"/v1/volumes/{disk_id}")["attachments"]]

    nodes = '["gpu-1", "gpu-2"]'
    disk_id = site.api.get(site.volume("disk", kind="block"))["id"]
    path = site.cluster("gpu", 3)
    tofu = Tofu(site, tmp_path / "home", configuration('"gpu-2"', "numpy"))
    tofu.apply()
    site.do(f"{path}/nodes/gpu-2/replace")
    tofu.write(configuration('"gpu-2"', "pandas"))
    assert "1 added, 1 changed" in tofu.apply()
    assert (holders(), site.api.get(f"{path}/ports/it")["node"]) == (["gpu-4"], "gpu-4")
    assert site.api.get(f"{path}/stacks")[1]["nodes"] == ["gpu-1", "gpu-4"]
    tofu.require_an_empty_plan()

    tofu.write(configuration('"gpu-9"', "pandas"))
    assert "node: must be one of the cluster's" in tofu.apply(code=1)
    assert holders() == ["gpu-4"]


def test_a_new_image_changes_nothing_and_what_is_known_only_in_the_apply_is_judged_then(site, tmp_path):
    late = 'variable "it" { type = any }\nresource "terraform_data" "late" { input = var.it }\n'
    values = {name: f"terraform_data.late.output.{name}" for name in ("node_groups", "init_script")}
    tofu = Tofu(site, tmp_path / "home", late + resource("cluster", "it", name='"it"', **values))

    def apply(node_count, group="work", init_script="true", code=0):
        node_groups = {group: {"profile": "gpu", "node_count": node_count}}
        tofu.set_variables(it={"node_groups": node_groups, "init_script": init_script})
        return tofu.apply(code=code)

    apply(1)
    Image.get().change(state="DEPRECATED")
    site.image("base", "2", "STABLE")
    tofu.require_an_empty_plan()
    apply(2)
    assert "Set allow_shrink = true" in apply(1, code=1)
    assert "node_groups cannot be changed so" in apply(2, group="renamed", code=1)
    assert "init_script cannot be changed so" in apply(2, init_script="echo", code=1)
    assert [(one["state"], one["held_node_count"]) for one in site.api.get("/v1/clusters")] == [("READY", 2)]


def test_a_stopped_cluster_is_destroyed_with_its_parts(site, tmp_path):
    part = {"cluster_id": "dcsuite_cluster.it.id"}
    volume = site.volume("data")
    template = resource("template", "lab", **part, name='"jupyterlab"')
    attachment = resource(
        "volume_attachment", "it", **part, volume_id=f'"{site.api.get(volume)["id"]}"', path='"/data"'
    )
    tofu = Tofu(site, tmp_path / "home", cluster("it") + template + attachment)
    tofu.apply()
    path = f"/v1/clusters/{tofu.resources()['cluster.it']['id']}"
    site.do(f"{path}/power", {"action": "stop"})
    tofu.require_an_empty_plan()
    assert "The template was only forgotten" in tofu.destroy()
    assert (site.api.get(path)["state"], site.api.get(volume)["state"]) == ("DELETED", "READY")


def test_force_destroy_removes_what_fails_and_is_recorded_by_an_apply_that_fails(site, tmp_path):
    promise = resource(
        "reservation", "it", name='"it"', profile='"gpu"', node_count=1, ends_at='"2990-01-01"', **FORCED
    )
    tofu = Tofu(site, tmp_path / "home", promise + FORCE)
    tofu.apply()
    path = site.cluster("gpu", 1)
    volume_id = site.api.get(site.volume("data"))["id"]
    template = resource("template", "lab", **part_of(path), name='"jupyterlab"', **FORCED)
    attachment = resource("volume_attachment", "it", **part_of(path), volume_id=f'"{volume_id}"', path='"/d"', **FORCED)
    tofu.write(promise + template + attachment + FORCE)
    tofu.apply()
    (head,) = site.members(path)
    site[head].faults |= {"template_run", "volumes"}
    assert tofu.destroy(code=1).count("was not destroyed") == 3

    tofu.set_variables(force=True)
    assert "The template was not changed as planned" in tofu.apply(code=1)
    assert "3 destroyed" in tofu.destroy()
    assert [one["name"] for one in site.api.get(f"{path}/stacks")] == ["slurm"]
    assert "data" not in [one["volume"] for one in site.api.get(f"{path}/volumes")]
    assert site.api.get("/v1/reservations") == []


def test_a_reservation_in_use_is_shortened_on_request_and_one_that_has_ended_is_not_made_again(site, tmp_path):
    size = {"profile": '"cpu"', "node_count": 2, "allow_shrink": "true"}
    promise = resource("reservation", "it", name='"it"', ends_at="var.end", **size)
    tofu = Tofu(site, tmp_path / "home", promise + 'variable "end" {}\n')
    tofu.apply("-var=end=2990-01-01")
    path = site.cluster("cpu", 2)
    tofu.apply("-var=end=2980-01-01")
    assert site.api.get("/v1/reservations")[0]["ends_at"].startswith("2980")

    site.do(path, method="DELETE")
    ended_at = now()
    Reservation.get().change(starts_at=ended_at - timedelta(hours=1), ends_at=ended_at)
    tofu.set_variables(end=ended_at.isoformat())
    tofu.require_an_empty_plan()
    tofu.set_variables(end="2990-01-01")
    tofu.apply()
    assert [one["state"] for one in site.api.get("/v1/reservations?ended=true")] == ["ENDED", "ACTIVE"]


def test_https_is_trusted_only_with_the_ca_path(site, tmp_path, certificates):
    with serving(api.create_app(), tls=certificates.context) as url:
        tofu = Tofu(site, tmp_path / "home", cluster("it"))
        assert "CERTIFICATE_VERIFY_FAILED" in tofu.apply(code=1, DCS_URL=url)
        tofu.write(f'provider "dcsuite" {{\n url = "{url}"\n ca_path = "{certificates.ca_path}"\n}}\n' + cluster("it"))
        tofu.apply(DCS_URL=f"http://127.0.0.1:{free_port()}")
    assert [one["state"] for one in site.api.get("/v1/clusters")] == ["READY"]

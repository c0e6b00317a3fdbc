"""What the provider changes in place, what it refuses, and what it replaces."""

from contextlib import ExitStack
from datetime import timedelta

import pytest

from dcsuite.clusters.capacity.models import Reservation
from dcsuite.core.database import now
from support.every_step import KEY
from support.site import wait_until
from support.tofu import Tofu, needs_tofu, site_for_tofu
from support.world import person

pytestmark = needs_tofu


@pytest.fixture
def site(tmp_path, certificates):
    with site_for_tofu(tmp_path, certificates) as opened:
        opened.pool(6, opened.profile(name="gpu"))
        opened.pool(2, opened.profile(name="cpu", gpu_count=0))
        yield opened


def resource(kind, label, /, **attributes):
    """The values are written as in a configuration."""
    lines = "".join(f"  {name} = {value}\n" for name, value in attributes.items())
    return f'resource "dcsuite_{kind}" "{label}" {{\n{lines}}}\n'


def cluster(label, **attributes):
    return resource("cluster", label, **{"name": f'"{label}"', "profile": '"gpu"', "node_count": 1} | attributes)


def groups(gpu_count, more=""):
    work = f'{{ profile = "gpu", node_count = {gpu_count}{more} }}'
    return f'{{ login = {{ profile = "cpu", node_count = 1 }}, work = {work} }}'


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


def test_what_would_erase_data_is_refused_in_the_plan_and_done_when_it_is_allowed(site, tmp_path):
    def volume(label, **attributes):
        return resource("volume", label, **{"name": f'"{label}"', "size_gib": 2} | attributes)

    def reservation(profile):
        return resource("reservation", "it", name='"it"', profile=profile, node_count=1, ends_at='"2990-01-01"')

    site.image("base", "2", "CANARY")
    protected = {"node_count": 2, "deletion_protection": "true"}
    first = [cluster("script"), cluster("image"), cluster("layout"), cluster("protected", **protected)]
    tofu = Tofu(site, tmp_path / "home", "".join(first) + volume("smaller") + volume("kept") + reservation('"cpu"'))
    tofu.apply()
    before = tofu.resources()
    part = {"cluster_id": f'"{before["cluster.script"]["id"]}"', "name": '"jupyterlab"'}
    refused = {
        "init_script cannot be changed so on the cluster script": cluster("script", init_script='"true"'),
        "from the image version 1 to 2 writes its boot disks anew": cluster("image", image_version='"2"'),
        "node_groups cannot be changed so": resource("cluster", "layout", name='"layout"', node_groups=groups(1)),
        "is barred by its deletion_protection": cluster("protected", deletion_protection="true", allow_shrink="true"),
        "size_gib cannot be changed so on the volume smaller": volume("smaller", size_gib=1),
        "the volume kept has deletion_protection": volume("kept", name='"other"', allow_replace="true"),
        "profile cannot be changed so on the reservation it": reservation('"gpu"'),
        "the input token of jupyterlab is a secret": resource("template", "a", **part, inputs='{ token = "hush" }'),
        "write it with jsonencode": resource("template", "b", **part, inputs='{ packages = "numpy" }'),
        "this is a private key": resource("ssh_key", "it", public_key='"-----BEGIN OPENSSH PRIVATE KEY-----"'),
        "ends_at: must be a date": cluster("soon", ends_at='"soon"'),
        "volumes_at_delete: must be one of": cluster("typo", volumes_at_delete='"kept"'),
        "give profile and node_count": resource("cluster", "empty", name='"empty"'),
        "belong in each of node_groups": cluster("both", node_groups=groups(1)),
    }
    tofu.write("".join(refused.values()))
    output = tofu("plan", code=1)
    assert [words for words in refused if words not in output] == []

    # A destroy plans the configuration first, unless it does not refresh.
    tofu.destroy("-refresh=false", "-target=dcsuite_cluster.layout")
    tofu.write(cluster("script", init_script='"true"', allow_replace="true"))
    assert "1 added, 0 changed, 1 destroyed" in tofu.apply("-target=dcsuite_cluster.script")
    states = [(one["name"], one["state"]) for one in site.api.get("/v1/clusters?deleted=true")]
    assert sorted(states) == [("layout", "DELETED"), ("script", "DELETED")]


def test_a_recoverable_volume_is_imported_and_parts_move_between_nodes(site, tmp_path):
    site.do(site.cluster("cpu", 1), method="DELETE")
    own = site.api.find("/v1/volumes", lambda volume: volume["size_gib"] == 100)
    disk = site.api.get(site.volume("disk", kind="block"))
    path = site.cluster("gpu", 3)
    machines = list(site.members(path))
    part = {"cluster_id": f'"{path.rpartition("/")[2]}"'}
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


def test_a_saved_plan_does_not_erase_nodes_that_were_added_since(site, tmp_path):
    tofu = Tofu(site, tmp_path / "home", cluster("it"))
    tofu.apply()
    path = f"/v1/clusters/{tofu.resources()['cluster.it']['id']}"
    tofu.write(cluster("it", node_count=2))
    tofu("plan", "-out=plan")
    site.do(f"{path}/resize", {"node_count": 3})
    assert "has grown to 3 nodes since the plan was made" in tofu("apply", "plan", code=1)
    assert site.api.get(path)["held_node_count"] == 3


def test_a_busy_cluster_is_waited_for_and_what_has_failed_or_was_deleted_is_made_again(site, tmp_path):
    path = site.cluster("gpu", 1)
    part = {"cluster_id": f'"{path.rpartition("/")[2]}"'}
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


def test_a_reservation_in_use_is_not_cancelled_and_one_that_has_ended_is_not_made_again(site, tmp_path):
    promise = resource("reservation", "it", name='"it"', profile='"cpu"', node_count=2, ends_at="var.end")
    tofu = Tofu(site, tmp_path / "home", promise + 'variable "end" {}\n')
    tofu.set_variables(end="2990-01-01")
    tofu.apply()
    path = site.cluster("cpu", 2)
    assert "draw on the reservation it" in tofu.destroy(code=1)
    assert site.api.get("/v1/reservations")[0]["state"] == "ACTIVE"

    site.do(path, method="DELETE")
    ended_at = now()
    Reservation.get().change(starts_at=ended_at - timedelta(hours=1), ends_at=ended_at)
    tofu.set_variables(end=ended_at.isoformat())
    tofu.require_an_empty_plan()
    tofu.set_variables(end="2990-01-01")
    tofu.apply()
    assert [one["state"] for one in site.api.get("/v1/reservations?ended=true")] == ["ENDED", "ACTIVE"]

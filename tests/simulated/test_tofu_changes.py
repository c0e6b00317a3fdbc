"""The provider erases nothing without the user's word. tests/lab/test_opentofu.py has its other changes."""

import pytest

from support.tofu import Tofu, cluster, groups, mixed_site, needs_tofu, resource

pytestmark = needs_tofu


@pytest.fixture
def site(tmp_path, certificates):
    with mixed_site(tmp_path, certificates) as opened:
        yield opened


def test_what_would_erase_data_is_refused_in_the_plan_and_done_when_it_is_allowed(site, tmp_path):
    def volume(label, **attributes):
        return resource("volume", label, **{"name": f'"{label}"', "size_gib": 2} | attributes)

    def reservation(profile):
        return resource("reservation", "it", name='"it"', profile=profile, node_count=1, ends_at='"2990-01-01"')

    site.image("base", "2", "CANARY")
    protected = {"node_count": 2, "deletion_protection": "true"}
    first = [cluster("script"), cluster("image"), cluster("layout"), cluster("protected", **protected)]
    first += [cluster("grown"), cluster("misspelled", profile='"cpu"')]
    first += [volume("smaller", deletion_protection="false"), volume("kept"), reservation('"cpu"')]
    tofu = Tofu(site, tmp_path / "home", "".join(first))
    tofu.apply()
    output = tofu("plan", "-replace=dcsuite_cluster.protected", "-replace=dcsuite_volume.kept", code=1)
    assert output.count("has deletion_protection") == 2

    replaceable = {"allow_replace": "true"}
    before = tofu.resources()
    part = {"cluster_id": f'"{before["cluster.script"]["id"]}"', "name": '"jupyterlab"'}
    refused = {
        "init_script cannot be changed so on the cluster script": cluster("script", init_script='"true"'),
        "from the image version 1 to 2 writes its boot disks anew": cluster("image", image_version='"2"'),
        "node_groups cannot be changed so": resource("cluster", "layout", name='"layout"', node_groups=groups(1)),
        "is barred by its deletion_protection": cluster("protected", deletion_protection="true", allow_shrink="true"),
        "the volume smaller has 2 GiB": volume("smaller", size_gib=1, deletion_protection="false", **replaceable),
        "/shared of the cluster grown has 100 GiB": cluster("grown", shared_storage_quota_gib=50, **replaceable),
        "no profile 'gpux'": cluster("misspelled", profile='"gpux"', **replaceable),
        "the volume kept has deletion_protection": volume("kept", name='"other"', **replaceable),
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

    assert "If this is `tofu destroy`, add -refresh=false" in output
    tofu.destroy("-refresh=false", "-target=dcsuite_cluster.layout")
    tofu.write(cluster("script", init_script='"true"', **replaceable))
    assert "1 added, 0 changed, 1 destroyed" in tofu.apply("-target=dcsuite_cluster.script")
    states = [(one["name"], one["state"]) for one in site.api.get("/v1/clusters?deleted=true")]
    assert sorted(states) == [("layout", "DELETED"), ("script", "DELETED")]


def test_a_clusters_volumes_meet_the_fate_that_was_applied(site, tmp_path):
    def configuration(**attributes):
        return cluster("kept", volumes_at_delete='"keep"') + cluster("erased", **attributes)

    tofu = Tofu(site, tmp_path / "home", configuration(volumes_at_delete='"erase"'))
    tofu.apply()
    tofu.write(configuration(volumes_at_delete='"keep"', init_script='"true"', allow_replace="true"))
    assert "would be destroyed with its former volumes_at_delete, erase" in tofu.apply(code=1)
    tofu.write("")
    tofu.apply()
    left = [(one["name"].partition("-")[0], one["state"]) for one in site.api.get("/v1/volumes")]
    assert [one for one in left if one[1] != "DELETED"] == [("kept", "READY")] * 2


def test_a_saved_plan_does_not_erase_nodes_that_were_added_since(site, tmp_path):
    tofu = Tofu(site, tmp_path / "home", cluster("it"))
    tofu.apply()
    path = f"/v1/clusters/{tofu.resources()['cluster.it']['id']}"
    tofu.write(cluster("it", node_count=2))
    tofu("plan", "-out=plan")
    site.do(f"{path}/resize", {"node_count": 3})
    assert "has grown to 3 nodes since the plan was made" in tofu("apply", "plan", code=1)
    assert site.api.get(path)["held_node_count"] == 3


def test_a_reservation_in_use_is_not_cut_short(site, tmp_path):
    promise = resource("reservation", "it", name='"it"', profile='"cpu"', node_count=2, ends_at="var.end")
    tofu = Tofu(site, tmp_path / "home", promise + 'variable "end" {}\n')
    tofu.set_variables(end="2990-01-01")
    tofu.apply()
    site.cluster("cpu", 2)
    assert "draw on the reservation it" in tofu.destroy(code=1)
    assert "ending the reservation it earlier may delete the clusters" in tofu.apply("-var=end=2980-01-01", code=1)
    assert [(one["state"], one["ends_at"][:4]) for one in site.api.get("/v1/reservations")] == [("ACTIVE", "2990")]

"""The example of the provider, from its first apply to its destroy, with the real `tofu`."""

import shutil
from datetime import timedelta, timezone

from dcsuite.core.database import now
from support.browser import chromium, fill_in, visit
from support.every_step import KEY
from support.examples import ROOT
from support.site import wait_until
from support.tofu import Tofu, needs_tofu, site_for_tofu

pytestmark = needs_tofu


def import_blocks(resources):
    by_name = {
        "cluster.training": "training",
        "volume.datasets": "datasets",
        "template.jupyterlab": "training/jupyterlab",
    }
    ids = {address: one["id"] for address, one in resources.items()} | by_name
    return "".join(f'import {{\n to = dcsuite_{address}\n id = "{key}"\n}}\n' for address, key in ids.items())


def test_the_example_is_applied_changed_imported_and_destroyed(tmp_path, certificates):
    with site_for_tofu(tmp_path, certificates) as site:
        profile, names = site.pool(4)
        tofu = Tofu(site, tmp_path / "home")
        shutil.copytree(ROOT / "examples/opentofu", tofu.directory, dirs_exist_ok=True)
        ends_at = (now() + timedelta(days=30)).replace(microsecond=0)
        in_india = ends_at.astimezone(timezone(timedelta(hours=5.5))).isoformat()
        tofu.set_variables(profile=profile, public_key=f"{KEY}  me\n", reserved_until=in_india)
        tofu("init")

        assert "7 added" in tofu.apply()
        (cluster,) = site.api.get("/v1/clusters")
        path = f"/v1/clusters/{cluster['id']}"
        assert (cluster["state"], cluster["held_node_count"], cluster["ssh_keys"]) == ("READY", 2, [f"{KEY} me"])
        assert site.api.get("/v1/reservations")[0]["cluster_ids"] == [cluster["id"]]
        attached = {one["volume"]: one for one in site.api.get(f"{path}/volumes")}["datasets"]
        assert (attached["state"], attached["path"], attached["size_gib"]) == ("ATTACHED", "/datasets", 100)
        stacks = {one["name"]: one for one in site.api.get(f"{path}/stacks")}
        assert (stacks["jupyterlab"]["state"], stacks["jupyterlab"]["inputs"]) == ("APPLIED", {"packages": ["numpy"]})
        assert stacks["slurm"]["inputs"]["partitions"] == ["debug Nodes=ALL MaxTime=30"]
        urls = {name: f"https://{name}-{cluster['id']}.ports.test" for name in ("jupyterlab", "tensorboard")}
        assert tofu.outputs()["urls"] == urls
        assert tofu.outputs()["ssh"] == f"ssh -p {cluster['head']['ssh_port']} {cluster['ssh_user']}@127.0.0.1"
        tofu.require_an_empty_plan()

        # What it manages is found again by an import, however the profile and the time are spelled.
        first = tofu.resources()
        tofu.state_file.unlink()
        (tofu.directory / "imports.tf").write_text(import_blocks(first))
        tofu.set_variables(profile=site.api.get(f"/v1/profiles/{profile}")["id"], reserved_until=f"{ends_at:%FT%TZ}")
        assert "7 imported, 0 added, 0 changed, 0 destroyed" in tofu.apply()
        (tofu.directory / "imports.tf").unlink()

        tofu.set_variables(node_count=3, datasets_gib=150)
        assert "0 added, 3 changed, 0 destroyed" in tofu.apply()
        assert site.api.get(path)["held_node_count"] == 3
        assert tofu.resources()["cluster.training"]["hostnames"] == list(site.members(path).values())
        assert site.api.get(f"/v1/volumes/{attached['volume_id']}")["stored_gib"] == 150

        # The volume's protection stops a destroy before it has touched anything.
        assert "the volume datasets has deletion_protection" in tofu.destroy(code=1)
        assert tofu.resources().keys() == first.keys()

        wait_until(lambda: all(one["finished_at"] for one in site.api.get(f"{path}/operations")))
        with chromium() as browser, visit(browser, site.api.url) as page:
            page.goto(f"clusters/{cluster['id']}")
            fill_in(page, "Resize", {"node_count": 4})
            wait_until(lambda: site.api.get(path)["node_count"] == 4)
        site.api.patch(path, {"name": "renamed"})
        site.api.patch(f"{path}/ports/tensorboard", {"access": "public"})
        site.do(f"{path}/stacks", {"name": "jupyterlab", "inputs": {"packages": ["pandas"]}})
        site.do(f"{path}/volumes/datasets", method="DELETE")
        assert "from 4 to 3 nodes erases nodes. Set allow_shrink = true" in tofu.apply(code=1)
        assert (site.api.get(path)["held_node_count"], site.api.get(path)["name"]) == (4, "renamed")

        tofu.set_variables(allow_shrink=True)
        assert "1 added, 4 changed, 0 destroyed" in tofu.apply("-var=protect_datasets=false")
        assert (site.api.get(path)["held_node_count"], site.api.get(path)["name"]) == (3, "training")
        assert site.api.get(f"{path}/ports/tensorboard")["access"] == "users"
        assert site.api.get(f"{path}/stacks")[1]["inputs"] == {"packages": ["numpy"]}
        assert "datasets" in [one["volume"] for one in site.api.get(f"{path}/volumes")]

        assert "7 destroyed" in tofu.destroy()
        assert [one["state"] for one in site.api.get("/v1/clusters")] == ["DELETED"]
        assert [one["state"] for one in site.api.get("/v1/volumes")] == ["RECOVERABLE"] * 2  # the cluster's own
        assert site.api.get("/v1/reservations") == site.api.get("/v1/ssh-keys") == []
        wait_until(lambda: site.states(*names) == ["AVAILABLE"] * 4)

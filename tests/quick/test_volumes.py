"""Volumes on a simulated storage server: who reaches them, what they count against, and what becomes of them."""

import json
from datetime import timedelta
from decimal import Decimal

import pytest

from dcsuite.care import storage
from dcsuite.care.concern import Concern
from dcsuite.clusters.volumes.access import tend_backends
from dcsuite.core.database import now
from dcsuite.volumes import backends
from dcsuite.volumes.models import StorageBackend, StorageUse, Volume
from dcsuite.volumes.requests import start_due_erases
from dcsuite_lab.hardware import GIB
from support.rules import VOLUMES_FILE, reachable_volumes
from support.simulated import STORAGE_BACKEND, simulated_site
from support.stand_in import replace_playbooks


@pytest.fixture(scope="module")
def formed(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        _, site.names = site.pool(5, site.profile(name="gpu"))
        site.without_backend = site.snapshot()
        site.add_storage()
        site.path = site.cluster("gpu", 2, name="Training 1")
        site.files, site.disk = site.volume("files"), site.volume("disk", kind="block")
        yield site, site.snapshot()


@pytest.fixture
def site(formed):
    formed[0].restore(formed[1])
    return formed[0]


def own_volumes(site):
    return site.api.get(f"{site.path}/report")["volumes"]


def has(site, volume, to_write=False):
    return [volume in reachable_volumes(site, name, to_write) for name in site.names[:4]]


def test_a_site_without_a_backend_works_as_before_and_says_what_is_missing(site):
    site.restore(site.without_backend)
    site.storage.is_down = True
    site.add_storage()  # one that has never answered does not count
    assert "cannot be reached" in site.api.get("/v1/storage-backends/store")["last_error"]
    assert site.api.get(site.cluster("gpu", 1))["storage"] == "head_node"
    assert "no storage backend" in site.refusal("POST", "/v1/volumes", {"name": "a", "size_gib": 1}, 409)
    wanted = {"name": "c", "profile": "gpu", "node_count": 1, "storage": "volumes"}
    assert "choose head_node" in site.refusal("POST", "/v1/clusters", wanted, 409)


def test_all_nodes_get_shared_and_only_the_head_node_the_state(site):
    shared, state = own_volumes(site)
    assert (shared["name"][:15], shared["size_gib"], state["size_gib"]) == ("training-shared", 100, 10)
    assert has(site, shared["name"], to_write=True) == [True, True, False, False]
    assert has(site, state["name"]) == [True, False, False, False]
    assert "lives on" in site.refusal("DELETE", f"{site.path}/volumes/{shared['id']}", status=409)
    other = site.cluster("gpu", 1)
    assert "holds the state" in site.refusal("POST", f"{other}/volumes", {"volume": state["id"], "path": "/a"}, 409)


def test_a_file_volume_is_attached_to_several_clusters_and_read_only_binds(site):
    other = site.cluster("gpu", 2, storage="head_node", volumes=[{"volume": "files", "path": "/in", "read_only": True}])
    site.do(f"{site.path}/volumes", {"volume": "files", "path": "/data"})
    assert (has(site, "files"), has(site, "files", to_write=True)) == ([True] * 4, [True, True, False, False])
    assert "detach it first" in site.refusal("DELETE", site.files, status=409)
    site.do(f"{other}/volumes/files", method="DELETE")
    assert has(site, "files") == [True, True, False, False]
    assert json.loads(site[site.names[2]].files[VOLUMES_FILE]) == []


def test_a_node_that_leaves_loses_its_access_although_it_keeps_its_keys(site):
    site.do(f"{site.path}/volumes", {"volume": "disk", "node": "gpu-2"})
    sources = [volume["source"] for volume in json.loads(site[site.names[1]].files[VOLUMES_FILE])]
    assert all(map(site.storage.open, sources))
    site.do(f"{site.path}/resize", {"node_count": 1})
    site.do(f"{site.path}/resize", {"node_count": 2})  # the same machine, with the same name and address
    assert site.members(site.path)[site.names[1]] == "gpu-2"
    assert not any(map(site.storage.open, sources))
    assert site.api.get(site.disk)["attachments"] == []


def test_a_block_volume_moves_only_once_its_old_holder_is_fenced(site):
    site.do(f"{site.path}/volumes", {"volume": "disk", "node": "gpu-2", "path": "/db"})
    other, moving = site.cluster("gpu", 1), {"volume": "disk", "node": "gpu-1"}
    assert "one node at a time" in site.refusal("POST", f"{other}/volumes", moving, 409)

    site[site.names[1]].is_on = False  # it hangs, and may wake up
    assert "force the detach" in site.do(f"{site.path}/volumes/disk", method="DELETE", status="FAILED")["reason"]
    assert has(site, "disk") == [False, True, False, False]
    site.storage.is_down = True
    site.do(f"{site.path}/volumes/disk?force=true", method="DELETE", status="FAILED")
    assert "is FENCING" in site.refusal("POST", f"{other}/volumes", moving, 409)

    site.storage.is_down = False
    tend_backends()
    site.do(f"{other}/volumes", moving)
    assert has(site, "disk") == [False, False, True, False]


def test_a_stopped_node_catches_up_at_its_start(site):
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "stop"})
    site.do(f"{site.path}/volumes", {"volume": "files", "path": "/data"})
    site.do(f"{site.path}/nodes/gpu-2/power", {"action": "start"})
    assert has(site, "files")[:2] == [True, True]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"volume": "files"}, 400, "path: is required"),
        ({"volume": "files", "path": "/etc/x"}, 400, "outside the system's directories"),
        ({"volume": "files", "path": "/a", "node": "gpu-1"}, 400, "every node gets"),
        ({"volume": "disk"}, 400, "attached to one node"),
        ({"volume": "disk", "node": "gpu-9"}, 400, "no node 'gpu-9'"),
        ({"volume": "theirs", "path": "/a"}, 400, "has no volume 'theirs'"),
        ({"volume": "files", "path": "/mounted/below"}, 409, "an external mount at /mounted"),
    ],
)
def test_a_bad_attachment_is_refused(site, body, status, words):
    site.api.post("/v1/mounts", {"tenant": "team", "path": "/mounted", "source": "filer:/a"})
    site.volume("theirs", tenant=site.api.post("/v1/orgs/org/tenants", {"name": "other"})["id"])
    assert words in site.refusal("POST", f"{site.path}/volumes", body, status)
    assert len(site.api.get(f"{site.path}/volumes")) == 2


def test_a_snapshot_is_restored_as_a_new_volume(site):
    content = site.storage.volumes[site.api.get(site.files)["id"]]
    content.files["a"] = "before"
    site.do(f"{site.files}/snapshots", {"name": "one"})
    content.files["a"] = "after"
    site.do(f"{site.files}/grow", {"size_gib": 20})
    assert "never shrinks" in site.refusal("POST", f"{site.files}/grow", {"size_gib": 15})
    accepted = site.api.post(f"{site.files}/snapshots/one/restore", {"name": "copy"})
    assert "being restored" in site.refusal("DELETE", site.files, status=409)
    site.finish(accepted["operation_id"])
    copy = site.storage.volumes[accepted["volume"]["id"]]
    assert (copy.files, copy.size_gib, content.files, content.size_gib) == ({"a": "before"}, 10, {"a": "after"}, 20)


def test_volumes_and_snapshots_count_against_the_quota(site):
    site.api.put(f"/v1/orgs/org/tenants/{site.tenant['id']}/quota", {"storage_gib": 145})
    site.do(f"{site.files}/snapshots", {"name": "one"})
    assert site.api.get("/v1/whoami")["quota"][0]["usage"]["storage_gib"] == 140
    requests = {
        "/v1/volumes": {"name": "a", "size_gib": 6},
        f"{site.files}/grow": {"size_gib": 16},
        f"{site.files}/snapshots": {"name": "two"},
        f"{site.files}/snapshots/one/restore": {"name": "copy"},
        "/v1/clusters": {"name": "c", "profile": "gpu", "node_count": 1},
    }
    for path, body in requests.items():
        assert "may have 145 storage_gib, has 140" in site.refusal("POST", path, body, 409)
    site.volume("fits", 5)


def test_a_filling_pool_is_warned_of_and_a_full_one_refuses(site):
    assert site.api.get("/v1/storage-backends/store")["warning"] is None
    site.volume("large", 8000)
    assert "has promised 8130 of 10000 GiB" in site.api.get("/v1/storage-backends/store")["warning"]
    with pytest.raises(Concern, match="has promised 8130"):
        storage.storage_backends()
    more = {"name": "more", "size_gib": 2000}
    assert "has 1870 GiB left, 2000 needed" in site.refusal("POST", "/v1/volumes", more, 409)
    cluster = {"name": "c", "profile": "gpu", "node_count": 1, "shared_storage_quota_gib": 2000}
    assert "insufficient capacity" in site.refusal("POST", "/v1/clusters", cluster, 409)

    site.api.send("PATCH", "/v1/storage-backends/store", {"overcommit_percent": 200})
    site.storage.volumes[site.volume(**more).rpartition("/")[2]].filled_bytes = 9600 * GIB
    backends.read(StorageBackend.get())
    assert "has 0 GiB left" in site.refusal("POST", "/v1/volumes", {"name": "tiny", "size_gib": 1}, 409)


def test_storage_is_priced_by_its_size_and_time(site):
    site.do(f"{site.files}/grow", {"size_gib": 30})
    start = now().replace(microsecond=0) - timedelta(hours=10)
    StorageUse.update(began_at=start, ended_at=start).execute()
    before, after = StorageUse.filter(volume=site.api.get(site.files)["id"]).order_by(StorageUse.id)
    before.change(ended_at=start + timedelta(hours=2))
    after.change(began_at=start + timedelta(hours=2), ended_at=start + timedelta(hours=5))
    rate = {"starts_at": (start + timedelta(hours=1)).isoformat(), "currency": "EUR", "gib_hour_price": "0.5"}
    site.api.post("/v1/billing/storage-rates", rate)
    window = f"start={start:%FT%T}&end={start + timedelta(hours=4):%FT%T}"
    report = site.api.get(f"/v1/billing/costs?{window}")
    rows = [(row["volume"], Decimal(row["gib_hours"]), row["amount"]) for row in report["rows"]]
    assert rows == [("files", 70, "35.000000"), ("files", 10, None)]
    assert (report["totals"], report["gib_hours"]) == ({"EUR": "35.000000"}, "80.000000")
    assert ",70.000000," in site.api.send("GET", f"/v1/billing/costs.csv?{window}").text


def test_a_deleted_clusters_volumes_can_be_recovered_until_their_time_is_up(site):
    site.do(f"{site.path}/volumes", {"volume": "files", "path": "/data"})
    plan = site.api.delete(f"{site.path}?dry_run=true")["plan"]
    assert [volume["fate"] for volume in plan["volumes"]] == ["recoverable", "recoverable", "keep"]
    assert "can be recovered for 7 days" in plan["warning"]
    site.do(site.path, method="DELETE")
    shared, state = own_volumes(site)
    assert (shared["state"], shared["erased_at"], site.storage.admitted["peers"]) == ("RECOVERABLE", None, {})
    again = {"name": "again", "profile": "gpu", "node_count": 1, "shared_volume": shared["name"]}
    assert "recover it first" in site.refusal("POST", "/v1/clusters", again, 409)

    start_due_erases()
    site.api.post(f"/v1/volumes/{shared['id']}/recover")
    Volume.update(erase_at=now()).where(Volume.erase_at.is_null(False)).execute()
    start_due_erases()
    site.settle()
    assert [volume["state"] for volume in own_volumes(site)] == ["READY", "DELETED"]
    assert (shared["id"] in site.storage.volumes, state["id"] in site.storage.volumes) == (True, False)

    path = site.cluster("gpu", 1, shared_volume=shared["name"])
    site.do(f"{path}?volumes=erase", method="DELETE")  # which takes only those that were made for that cluster
    assert site.api.get(f"/v1/volumes/{shared['id']}")["state"] == "READY"


@pytest.mark.parametrize(("fate", "state"), [("keep", "READY"), ("erase", "DELETED")])
def test_a_delete_keeps_or_erases_on_request(site, fate, state):
    site.do(f"{site.path}?volumes={fate}", method="DELETE")
    assert [(one["state"], one["id"] in site.storage.volumes) for one in own_volumes(site)] == [
        (state, fate == "keep")
    ] * 2


def test_a_volume_that_another_cluster_has_is_not_erased_with_its_own(site):
    site.cluster("gpu", 1, shared_volume=own_volumes(site)[0]["id"])
    site.do(f"{site.path}?volumes=erase", method="DELETE")
    assert [volume["state"] for volume in own_volumes(site)] == ["READY", "DELETED"]


def test_a_backend_that_is_away_holds_up_no_delete_and_its_erases_stay_owed(site):
    site.storage.is_down = True
    assert len(site.do(f"{site.path}?volumes=erase", method="DELETE")["result"]["not_erased"]) == 2
    assert [(volume["state"], volume["erased_at"]) for volume in own_volumes(site)] == [("DELETING", None)] * 2
    site.storage.is_down = False
    tend_backends()
    Volume.update(erase_at=now()).where(Volume.erase_at.is_null(False)).execute()
    start_due_erases()
    site.settle()
    assert [volume["state"] for volume in own_volumes(site)] == ["DELETED"] * 2


def test_a_failed_create_leaves_no_volume_of_its_own_and_can_be_retried(site):
    site[site.names[2]].faults.add("volumes")
    cluster_id, operation_id = site.create("gpu", 1, volumes=[{"volume": "files", "path": "/data"}])
    site.finish(operation_id, "FAILED")
    assert len(site.storage.volumes) == 4
    site[site.names[2]].faults.clear()
    site.do(f"/v1/clusters/{cluster_id}/retry")
    assert [one["purpose"] for one in site.api.get(f"/v1/clusters/{cluster_id}/volumes")] == ["data", "shared", "state"]


def test_a_backend_is_checked_and_its_keys_are_never_shown(site):
    backend = "/v1/storage-backends"
    assert "secret-key" not in site.api.send("GET", backend).text + site.api.send("GET", "/v1/audit").text
    assert "holds 4 volumes" in site.refusal("DELETE", f"{backend}/store", status=409)
    new = STORAGE_BACKEND | {"name": "new"}
    assert "node_address: is required" in site.refusal("POST", backend, new | {"address": "localhost:1"})
    assert "address: must be a host" in site.refusal("POST", backend, new | {"address": "-oProxyCommand=id"})
    assert "monitors: is required" in site.refusal("POST", backend, new | {"driver": "ceph"})
    site.add_storage("new")
    assert "storage_server_tunnel_address of store" in site.api.get(f"{backend}/new")["last_error"]

"""One boot to READY, through the real playbooks. Boots are counted at the BMC, and remote tasks at the node."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcsuite.core import secrets
from dcsuite.fleet.models import Machine
from dcsuite.fleet.sanitizing import start_owed_erases
from dcsuite.fleet.sweep import sweep
from dcsuite.images.models import Image
from dcsuite_lab.redfish.service import Request
from support.rules import STRANGER
from support.simulated import simulated_site
from support.site import wait_until

HOST_KEY, LOGIN_KEY = "/etc/ssh/ssh_host_ed25519_key", "/etc/ssh/authorized_keys/root"

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def arranged(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site:
        site.gpu, (site.plain,) = site.pool(1, site.profile(staging=True))
        site.staged = [site.registered(site.gpu) for _ in range(2)]
        for name in site.staged:
            site.do(f"/v1/machines/{name}/onboard", {"erase_disks": True})
        yield site, site.snapshot(), {name: dict(bmc.service.system) for name, bmc in site.bmcs.items()}


@pytest.fixture
def site(arranged):
    site, snapshot, shown = arranged
    site.restore(snapshot)
    for name, bmc in site.bmcs.items():
        bmc.service.system["LastResetTime"], bmc.service.boots = shown[name]["LastResetTime"], 0
        site.nodes[name].calls.clear()
    return site


def staged(site, *names):
    return [site.api.get(f"/v1/nodes/{name}")["staged_image"] for name in names]


def boots(site, *names):
    return [site.bmcs[name].service.boots for name in names]


def run_for_a_while(site, name):
    """As somebody at the BMC would."""
    service = site.bmcs[name].service
    for kind in ("On", "ForceOff"):
        target = service.system["Actions"]["#ComputerSystem.Reset"]["target"]
        service.sessions["theirs"] = "none"
        assert service.handle(Request("POST", target, {"x-auth-token": "theirs"}, {"ResetType": kind})).status == 204
    service.boots = 0


def promote_another(site):
    Image.update(state="DEPRECATED").execute()
    return site.image("base", f"v{len(list(site.control_plane.data_dir.glob('images/*')))}", "STABLE")


def test_a_validation_records_the_gpus_for_the_support_bundle(site):
    name = site.staged[0]
    bundle = site.api.get(f"/v1/machines/{name}/support-bundle")
    assert bundle["hardware_on_record"]["gpus"][0]["serial"] == site[name].spec.gpu_serial(0)
    assert bundle["hardware_on_record"]["firmware"] and bundle["seen_by_the_host"]["gpu_count"] == 4


def test_staged_nodes_are_preferred_boot_once_get_new_keys_and_are_staged_again(site):
    assert staged(site, site.plain, *site.staged) == [None, "base/1", "base/1"]
    before = [dict(site[name].files) for name in site.staged]
    assert [sum("PRIVATE KEY" in text for text in files.values()) for files in before] == [1, 1]
    seen = {files[path] for files in before for path in (HOST_KEY, LOGIN_KEY)}
    assert len(seen) == 4

    path = site.cluster(site.gpu, 2)
    assert list(site.members(path)) == site.staged
    assert boots(site, *site.staged) == [1, 1]
    assert max(len(site.nodes[name].calls) for name in site.staged) <= 10
    in_cluster = {text for name in site.staged for text in site[name].files.values()}
    assert not seen & in_cluster
    assert not secrets.get_many([Machine.get(name=name).id for name in site.staged], "staged/host")

    site.do(path, method="DELETE")
    assert staged(site, *site.staged) == ["base/1"] * 2
    for name in site.staged:
        assert site[name].files.keys() == before[0].keys()
        assert not {site[name].files[HOST_KEY], site[name].files[LOGIN_KEY]} & (seen | in_cluster)


def test_a_node_that_has_run_outside_our_control_is_erased_and_not_handed_out(site):
    noticed, unnoticed = site.staged
    run_for_a_while(site, noticed)
    site[unnoticed].boot(from_cd=False)  # as behind a BMC that keeps no time
    site[unnoticed].halt()
    for name in site.staged:
        site[name].second_disk.add(STRANGER)
    cluster, operation_id = site.create(site.gpu, 2, failure_policy="best_effort")
    assert site.finish(operation_id)["result"]["dropped"] == {
        noticed: "it has run without our doing",
        unnoticed: "Wait for the host to answer: it has run since it was erased: "
        "it has been booted since it was staged",
    }
    assert site.members(f"/v1/clusters/{cluster}").keys() == {site.plain}
    start_owed_erases()
    site.settle()
    assert (site.states(*site.staged), [site[name].second_disk for name in site.staged]) == (
        ["AVAILABLE"] * 2,
        [set()] * 2,
    )


def test_a_staged_disk_that_does_not_come_up_is_written_anew(site):
    site.api.post(f"/v1/nodes/{site.staged[1]}/quarantine", {"reason": "so that the other is taken"})
    site[site.staged[0]].files.clear()
    assert site.members(site.cluster(site.gpu, 1)).keys() == {site.staged[0]}
    assert boots(site, site.staged[0]) == [3]


def test_a_sweep_ends_the_trust_in_a_node_that_has_run(site):
    run_for_a_while(site, site.staged[0])
    sweep()
    assert staged(site, *site.staged) == [None, "base/1"]
    site[site.staged[1]].boot(from_cd=False)
    sweep()
    assert (staged(site, site.staged[1]), site.states(site.staged[1])) == ([None], ["QUARANTINE"])


def test_a_node_whose_image_cannot_be_written_is_available_all_the_same(site):
    site[site.plain].faults.add("disk_image")
    operation = site.do(f"/v1/nodes/{site.plain}/sanitize")
    assert (site.states(site.plain), staged(site, site.plain)) == (["AVAILABLE"], [None])
    log = site.api.get(f"/v1/operations/{operation['id']}/log?per_page=1000")
    assert f"{site.plain} | The image is not staged: a simulated fault in disk_image" in [one["text"] for one in log]

    failed = site.do("/v1/nodes/restage", status="FAILED")
    assert failed["reason"] == f"{site.plain}: Require that the image is staged: The image is not staged."
    assert site.states(site.plain) == ["AVAILABLE"]


def test_restaging_takes_a_few_at_a_time_and_gives_way_to_a_create(site):
    image, names = promote_another(site), [site.plain, *site.staged]
    assert site.api.post("/v1/nodes/restage?dry_run=true")["plan"]["nodes"] == names
    restage = site.start("/v1/nodes/restage", {"nodes_at_once": 2})
    site.run_until(restage, "Stage the next nodes")
    site.step(restage)
    assert staged(site, *names) == [str(image), str(image), "base/1"]

    last = site.nodes[names[2]]
    last.held = {"disk_image"}
    with ThreadPoolExecutor(1) as worker:
        site.run_until(restage, "Stage the next nodes")
        writing = worker.submit(site.step, restage)
        wait_until(lambda: "disk_image" in last.calls, timeout=300)
        sweep()
        assert site.api.get(f"/v1/profiles/{site.gpu}")["available"] == 3
        assert restage in site.refusal("POST", f"/v1/nodes/{names[2]}/sanitize", status=409)
        cluster, create = site.create(site.gpu, 3)
        site.run_until(create, "Write and boot the image")
        writing.result(300)
    last.held = set()
    site.finish(create)
    assert site.finish(restage)["result"] == {"staged": dict.fromkeys(names[:2], str(image))}
    assert site.api.get(f"/v1/clusters/{cluster}")["state"] == "READY"
    assert boots(site, *names) == [2, 2, 3]


def test_a_new_version_with_the_same_contents_is_staged_once(site):
    old, image = Image.get(version="1"), promote_another(site)
    image.change(sha256=old.sha256)
    shutil.copy(old.directory / "manifest.json", image.directory)
    restage = site.start("/v1/nodes/restage")
    site.run_until(restage, "Stage the next nodes")
    site.step(restage)
    assert staged(site, site.plain, *site.staged) == [str(image)] * 3

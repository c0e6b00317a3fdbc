"""Each API module's story, through the real ansible-playbook, against a control plane over simulated nodes."""

import json
import threading

import pytest
from werkzeug.serving import make_server

from dcsuite.api import create_app
from dcsuite.clusters.volumes.access import tend_backends
from dcsuite.core import secrets
from dcsuite.fleet.models import Machine
from dcsuite.operations.models import Operation
from support.ansible import task
from support.busy_site import busy_site
from support.every_step import KEY, SOURCE
from support.modules import CHECK, diff, story
from support.new_hardware import rack_up
from support.simulated import STORAGE_BACKEND
from support.site import PASSWORD, wait_until
from support.world import person

pytestmark = pytest.mark.long

UNSAFE_PASSWORD = "{% raw %}" + PASSWORD + "{% endraw %}"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with busy_site(tmp_path_factory.mktemp("site"), certificates) as opened:
        yield opened


def kinds(subject):
    return [one.kind for one in Operation.select().where(Operation.subject == subject).order_by(Operation.created_at)]


def test_a_cluster_is_created_changed_and_deleted(site, play):
    profile, nodes = site.pool(3)
    name = "life {{ 7*7 }}"

    def cluster(**options):
        return task("cluster", **{"name": "{{ create.cluster.name }}"} | options)  # as the API gave it back

    new = {"profile": profile, "node_count": "2", "image_version": "", "tenant": "org/team", "auto_repair": "no"}
    new |= {"name": "{% raw %}" + name + "{% endraw %}", "init_script": "echo private", "scheduler": "slurm"}
    fixed = cluster(shared_storage_quota_gib=7, node_count=3, auto_repair=True)
    results = play(
        **story("create", cluster(**new)),
        fixed_checked=(fixed | CHECK, True),
        fixed=(fixed, "cannot change shared_storage_quota_gib from 100 to 7"),
        other_scheduler=(cluster(scheduler="none"), "cannot change scheduler from slurm to none"),
        **story("grow", cluster(node_count=3, deletion_protection=True, ssh_keys=f"{KEY}  a,b\n")),
        no_shrink=(cluster(node_count=1), "needs allow_shrink"),
        protected=(cluster(node_count=1, allow_shrink=True), "deletion_protection"),
        no_delete=(cluster(state="absent"), "deletion_protection"),
        **story("shrink", cluster(node_count=2, allow_shrink="true", deletion_protection=False)),
        **story("tune", cluster(scheduler_inputs={"health_check_seconds": "60"})),
        **story("stop", cluster(name="{{ create.cluster.id }}", power="stopped")),
        **story("start", cluster(power="started")),
        reboot=(cluster(power="rebooted"), True),
        listed=(task("cluster_info", name="{{ create.cluster.name }}", tenant="team"), False),
        **story("delete", cluster(state="absent")),
        unlisted=(task("cluster_info", name="{{ create.cluster.name }}"), False),
        by_id=(cluster(name="{{ create.cluster.id }}", state="absent"), False),
        gone=(cluster(name="{{ create.cluster.id }}", node_count=1), "is DELETED"),
        unknown=(cluster(node_count=1), "to create it, give profile and node_count"),
    )
    created = results["create"]["cluster"]
    assert (created["name"], created["state"], len(results["create"]["operation_ids"])) == (name, "READY", 1)
    assert "private" not in json.dumps(results["create_checked"])
    assert diff(results["fixed_checked"]) == (
        {"shared_storage_quota_gib": 100, "auto_repair": False, f"node_groups.{profile}.node_count": 2},
        {"shared_storage_quota_gib": 7, "auto_repair": True, f"node_groups.{profile}.node_count": 3},
    )
    (listed,) = results["listed"]["clusters"]
    assert (listed["node_groups"][0]["node_count"], listed["ssh_keys"]) == (2, [f"{KEY} a,b"])
    assert not listed["auto_repair"]
    assert (results["delete"]["cluster"]["state"], results["unlisted"]["clusters"]) == ("DELETED", [])
    assert [kind.partition("_")[0] for kind in kinds(created["id"])] == [
        *("create", "grow", "replace", "shrink", "apply", "stop", "start", "reboot", "delete")
    ]
    assert site.states(*nodes) == ["AVAILABLE"] * 3


def test_a_failed_cluster_is_returned_and_then_retried_and_groups_are_resized_by_name(site, play):
    (cpu, _), (gpu, _) = site.pool(1, site.profile(gpu_count=0)), site.pool(1)
    groups = [{"name": "login", "profile": cpu, "node_count": 1}, {"profile": gpu, "node_count": "2", "name": ""}]
    whole = task("cluster", name="mixed", node_groups=groups)
    failed = play(
        create=(whole, "insufficient capacity"),
        smaller=(task("cluster", name="mixed", node_groups=[{"name": gpu, "node_count": 1}]), "it is FAILED"),
    )["create"]
    assert (failed["cluster"]["state"], failed["changed"], len(failed["operation_ids"])) == ("FAILED", True, 1)
    site.pool(2, gpu)
    results = play(
        **story("retry", whole),
        which=(task("cluster", name="mixed", node_count=3), "name one in node_groups"),
        new_group=(task("cluster", name="mixed", node_groups=[{"name": "x", "node_count": 1}]), "no node group x"),
        grow=(task("cluster", name="mixed", node_groups=[{"name": gpu, "node_count": 3}]), True),
    )
    grown = results["grow"]["cluster"]
    assert {one["name"]: one["node_count"] for one in grown["node_groups"]} == {"login": 1, gpu: 3}
    assert (grown["id"], len(site.members(f"/v1/clusters/{grown['id']}"))) == (failed["cluster"]["id"], 4)


def test_an_operation_under_way_is_waited_for_and_not_repeated(site, play):
    profile, _ = site.pool(1)
    slow = {"name": "slow", "profile": profile, "node_count": 1}

    def hold_until_asked_for_a_mark():
        with site.paused:
            held.set()
            wait_until(lambda: any(one["name"] == "mark" for one in site.api.get("/v1/orgs")))

    held = threading.Event()
    threading.Thread(target=hold_until_asked_for_a_mark, daemon=True).start()
    assert held.wait(60)
    results = play(
        start=(task("cluster", **slow, wait="false"), True),
        look=(task("cluster", **slow, wait=False), False),
        impatient=(task("cluster", **slow, timeout_seconds=1), "goes on after 1 s"),
        mark=(task("organization", name="mark"), True),
        wait=(task("cluster", **slow), False),
    )
    assert [results[name]["cluster"]["state"] for name in results if name != "mark"] == [*["PENDING"] * 3, "READY"]
    assert results["look"]["operation_ids"] == results["start"]["operation_ids"]
    assert len(kinds(results["wait"]["cluster"]["id"])) == 1


def test_a_machine_is_registered_corrected_onboarded_and_decommissioned(site, play):
    name, mac = "new", "3c:ec:ef:12:34:56"
    values = {"name": name, "profile": site.profile(), "bmc_address": rack_up(site, name), "bmc_username": "admin"}
    values |= {"bmc_password": "wrong-password", "mac": "3C-EC-EF-12-34-56", "rack": "", "ssh_port": "2222"}
    onboarded = {"name": name, "state": "onboarded", "erase_disks": "true"}
    results = play(
        incomplete=(task("machine", name=name), "to register it, give bmc_address"),
        bad=(task("machine", **values | {"mac": "nonsense"}), "mac: must be a MAC address"),
        unasked=(task("machine", **values, state="onboarded"), "needs erase_disks"),
        **story("register", task("machine", **values)),
        **story("move", task("machine", name=name, rack="B2")),
        refused=(task("machine", **onboarded), "onboard failed"),
        **story("onboard", task("machine", **onboarded, bmc_password=UNSAFE_PASSWORD)),
        in_service=(task("machine", name=name, ssh_port=22), "only before onboarding"),
        kept=(task("machine", name=name, bmc_password="third-password"), False),
        listed=(task("machine_info", rack="B2", state="READY"), False),
        rotated=(task("machine", name=name, bmc_password="fourth-password", update_password="always"), True),
        no_erase=(task("machine", name=name, state="decommissioned"), "set erase_disks"),
    )
    assert results["refused"]["machine"]["state"] == "ERROR"
    assert diff(results["move_checked"]) == ({"rack": None}, {"rack": "B2"})
    assert [(one["name"], one["mac"], one["ssh_port"]) for one in results["listed"]["machines"]] == [(name, mac, 2222)]
    assert not [word for word in ("-password", "secret") if word in json.dumps(results)]
    machine = Machine.get(name=name)
    assert secrets.get_many([machine.id], "bmc_password") == {machine.id: "fourth-password"}
    assert site.states(name) == ["AVAILABLE"]


def test_a_decommissioned_machine_is_erased_and_stays_so(site, play):
    _, (name,) = site.pool(1)
    site[name].files = {"data": "private"}
    results = play(
        **story("remove", task("machine", name=name, state="decommissioned", erase_disks=True)),
        back=(task("machine", name=name), "give it another name"),
        never_there=(task("machine", name="never", state="decommissioned"), False),
        listed=(task("machine_info", name=name), False),
    )
    assert (results["listed"]["machines"][0]["state"], site[name].files) == ("DECOMMISSIONED", {})


def test_an_image_is_burnt_in_where_evidence_is_missing_and_promoted(site, play):
    (first, _), (second, nodes) = (site.pool(2, site.profile(image="gold")) for _ in range(2))

    def image(version="1", **options):
        return task("image", name="gold", version=version, **options)

    recipe = {"files": [{"path": "/etc/key", "content": "private"}]}
    results = play(
        unquoted=(image(1.10, recipe={}), "put it in quotes"),
        no_origin=(image(state="stable"), "give a recipe or a source"),
        stranger=(image(recipe={}, burn_in_profiles="other"), "no profile other uses this image"),
        **story("build", image(1, recipe=recipe, burn_in_profiles=first, burn_in_node_count="2")),
        **story("canary", image(state="canary")),
        **story("stable", image(state="stable")),
        at_least=(image(state="canary"), False),
        **story("next", image("2", source=SOURCE, state="stable")),
        other_source=(image("2", source=SOURCE | {"sha256": "1" * 64}), "a version never changes"),
        not_canary=(image(state="canary"), "ask for stable"),
        rollback=(image(state="stable"), True),
        listed=(task("image_info", name="gold"), False),
        **story("deprecate", image(state="deprecated")),
    )
    assert "private" not in json.dumps(results)
    assert [results[name]["image"]["state"] for name in ("build", "canary", "deprecate")] == [
        "BUILT",
        "CANARY",
        "DEPRECATED",
    ]
    assert [(one["profile"], one["state"]) for one in results["rollback"]["burn_ins"]] == [
        (second, "PASSED"),
        (first, "PASSED"),
    ]
    assert [one["state"] for one in results["listed"]["images"]] == ["STABLE", "DEPRECATED"]

    site[nodes[0]].faults.add("gpu")
    failed = play(burn_in=(image("3", recipe={}, state="stable"), "burn_in failed"))["burn_in"]
    assert (failed["image"]["state"], failed["burn_ins"][0]["state"]) == ("BUILT", "FAILED")


def test_a_stack_follows_its_inputs_and_shows_secrets_only_without_a_log(site, play):
    profile, _ = site.pool(1)
    path = f"/v1/clusters/{site.create(profile, 1, name='notebooks')[0]}"

    def stack(**options):
        return task("stack", **{"cluster": "notebooks", "name": "jupyterlab"} | options)

    runs = len(site.template_runs)
    results = play(
        **story("apply", stack(inputs={"token": "private-1", "packages": ""})),
        **story("change", stack(inputs={"packages": "numpy, scipy"})),
        rotate=(stack(inputs={"token": "private-2"}, update_secrets="always"), True),
        no_input=(stack(inputs={"colour": "red"}), "has no input colour"),
        no_cluster=(stack(cluster="nowhere"), "there is no cluster nowhere"),
        nothing_to_remove=(stack(cluster="nowhere", state="absent"), False),
        logged=(task("stack_info", cluster="notebooks", name="jupyterlab"), False),
        unlogged=(task("stack_info", cluster="notebooks", name="jupyterlab") | {"no_log": True}, False),
        **story("remove", stack(state="absent")),
    )
    assert results.pop("unlogged")["stacks"][0]["outputs"] == {"token": "private-2"}
    assert "private" not in json.dumps(results)
    assert diff(results["change"]) == ({"inputs.packages": []}, {"inputs.packages": ["numpy", "scipy"]})
    assert [tasks for tasks, _ in site.template_runs[runs:]] == ["main", "main", "main", "remove"]
    assert [one["name"] for one in site.api.get(f"{path}/stacks")] == ["slurm"]


def test_a_profile_and_its_rate(site, play):
    checks = [{"name": "numa", "script": "true"}]
    profile = {"name": "big", "image": "base", "gpu_count": "8", "expected": {"ethernet_gbit_per_second": "90"}}
    rate = {"profile": "big", "starts_at": "2027-01-01T01:00:00+01:00", "currency": "usd", "gpu_hour_price": "2.50"}
    results = play(
        no_image=(task("profile", name="big"), "image: Missing"),
        **story("add", task("profile", **profile, required_checks=["gpu", "dcgm"])),
        **story("change", task("profile", name="big", custom_checks=checks, required_checks=["dcgm", "gpu"])),
        fixed=(task("profile", name="big", gpu_count=4, image="other"), "cannot change gpu_count from 8 to 4"),
        listed=(task("profile_info", name="big"), False),
        **story("price", task("rate", **rate)),
        dearer=(task("rate", **rate | {"gpu_hour_price": 3}), "cannot change gpu_hour_price from 2.5 to 3"),
        undated=(task("rate", **rate | {"starts_at": "soon"}), "starts_at: must be a date"),
        rates=(task("rate_info", profile="big"), False),
        in_use=(task("profile", name="big", state="absent"), "a rate refers to it"),
        **story("unprice", task("rate", profile="big", starts_at="2027-01-01", state="absent")),
        **story("remove", task("profile", name="big", state="absent")),
    )
    (listed,) = results["listed"]["profiles"]
    assert (listed["image"], listed["required_checks"]) == ("base", ["gpu", "dcgm"])
    assert [one["name"] for one in listed["custom_checks"]] == ["numa"]
    assert [(one["currency"], float(one["gpu_hour_price"])) for one in results["rates"]["rates"]] == [("USD", 2.5)]
    site.refusal("GET", "/v1/profiles/big", status=404)


def test_an_organization_with_its_tenant_grants_and_mount(site, play, monkeypatch):
    email = "Colleague@example.com"
    monkeypatch.setattr(site.control_plane.provider, "extra_claims", {"email": email.lower(), "email_verified": True})
    colleague = person(site, "colleague")
    robot = site.api.post("/v1/service-accounts", {"name": "robot"})["id"]
    tenant = {"name": "lab", "organization": "acme"}
    grant = {"role": "tenant_user", "user": email, "tenant": "acme/lab"}
    mount = {"tenant": "lab", "path": "/data", "source": "filer:/a"}
    results = play(
        orphan=(task("tenant", **tenant), "there is no organization acme"),
        bad_name=(task("organization", name="Not A Slug"), "name: must be"),
        **story("organization", task("organization", name="acme", quota={"gpus": "8"}, billing_currency="eur")),
        lift=(task("organization", name="acme", quota={}), True),
        **story("tenant", task("tenant", **tenant, quota={"nodes": 2, "clusters": ""})),
        close=(task("tenant", **tenant, quota={"clusters": 0}), True),
        **story("grant", task("grant", **grant)),
        wider=(task("grant", role="tenant_user", user=email, organization="acme"), True),
        robot=(task("grant", role="monitoring", user="robot", installation=True), True),
        blank=(task("grant", role="read_only", group="all", tenant=""), "one of the following is required"),
        nowhere=(task("grant", role="read_only", group="all", installation=False), "set installation to true"),
        stranger=(task("grant", **grant | {"user": "nobody@example.com"}), "once they have signed in"),
        grants=(task("grant_info", tenant="lab"), False),
        **story("revoke", task("grant", **grant, state="absent")),
        **story("mount", task("mount", **mount)),
        other_source=(task("mount", **mount | {"source": "filer:/b"}), "remove it first"),
        mounts=(task("mount_info", tenant="lab"), False),
        **story("unmount", task("mount", tenant="lab", path="/data", state="absent")),
        organizations=(task("organization_info", name="acme"), False),
        tenants=(task("tenant_info", organization="acme"), False),
    )
    assert [(one["quota"], one["billing_currency"]) for one in results["organizations"]["organizations"]] == [
        ({}, "EUR")
    ]
    assert [(one["name"], one["quota"]) for one in results["tenants"]["tenants"]] == [("lab", {"clusters": 0})]
    assert [one["user_id"] for one in results["grants"]["grants"]] == [colleague.id]
    assert [one["scope"] for one in colleague.get("/v1/whoami")["effective_grants"]] == ["organization"]
    assert [(one["role"], one["scope"]) for one in site.api.get("/v1/grants") if one["user_id"] == robot] == [
        ("monitoring", "installation")
    ]
    assert ([one["source"] for one in results["mounts"]["mounts"]], site.api.get("/v1/mounts")) == (["filer:/a"], [])


def test_a_storage_backend_and_its_rate(site, play):
    def backend(**options):
        return task("storage_backend", name="spare", **options)

    server = STORAGE_BACKEND | {"host_key": f"{KEY} root@store\n", "is_default": False}
    rate = {"starts_at": "2027-01-01", "currency": "usd", "gib_hour_price": "0.00010"}
    results = play(
        incomplete=(backend(driver="server"), "address: is required"),
        **story("add", backend(**server)),
        **story("change", backend(overcommit_percent="150", private_key="unsent-key")),
        fixed=(backend(driver="ceph"), "cannot change driver from server to ceph"),
        rotate=(backend(private_key="rotated-key", update_secrets="always"), True),
        listed=(task("storage_backend_info", name="spare"), False),
        **story("remove", backend(state="absent")),
        **story("price", task("storage_rate", **rate)),
        dearer=(task("storage_rate", **rate | {"gib_hour_price": 1}), "cannot change gib_hour_price from 0.0001 to 1"),
        **story("unprice", task("storage_rate", starts_at="2027-01-01", state="absent")),
    )
    assert [one["overcommit_percent"] for one in results["listed"]["storage_backends"]] == [150]
    assert "-key" not in json.dumps(results)


@pytest.fixture
def storage(site):
    """It is the default only meanwhile, so that the other tests' clusters have no volumes."""
    if not site.api.get("/v1/storage-backends"):
        site.add_storage()
    site.api.patch("/v1/storage-backends/store", {"is_default": True})
    yield
    site.api.patch("/v1/storage-backends/store", {"is_default": False})


def test_volumes_outlive_a_cluster_that_is_reimaged_and_deleted(site, play, storage):
    profile, _ = site.pool(2, site.profile(image="rolling"))
    site.image("rolling", "1", "STABLE")
    site.image("rolling", "2", "CANARY")

    def volume(name="files", **options):
        return task("volume", name=name, tenant="team", **options)

    def cluster(**options):
        return task("cluster", name="keeper", tenant="team", **options)

    snapshot = {"volume": "files", "name": "monday"}
    attachment = {"volume": "files", "cluster": "keeper"}
    new = {"profile": profile, "node_count": 2, "storage": "volumes", "shared_volume": "copy", "logins": "yes"}
    results = play(
        no_size=(volume(), "give size_gib"),
        **story("create", volume(size_gib="10")),
        **story("grow", volume(size_gib=20)),
        smaller=(volume(size_gib=5), "never shrinks"),
        other_kind=(volume(kind="block"), "cannot change kind from file to block"),
        **story("snapshot", task("volume_snapshot", **snapshot)),
        **story("restore", volume("copy", restored_from="files/monday", size_gib=30)),
        **story("forget", task("volume_snapshot", **snapshot, state="absent")),
        **story("form", cluster(**new)),
        fixed=(cluster(logins=False), "cannot change logins from True to False"),
        logins=(task("login_info", cluster="keeper"), False),
        **story("attach", task("volume_attachment", **attachment, path="/data", read_only="yes")),
        moved=(task("volume_attachment", **attachment, path="/other"), "detach it first"),
        in_use=(volume(state="absent"), "detach it first"),
        **story("detach", task("volume_attachment", **attachment, state="absent")),
        **story("erase", volume(state="absent")),
        unasked=(cluster(image_version="2"), "needs allow_reimage"),
        **story("reimage", cluster(image_version="2", allow_reimage=True, nodes_at_once=1)),
        **story("delete", cluster(state="absent", volumes_at_delete="recoverable")),
        left=(task("volume_info"), False),
        **story("recover", volume("{{ left.volumes[0].name }}")),
        again=(cluster(**new), True),
        erased=(cluster(state="absent", volumes_at_delete="erase"), True),
    )
    assert (diff(results["grow"]), results["restore"]["volume"]["stored_gib"]) == (
        ({"size_gib": 10}, {"size_gib": 20}),
        30,
    )
    assert results["form"]["cluster"]["login"] in [one["login"] for one in results["logins"]["logins"]]
    assert results["attach"]["volume_attachment"]["read_only"]
    assert results["reimage"]["cluster"]["head"]["image_version"] == "2"
    state, shared = results["left"]["volumes"]
    assert (state["state"], shared["name"], shared["state"]) == ("RECOVERABLE", "copy", "READY")
    assert [(one["id"], one["state"]) for one in site.api.get("/v1/volumes")] == [
        (state["id"], "READY"),
        (shared["id"], "READY"),
    ]


def test_an_attachment_whose_detach_has_failed_is_not_taken_for_attached(site, play, storage):
    path = site.cluster(site.pool(1)[0], 1, name="fenced", storage="head_node", tenant="team")
    volume = site.volume("fenced", tenant="team")
    attachment = {"volume": "fenced", "cluster": "fenced", "path": "/data"}
    site.do(f"{path}/volumes", {"volume": "fenced", "path": "/data"})
    site.storage.is_down = True
    try:
        play(
            detach=(task("volume_attachment", **attachment, state="absent", force=True), "detach_volume failed"),
            attach=(task("volume_attachment", **attachment), "it is FENCING"),
        )
    finally:
        site.storage.is_down = False
        tend_backends()
    site.do(volume, method="DELETE")


@pytest.fixture
def https_url(site):
    server = make_server("127.0.0.1", 0, create_app(), threaded=True, ssl_context=site.certificates.context)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"https://127.0.0.1:{server.port}"
    server.shutdown()


def test_an_ssh_key_and_what_is_wrong_with_a_connection(site, play, https_url):
    secure = task("ssh_key_info", url=https_url)
    key = task("ssh_key", public_key=f"{KEY} one", name="laptop")
    private = "-----BEGIN OPENSSH PRIVATE KEY-----\nhidden"
    results = play(
        **story("save", key),
        other_comment=(task("ssh_key", public_key=f"{KEY} two"), False),
        private=(task("ssh_key", public_key=private) | CHECK, "this is a private key"),
        listed=(task("ssh_key_info", url="") | {"environment": {"DCS_URL": site.api.url}}, False),
        **story("remove", task("ssh_key", public_key=KEY, state="absent")),
        no_token=(task("ssh_key_info", token="") | {"environment": {"DCS_TOKEN": ""}}, "DCS_TOKEN"),
        wrong_token=(task("ssh_key_info", token="dcs_wrong"), "token"),
        closed=(task("ssh_key_info", url="http://127.0.0.1:1"), "does not answer"),
        untrusted=(secure, "CERTIFICATE_VERIFY_FAILED"),
        trusted=(secure | {"environment": {"DCS_CA_PATH": str(site.certificates.ca_path)}}, False),
        unverified=(secure | {"environment": {"DCS_VALIDATE_CERTS": "false"}}, False),
        no_ca=(secure | {"environment": {"DCS_CA_PATH": "/no/such.pem"}}, "/no/such.pem"),
        misspelt=(task("ssh_key_info", nmae="x"), "no such option: nmae"),
        not_a_number=(task("cluster", name="c", node_count="two"), "node_count"),
    )
    assert [one["public_key"] for one in results["listed"]["ssh_keys"]] == [f"{KEY} one"]
    assert not [word for word in ("hidden", "dcs_wrong") if word in json.dumps(results)]
    assert site.api.get("/v1/ssh-keys") == []

"""Every noun of `dcs` against the API. Together its stories must reach every route."""

import csv
import functools
import importlib
import io
import pkgutil
import re
import shlex
import zipfile
from pathlib import Path

import click
import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.api import Api
from ansible_collections.dcsuite.metal.plugins.module_utils.keys import new_ssh_key, public_half
from dcsuite.cli import main
from dcsuite.cli.telemetry import METRICS
from dcsuite.clusters.jobs import head_node
from dcsuite.clusters.volumes.access import tend_backends
from dcsuite.core import secrets
from dcsuite.fleet import sweep
from dcsuite.fleet.models import Machine
from dcsuite.telemetry.metrics import QUERIES
from support import command_stories
from support.busy_site import busy_site
from support.cli import Dcs
from support.every_step import KEY, SOURCE
from support.rules import reachable_volumes
from support.simulated import simulated_site
from support.site import PASSWORD
from support.world import person

WITHOUT_A_COMMAND = {
    r"GET /(healthz|readyz|metrics|v1/obs/targets)": "for load balancers and Prometheus",
    r"\w+ /auth/.*": "signing in, which test_cli.py tries",
    r"\w+ /v1/device-codes/.*": "approving is the console's side of signing in",
    r"POST /v1/clusters/{\w+}/ports/{\w+}/sign-in": "the console's side of opening a port in a browser",
    r"GET /v1/inventory": "for the fleet inventory plugin",
    r"GET /v1/clusters/{\w+}/operations/{\w+}": "`operation show` needs no cluster",
    r"GET /v1/operations/{\w+}/log/follow": "`operation log --follow` polls, which outlasts a restart",
}


@pytest.fixture(scope="module")
def document(tmp_path_factory, certificates):
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site:
        return site.api.get("/openapi.json")


def command(*names):
    found = main
    for name in names:
        found = found.get_command(click.Context(main), name)
    return found


def clusters(dcs, site, directory):
    (cpu, _), (gpu, _) = site.pool(1), site.pool(4)
    (directory / "key.pub").write_text(f"# mine\n{KEY}\n")
    made = dcs.json(
        f"cluster create -f - --node-group login={cpu}:1 --node-group train={gpu}:1@1 --tenant org/team --min-nodes 2"
        f" --ssh-key {directory}/key.pub --deletion-protection",
        stdin="name: first\nmin_nodes: 1\nshared_storage_quota_gib: 512",
    )["cluster"]
    path = f"/v1/clusters/{made['id']}"
    assert made == site.api.get(path)
    assert (made["state"], made["min_nodes"], made["shared_storage_quota_gib"]) == ("READY", 2, 512)
    assert made["ssh_keys"] == [KEY] and [group["name"] for group in made["node_groups"]] == ["login", "train"]
    assert "protect" in dcs("cluster delete first --yes", 1).stderr
    dcs("cluster update first --name c --no-deletion-protection")
    assert re.search(r"\nc +READY +team +2 ", dcs("cluster list --tenant team").stdout)

    dcs("cluster resize c --node-group train -n 3")
    _, first, second, _ = site.members(path)
    dcs(f"cluster resize c --remove {first} --yes")
    dcs(f"cluster replace c {second} --yes")
    members = list(site.members(path))
    assert second not in members and len(members) == 3
    dcs(f"cluster stop c {members[1]}")
    assert [site[name].is_on for name in members] == [True, False, True]
    assert " Off " in dcs("cluster power c").stdout
    dcs("cluster start c")
    dcs("cluster reboot c")
    assert all(site[name].is_on for name in members)
    dcs("cluster set-keys c -", stdin=(other := f"{KEY[:-1]}C"))
    assert site.api.get(path)["ssh_keys"] == [other]
    assert "drift" in dcs.json("cluster reconcile c --dry-run")["operation"]["result"]
    dcs("cluster check c")
    assert members[0] in dcs("cluster nodes c").stdout and " pass " in dcs("cluster report c").stdout
    assert "already" in dcs("cluster resize c --node-group login -n 1", 1).stderr
    assert "READY" in dcs("cluster retry c", 1).stderr
    assert dcs.json("cluster init-script c").keys() == {"init_script"}

    operation = dcs("operation list --cluster c --kind create_cluster --query [].id").stdout.strip()
    assert members[0] in dcs(f"operation show {operation}").stdout
    assert dcs.json(f"operation log {operation} -f") == site.api.get(f"/v1/operations/{operation}/log?per_page=1000")
    assert len(dcs.json("operation list --status completed --limit 2")) == 2
    with site.paused:
        operation = dcs("cluster resize c --node-group train -n 3 --no-wait").stdout.strip()
        dcs(f"operation cancel {operation} --no-wait")
    assert "cancel" in dcs(f"operation wait {operation}", 3).stderr
    assert dcs("logs c").stdout and not dcs.json("metrics c gpu_utilization")["available"]
    assert dcs("metrics c slurm_jobs").stderr


def jobs(dcs, site, directory):
    """Simulated nodes have no Slurm, so its answers are given here."""
    scripts, states = [], iter(["PENDING", "RUNNING", "COMPLETED"])
    slurm = {"state": lambda: next(states, "COMPLETED"), "code": 0}

    def run(cluster, script, stdin="", user=None):
        scripts.append(stdin)
        if script.startswith("scancel"):
            slurm["state"] = lambda: "CANCELLED"
        if reading := re.match(r"echo (\S+) && test -f", script):
            return 0, f"{reading[1]}\nhello\n"
        return 0, f"job 7\nJobId=7 JobName=greet UserId=u JobState={slurm['state']()} ExitCode={slurm['code']}:0 \n"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(head_node, "run", run)
        assert dcs("job submit c - --name greet", stdin="#!/bin/sh\necho hello\n").stdout == "hello\n"
        assert "echo hello" in scripts[0]
        slurm |= {"state": lambda: "FAILED", "code": 2}
        assert dcs.json("job wait c greet", 3)["exit_code"] == 2
        slurm |= {"state": lambda: "RUNNING", "code": 0}
        assert dcs("job submit c - --no-wait", stdin="id").stdout == "7\n"
        assert "goes on" in dcs("job wait c 7 --timeout-seconds 0", 7).stderr
        assert "RUNNING" in dcs("job list c").stdout and dcs("job show c 7").stdout.endswith("\nhello\n")
        assert dcs.json("job tasks c 7") == []
        assert dcs.json("job cancel c 7")["state"] == "CANCELLED"
        dcs("job wait c 7", 3)


def templates(dcs, site, directory):
    dcs(f"template new {(folder := directory / 'greeter')}")
    (folder / "link").symlink_to(directory / "key.pub")
    assert "is a link" in dcs(f"template upload {folder}", 1).stderr
    (folder / "link").unlink()
    dcs(f"template upload {folder}")
    (folder / "notes.txt").write_text("more")
    dcs(f"template update greeter {folder} --title Hello")
    dcs(f"template download greeter {(packed := directory / 'greeter.zip')}")
    assert "exists" in dcs(f"template download ray {packed}", 1).stderr
    assert any(name.endswith("notes.txt") for name in zipfile.ZipFile(packed).namelist())
    dcs(f"template upload {packed} --name copy")
    dcs("template delete greeter --yes")
    assert re.search("\ncopy +global .* Hello\n", listed := dcs("template list").stdout) and "greeter" not in listed
    assert "secret:" in dcs("template show jupyterlab").stdout

    applied = dcs(
        "template apply c jupyterlab --input packages=a --input packages=b --secret token",
        DCS_INPUT_TOKEN="open-sesame",
    )
    assert "open-sesame" not in applied.output and "open-sesame" in dcs("template applied c").stdout
    assert dcs.json("template applied c --query \"[?name=='jupyterlab'].inputs.packages\"") == [["a", "b"]]
    dcs("template remove c jupyterlab --yes")
    assert dcs.json("template applied c --query [].name") == ["slurm"]


def switches(dcs, site, directory):
    (directory / "key").write_text(key := new_ssh_key())
    (directory / "key.pub").write_text(f"{public_half(key)} root@sm\r\n")
    login = f"--address 127.0.0.1:1 --username dcs --private-key {directory}/key --host-key {directory}/key.pub"
    assert dcs.json(f"switch add sm --driver opensm {login}")["host_key"] == public_half(key)
    dcs("switch remove sm --force --yes")
    dcs("switch add leaf --driver eapi --address 127.0.0.1:1 --username dcs", DCS_SWITCH_PASSWORD="first")
    dcs("switch update leaf --uplink Ethernet49/1 --password-stdin", stdin="second\n")
    assert secrets.get(dcs.json("switch show leaf")["id"], "password") == "second"
    assert dcs.json("switch list --query [].uplinks") == [["Ethernet49/1"]]
    assert "No machine is cabled to it" in dcs("switch ports leaf").output
    dcs("switch remove leaf --yes")
    assert "Isolation: host" in dcs(f"cluster isolation {site.cluster(site.pool(1)[0], 1).rpartition('/')[2]}").output


def fleet(dcs, site, directory):
    dcs(f"profile delete {(unused := site.profile())} --yes")
    dcs(f"profile show {unused}", 5)
    dcs("profile create l40s --image base --gpu-count 4 -f -", stdin="expected: {nvlinks: 0}")
    dcs("profile update l40s --required-check gpu")
    assert dcs.json("profile show l40s --query [expected,required_checks]") == [{"nvlinks": 0}, ["gpu"]]
    given = site.registration("l40s")
    dcs(
        "machine register {name} --bmc-address {bmc_address} --bmc-username admin --mac {mac} --rack A1".format(
            **given
        ),
        DCS_BMC_PASSWORD=PASSWORD,
    )
    dcs(f"machine update {given['name']} --unset rack --dns-server 192.0.2.1 --maintenance")
    assert dcs.json(f"machine show {given['name']} --query [rack,dns_servers,maintenance]") == [
        None,
        ["192.0.2.1"],
        True,
    ]
    row = site.registration("l40s")
    csv.writer(sheet := io.StringIO()).writerows([row, row.values()])
    assert dcs.json("machine import - --dry-run", stdin=sheet.getvalue())["created"] == [row["name"]]
    assert not Machine.get_or_none(name=row["name"])
    dcs("machine import -", stdin=sheet.getvalue())
    assert row["name"] in dcs("machine list --state registered --profile l40s").stdout

    one, two = (site.registered("l40s", rack="B2") for _ in range(2))
    assert dcs.json(f"machine onboard {one} {two} --yes --query [].machine.state") == ["READY", "READY"]
    assert re.search(r"\nl40s +2 ", dcs("profile list").stdout) and "AVAILABLE=2" in dcs("machine racks").stdout
    dcs(f"node quarantine {one} --reason 'loose cable'")
    assert "loose cable" in dcs("node list --state quarantine").stdout
    dcs(f"node sanitize {one} --yes --retest")
    assert site.states(one) == ["AVAILABLE"]
    assert dcs(f"node holds {one} --query [0].allocated_at").stdout.startswith("20")
    assert (run := dcs(f"node checks {one} --query [0].id").stdout.strip()) in dcs(f"node checks {one}").stdout
    assert "raw" in dcs.json(f"node check-run {run}")
    assert "no drift" in dcs(f"node accept-drift {one} --yes", 1).stderr
    assert dcs.json(f"node show {one}")["state"] == "AVAILABLE"
    assert dcs("machine dnsmasq").stdout == site.api.send("GET", "/v1/machines/dnsmasq.conf").text
    sweep.sweep()
    assert dcs.json("machine sweep")["polled"]

    dcs("image build fresh/2 --extends minimal --package htop")
    dcs("profile update l40s --image fresh")
    dcs("image import other/1 --url {url} --sha256 {sha256}".format(**SOURCE))
    assert "burn" in dcs("image promote fresh/2", 1).stderr
    assert " pass " in dcs("image burn-in fresh/2 --profile l40s -n 2").stdout
    assert " pass " in dcs("image burn-ins fresh/2").stdout
    dcs("image promote fresh/2")
    assert "CANARY" in dcs("image show fresh/2").stdout
    assert dcs.json("node restage --profile l40s --dry-run")["plan"]["nodes"] == []  # the burn-in's erase staged them
    assert "fresh/2" in dcs("node list --profile l40s").stdout
    dcs(f"machine power start {one} --yes")
    assert (site[one].is_on, site.states(one)) == (True, ["QUARANTINE"])
    dcs(f"machine power stop {one} --yes")
    dcs("pause start --reason upgrade")
    site[one].is_on = True
    assert "upgrade" in dcs("pause show").stdout
    assert len(re.findall(f"{one}.* it has been started", dcs("pause compare").stdout)) == 1
    assert not dcs.json("pause lift")["paused"]
    dcs("image deprecate fresh/2")
    assert re.search(r"fresh/2 +DEPRECATED.*\nother/1 +BUILT", dcs("image list").stdout)
    dcs(f"machine decommission {two} --yes")
    assert Machine.get(name=two).state == "DECOMMISSIONED"


def access(dcs, site, directory):
    dcs("org create acme")
    dcs("tenant create vision --org acme")
    dcs("quota set --tenant vision --nodes 4 --gpus 0 --clusters 2")
    dcs("quota set --tenant vision --nodes unlimited")
    assert site.api.get("/v1/orgs/acme/tenants/vision")["quota"] == {"gpus": 0, "clusters": 2}
    dcs("quota set --org acme --nodes 9")
    assert re.search("nodes +- +9", dcs("quota show --org acme").stdout)
    assert "nodes=9" in dcs("org list").stdout and "vision" in dcs("tenant list --org acme").stdout
    dcs("provider set acme --issuer http://127.0.0.1:1 --client-id c --client-secret-stdin", stdin="s\n")
    assert dcs.json("provider show acme")["client_id"] == "c"
    dcs("provider remove acme --yes")
    dcs("provider show acme", 5)

    ada = person(site, "ada")
    assert ada.id in dcs("user list").stdout
    dcs("role create watcher cluster:read telemetry:read")
    assert "--installation" in dcs("grant add watcher --user ada", 2).stderr
    grant = dcs.json("grant add watcher --user ada --tenant vision")["id"]
    assert re.search(r"\nada\S* +watcher +tenant +acme/vision ", dcs("grant list").stdout)
    assert "watcher in vision" in dcs("whoami", DCS_TOKEN=ada.token).stdout
    assert re.search(r"watcher of ada\S* in acme/vision", dcs(f"grant remove {grant}", 2).stderr)
    dcs(f"grant remove {grant} --yes")
    dcs("role delete watcher --yes")
    assert "watcher" not in dcs("role list").stdout and not ada.get("/v1/whoami")["effective_grants"]

    dcs("service-account create robot --org acme")
    dcs("grant add tenant_user --user robot --tenant vision")
    for whose in ("", "--service-account robot"):
        token = dcs(f"token create ci {whose}").stdout.strip()
        assert dcs.json("whoami", DCS_TOKEN=token)["installation_admin"] == (not whose)
        assert "\nci " in dcs(f"token list {whose}").stdout
        dcs(f"token revoke ci {whose} --yes")
        dcs("whoami", 4, DCS_TOKEN=token)
    dcs("service-account delete robot --yes")
    assert dcs.json("service-account list") == []
    dcs("ssh-key add -", stdin=f"{KEY} laptop\n")
    assert "\nlaptop " in dcs("ssh-key list").stdout
    dcs("ssh-key remove laptop --yes")
    dcs("mount add vision filer:/a /data")
    assert re.search("vision +/data +filer:/a", dcs("mount list").stdout)
    dcs("mount remove /data --yes")
    assert site.api.get("/v1/ssh-keys") == site.api.get("/v1/mounts") == []
    assert "/data" in dcs("audit list --tenant vision --outcome succeeded").stdout
    assert dcs.json("audit list --target nothing") == []


def costs(dcs, site, directory):
    profile = dcs("cluster show c --query node_groups[1].profile").stdout.strip()
    dcs("cluster delete c --yes")
    assert dcs.json("cluster list") == [] and "DELETED" in dcs("cluster list --all").stdout
    rate = dcs.json(f"rate add {profile} --starts-at 2020-01-01 --currency USD --gpu-hour-price 1.40")["id"]
    exchange = dcs.json("exchange-rate add USD EUR 0.9 --starts-at 2020-01-01")["id"]
    dcs("org set-currency org EUR")
    assert "EUR" in dcs("cost currencies").stdout and "1.40" in dcs("rate list").stdout
    window = "--cluster c --start 2020-01-01"
    assert re.search("EUR +converted", dcs(f"cost report {window}").stdout)
    rows = list(csv.DictReader(io.StringIO(dcs(f"cost report {window} --csv").stdout)))
    assert [row["gpu_hours"] for row in rows] == dcs.json(f"cost report {window} --query rows[].gpu_hours")
    assert "GPU_HOURS" in dcs("usage --tenant team").stdout
    dcs(f"rate remove {rate} --yes")
    dcs(f"exchange-rate remove {exchange} --yes")
    assert dcs.json("rate list") == dcs.json("exchange-rate list") == []


def volumes(dcs, site, directory):
    """It comes last, since clusters live on volumes once there is a backend."""
    (directory / "key").write_text(key := new_ssh_key())
    (directory / "key.pub").write_text(f"{public_half(key)} root@store\n")
    server = f"--driver server --address 127.0.0.1:1 --private-key {directory}/key --host-key {directory}/key.pub"
    dcs(f"storage-backend add store {server}")
    ceph = "--driver ceph --monitor 127.0.0.1:1 --monitor 127.0.0.1:2 --username dcs --filesystem cephfs --pool rbd"
    added = dcs.json(f"storage-backend add ceph {ceph} --key -", stdin=f"{'A' * 38}==\n")
    assert (added["monitors"], secrets.get(added["id"], "key")) == (["127.0.0.1:1", "127.0.0.1:2"], f"{'A' * 38}==")
    dcs("storage-backend remove ceph --yes")
    dcs("storage-backend update store --overcommit-percent 150")
    tend_backends()
    assert dcs.json("storage-backend show store --query [overcommit_percent,host_key]") == [150, public_half(key)]
    assert re.search(r"\nstore +server +yes +\d+ +0 ", dcs("storage-backend list").stdout)
    rate = dcs.json("storage-rate add --starts-at 2020-01-01 --currency USD --gib-hour-price 0.001")["id"]
    assert " 0.001 " in dcs("storage-rate list").stdout

    dcs("quota set --tenant team --storage-gib 500")
    assert "quota" in dcs("volume create files --size-gib 501 --tenant team", 1).stderr
    assert dcs.json("volume create files --size-gib 10 --tenant team")["volume"]["state"] == "READY"
    dcs("volume create disk --size-gib 5 --kind block --tenant team")
    assert re.search("size_gib: +20", dcs("volume grow files --size-gib 20").stdout)
    dcs("snapshot create files monday")
    assert re.search(r"\nmonday +READY +20 ", dcs("snapshot list files").stdout)
    assert dcs.json("snapshot restore files monday copy")["volume"]["stored_gib"] == 20
    assert "monday" in dcs("snapshot delete files monday", 2).stderr
    dcs("snapshot delete files monday --yes")
    assert re.search("storage_gib +45 +500", dcs("quota show --tenant team").stdout)

    profile, _ = site.pool(2)
    create = f"cluster create v --profile {profile} -n 2 --tenant team"
    assert "datasets:/data" in dcs(f"{create} --volume files", 2).stderr
    made = dcs.json(f"{create} --logins --shared-volume copy --volume files:/data:ro")["cluster"]
    assert (made["storage"], made["logins"]) == ("volumes", True)
    head, worker = site.members(path := f"/v1/clusters/{made['id']}")
    dcs(f"volume attach disk v --node {site.members(path)[worker]} --path /db")
    assert {"copy", "disk"} == set(reachable_volumes(site, worker, to_write=True))
    assert re.search(r"\nfiles +file +20 +data +/data +- +yes +ATTACHED", dcs("cluster volumes v").stdout)
    assert re.search(r"\ndisk +block +5 +READY +org/team +v ", dcs("volume list --tenant team").stdout)
    assert "detach it first" in dcs("volume delete disk --yes", 1).stderr
    dcs("volume detach disk v --force")
    assert dcs.json("volume delete org/team/disk --yes")["volume"]["state"] == "DELETED"
    assert "disk" not in dcs("volume list").stdout and "disk" in dcs("volume list --all").stdout

    assert re.search(rf"\n{made['login']} +\d+ ", dcs("cluster logins v").stdout)
    assert f" User {made['login']}\n" in dcs("cluster ssh-config v").stdout
    assert f" User {made['ssh_user']}\n" in dcs("cluster ssh-config v --shared-user").stdout
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(head_node, "run", lambda *_: (0, "@use ada 2 3600 14400\n"))
        assert re.search(r"\nada +2 +1.0 +4.0", dcs("cluster usage v --from 2020-01-01").stdout)
    site.image("base", "2", "CANARY")
    assert "written anew" in dcs("cluster reimage v --image-version 2", 2).stderr
    for line, version in (("--image-version 2 --nodes-at-once 1", "2"), ("--rollback", "1")):
        dcs(f"cluster reimage v {line} --yes")
        assert dcs.json("cluster nodes v --query [].image_version") == [version] * 2
    site[worker].faults.add("gpu")
    dcs("cluster check v", 3)
    assert worker in (faults := dcs("cluster faults v").stdout) and head not in faults

    state = dcs("cluster volumes v --query \"[?purpose=='state'].volume\"").stdout.strip()
    assert f"are erased now: {state}" in dcs("cluster delete v --volumes erase", 2).stderr
    dcs("cluster delete v --yes")
    assert re.search(f"{state} .*RECOVERABLE", dcs("cluster report v").stdout)
    dcs(f"volume recover {state}")
    assert dcs.json(f"volume show {state}")["state"] == "READY"
    assert "GIB_HOURS" in dcs("cost report --tenant team").stdout
    dcs(f"storage-rate remove {rate} --yes")
    assert "must be deleted first" in dcs("storage-backend remove store --yes", 1).stderr


def whole_life(dcs, site, directory):
    for part in (clusters, jobs, templates, fleet, access, costs, switches, volumes):
        part(dcs, site, directory)


STORIES = {"whole_life": whole_life} | {
    found.name: importlib.import_module(f"support.command_stories.{found.name}").story
    for found in pkgutil.iter_modules(command_stories.__path__)
}


@pytest.fixture(scope="module")
def requests_of(tmp_path_factory, certificates):
    """Tell a story once, on a site of its own, and return the requests that its commands have sent."""

    @functools.cache
    def tell(name):
        sent, real = set(), Api.open

        def recording(api, method, target, /, *more, **query):
            sent.add(f"{method} {target}")
            return real(api, method, target, *more, **query)

        directory = tmp_path_factory.mktemp(name)
        with busy_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
            patch.setattr(Api, "open", recording)
            STORIES[name](Dcs(site, directory), site, directory)
        return sent

    return tell


@pytest.mark.parametrize("name", STORIES)
def test_the_story_holds(requests_of, name):
    assert requests_of(name)


def test_the_stories_reach_every_route(requests_of, document):
    sent = set().union(*map(requests_of, STORIES))
    paths = document["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path] if method != "parameters"}
    patterns = {route: re.sub(r"{\w+}", "[^/]+", route) for route in routes}
    reached = (sent & routes) | {
        route for route in routes for one in sent - routes if re.fullmatch(patterns[route], one)
    }
    assert not {route for route in routes - reached if not re.fullmatch("|".join(WITHOUT_A_COMMAND), route)}


@pytest.mark.parametrize(
    ("names", "schema", "otherwise"),
    [
        (("cluster", "create"), "ClusterRequest", set()),
        (("cluster", "resize"), "Resize", set()),
        (("cluster", "reimage"), "Reimage", set()),
        (("volume", "create"), "VolumeRequest", set()),
        (("storage-backend", "add"), "Backend", set()),
        (("machine", "register"), "Machine", {"bmc_password"}),
        (("profile", "create"), "Profile", {"expected", "custom_checks", "fabric"}),
    ],
)
def test_a_command_has_an_option_for_each_field_of_its_request(document, names, schema, otherwise):
    fields = document["components"]["schemas"][schema]["properties"]
    wanted = {name for name, field in fields.items() if not field.get("readOnly")}
    assert wanted - {parameter.name for parameter in command(*names).params} == otherwise


def test_the_metrics_are_the_apis():
    assert list(QUERIES) == METRICS


def test_the_manuals_examples_parse():
    manual = "".join(path.read_text() for path in Path(__file__).parents[2].glob("docs/*.md"))
    for line in re.findall(r"(?m)(?:^|\$\(|\| )dcs ([^#>)\n]+)", manual.replace("\\\n", "")):
        words = shlex.split(line)
        depth = 2 if isinstance(command(words[0]), click.Group) else 1
        found = command(*words[:depth])
        found.make_parser(click.Context(found)).parse_args(words[depth:])

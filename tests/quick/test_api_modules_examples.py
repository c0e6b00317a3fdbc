"""The example site and each API module's EXAMPLES, run by an Ansible that has none of the collection's libraries."""

import importlib
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from dcsuite.clusters.models import Member
from dcsuite.core import site as core_site
from dcsuite.fleet.consoles.models import ConsoleRecording
from dcsuite.fleet.models import Machine
from dcsuite.operations.models import Operation
from dcsuite.volumes.ceph import Ceph
from support.ansible import ansible_playbook
from support.busy_site import busy_site
from support.every_step import KEY
from support.new_hardware import rack_up
from support.site import PASSWORD
from support.swaps import swap_disk

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
MODULES = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["api"]
FOR_A_SOUND_SITE = [
    "bmc_password_rotation",
    "machine_host_access",
    "console_log_info",
    "firmware_baseline",
    "firmware_baseline_info",
    "machine_command",
    "maintenance_window",
    "maintenance_window_info",
]
FOR_BROKEN_MACHINES = ["machine_swap", "problem_info", "node_replace"]
ABSENT = ("redfish", "jmespath", "requests", "urllib3", "cryptography", "dcsuite")


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    directory = tmp_path_factory.mktemp("site")
    (directory / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({ABSENT}))\n")
    with busy_site(directory, certificates) as opened, pytest.MonkeyPatch.context() as patch:
        environment = {"DCS_URL": opened.api.url, "DCS_TOKEN": opened.api.token, "BMC_PASSWORD": PASSWORD}
        for name, value in (environment | {"PYTHONPATH": str(directory)}).items():
            patch.setenv(name, value)
        assert "import of requests halted" in subprocess.getoutput(f"{sys.executable} -c 'import requests'")
        machines = yaml.safe_load((ROOT / "examples/site/machines.yml").read_text())["site_machines"]
        opened.variables = directory / "variables.json"
        opened.variables.write_text(
            json.dumps({"site_machines": [one | {"bmc_address": rack_up(opened, one["name"])} for one in machines]})
        )
        yield opened


def run(site, playbook, *arguments):
    """Return how many tasks changed something, and the output."""
    done = ansible_playbook(playbook, "-e", f"@{site.variables}", "--diff", "-v", *arguments)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    assert not [secret for secret in (site.api.token, "'secret") if secret in done.stdout + done.stderr]
    return int(re.findall(r"changed=(\d+)", done.stdout)[-1]), done.stdout


def apply(site, *arguments):
    return run(site, ROOT / "examples/site/site.yml", *arguments)


@pytest.fixture(scope="module")
def applied(site):
    """Check mode comes first, while the installation is empty."""
    foreseen, _ = apply(site, "--check")
    site.after_check = site.api.get("/v1/profiles"), site.api.get("/v1/machines"), Operation.select().count()
    site.changes = foreseen, apply(site, "-e", "erase_disks=true")[0]
    return site


def test_the_site_is_foreseen_in_check_mode_and_then_made(applied):
    assert (applied.after_check, applied.changes) == (([], [], 0), (8, 8))
    (cluster,) = applied.api.get("/v1/clusters?name=training")
    assert (cluster["tenant"], cluster["state"]) == ("research", "READY")
    stacks = applied.api.get(f"/v1/clusters/{cluster['id']}/stacks")
    assert {one["name"]: one["state"] for one in stacks} == {"slurm": "APPLIED", "jupyterlab": "APPLIED"}
    assert sorted(applied.states("gpu-01", "gpu-02", "gpu-03")) == ["AVAILABLE", "IN_CLUSTER", "IN_CLUSTER"]


def test_applying_it_again_changes_nothing(applied):
    operations = Operation.select().count()
    assert (apply(applied)[0], Operation.select().count()) == (0, operations)


def test_check_mode_shows_drift_and_leaves_it(applied):
    api = applied.api
    cluster = f"/v1/clusters/{api.get('/v1/clusters?name=training')[0]['id']}"
    applied.do(f"{cluster}/resize", {"node_count": 3})
    api.patch("/v1/machines/gpu-03", {"rack": "Z9"})
    api.put("/v1/orgs/example/tenants/inference/quota", {"gpus": 400})
    changed, output = apply(applied, "--check")
    assert changed == 3
    assert re.findall(r'^([-+]) +"([\w.-]+)": "?(\w+)', output, re.M) == [
        *(("-", "rack", "Z9"), ("+", "rack", "A2"), ("-", "gpus", "400"), ("+", "gpus", "4")),
        *(("-", "node_groups.gpu-l40s.node_count", "3"), ("+", "node_groups.gpu-l40s.node_count", "2")),
    ]
    assert (api.get("/v1/machines/gpu-03")["rack"], len(applied.members(cluster))) == ("Z9", 3)
    api.patch("/v1/machines/gpu-03", {"rack": "A2"})
    api.put("/v1/orgs/example/tenants/inference/quota", {"gpus": 4})
    api.patch(cluster, {"deletion_protection": False})
    applied.do(f"{cluster}/resize", {"node_count": 2})
    api.patch(cluster, {"deletion_protection": True})


def run_examples(site, directory, names, **variables):
    """Each change must be one, and each look must find something."""
    tasks = []
    for name in names:
        module = importlib.import_module(f"ansible_collections.dcsuite.metal.plugins.modules.{name}")
        for task in yaml.safe_load(module.EXAMPLES):
            result, returned = task.get("register", "result"), list(yaml.safe_load(module.RETURN))
            worked = f"{result}.{returned[0]} is truthy" if name.endswith("_info") else f"{result} is changed"
            is_documented = f"{result}.keys() | difference(['changed', 'failed', 'diff']) | sort == {sorted(returned)}"
            tasks += [task | {"register": result}, {"assert": {"that": [worked, is_documented], "quiet": True}}]
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (directory / "play.json").write_text(json.dumps([play]))
    run(site, directory / "play.json")


def test_the_examples_that_look_after_machines_do_something(applied, tmp_path):
    ConsoleRecording.create(
        machine=Machine.get(name="gpu-01"), generation=1, job="onboard", operation_id="", text="POST"
    )
    run_examples(applied, tmp_path, FOR_A_SOUND_SITE)
    swap_disk(applied, "gpu-03", 1)
    Member.update(fault="a GPU is gone").where(Member.name == "gpu-02").execute()
    run_examples(applied, tmp_path, FOR_BROKEN_MACHINES)
    assert applied.states("gpu-02", "gpu-03") == ["QUARANTINE", "IN_CLUSTER"]


def test_the_other_examples_do_something(applied, tmp_path, monkeypatch):
    applied.pool(5, "gpu-l40s")
    applied.add_storage()
    applied.cluster("gpu-l40s", 1, name="teaching", tenant="team", logins=True)
    ceph_calls = []  # the example's monitors are not ours
    monkeypatch.setattr(Ceph, "_run", lambda _, *words, **__: ceph_calls.append(words))
    with_ironic = replace(core_site.settings, ironic_cloud="unused", ironic_clouds_file=str(tmp_path / "absent.yaml"))
    monkeypatch.setattr(core_site, "settings", with_ironic)
    others = [name for name in MODULES if name not in (*FOR_A_SOUND_SITE, *FOR_BROKEN_MACHINES)]
    variables = {"bmc_address": rack_up(applied, "gpu-09"), "bmc_password": "{{ lookup('env', 'BMC_PASSWORD') }}"}
    run_examples(applied, tmp_path, others, **variables, public_key=KEY, switch_password="unused", ceph_key="A" * 40)
    assert applied.api.get("/v1/machines/gpu-09")["state"] == "DECOMMISSIONED"
    assert applied.api.get("/v1/images/gpu/2")["state"] == "STABLE"
    assert ceph_calls == []

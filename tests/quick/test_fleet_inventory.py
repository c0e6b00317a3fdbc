"""The fleet inventory and its route, through Ansible's own commands and against a real sshd on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import keys
from dcsuite.clusters.models import Cluster, Member
from dcsuite.clusters.software.inventory import host_key_name
from dcsuite.core import secrets
from dcsuite.core.database import db
from dcsuite.fleet.models import Machine, Node
from dcsuite_lab import processes
from dcsuite_lab.ports import free_port
from support.awx import as_a_job_gets_it
from support.simulated import simulated_site
from support.site import wait_until
from support.stand_in import replace_playbooks
from support.world import person

pytestmark = pytest.mark.long

SHIPPED = Path(__file__).parents[2] / "inventory/fleet.yml"
ODD_NAME = "{{ 6*6 }} $(id) 'x"
ODD_GROUP = "cluster____6_6______id___x"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    """The team has two nodes, one of them stopped. A rival has one, and two more are in the pool."""
    with simulated_site(tmp_path_factory.mktemp("site"), certificates) as site, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(site, patch)
        profile, site.names = site.pool(
            5, site.profile(name="gpu", gpu_model="L40S"), rack="secret-rack", labels={"row": "a.1", "new": ""}
        )
        path = site.cluster(profile, 2, name=ODD_NAME)
        site.head, site.stopped = site.members(path)
        site.do(f"{path}/nodes/{site.stopped}/power", {"action": "stop"})
        site.api.post("/v1/orgs", {"name": "secret-org"})
        rival = site.api.post("/v1/orgs/secret-org/tenants", {"name": "secret-tenant"})["id"]
        (site.theirs,) = site.members(site.cluster(profile, 1, name="secret-cluster", tenant=rival))
        site.cluster_id = path.rpartition("/")[2]
        site.user = person(site, "user", "tenant_user", tenant_id=site.tenant["id"])
        site.operator = person(site, "operator", "fleet_operator")
        yield site


@pytest.fixture
def run(site, tmp_path):
    """Runs a command of Ansible's, with the environment that AWX makes of a credential with blank options."""

    def command(*arguments, client=site.user, prelude="", **environment):
        given = {"DCS_URL": client.url, "DCS_TOKEN": client.token, "DCS_CA_PATH": "", "DCS_VALIDATE_CERTS": ""}
        given |= {"LC_ALL": "C.UTF-8", "PYTHONWARNINGS": "ignore"}
        given |= {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "1", "ANSIBLE_HOST_KEY_CHECKING": "False"}
        start = [sys.executable, "-c", f"{prelude}\nfrom ansible.cli.{arguments[0]} import main; main()"]
        return subprocess.run(
            [*start, *map(str, arguments[1:])],
            env=os.environ | given | environment,
            input="",
            capture_output=True,
            text=True,
            timeout=600,
        )

    def listed(*arguments, options=None, **more):
        (source := tmp_path / "my.fleet.yml").write_text(
            json.dumps({"plugin": "dcsuite.metal.fleet"} | (options or {}))
        )
        done = command("inventory", "-i", source, "--list", *arguments, **more)
        assert (done.returncode, done.stderr) == (0, "")
        found = json.loads(done.stdout, object_hook=lambda value: value.get("__ansible_unsafe", value))
        hosts = found.pop("_meta")["hostvars"]
        return hosts, {name: group["hosts"] for name, group in found.items() if "hosts" in group}

    command.listed = listed
    return command


def test_a_tenant_sees_its_own_nodes_and_nothing_of_the_others(site):
    reply = site.user.send("GET", "/v1/inventory")
    assert {node["name"]: node["is_stopped"] for node in reply.json()} == {site.head: False, site.stopped: True}
    assert not [trace for trace in ("secret-", *(bmc.address for bmc in site.bmcs.values())) if trace in reply.text]
    assert "baremetal:read" in site.user.send("GET", "/v1/inventory?pool=true").json()["error"]


def test_an_operator_sees_every_node_and_no_tenant(site):
    assert site.operator.get("/v1/inventory") == []
    nodes = site.operator.get("/v1/inventory?pool=true")
    assert [(node["name"], node["rack"]) for node in nodes] == [(name, "secret-rack") for name in site.names]
    assert [node["state"] for node in nodes].count("IN_CLUSTER") == 3
    shown = {field for node in nodes for field, value in node.items() if value is not None}
    assert shown == {
        "id",
        "name",
        "profile",
        "gpu_model",
        "gpu_count",
        "state",
        "rack",
        "labels",
        "ssh_host",
        "ssh_port",
    }


def test_a_page_takes_as_many_queries_whatever_its_size(site, monkeypatch):
    statements, execute = [], db.obj.execute_sql
    monkeypatch.setattr(db.obj, "execute_sql", lambda sql, *rest: statements.append(sql) or execute(sql, *rest))

    def reads(size):
        statements.clear()
        assert len(site.api.get(f"/v1/inventory?pool=true&per_page={size}")) == size
        return sum(sql.startswith("SELECT") for sql in statements)

    assert reads(1) == reads(5) > 0


def test_hosts_come_in_their_groups_page_by_page_with_nothing_but_ansible_core(site, run):
    prelude = (
        "import sys; sys.modules.update(dict.fromkeys(['redfish', 'jmespath', 'requests', 'urllib3', 'dcsuite']))\n"
        "from ansible.plugins.inventory import BaseInventoryPlugin as Plugin\n"
        "def parse(*arguments, real=Plugin.parse):\n"
        "    if api := sys.modules.get('ansible_collections.dcsuite.metal.plugins.module_utils.api'): api.PAGE = 2\n"
        "    real(*arguments)\n"
        "Plugin.parse = parse"
    )
    options = {
        "include": ["stopped", "pool"],
        "keyed_groups": [{"key": "dcs_gpu_model", "prefix": "gpu"}],
        "groups": {"idle": "dcs_state == 'AVAILABLE'"},
        "compose": {"title": "dcs_cluster"},
        "strict": True,
    }
    hosts, groups = run.listed(options=options, client=site.api, prelude=prelude)
    ours, held = sorted([site.head, site.stopped]), sorted([site.head, site.stopped, site.theirs])
    idle = sorted(set(site.names) - set(held))
    assert groups == {
        **dict.fromkeys([ODD_GROUP, f"id_{site.cluster_id}", "tenant_team", "organization_org"], ours),
        **{
            name: [site.theirs]
            for name in ("cluster_secret_cluster", "tenant_secret_tenant", "organization_secret_org")
        },
        f"id_{hosts[site.theirs]['dcs_cluster_id']}": [site.theirs],
        **dict.fromkeys(["state_in_cluster", "state_ready", "node_group_gpu"], held),
        **dict.fromkeys(["state_available", "idle"], idle),
        **dict.fromkeys(["profile_gpu", "gpu_L40S", "label_row", "label_row_a_1", "label_new"], site.names),
        "head": sorted([site.head, site.theirs]),
        "stopped": [site.stopped],
    }
    assert (hosts[site.head]["title"], hosts[site.head]["dcs_gpu_count"]) == (ODD_NAME, 4)


def test_by_default_even_an_admin_gets_only_nodes_that_run(site, run):
    (joining := Member.get(name=site.theirs)).change(state="JOINING")
    try:
        assert list(run.listed(client=site.api)[0]) == [site.head]
        assert set(run.listed(client=site.api, options={"include": ["changing"]})[0]) == {site.head, site.theirs}
    finally:
        joining.change(state="ACTIVE")


def test_the_cache_serves_only_the_token_that_filled_it_and_does_not_hold_it(site, run, tmp_path):
    options = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": str(tmp_path / "cache")}
    first = run.listed(options=options, client=site.api)
    (node := Node.get(machine=Machine.get(name=site.theirs))).change(intended_power="Off")
    node.machine.change(power_state="Off")
    try:
        assert run.listed(options=options, client=site.api) == first
        assert site.theirs in first[0]
        assert run.listed(options=options, client=site.operator)[0] == {}
        assert list(run.listed("--flush-cache", options=options, client=site.api)[0]) == [site.head]
    finally:
        node.change(intended_power="On")
        node.machine.change(power_state="On")
    stored = "".join(path.name + path.read_text() for path in (tmp_path / "cache").iterdir())
    assert site.head in stored
    assert site.api.token not in stored


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"DCS_TOKEN": ""}, "set DCS_TOKEN"),
        ({"DCS_VALIDATE_CERTS": "perhaps"}, "must be true or false"),
        ({"DCS_URL": "http://127.0.0.1:1"}, "http://127.0.0.1:1 does not answer"),
    ],
)
def test_a_bad_setting_is_named(run, environment, message):
    done = run("inventory", "-i", SHIPPED, "--list", **environment)
    assert done.returncode != 0
    assert message in " ".join(done.stderr.split())


class Sshd:
    """Takes the head node's place: it has that node's address, and lets this user in with one key."""

    def __init__(self, directory):
        self.directory, self.process, self.port = directory, None, free_port()
        self.client_key = self._private("client", keys.new_ssh_key())
        (directory / "authorized").write_text(keys.public_half(self.client_key.read_text()))

    def _private(self, name, text):
        (path := self.directory / name).touch(0o600)
        path.write_text(text)
        return path

    def start(self, host_key):
        """Connections that are open stay open."""
        processes.stop(self.process)
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self._private("host", host_key),
            "AuthorizedKeysFile": self.directory / "authorized",
            "Subsystem": "sftp internal-sftp",
            "PidFile": "none",
            **dict.fromkeys(["StrictModes", "PasswordAuthentication", "KbdInteractiveAuthentication"], "no"),
        }
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # which sshd wants as root, and only its service makes
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "install openssh-server"
        command = [program, "-De", "-f/dev/null", *(f"-o{name}={value}" for name, value in settings.items())]
        self.process = processes.start(command, self.directory / "log")
        wait_until(self._listens)

    def _listens(self):
        assert self.process.poll() is None, (self.directory / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def sshd(site, monkeypatch):
    cluster, machine = Cluster.get_by_id(site.cluster_id), Machine.get(name=site.head)
    records, _, _ = before = site.snapshot()
    with tempfile.TemporaryDirectory() as short:  # a socket's path has little room
        server = Sshd(Path(short))
        cluster.change(ssh_user=getpass.getuser())
        machine.change(ssh_port=server.port)
        monkeypatch.setenv("ANSIBLE_PRIVATE_KEY_FILE", str(server.client_key))
        monkeypatch.setenv("ANSIBLE_SSH_CONTROL_PATH_DIR", f"{short}/sockets")
        monkeypatch.setenv("ANSIBLE_REMOTE_TMP", f"{short}/remote")
        server.start(secrets.get(cluster.id, host_key_name(machine.name)))
        yield server
        for shared in Path(short).glob("sockets/*"):
            subprocess.run(["ssh", "-S", shared, "-O", "exit", "127.0.0.1"], capture_output=True)
        processes.stop(server.process)
    site.restore(before)
    records.close()


def test_ping_reaches_a_node_and_no_other_host_at_its_address(site, run, sshd):
    def ping():
        return run("adhoc", "-i", SHIPPED, "all", "-m", "ping")

    done = ping()
    assert (done.returncode, f"{site.head} | SUCCESS" in done.stdout) == (0, True), done.stdout + done.stderr
    assert list(sshd.directory.glob("sockets/*")), "no shared connection stays open"
    # The address now belongs to a node with another key, while the old host and that connection live on.
    Member.get(name=site.head).change(host_public_key=keys.public_half(keys.new_ssh_key()))
    done = ping()
    assert (done.returncode, "Host key verification failed" in done.stdout) == (4, True), done.stdout + done.stderr


def test_a_node_without_a_known_key_is_refused(site, run, sshd, tmp_path):
    (tmp_path / "fleet.yml").write_text("{plugin: dcsuite.metal.fleet, include: [pool]}")
    done = run("adhoc", "-i", tmp_path / "fleet.yml", site.head, "-m", "ping", client=site.operator)
    assert (done.returncode, "Host key verification failed" in done.stdout) == (4, True), done.stdout + done.stderr


def test_an_export_works_as_awx_hands_it_to_a_job_and_names_stay_text(site, run, sshd, tmp_path):
    exported = run("inventory", "-i", SHIPPED, "--list", "--export").stdout
    script = as_a_job_gets_it(json.loads(exported), tmp_path / "hosts")
    said = "printf %s {{ dcs_cluster | quote }}"
    done = run("adhoc", "-i", script, ODD_GROUP, "-m", "raw", "-a", said, DCS_URL="", DCS_TOKEN="")
    assert (done.returncode, ODD_NAME in done.stdout) == (0, True), done.stdout + done.stderr
    assert site.user.token not in exported

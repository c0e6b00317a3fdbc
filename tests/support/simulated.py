"""A control plane over simulated nodes."""

import copy
import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from unittest import mock

from werkzeug.serving import WSGIRequestHandler, make_server

from dcsuite import api, media
from dcsuite.care import catalogue
from dcsuite.clusters.volumes.access import tend_backends
from dcsuite.core import settings, site
from dcsuite.core.database import db, now
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.work import boots, dispatch, shards
from dcsuite.fleet.work.models import BOOTING, Work
from dcsuite.operations import pause, turns, workflows
from dcsuite.operations.models import OPEN, Operation
from dcsuite.volumes.server import StorageServer
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import Spec
from dcsuite_lab.memory import Memory
from dcsuite_lab.redfish import trees
from dcsuite_lab.simulation import ANSIBLE_CONFIG
from dcsuite_lab.simulation.node import SimulatedNode
from dcsuite_lab.simulation.storage import SimulatedStorage
from dcsuite_lab.switches.nvue import NvueFront
from support.baselines import hurry_firmware_work
from support.rules import STRANGER, check_rules
from support.site import PASSWORD, Site, start_bmc
from support.switches import NETWORKS

_numbers = count(1000)
STORAGE_BACKEND = {
    "driver": "server",
    "address": "127.0.0.1:1",
    "private_key": "secret-key",
    "host_key": "ssh-ed25519 AAAA",
}
catalogue.load_workflows()


class Crash(BaseException):
    """The worker dies here."""


@contextmanager
def instead(wrapper):
    """The next step that is run calls `wrapper(action, context)`, once."""
    real_next_step = workflows.Workflow.next_step
    unused = [True]

    def next_step(workflow, operation):
        own = real_next_step(workflow, operation)

        def action(context):
            return wrapper(own.action, context) if unused and unused.pop() else own.action(context)

        return own and replace(own, action=action)

    with mock.patch.object(workflows.Workflow, "next_step", next_step):
        yield


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class NoWorker(ControlPlane):
    """The API and the media server in this process. The test takes the worker's place, a step at a time."""

    def start(self):
        self.write_config()
        site.open_site(settings.load(self.config))
        apps = {
            "listen": api.create_app(),
            "media_listen": media.create_app(site.settings.media_dir, site.settings.software_dir),
        }
        self._servers = [
            make_server(
                self.settings[name].split(":")[0],
                int(self.settings[name].split(":")[1]),
                app,
                True,
                request_handler=_Quiet,
            )
            for name, app in apps.items()
        ]
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        for server in self._servers:
            server.shutdown()


class SimulatedSite(Site):
    def __init__(self, control_plane, certificates):
        super().__init__(control_plane, certificates)
        self.nodes, self.neighbours = {}, []
        self.switch = control_plane.config.with_name("switch")
        self.leaf = None  # a front, if the site isolates through our drivers
        self.storage = SimulatedStorage()  # which `add_storage` registers

    def add_storage(self, name="store", **values):
        self.api.post("/v1/storage-backends", STORAGE_BACKEND | {"name": name} | values)
        tend_backends()

    def volume(self, name, size_gib=10, **values):
        """Return its path, once it is made."""
        accepted = self.api.post("/v1/volumes", {"name": name, "size_gib": size_gib} | values)
        self.finish(accepted["operation_id"])
        return f"/v1/volumes/{accepted['volume']['id']}"

    def registered(self, profile, **values):
        number = next(_numbers)
        spec = Spec(f"m{number}", number, gpu_count=self.api.get(f"/v1/profiles/{profile}")["gpu_count"])
        node = self.nodes[spec.name] = SimulatedNode(spec, self.neighbours)
        bmc = self.bmcs[spec.name] = start_bmc(self.certificates, trees.generate(spec), chassis=node)
        login = {"bmc_address": bmc.address, "bmc_username": "admin", "bmc_password": PASSWORD}
        place = {"mac": spec.mac(0), "ssh_host": "127.0.0.1", "ssh_port": node.port}
        if self.leaf:
            place["cluster_mac"] = spec.mac(1)
            for nic in (0, 1):
                self.leaf.add_port(f"swp{number}s{nic}")
                node.system.plug(nic, "leaf", f"swp{number}s{nic}")
        return self.api.post("/v1/machines", {"name": spec.name, "profile": profile} | login | place | values)["name"]

    def pool(self, size, profile=None, **values):
        """Return a profile, and its nodes as onboarding leaves them."""
        profile = profile or self.profile()
        names = [self.registered(profile, **values) for _ in range(size)]
        for name in names:
            machine = Machine.get(name=name)
            machine.change(state="READY", disks=self[name].disks, wiring=self[name].wiring or None)
            Node.create(machine=machine, state="AVAILABLE", disks="clean", last_reset_time=self.last_reset_time(name))
        return profile, names

    def __getitem__(self, name):
        return self.nodes[name].system

    def last_reset_time(self, name):
        return self.bmcs[name].service.system.get("LastResetTime")

    def note_a_start(self, name):
        self.bmcs[name].service.system["LastResetTime"] = now().isoformat()

    def use_by_hand(self, name):
        """Somebody starts the machine without us, leaves data on it, and powers it off."""
        self.note_a_start(name)
        self[name].halt()
        self[name].second_disk.add(STRANGER)

    def bring_bmc_back(self, name):
        if not self.bmcs[name].is_up:
            self.bmcs[name] = self.bmcs[name].restarted()

    def runnable(self):
        """Return the operations that can go on."""
        return [ticket.key.rpartition("-")[0] for ticket in turns.due_tickets()]

    def due_shards(self):
        boots.look_for_answers()
        hurry_firmware_work()
        return [ticket.key for ticket in dispatch.due_tickets(is_patient=False)]

    def work_on_nodes(self):
        """Carry out the shards that are due, or wait a moment for a boot. Return whether there was either."""
        due = self.due_shards()
        for shard_id in due:
            shards.carry_out(shard_id)
        is_booting = not due and not pause.current() and Work.select().where(Work.phase.in_(BOOTING)).exists()
        if is_booting:
            time.sleep(0.05)
        return bool(due or is_booting)

    def next_step(self, operation_id):
        """Return its title, or None if the operation has no more."""
        operation = Operation.get_by_id(operation_id)
        step_kind = workflows.WORKFLOWS[operation.kind].next_step(operation)
        return step_kind and step_kind.title

    def advance(self, operation_id):
        """Run a step until it ends or waits."""
        return turns.advance(operation_id, None)

    def step(self, operation_id):
        """Run one step to its end, with the node work that it waits for. Return whether the operation goes on."""
        while not self.advance(operation_id):
            operation = Operation.get_by_id(operation_id)
            if operation.status not in OPEN or pause.holds(operation):
                return False
            while Operation.get_by_id(operation_id).waiting_for:
                assert self.work_on_nodes(), f"nothing will wake the operation, which waits for {operation.waiting_for}"
        return True

    def run_until(self, operation_id, step):
        while self.next_step(operation_id) != step:
            assert self.step(operation_id), Operation.get_by_id(operation_id).reason

    def settle(self):
        while True:
            waiting = self.runnable()
            if waiting:
                self.advance(waiting[0])
            elif not self.work_on_nodes():
                break
        if not self.storage.is_down:
            tend_backends()
        stuck = Operation.select().where(Operation.status.in_(OPEN))
        assert pause.current() or not [(operation.kind, operation.waiting_for) for operation in stuck]
        check_rules(self)

    def finish(self, operation_id, status="COMPLETED"):
        if isinstance(self.control_plane, NoWorker):
            self.settle()
        operation = self.api.wait(operation_id)
        assert operation["status"] == status, operation["reason"]
        assert "internal error" not in str(operation["reason"])
        return operation

    def start(self, path, body=None, method="POST"):
        reply = self.api.send(method, path, body)
        assert reply.status_code == 202, reply.text
        return reply.json()["operation_id"]

    def do(self, path, body=None, method="POST", status="COMPLETED"):
        return self.finish(self.start(path, body, method), status)

    def cluster(self, profile, node_count, **values):
        """Return its path, once it is formed."""
        cluster, operation_id = self.create(profile, node_count, **values)
        self.finish(operation_id)
        return f"/v1/clusters/{cluster}"

    def members(self, path):
        return {node["name"]: node["hostname"] for node in self.api.get(f"{path}/nodes")}

    def snapshot(self):
        records = sqlite3.connect(":memory:")
        db.connection().backup(records)
        ports = {path: path.read_text() for path in self.switch.glob("*")}
        systems = {
            name: (copy.deepcopy(self[name]), self.last_reset_time(name), self.bmcs[name].service.password)
            for name in self.nodes
        }
        return records, systems, (ports, self.leaf and copy.deepcopy(self.leaf.state), copy.deepcopy(self.storage))

    def restore(self, snapshot):
        records, systems, (ports, leaf_state, storage) = snapshot
        self.storage = copy.deepcopy(storage)
        if self.leaf:
            self.leaf.state = copy.deepcopy(leaf_state)
        with closing(sqlite3.connect(self.control_plane.data_dir / "dcsuite.db", timeout=60)) as live:
            records.backup(live)
        for name in self.nodes.keys() - systems:
            self.nodes.pop(name).system.halt()
        for name, (system, last_reset_time, password) in systems.items():
            self.bmcs[name].service.password = password
            self.nodes[name].system = copy.deepcopy(system)
            self.bmcs[name].service.system["LastResetTime"] = last_reset_time
            self.bring_bmc_back(name)
        for path in self.switch.glob("*"):
            path.unlink()
        for path, text in ports.items():
            path.write_text(text)


def _switch_playbooks(directory):
    """An operator's own. The switch is a directory, with a file for each attached node and each broken port."""
    port = f"{directory}/switch/{{{{ inventory_hostname }}}}"
    commands = {"attach": f"echo {{{{ cluster_vlan_id }}}} >{port}", "detach": f"rm -f {port}"}
    (directory / "switch").mkdir()
    for name, command in commands.items():
        task = {
            "name": f"{name.title()} the port",
            "raw": f"test ! -e {port}.no-{name} || {{ echo port is stuck; false; }} && {command}",
        }
        rescued = {"block": [{"fail": {"msg": "no matter"}}], "rescue": [{"debug": {}}]}
        (directory / f"{name}.json").write_text(
            json.dumps([{"hosts": "nodes", "gather_facts": False, "tasks": [rescued, task]}])
        )
    return {f"switch_{name}_file": str(directory / f"{name}.json") for name in commands}


@contextmanager
def simulated_site(directory, certificates, kind=NoWorker, switch=False, site_kind=SimulatedSite, **more):
    chosen = {
        "bmc_ca_path": str(certificates.ca_path),
        "ansible_config_file": str(ANSIBLE_CONFIG),
        "network_mode": "vlan",
        "boot_timeout_seconds": 1,
        "sweep_interval_seconds": 3600,
        "health_interval_seconds": 3600,
        "rack_power_on_interval_seconds": 1,
    } | (_switch_playbooks(directory) if switch else {})
    with kind(directory, Memory(directory), **chosen | more) as control_plane:
        opened = site_kind(control_plane, certificates)
        try:
            with mock.patch.object(StorageServer, "send", lambda _, request, __: opened.storage.answer(request)):
                yield opened
        finally:
            for part in (*opened.bmcs.values(), *opened.nodes.values()):
                part.stop()


@contextmanager
def isolated_site(directory, certificates, **more):
    """Each machine's two NICs are cabled to `site.leaf`, a front for NVUE."""
    settings = NETWORKS | {"switch_ca_path": str(certificates.ca_path)} | more
    with NvueFront(certificates.context, []) as leaf, simulated_site(directory, certificates, **settings) as opened:
        opened.leaf = leaf
        opened.api.post("/v1/switches", leaf.settings | {"name": "leaf", "uplinks": ["swp49"]})
        yield opened

"""A simulated site beside a real Ironic, whose fake hardware moves the simulated nodes."""

import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import pytest

from dcsuite.core.database import now
from dcsuite.fleet.ironic.sweeping import sweep_ironic
from dcsuite.fleet.work.models import IN_IRONIC, Work
from dcsuite_lab.hardware import Spec
from dcsuite_lab.ironic import CLOUD, FAKE_HARDWARE, Ironic
from dcsuite_lab.simulation.node import SimulatedNode
from support.rules import STRANGER
from support.simulated import SimulatedSite, simulated_site
from support.site import wait_until

_numbers = count(5000)
_PLUGINS = {"deploy": "Deploy", "power": "Power", "vendor": "Agent"}
_SETTINGS = {
    "DEFAULT": {f"enabled_{kind}_interfaces": "simulated,fake" for kind in _PLUGINS},
    "api": {"max_limit": 3},  # so that every list has pages
    "conductor": {"node_locked_retry_attempts": 1, "sync_power_state_interval": 0},
}


class SimulatingIronic(Ironic):
    def __init__(self, directory):
        super().__init__(directory, FAKE_HARDWARE, _SETTINGS)
        package = directory / "simulated-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Name: simulated\nVersion: 1\n")
        groups = [
            f"[ironic.hardware.interfaces.{kind}]\nsimulated = ironic_hardware:{name}\n"
            for kind, name in _PLUGINS.items()
        ]
        (package / "entry_points.txt").write_text("".join(groups))
        shutil.copy(Path(__file__).with_name("ironic_hardware.py"), directory)
        (directory / "deeds").touch()

    def _environment(self):
        own = str(self.directory)
        return super()._environment() | {"PYTHONPATH": own, "SIMULATED_HARDWARE": own, "XDG_CACHE_HOME": own}

    def node(self, name):
        return self.ask("GET", f"/v1/nodes/{name}")

    def await_state(self, name, state):
        wait_until(lambda: (node := self.node(name))["provision_state"] == state and not node["reservation"])

    def move(self, name, target, until):
        self.ask("PUT", f"/v1/nodes/{name}/states/provision", {"target": target})
        self.await_state(name, until)

    def change(self, name, **values):
        self.ask(
            "PATCH", f"/v1/nodes/{name}", [{"op": "add", "path": f"/{key}", "value": values[key]} for key in values]
        )

    def deploy_for_another(self, name, target="active"):
        self.change(name, instance_info={"image_source": f"{self.url}/", "image_type": "whole-disk"})
        self.move(name, target, until="active")

    def heartbeat(self, name):
        self.await_state(name, "clean wait")
        self.ask("POST", f"/v1/nodes/{name}/vendor_passthru?method=heartbeat", {})

    def let_the_cleaning_time_out(self, name):
        self.await_state(name, "clean wait")
        self.ask("POST", f"/v1/nodes/{name}/vendor_passthru?method=time_out", {})

    @contextmanager
    def records(self):
        """Yield its database, for what no request can bring about."""
        with closing(sqlite3.connect(self.directory / "ironic.db", timeout=60)) as records, records:
            yield records

    def mark_for_maintenance(self, name, is_marked=True):
        self.ask(
            "PUT" if is_marked else "DELETE",
            f"/v1/nodes/{name}/maintenance",
            {"reason": "a fan"} if is_marked else None,
        )

    @contextmanager
    def refusing_logins(self):
        logins = self.directory / "htpasswd"
        before = logins.read_text()
        logins.write_text("")
        try:
            yield
        finally:
            logins.write_text(before)

    def deeds(self, name=None):
        lines = (self.directory / "deeds").read_text().split("\n")[:-1]  # the last may be half written
        return [deed for deed in map(json.loads, lines) if name in (None, deed["node"])]


def let_take_a_config_drive(image):
    manifest = image.directory / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"takes_config_drive": True}))


class IronicSite(SimulatedSite):
    ironic: SimulatingIronic
    _deeds_done = 0

    def image(self, name, version, state):
        image = super().image(name, version, state)
        let_take_a_config_drive(image)
        return image

    def enroll(self, profile, interfaces="simulated", **values):
        """Return the name of a new node that Ironic has made available."""
        number = next(_numbers)
        spec = Spec(f"i{number}", number, gpu_count=4)
        self.nodes[spec.name] = SimulatedNode(spec, self.neighbours)
        node = {
            "name": spec.name,
            "driver": "fake-hardware",
            "resource_class": profile,
            "properties": {"local_gb": 1024},
        }
        node |= {f"{kind}_interface": interfaces for kind in _PLUGINS}
        node_id = self.ironic.ask("POST", "/v1/nodes", node | values)["uuid"]
        self.ironic.ask("POST", "/v1/ports", {"node_uuid": node_id, "address": spec.mac(0)})
        self.ironic.move(spec.name, "manage", until="manageable")
        self.ironic.move(spec.name, "provide", until="available")
        return spec.name

    def ironic_pool(self, size, **values):
        """Return a profile with the driver ironic, and its nodes as the first sweep leaves them."""
        profile = self.profile(driver="ironic", **values)
        names = [self.enroll(profile) for _ in range(size)]
        self.sweep()
        for name in names:
            self.give_its_address(name)
        return profile, names

    def give_its_address(self, name):
        self.api.patch(f"/v1/machines/{name}", {"ssh_host": "127.0.0.1", "ssh_port": self.nodes[name].port})

    def sweep(self):
        sweep_ironic()
        self.settle()

    def _suffer(self, system, deed):
        if deed["deed"] == "power on":
            system.boot(from_cd=False)
        elif deed["deed"] == "power off":
            system.halt()
        elif deed["deed"] == "erase_devices":
            system.erase()
        elif deed["deed"] == "deploy" and "configdrive" in deed["instance_info"]:
            info = deed["instance_info"]
            files = info["configdrive"]["user_data"]["dcsuite"]["files"]
            system.files = {"image": info["image_os_hash_value"]} | {file["path"]: file["content"] for file in files}
        elif deed["deed"] == "deploy":
            system.files = {}
            system.second_disk.add(STRANGER)

    def __getitem__(self, name):
        self.follow_ironic()
        return super().__getitem__(name)

    def follow_ironic(self):
        deeds = self.ironic.deeds()
        for deed in deeds[self._deeds_done :]:
            if deed["node"] in self.nodes:
                self._suffer(self.nodes[deed["node"]].system, deed)
        self._deeds_done = len(deeds)

    def due_shards(self):
        """Each next visit to Ironic is due after a moment, and not only after the pause that a real one needs."""
        for name in self.nodes:
            if "disk_image" in self[name].faults:
                (self.ironic.directory / f"{name}.disk_image").touch()
        is_waiting = Work.phase.in_(IN_IRONIC) & Work.shard_id.is_null() & (Work.due_at > now())
        if Work.select().where(is_waiting).exists():
            time.sleep(0.05)
            Work.update(due_at=now()).where(is_waiting).execute()
        return super().due_shards()

    def shown(self, name):
        return self.api.get(f"/v1/nodes/{name}")

    def released(self, cluster):
        """Return what the cluster's report says of each node's release, by name."""
        return {node["name"]: node for node in self.api.get(f"{cluster}/report")["nodes"]}

    def work_until(self, condition):
        def has_come():
            self.work_on_nodes()
            return condition()

        wait_until(has_come)

    def watch_the_steps_of_a_cleaning(self):
        self.work_until(lambda: (Work.get().ironic_progress or {}).get("clean_steps"))

    def outlast_an_outage(self, deleting):
        """Run a delete to its end, which must not wait for its nodes' release."""
        self.work_until(lambda: all(work.ironic_progress for work in Work.select()))
        Work.update(ironic_progress={"began_at": time.time() - 600}).execute()
        self.work_until(lambda: not Work.filter(operation_id=deleting).exists())
        while self.step(deleting):
            pass
        assert self.api.get(f"/v1/operations/{deleting}")["status"] == "COMPLETED"


@pytest.fixture(scope="module")
def ironic(tmp_path_factory):
    with SimulatingIronic(tmp_path_factory.mktemp("ironic")) as started:
        yield started


@contextmanager
def opened(directory, certificates, ironic, **more):
    settings = {"ironic_cloud": CLOUD, "ironic_clouds_file": str(ironic.clouds_file), "boot_timeout_seconds": 120}
    settings["sweep_timeout_seconds"] = 2
    with simulated_site(directory, certificates, site_kind=IronicSite, **settings | more) as site:
        site.ironic = ironic
        yield site

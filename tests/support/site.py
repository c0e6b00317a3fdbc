"""A real control plane over BMCs whose hosts never boot, with its database open for arranging and looking."""

import hashlib
import json
from itertools import count

from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from dcsuite.core import settings, site
from dcsuite.fleet.drivers import fleet
from dcsuite.fleet.lifecycle import Purpose
from dcsuite.fleet.models import Machine, Node
from dcsuite.fleet.standing import changing_one
from dcsuite.images.models import Image
from dcsuite.images.service_image import service_image_dir
from dcsuite_lab.hardware import Chassis, Spec
from dcsuite_lab.ports import free_port
from dcsuite_lab.redfish import trees
from dcsuite_lab.redfish.server import BmcServer
from dcsuite_lab.redfish.service import Service

PASSWORD = "bmc-{{ 7*7 }}-'secret\""
_numbers = count(1)


def wait_until(condition, timeout=120):
    for _ in attempts(timeout, longest_pause=0.2):
        if found := condition():
            return found
    raise AssertionError(f"not within {timeout} s")


def disk(serial="D0", size_gib=1024, **more):
    return {"serial": serial, "size_bytes": size_gib << 30, "sector_bytes": 512, "rotational": False} | more


def start_bmc(certificates, tree=None, ipv6=False, chassis=None):
    tree = tree or trees.generate(Spec("test", next(_numbers), gpu_count=4))
    return BmcServer(Service(tree, chassis or Chassis(), "admin", PASSWORD), certificates.context, ipv6=ipv6)


def write_service_image():
    """No host here reads its boot medium, so any content will do."""
    (service_image_dir() / "iso").mkdir(parents=True)
    (service_image_dir() / "iso/efi.img").write_bytes(bytes(2048))
    (service_image_dir() / "manifest.json").write_text("{}")


def write_image(image):
    image.directory.mkdir()
    (image.directory / "disk").touch()
    (image.directory / "manifest.json").write_text(json.dumps({"file": "disk", "sha256": image.sha256}))


class Site:
    def __init__(self, control_plane, certificates):
        self.control_plane, self.certificates = control_plane, certificates
        self.bmcs = {}
        self.api = control_plane.client()
        site.open_site(settings.load(control_plane.config))
        self.furnish()

    def furnish(self):
        write_service_image()
        self.api.post("/v1/orgs", {"name": "org"})
        self.tenant = self.api.post("/v1/orgs/org/tenants", {"name": "team"})
        me = self.api.get("/v1/whoami")["user"]["id"]
        self.api.post("/v1/grants", {"user_id": me, "role": "tenant_user", "tenant_id": self.tenant["id"]})
        self.image("base", "1", "STABLE")

    def image(self, name, version, state):
        digest = hashlib.sha256(f"{name}/{version}".encode()).hexdigest()
        image = Image.create(name=name, version=version, state=state, plain_recipe={}, sha256=digest, size_bytes=1)
        write_image(image)
        return image

    def profile(self, **values):
        usual = {"name": f"p{next(_numbers)}", "image": "base", "gpu_count": 4, "staging": False}
        return self.api.post("/v1/profiles", usual | values)["name"]

    def registration(self, profile, **values):
        number, bmc = next(_numbers), start_bmc(self.certificates)
        self.bmcs[f"m{number}"] = bmc
        return {
            "name": f"m{number}",
            "profile": profile,
            "bmc_address": bmc.address,
            "bmc_username": "admin",
            "bmc_password": PASSWORD,
            "mac": Spec("", number).mac(0),
            "ssh_host": "127.0.0.1",
            "ssh_port": free_port(),
        } | values

    def machine(self, profile, **values):
        return self.api.post("/v1/machines", self.registration(profile, **values))["name"]

    def node(self, profile, size_gib=1024, **values):
        """A machine as onboarding leaves it."""
        machine = Machine.get(name=self.machine(profile, **values))
        machine.change(state="READY", disks=[disk(size_gib=size_gib)])
        Node.create(machine=machine, state="AVAILABLE", disks="clean")
        return machine.name

    def give_to_cluster(self, name, cluster_id):
        """Let a cluster hold a node, as if it had been imaged."""
        machine = Machine.get(name=name)
        fleet().reserve(cluster_id, self.tenant["id"], [machine.id])
        with changing_one(machine.id) as standing:
            standing.take(cluster_id, Purpose.CLUSTER)
            standing.mark_dirty()
        return Node.get(machine=machine)

    def states(self, *names):
        return [self.api.get(f"/v1/nodes/{name}")["state"] for name in names]

    def create(self, profile, node_count, **values):
        accepted = self.api.post("/v1/clusters", {"name": "c", "profile": profile, "node_count": node_count} | values)
        return accepted["cluster"]["id"], accepted["operation_id"]

    def refusal(self, method, path, body=None, status=400):
        reply = self.api.send(method, path, body)
        assert reply.status_code == status, reply.text
        return reply.json()["error"]

"""Racks of simulated nodes behind a real control plane, for the simulated demo and the benchmarks."""

import hashlib
import json
import resource
import sys
import threading
import time
from pathlib import Path
from typing import Any, Self

from dcsuite.core import settings, site
from dcsuite.images.models import STABLE, Image
from dcsuite.images.service_image import service_image_dir

from ..bmc_ssh import BmcSsh
from ..certificates import Certificates
from ..client import Client
from ..control_plane import ControlPlane
from ..hardware import Spec
from ..redfish import trees
from ..redfish.server import BmcServer
from ..redfish.service import Service
from . import ANSIBLE_CONFIG
from .node import SimulatedNode

NODES_IN_A_RACK = 20
_LOGIN = {"bmc_username": "admin", "bmc_password": "simulated"}


class Farm:
    def __init__(self, directory: Path, size: int, gpu_count: int = 4) -> None:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # each node has two sockets
        sys.setswitchinterval(0.1)  # or a thousand threads that wait for the interpreter keep the processors busy
        self._certificates = Certificates(directory / "tls")
        self._is_stopped = threading.Event()
        self.nodes: dict[str, SimulatedNode] = {}
        self.bmcs: dict[str, BmcServer] = {}
        self._consoles: list[BmcSsh] = []
        neighbours: list[SimulatedNode] = []
        for number in range(1, size + 1):
            spec = Spec(f"gpu-{number:0{len(str(size))}}", number, gpu_count=gpu_count)
            self.nodes[spec.name] = SimulatedNode(spec, neighbours)
            service = Service(trees.generate(spec), self.nodes[spec.name], *_LOGIN.values())
            self.bmcs[spec.name] = BmcServer(service, self._certificates.context)
        threading.Thread(target=self._run_health_checks, daemon=True).start()

    @property
    def settings(self) -> dict[str, Any]:
        """Return what a control plane needs to reach these nodes."""
        return {
            "bmc_ca_path": str(self._certificates.ca_path),
            "ansible_config_file": str(ANSIBLE_CONFIG),
            "node_media_url": "",
        }

    def add_consoles(self) -> None:
        """Give each BMC an SSH that shows its node's serial console."""
        self._consoles = [BmcSsh(self.bmcs[name].service, node.serial) for name, node in self.nodes.items()]

    def register(self, api: Client, profile: str, has_racks: bool = True) -> None:
        """Import the machines, as an operator would from a file."""
        rows = []
        for name in self.nodes:
            spec = self.nodes[name].system.spec
            rack = f"rack-{(spec.number - 1) // NODES_IN_A_RACK + 1:02}" if has_racks else ""
            place = {"rack": rack, "mac": spec.mac(0), "ssh_host": "127.0.0.1", "ssh_port": self.nodes[name].port}
            rows.append({"name": name, "profile": profile, "bmc_address": self.bmcs[name].address} | _LOGIN | place)
        lines = [",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]
        api.send("POST", "/v1/machines/import", data="\n".join(lines)).raise_for_status()

    def _run_health_checks(self) -> None:
        """Slurm runs its health check on each node at an interval."""
        checked_at = dict.fromkeys(self.nodes, 0.0)
        while not self._is_stopped.wait(0.5):
            systems = [node.system for node in self.nodes.values()]
            for name, system in zip(self.nodes, systems, strict=True):
                if 0 < system.health_check_seconds < time.monotonic() - checked_at[name]:
                    checked_at[name] = time.monotonic()
                    system.check_health(systems)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopped.set()
        for console in self._consoles:
            console.stop()
        for name, node in self.nodes.items():
            node.stop()
            self.bmcs[name].stop()


def _write_empty_image(directory: Path, file: str, sha256: str) -> None:
    (directory / file).parent.mkdir(parents=True)
    (directory / file).write_bytes(bytes(2048))
    (directory / "manifest.json").write_text(json.dumps({"file": file, "sha256": sha256}))


def record_empty_images(control_plane: ControlPlane, name: str) -> Image:
    """Give a site a service image and a STABLE golden image without building them, since nothing boots them.

    It leaves the site's records open in this process.
    """
    site.open_site(settings.load(control_plane.config))
    sha256 = hashlib.sha256(bytes(2048)).hexdigest()
    image = Image.create(name=name, version="1", state=STABLE, plain_recipe={}, sha256=sha256, size_bytes=2048)
    _write_empty_image(image.directory, "disk", sha256)
    _write_empty_image(service_image_dir(), "iso/efi.img", sha256)
    return image

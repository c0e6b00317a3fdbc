"""Lab machines driven by the playbooks alone, from a static inventory."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from werkzeug.serving import make_server

from ansible_collections.dcsuite.metal.plugins.module_utils.identity import Identity
from ansible_collections.dcsuite.metal.plugins.module_utils.waiting import attempts
from ansible_collections.dcsuite.metal.plugins.plugin_utils.state_directory import stored_ssh_key
from dcsuite import media
from dcsuite_lab.login import Login
from dcsuite_lab.rack import Rack
from dcsuite_lab.virtual_machine import GUEST_MEDIA_URL
from support.ansible import ansible_playbook
from support.installed_disk import install

ROOT = Path(__file__).parents[2]


def _sources_of(recipe):
    """The files of the build role that can change this image."""
    role = ROOT / "roles/image_build"
    unused = ["README.md", "meta/"]
    if not recipe:
        unused += ["files/golden/", "files/recipes/", "vars/recipes/"]
    else:
        unused += ["files/service/", "vars/service.yml", "tasks/service.yml"]
        if recipe.get("extends") == "minimal":
            unused += ["files/recipes/", "vars/recipes/cpu.yml", "vars/recipes/gpu.yml"]
    files = sorted(path for path in role.rglob("*") if path.is_file())
    return [path for path in files if not str(path.relative_to(role)).startswith(tuple(unused))]


def built(recipe=None):
    """A golden image, or without a recipe the service image. Kept in .lab/cache until its sources change."""
    sources = [path.read_bytes() for path in _sources_of(recipe)]
    directory = ROOT / ".lab/cache" / hashlib.sha256(b"".join([json.dumps(recipe).encode(), *sources])).hexdigest()[:12]
    directory.parent.mkdir(parents=True, exist_ok=True)
    variables = {"dcs_service_image_dir": str(directory), "image_dir": str(directory), "image_recipe": recipe}
    done = ansible_playbook(
        f"dcsuite.metal.build_{'image' if recipe else 'service_image'}", "-e", json.dumps(variables)
    )
    assert done.returncode == 0, done.stdout
    return str(directory)


def holds(path, text):
    """Whether a sparse file holds the text anywhere."""
    with path.open("rb", buffering=0) as file:
        offset = 0
        while True:
            try:
                offset = file.seek(offset, 3)  # SEEK_DATA
            except OSError:
                return False
            chunk = file.read(1 << 20)
            if text in chunk:
                return True
            offset += max(len(chunk) - len(text), len(text))


class StaticSite:
    def __init__(self, rack, variables, names=None):
        self.rack, self.directory = rack, rack.directory
        self.key = stored_ssh_key(self.directory / "ssh/key")
        self.hosts = {name: self._host(machine) for name, machine in rack.machines.items() if name in (names or [name])}
        self.variables = {
            "bmc_ca_path": str(rack.certificates.ca_path),
            "dcs_state_dir": str(self.directory / "state"),
            "dcs_media_dir": str(self.directory / "media"),
            "dcs_media_url": f"http://127.0.0.1:{rack.media_port}",
            "dcs_node_media_url": GUEST_MEDIA_URL,
            "cluster_id": "static",
            "cluster_subnet": "10.64.0.0/24",
            "cluster_ssh_keys": [self.key["public"]],
            "cluster_shared_storage_quota_gib": 1,
        } | variables

    def _host(self, machine):
        given, spec = machine.registration(), machine.vm.spec
        return {
            **{name: given[name] for name in ("bmc_address", "bmc_username", "bmc_password")},
            **{f"machine_{name}": given.get(name, "") for name in ("mac", "cluster_mac", "address")},
            "ansible_host": given["ssh_host"],
            "ansible_port": given["ssh_port"],
            "machine_profile": {"gpu_count": spec.gpu_count, "gpu_model": "L40S", "memory_gib": 1, "root_size_gib": 8},
            "node_group": "gpu" if spec.gpu_count else "cpu",
            "node_address": f"10.64.0.{spec.number}",
        }

    def attempt(self, playbook, *arguments, **variables):
        """The first machine is the head node."""
        inventory = {
            "nodes": {"hosts": self.hosts, "vars": self.variables},
            "head": {"hosts": {next(iter(self.hosts)): {}}},
        }
        (self.directory / "hosts.json").write_text(json.dumps(inventory))
        began = time.monotonic()
        done = ansible_playbook(
            "-v",
            "-i",
            self.directory / "hosts.json",
            playbook if isinstance(playbook, Path) else f"dcsuite.metal.{playbook}",
            "-e",
            json.dumps(variables),
            *arguments,
        )
        print(f"{playbook}: status {done.returncode} after {time.monotonic() - began:.0f} s")
        return done

    def play(self, playbook, *arguments, **variables):
        done = self.attempt(playbook, *arguments, **variables)
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout

    def start_installed(self):
        """Start all machines as if they had been provisioned, with no service image, and wait for their logins."""
        for name in self.hosts:
            machine = self.rack.machines[name]
            identity = self._identity(name)
            files = identity.files() + identity.files_until_first_boot()
            install(Path((self.variables | self.hosts[name])["node_image_dir"]), machine.vm.disk_path(), files)
            machine.vm.power_on(None)
        for name in self.hosts:
            login = self.login(name, as_root=True)
            assert any(login.attempt("true").returncode == 0 for _ in attempts(600, longest_pause=2)), name

    def _identity(self, name):
        """As the playbook provision would make it."""
        given = self.variables | self.hosts[name]
        keys = self.directory / "state/clusters/static"
        host_key = stored_ssh_key(keys / "hosts" / name)
        network = {key: given.get(f"machine_{key}") for key in ("mac", "address", "gateway")}
        network["bond_pci_addresses"] = given["machine_profile"].get("fabric", {}).get("bond_pci_addresses")
        admin_key = stored_ssh_key(keys / "admin")["public"]
        return Identity(given.get("node_hostname", name), host_key["private"], host_key["public"], admin_key, network)

    def login(self, name, as_root=False):
        host_key = stored_ssh_key(self.directory / f"state/clusters/static/hosts/{name}")["public"]
        host = self.hosts[name]
        node = {"ssh_host": host["ansible_host"], "ssh_port": host["ansible_port"], "host_public_key": host_key}
        if as_root:
            return Login("root", node, Path(stored_ssh_key(self.directory / "state/clusters/static/admin")["file"]))
        return Login("cluster", node, Path(self.key["file"]))


@contextmanager
def installed_site(directory, specs, **variables):
    """Machines that run the image in node_image_dir already, so that configure.yml can follow at once."""
    with Rack(directory, specs) as rack:
        site = StaticSite(rack, variables)
        site.start_installed()
        yield site


@contextmanager
def static_site(directory, specs, **variables):
    with Rack(directory, specs) as rack:
        server = make_server("127.0.0.1", rack.media_port, media.create_app(directory / "media"), threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rack.callback(server.shutdown)
        yield StaticSite(rack, {"dcs_service_image_dir": built()} | variables)

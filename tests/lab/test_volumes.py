"""The storage contract, on a real storage server and a real Ceph, with the kernel's clients on two virtual machines.

The nodes are behind a real Open vSwitch, whose ports are filtered as a tenant's are. It needs root.
"""

import json
import shlex
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from dcsuite.core import settings
from dcsuite.core import site as open_site
from dcsuite.volumes.ceph import Ceph as CephDriver
from dcsuite.volumes.lifecycle import Kind
from dcsuite.volumes.server import StorageServer
from dcsuite_lab import recipes
from dcsuite_lab.ceph import Ceph
from dcsuite_lab.control_plane import ControlPlane
from dcsuite_lab.hardware import Spec
from dcsuite_lab.rack import Rack
from dcsuite_lab.segment import HOST
from dcsuite_lab.switches import tenants_network
from dcsuite_lab.switches.tenants_network import GATEWAY_MAC, TenantsNetwork
from support import storage_server
from support.site import wait_until
from support.static_site import StaticSite, built
from support.storage_contract import *  # noqa: F403 (they are this module's tests)
from support.storage_contract import Backend
from support.switches import set_ports

NODES = ["n1", "n2"]
REFUSAL_SECONDS = 25
# A write to a volume whose server has shut the node out waits for ever, so it is left behind.
WRITE = """rm -f /run/written
exec >/dev/null 2>&1 </dev/null
printf {text} | dd of=/mnt/{name}/file conv=fsync && sync -f /mnt/{name} && touch /run/written &
for _ in $(seq 100); do kill -0 $! 2>/dev/null || break; sleep 0.2; done
test -e /run/written
"""


class Node:
    def __init__(self, site, name):
        self.login, self.address = site.login(name, as_root=True), site.hosts[name]["node_address"]

    def attach(self, volumes, expects_a_refusal=False):
        self.login.run(f"echo {shlex.quote(json.dumps(volumes))} >/etc/dcsuite/volumes.json")
        done = self.login.attempt(f"timeout {REFUSAL_SECONDS if expects_a_refusal else 300} dcsuite-volumes apply")
        assert expects_a_refusal or done.returncode == 0, done.stderr
        return done.returncode == 0

    def reaches(self, host, port):
        return self.login.attempt(f"timeout 5 bash -c ': </dev/tcp/{host}/{port}'").returncode == 0

    def write(self, name, text):
        return self.login.attempt(WRITE.format(name=name, text=text)).returncode == 0

    def read(self, name):
        return self.login.run(f"cat /mnt/{name}/file")

    def size_gib(self, name):
        return round(int(self.login.run(f"df --output=size -BM /mnt/{name} | tail -1 | tr -d M")) / 1024)

    def fill(self, name, mib):
        """CephFS cannot set space aside, and judges a file's size instead."""
        file = f"/mnt/{name}/large"
        grow = (
            f"truncate -s {mib}M" if self.login.run(f"stat -fc %T /mnt/{name}") == "ceph\n" else f"fallocate -l {mib}M"
        )
        return self.login.attempt(f"{grow} {file}; status=$?; rm -f {file}; exit $status").returncode == 0

    def cover(self, name, text):
        self.login.run(f"yes {text} | dd of=/dev/dcsuite/{name} bs=1M count=8 iflag=fullblock conv=fsync")

    def holds(self, name, text):
        """A thin pool takes a block only when something is written to it, so it writes a little to each."""
        device = f"/dev/dcsuite/{name}"
        touch = f"import os; disk = os.open('{device}', os.O_RDWR)\n"
        touch += "for block in range(64): os.pwrite(disk, bytes(4096), block << 18)"
        self.login.run(f"python3 -c {shlex.quote(touch)} && blockdev --flushbufs {device}")
        return self.login.attempt(f"head -c 16M {device} | grep -qaF {text}").returncode == 0


def isolate(lab, is_server_open=True):
    """Filter the nodes' ports, with the settings that the manual gives for a backend on the provisioning VLAN."""
    networks = {name: value for name, value in tenants_network.SETTINGS.items() if name != "network_mode"}
    networks["open_addresses"] = [HOST]  # where Ceph is too
    if is_server_open:
        networks["open_addresses"].append(lab.settings["node_address"])
        networks["gateway_macs"] = [GATEWAY_MAC, storage_server.SPEC.mac(0)]
    ports = []
    for name in NODES:
        vm, address = lab.rack.machines[name].vm, lab.site.hosts[name]["ansible_host"]
        ports.append({"name": vm.taps[0], "purpose": "provisioning", "mac": vm.spec.mac(0), "address": address})
    assert set_ports(lab.network.registration, *ports, networks=networks) == {}


@contextmanager
def open_lab(directory):
    images = built(recipes.lean()), built(recipes.storage_server())
    specs = [*(Spec(name, number) for number, name in enumerate(NODES, 1)), storage_server.SPEC]
    with TenantsNetwork() as network, Rack(directory, specs) as rack, ExitStack() as later:
        site = StaticSite(rack, {"node_image_dir": images[0]})
        for name, machine in rack.machines.items():
            address = network.plug(machine.vm)
            site.hosts[name] |= {
                "machine_address": address,
                "ansible_host": address.partition("/")[0],
                "ansible_port": 22,
            }
        site.hosts[storage_server.NAME]["node_image_dir"] = images[1]
        site.start_installed()
        storage_server.set_up(site)
        lab = SimpleNamespace(site=site, rack=rack, later=later, storage=site.login(storage_server.NAME, as_root=True))
        lab.network, lab.settings = network, storage_server.settings(site)
        del site.hosts[storage_server.NAME]
        site.play("configure", "--skip-tags=storage", cluster_has_slurm=False)
        site.play("volumes", node_volumes=[])
        lab.nodes = [Node(site, name) for name in NODES]
        isolate(lab)
        plane = ControlPlane(directory, rack.memory)  # whose site has the scratch directory for Ceph's commands
        later.callback(plane.provider.stop)
        plane.write_config()
        open_site.open_site(settings.load(plane.config))
        yield lab


def with_server(lab):
    driver = StorageServer("1" * 16, "store", lab.settings, {})
    return Backend(replace(driver, facts=driver.status().facts), lab.nodes)


def with_ceph(lab):
    lab.ceph = lab.later.enter_context(Ceph(lab.rack.directory / "ceph", HOST))
    return Backend(CephDriver("2" * 16, "ceph", lab.ceph.settings, {}), lab.nodes)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


@pytest.fixture(scope="module", params=[with_server, with_ceph])
def backend(request, lab):
    return request.param(lab)


def test_the_switch_lets_a_node_reach_only_a_server_that_is_open(lab):
    backend = with_server(lab)
    grant = backend.grant(backend.create(Kind.FILE))
    backend.driver.admit([grant])
    node = backend.nodes[0]
    isolate(lab, is_server_open=False)
    assert not node.attach([backend.entry(grant)], expects_a_refusal=True)

    isolate(lab)
    assert backend.use(grant).write(grant.volume.id, "through")
    assert not node.reaches(lab.site.hosts[NODES[1]]["ansible_host"], 22)
    backend.leave(grant)


def test_the_server_answers_nobody_outside_its_tunnel(lab):
    backend = with_server(lab)
    grant = backend.grant(backend.create(Kind.FILE))
    node = backend.use(grant)
    server = lab.settings["node_address"]
    assert node.reaches("198.18.0.1", 2049)
    assert (node.reaches("198.18.0.1", 22), node.reaches(server, 2049)) == (False, False)

    # The neighbour takes the admitted node's address, and sends straight to the server's.
    forger = backend.nodes[1]
    forging = f"ip address add {node.address}/32 dev lo && ip route replace 198.18.0.1 via {server} src {node.address}"
    counted = "nft add table inet seen; nft 'add chain inet seen c { type filter hook input priority %d; }'"
    lab.storage.run(f"{counted % 10}; nft add rule inet seen c iifname != volumes tcp dport 2049 counter")
    forger.login.run(forging)
    assert not forger.reaches("198.18.0.1", 2049)
    forger.login.run(f"ip route delete 198.18.0.1 via {server}; ip address delete {node.address}/32 dev lo")
    assert "counter packets 0 " in lab.storage.run("nft list table inet seen; nft delete table inet seen")
    backend.leave(grant)


def _written_volumes(backend):
    """Return the names of a volume of each kind, which the first node has attached and written to."""
    grants = [backend.grant(backend.create(kind)) for kind in Kind]
    backend.driver.admit(grants)
    assert backend.nodes[0].attach(list(map(backend.entry, grants)))
    assert all(backend.nodes[0].write(grant.volume.id, "kept") for grant in grants)
    return [grant.volume.id for grant in grants]


def _cut_power(lab, name):
    lab.rack.machines[name].vm.power_off()
    lab.rack.machines[name].vm.power_on(None)


def test_volumes_come_back_after_a_power_cut_of_their_node(lab, backend):
    names, node = _written_volumes(backend), backend.nodes[0]
    node.login.run("sync")
    _cut_power(lab, NODES[0])
    wait_until(lambda: node.login.attempt("dcsuite-volumes check").returncode == 0, timeout=600)
    assert [node.read(name) for name in names] == ["kept"] * 2


def test_a_node_waits_through_a_power_cut_of_the_server(lab):
    names = _written_volumes(with_server(lab))
    _cut_power(lab, storage_server.NAME)
    for name in names:
        assert lab.nodes[0].login.run(f"cd /mnt/{name} && cp file copy && sync copy && cat copy") == "kept"

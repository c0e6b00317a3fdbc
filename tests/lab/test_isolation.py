"""Two tenants on virtual machines behind a real Open vSwitch. It needs root, and the tests run in order.

Each cluster has a node with one NIC and a node with two.
"""

import shlex
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial
from ipaddress import IPv4Network
from pathlib import Path

import pytest

from dcsuite_lab import recipes
from dcsuite_lab.hardware import Disk, Spec
from dcsuite_lab.login import Login
from dcsuite_lab.segment import HOST
from dcsuite_lab.story import CPU_PROFILE, IMAGE, Story
from dcsuite_lab.switches import tenants_network
from dcsuite_lab.switches.tenants_network import BMC_ADDRESS, OUTSIDE_ADDRESS, TenantsNetwork
from support import ports
from support.segment_site import make_stable, segment_site
from support.site import wait_until
from support.static_site import built

SPECS = [Spec(f"m{number}", number, nic_count=nics, disks=(Disk(),)) for number, nics in enumerate((1, 2, 2, 1), 1)]
FRAMES = f"sudo python3 -c {shlex.quote(Path(__file__).with_name('isolation').joinpath('frames.py').read_text())}"
PORT = 8443  # on which the BMC and the outside listen


class Lab:
    def __init__(self, directory, network, rack, control_plane):
        self.network, self.rack, self.key = network, rack, directory / "ssh/key"
        self.ports_ca_path = control_plane.settings["ports_ca_path"]
        self.api = api = control_plane.client()
        self.story = Story(api)
        self.story.set_up_site(self.key)
        rival = api.post(f"/v1/orgs/{api.post('/v1/orgs', {'name': 'rival'})['id']}/tenants", {"name": "rival"})
        api.post(
            "/v1/grants",
            {"user_id": api.get("/v1/whoami")["user"]["id"], "role": "tenant_user", "tenant_id": rival["id"]},
        )
        api.post("/v1/profiles", CPU_PROFILE)
        self.addresses = {}
        for name, machine in rack.machines.items():
            address = network.plug(machine.vm)
            self.addresses[name] = address.partition("/")[0]
            own = {"profile": "cpu", "address": address, "gateway": HOST, "ssh_host": None, "ssh_port": 22}
            api.post("/v1/machines", machine.registration() | own)
        api.post("/v1/switches", network.registration)
        self.story.finish(
            *[self.start(f"/v1/machines/{name}/onboard", {"erase_disks": True}) for name in rack.machines]
        )

    def start(self, path, body=None):
        return self.api.post(path, body)["operation_id"]

    def create(self, tenant):
        accepted = self.api.post("/v1/clusters", {"name": tenant, "tenant": tenant, "profile": "cpu", "node_count": 2})
        path = f"/v1/clusters/{accepted['cluster']['id']}"
        wait_until(lambda: self.api.get(f"{path}/nodes"))
        return path, accepted["operation_id"]

    def member(self, name):
        members = (node for path in (self.a, self.b) for node in self.api.get(f"{path}/nodes"))
        return next(node for node in members if node["name"] == name)

    def login(self, name):
        return Login("cluster", self.member(name), self.key)

    def all_reduce(self, name, size):
        output = self.login(name).run(f"timeout 400 srun --mpi=pmix --nodes={size} /usr/local/bin/mpi-all-reduce")
        assert output.count(f" of {size} on ") == size, output

    def connects(self, name, address, port=22, before="true", after="true"):
        probe = f"import socket; socket.create_connection(('{address}', {port}), 8)"
        script = f"{before} && if python3 -c {shlex.quote(probe)} 2>/dev/null; then echo yes; else echo no; fi; {after}"
        answer = self.login(name).run(f"sudo sh -c {shlex.quote(script)}").strip()
        assert answer in ("yes", "no")
        return answer == "yes"

    def tags_heard(self, attacker, victim):
        """Send frames on every tag to the victim's NICs and to everyone. Return the tags that reach it."""
        receivers = " ".join([*self.rack.machines[victim].vm.spec.macs, "ff:ff:ff:ff:ff:ff"])
        login = self.login(victim)
        with subprocess.Popen([*login.command, f"{FRAMES} listen"], stdout=subprocess.PIPE, text=True) as listener:
            assert listener.stdout.readline() == "listening\n"
            self.login(attacker).run(f"{FRAMES} send {receivers}")
            login.run("sudo touch /run/stop-listening")
            return set(listener.stdout.read().split())

    def ways_through(self, attacker, victim, cluster, erasing=None):
        """Try as root every way to a node of another cluster. Return whether each worked."""
        theirs = self.api.get(cluster)
        address = self.addresses[victim]
        subnet = IPv4Network(theirs["subnet"])
        parent = "$(ip -oneline link show cluster | sed 's/.*@//; s/:.*//')"
        joining = (
            f"ip link add link {parent} name theirs up type vlan id {theirs['vlan_id']}"
            f" && ip address add {subnet[200]}/{subnet.prefixlen} dev theirs"
        )
        by_gateway = f"ip route add {address}/32 via {HOST}", f"ip route del {address}/32"
        ways = {
            "frames on any tag": bool(self.tags_heard(attacker, victim)),
            "its VLAN": self.connects(attacker, self.member(victim)["address"], 22, joining, "ip link del theirs"),
            "its provisioning address": self.connects(attacker, address),
            "that, through the gateway": self.connects(attacker, address, 22, *by_gateway),
            "a BMC": self.connects(attacker, BMC_ADDRESS, PORT),
        }
        if erasing:
            ways["a node that is being erased"] = self.connects(attacker, self.addresses[erasing])
        print(f"{attacker} to {victim}: {ways}")
        return ways

    @contextmanager
    def paused(self):
        self.api.post("/v1/pause")
        try:
            yield
        finally:
            self.api.post("/v1/pause/lift")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory, golden = tmp_path_factory.mktemp("lab"), built(recipes.lean())
    settings = tenants_network.SETTINGS | {"sweep_interval_seconds": 15, "boot_timeout_seconds": 1200}
    with ExitStack() as stack:
        settings |= stack.enter_context(ports.port_settings(directory))
        parts = stack.enter_context(segment_site(directory, SPECS, TenantsNetwork(), **settings))
        make_stable(IMAGE, golden)
        stack.enter_context(ports.proxy(directory, settings))
        for address in (BMC_ADDRESS, OUTSIDE_ADDRESS):
            stack.enter_context(socket.create_server((address, PORT)))
        yield Lab(directory, *parts)


def test_onboarding_has_heard_each_port(lab):
    for spec in SPECS:
        machine = lab.api.get(f"/v1/machines/{spec.name}")
        heard = {mac: found["neighbour"]["port"] for mac, found in machine["wiring"].items()}
        assert heard == {spec.mac(nic): f"swp{spec.number}s{nic}" for nic in range(spec.nic_count)}
        assert machine["leaf"] == "leaf-1"


def test_two_tenants_get_clusters_whose_ports_are_read_back_and_whose_mpi_runs(lab):
    (lab.a, first), (lab.b, second) = lab.create("research"), lab.create("rival")
    lab.story.finish(first, second)
    for path, names, vlan_id in ((lab.a, ["m1", "m2"], 1000), (lab.b, ["m3", "m4"], 1001)):
        proof = lab.api.get(f"{path}/isolation")
        assert (proof["level"], [node["name"] for node in proof["nodes"]]) == ("switch", names)
        ports = {
            (port["purpose"], port["vlan_id"], port["is_filtered"]) for node in proof["nodes"] for port in node["ports"]
        }
        assert ports == {("both", vlan_id, True), ("provisioning", None, True), ("cluster", vlan_id, False)}
        lab.all_reduce(names[0], 2)
    assert lab.connects("m1", OUTSIDE_ADDRESS, PORT)
    assert lab.connects("m2", OUTSIDE_ADDRESS, PORT)


def test_each_tenants_published_port_leads_to_its_own_node_which_the_other_cannot_reach(lab):
    for path, name, interface in ((lab.a, "m1", "loopback"), (lab.b, "m4", "cluster")):
        member = lab.member(name)
        address = member["address"] if interface == "cluster" else "127.0.0.1"
        lab.login(name).run(f"mkdir /tmp/web && echo {name} >/tmp/web/index.html")
        lab.login(name).run(f"sudo systemd-run python3 -m http.server -b {address} -d /tmp/web 8000")
        wanted = {"name": "web", "port": 8000, "node": member["hostname"], "interface": interface}
        url = lab.api.post(f"{path}/ports", wanted)["url"]
        page = partial(ports.ask, url, lab.ports_ca_path, {"Authorization": f"Bearer {lab.api.token}"})
        wait_until(lambda page=page: page().status == 200)
        assert (page().text, ports.ask(url, lab.ports_ca_path).status) == (f"{name}\n", 401)
    assert lab.connects("m3", lab.member("m4")["address"], 8000)
    assert not lab.connects("m1", lab.member("m4")["address"], 8000)


def test_root_gets_nowhere_and_without_the_driver_gets_everywhere(lab):
    """The site is paused, which keeps a released node in the service image, and the sweep from restoring the ports."""

    def attempts():
        return [lab.ways_through("m1", "m3", lab.b, erasing="m2"), lab.ways_through("m3", "m1", lab.a, erasing="m2")]

    def is_in_the_service_image():
        with socket.socket() as probe:
            probe.settimeout(5)
            return probe.connect_ex((lab.addresses["m2"], 22)) == 0

    bmc = lab.rack.machines["m2"].bmc.service
    boots = bmc.boots
    shrinking = lab.start(f"{lab.a}/resize", {"node_count": 1})
    wait_until(lambda: bmc.boots > boots, timeout=900)
    with lab.paused():
        wait_until(is_in_the_service_image, timeout=900)
        assert [way for ways in attempts() for way, works in ways.items() if works] == []
        for machine in lab.rack.machines.values():
            lab.network.undo_the_driver(machine.vm)
        assert [way for ways in attempts() for way, works in ways.items() if not works] == []
    lab.story.finish(shrinking)


def test_the_sweep_has_restored_the_ports_and_recorded_it(lab):
    def restored():
        return [port["restored_at"] for port in lab.api.get("/v1/switches/leaf-1/ports")]

    wait_until(lambda: all(restored()), timeout=600)
    assert len(lab.api.get("/v1/audit?action=restore_port")) == len(restored()) == 6
    assert not lab.connects("m1", lab.addresses["m3"])


def test_a_node_that_moves_to_the_other_tenant_loses_its_old_reach(lab):
    wait_until(lambda: lab.api.get("/v1/nodes/m2")["state"] == "AVAILABLE", timeout=1200)
    lab.story.finish(lab.start(f"{lab.b}/resize", {"node_count": 3}))
    lab.all_reduce("m3", 3)
    assert not any(lab.ways_through("m2", "m1", lab.a).values())
    assert lab.tags_heard("m2", "m3") == {"1001"}

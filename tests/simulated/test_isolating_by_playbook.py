"""The playbooks attach and detach, from a static inventory and without a control plane."""

import json

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils.unsafe import as_text
from dcsuite_lab.hardware import Spec
from dcsuite_lab.simulation.system import System
from dcsuite_lab.switches.nvue import NvueFront
from dcsuite_lab.switches.ufm import UfmFront
from support.ansible import ansible_playbook
from support.site import disk
from support.switches import NETWORKS, described, nvue_vlans

GUIDS = {"a1": "0xa088c20300da0001", "a2": "0xa088c20300da0002", "b1": "0xa088c20300da0003"}


class StaticSite:
    def __init__(self, directory, leaf, ufm, certificates):
        self.directory, self.leaf, self.ufm = directory, leaf, ufm
        self.variables = {
            "dcs_state_dir": str(directory),
            "isolation_switches": {"leaf": described(leaf, certificates), "ufm": described(ufm, certificates)},
            "isolation_networks": NETWORKS,
            "machine_profile": {"interconnect": "infiniband"},
        }
        self.hosts = {}
        (directory / "machines").mkdir()
        for number, (name, guid) in enumerate(GUIDS.items(), start=1):
            system = System(Spec(name, number))
            system.plug(0, "leaf", f"swp{number}")
            system.plug_infiniband(0, guid)
            record = {"disks": [disk()], "cluster": name[0], "wiring": system.wiring}
            (directory / f"machines/{name}.json").write_text(json.dumps(record))
            self.hosts[name] = {"machine_mac": system.spec.mac(0), "machine_address": f"192.0.2.{number + 10}/24"}

    def play(self, playbook, cluster, *arguments, status=0, **variables):
        hosts = {name: host for name, host in self.hosts.items() if name[0] == cluster}
        shared = self.variables | {"cluster_id": cluster} | variables
        inventory = self.directory / "hosts.json"
        inventory.write_text(json.dumps({"nodes": {"hosts": as_text(hosts), "vars": as_text(shared)}}))
        done = ansible_playbook("-i", inventory, f"dcsuite.metal.{playbook}", *arguments)
        assert done.returncode == status, done.stdout + done.stderr
        assert "'secret" not in done.stdout
        return done.stdout

    def segments(self):
        pkeys = {guid: pkey for pkey, members in self.ufm.state["partitions"].items() for guid in members}
        return [(nvue_vlans(self.leaf, f"swp{number}")[1], pkeys.get(GUIDS[f"a{number}"][2:])) for number in (1, 2)]


@pytest.fixture
def site(tmp_path, certificates):
    context = certificates.context
    with NvueFront(context, ["swp1", "swp2", "swp3"]) as leaf, UfmFront(context, list(GUIDS.values())) as ufm:
        yield StaticSite(tmp_path, leaf, ufm, certificates)


def test_what_was_attached_is_recorded_and_is_what_gets_detached(site):
    segments = {"cluster_vlan_id": 1000, "cluster_pkey": "0x100"}
    assert '+    "leaf:swp1": "provisioning, filtered; segment 1000"' in site.play("attach", "a", "-CD", **segments)
    assert (site.leaf.changes, site.ufm.changes) == (0, 0)
    site.play("attach", "a", **segments)
    assert "changed=1" not in site.play("attach", "a", **segments)
    assert (site.segments(), site.leaf.changes, site.ufm.changes) == ([({1000}, 0x100)] * 2, 1, 1)

    refusal = site.play("attach", "b", status=2, cluster_vlan_id=1001, cluster_pkey=256)
    assert "the cluster a still has ports in the segment 256" in refusal
    assert "Run the detach playbook first" in site.play("release", "a", status=2, erase_disks=True)

    site.hosts["a1"]["machine_cables"] = [f"{site.hosts['a1']['machine_mac']}=leaf:swp3"]
    site.leaf.is_down = True
    assert "HTTP 503" in site.play("detach", "a", status=2)
    site.leaf.is_down = False
    site.play("detach", "a")
    assert site.segments() == [(set(), None)] * 2
    site.play("attach", "b", **segments)

"""What a node hears of its switches, what follows from it, and the settings and switches that are refused."""

from dataclasses import replace

import pytest

from ansible_collections.dcsuite.metal.plugins.module_utils import lldp, wiring
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import switches_from
from ansible_collections.dcsuite.metal.plugins.module_utils.wiring import Cabling
from dcsuite.core import site as open_site
from dcsuite.core.errors import Invalid
from dcsuite.fleet.isolation.sweeping import sweep_switches
from dcsuite.fleet.models import Machine
from dcsuite.operations.models import Pause
from support.every_step import KEY
from support.rules import vlans_of
from support.simulated import isolated_site
from support.stand_in import replace_playbooks

FRONT, SECOND, RAIL = (f"3c:ec:ef:00:00:0{number}" for number in (1, 2, 3))
GUID = "0xa088c20300da6342"
SWITCHES = switches_from({"leaf-1": {"driver": "nvue", "uplinks": ["swp49"]}, "sm": {"driver": "ufm"}})


def frame(*fields):
    return bytes.fromhex("0180c200000e02000000000188cc") + b"".join(
        (kind << 9 | len(value)).to_bytes(2) + value for kind, value in fields
    )


CHASSIS = (1, bytes.fromhex("04b8599f000001"))


@pytest.mark.parametrize(
    ("heard", "expected"),
    [
        (frame(CHASSIS, (2, b"\x05Ethernet3/1"), (4, b"to gpu-01"), (5, b"leaf-1.dc")), ("leaf-1.dc", "Ethernet3/1")),
        (frame(CHASSIS, (2, bytes.fromhex("03b8599f000009")), (4, b"swp9")), ("", "swp9")),
        (frame(CHASSIS, (2, b"\x05swp1\0"), (5, b"le\x1baf\n")), ("leaf", "swp1")),
        (frame(CHASSIS), None),
        (frame(CHASSIS, (2, b"\x05swp1"))[:20], None),
        (bytes(6) + frame(CHASSIS, (2, b"\x05swp1"))[6:], None),  # a neighbour could have sent that
    ],
)
def test_lldp_gives_the_switch_and_its_port(heard, expected):
    found = lldp.parse(heard)
    assert (found and (found["system_name"], found["port"])) == expected
    assert not found or found["chassis_id"] == "b8:59:9f:00:00:01"


def nic(slot, port=None, name="LEAF-1.example.com", chassis="c1"):
    neighbour = port and {"chassis_id": chassis, "system_name": name, "port": port}
    return {"kind": "ethernet", "pci_address": f"0000:{slot}:00.0", "guids": [], "neighbour": neighbour}


def cabling(**changes):
    heard = {FRONT: nic(10, "swp1"), SECOND: nic(20, "swp2"), RAIL: nic(30, "swp3")}
    return replace(Cabling(heard, FRONT, switches=SWITCHES, isolates_ethernet=True), **changes)


ROCE = {"rails": [{"pci_address": "0000:30:00.0"}]}


@pytest.mark.parametrize(
    ("changes", "purposes"),
    [
        ({}, "both spare spare"),
        ({"cluster_mac": SECOND}, "provisioning cluster spare"),
        ({"fabric": ROCE | {"bond_pci_addresses": ["0000:10:00.0", "0000:20:00.0"]}}, "both both rail"),
    ],
)
def test_every_cabled_nic_has_a_purpose_and_a_port(changes, purposes):
    found = [(cable.purpose, str(cable.place)) for cable in cabling(**changes).cables()]
    assert found == list(zip(purposes.split(), ("leaf-1:swp1", "leaf-1:swp2", "leaf-1:swp3"), strict=True))


def test_a_routed_rail_is_left_to_the_operator():
    routed = cabling(fabric=ROCE | {"addressing": "machine"})
    assert (routed.cables()[2].place, routed.faults()) == (None, [])


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        (nic(20), f"the NIC {SECOND} has heard no switch"),
        (nic(20, "swp2", "old-switch"), "is cabled to old-switch:swp2, and no such switch is registered"),
        (nic(20, "swp49"), "is cabled to leaf-1:swp49, which is an uplink"),
    ],
)
def test_a_nic_that_cannot_be_isolated_is_a_fault_only_where_the_site_isolates(second, fault):
    wired = cabling(wiring={FRONT: nic(10, "swp1"), SECOND: second})
    (found,) = wired.faults()
    assert fault in found
    assert replace(wired, isolates_ethernet=False).faults() == []
    assert replace(wired, typed=wiring.typed_places([f"{SECOND}=leaf-1:swp2"])).faults() == []


@pytest.mark.parametrize(
    ("before", "has_moved"),
    [(nic(10, "swp1", "renamed"), False), (nic(10, "swp1", chassis="c2"), False), (nic(10, "swp1", "x", "c2"), True)],
)
def test_a_switch_that_was_renamed_or_replaced_is_no_moved_cable(before, has_moved):
    assert bool(list(cabling().contradictions({FRONT: before}))) == has_moved


def test_a_port_that_no_driver_could_name_and_a_missing_rail_are_faults():
    assert "is no port's name" in cabling(wiring={FRONT: nic(10, "1/1/3")}).faults()[0]
    lacking = cabling(wiring={FRONT: nic(10, "swp1")}, fabric=ROCE)
    assert lacking.faults() == ["0 of its rails are known to have a link, and it needs 1"]


def test_typed_guids_are_checked_against_the_ports():
    port = {"kind": "infiniband", "pci_address": "0000:19:00.0", "guids": [GUID], "neighbour": None}
    wired = cabling(wiring={FRONT: nic(10, "swp1"), GUID: port}, interconnect="infiniband", fabric={"rails": [{}]})
    assert str(replace(wired, rail_guids=[GUID]).cables()[0].place) == f"sm:{GUID}"
    (found,) = replace(wired, rail_guids=["0xa088c20300da6343"]).contradictions({})
    assert found == f"no InfiniBand port with a cable has the GUID 0xa088c20300da6343; there are {GUID}"


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    with isolated_site(tmp_path_factory.mktemp("site"), certificates) as opened, pytest.MonkeyPatch.context() as patch:
        replace_playbooks(opened, patch)
        yield opened


def test_nodes_without_a_rack_are_placed_under_one_leaf(site):
    profile, names = site.pool(3)
    for name, leaf in zip(names, ("leaf-a", "leaf-b", "leaf-b"), strict=True):
        Machine.get(name=name).change(leaf=leaf)
    assert sorted(site.members(site.cluster(profile, 2))) == names[1:]
    assert [site.api.get(f"/v1/nodes/{name}")["network"] for name in names] == ["detached", "attached", "attached"]


def test_after_a_restore_a_node_that_is_not_believed_is_not_put_back_into_its_vlan(site):
    profile, (name,) = site.pool(1)
    path = site.cluster(profile, 1)
    before = site.snapshot()
    port = site[name].wiring[site[name].spec.mac(1)]["neighbour"]["port"]
    site.leaf.state["running"]["interface"][port]["bridge"]["domain"]["br_default"]["vlan"] = {"1900": {}}
    site.use_by_hand(name)
    site.api.post("/v1/pause")
    Pause.update(follows_a_restore=True).execute()
    comparing = site.start("/v1/pause/compare")
    site.step(comparing)
    site.step(comparing)
    site.api.post("/v1/pause/lift", {"comparison_id": comparing})
    sweep_switches()
    assert (vlans_of(site, name), site.api.get(path)["isolation"]) == ({1900}, "host")
    site.api.patch(f"/v1/machines/{name}", {"maintenance": False})
    sweep_switches()
    assert (vlans_of(site, name), site.api.get(path)["isolation"]) == (set(), "host")
    site.restore(before)


def test_a_machine_that_closed_networks_leaves_open_gives_way_to_a_spare(site):
    profile, (exposed,) = site.pool(1, address="203.0.113.5/24")
    _, (spare,) = site.pool(1, profile)
    assert list(site.members(site.cluster(profile, 1, failure_policy="best_effort"))) == [spare]
    assert "closed_networks do not hold its address" in site.api.get(f"/v1/nodes/{exposed}")["reason"]


def test_a_port_that_has_become_routed_is_recorded_and_holds_up_no_erase(site):
    profile, (name,) = site.pool(1)
    path = site.cluster(profile, 1)
    port = site[name].wiring[site[name].spec.mac(1)]["neighbour"]["port"]
    routed = {"ip": {"address": {"192.0.2.99/31": {}}}, "bridge": {"domain": {"br_default": {"access": 1}}}}
    site.leaf.state["running"]["interface"][port] = routed
    sweep_switches()
    (event,) = site.api.get("/v1/audit?action=restore_port")
    assert (event["details"]["is_restored"], site.api.get(path)["isolation"]) == (False, "host")
    site.do(path, method="DELETE")
    site.do(f"/v1/nodes/{name}/sanitize")
    assert site.states(name) == ["AVAILABLE"]


def test_opensm_is_not_registered_while_clusters_use_the_default_partition(site):
    before = site.snapshot()
    site.cluster(site.pool(1, site.profile(interconnect="infiniband"))[0], 1)
    manager = {"name": "sm", "driver": "opensm", "address": "127.0.0.1:1", "username": "root", "private_key": "key"}
    refusal = site.refusal("POST", "/v1/switches", manager | {"host_key": KEY}, 409)
    assert "1 nodes in clusters use the default partition" in refusal
    site.restore(before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gateway_macs": []}, "gateway_macs: is required"),
        ({"closed_networks": ["192.0.2.1/24"]}, "closed_networks: 192.0.2.1/24 has host bits set"),
        ({"parking_vlan_id": 1500}, "parking_vlan_id: lies between first_vlan_id and last_vlan_id"),
        ({"network_mode": "flat"}, "network_mode: must be vlan"),
        ({"provisioning_vlan_id": 0}, "parking_vlan_id: has no effect without provisioning_vlan_id"),
    ],
)
def test_settings_that_would_not_isolate_are_refused(site, changes, message):
    with pytest.raises(Invalid, match=message):
        replace(open_site.settings, **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"address": "http://127.0.0.1:1"}, "address: must be a host or host:port"),
        ({"password": None}, "password: the driver nvue needs it"),
        ({"driver": "ovs"}, "private_key: the driver ovs needs it"),
        ({"username": "-oProxyCommand=id"}, "username: must be a user name"),
        ({"uplinks": ["swp1; id"]}, "uplinks: must be a port's name"),
        ({"partitions_file": "/etc/$(id)"}, "partitions_file: must be an absolute path"),
    ],
)
def test_a_switch_that_cannot_be_used_is_refused(site, changes, message):
    assert message in site.refusal("POST", "/v1/switches", site.leaf.settings | {"name": "other"} | changes)
    assert [switch["name"] for switch in site.api.get("/v1/switches")] == ["leaf"]


def test_a_switch_keeps_its_password_its_name_and_its_bound_ports(site):
    assert "must be given again" in site.refusal("PATCH", "/v1/switches/leaf", {"address": "127.0.0.1:1"})
    twin = site.leaf.settings | {"name": "other", "lldp_ids": ["LEAF"]}
    assert "is known as leaf already" in site.refusal("POST", "/v1/switches", twin, 409)
    path = site.cluster(site.pool(1)[0], 1)
    bound = site.api.get(f"{path}/isolation")["nodes"][0]["ports"][0]["port"]
    assert "cannot be an uplink" in site.refusal("PATCH", "/v1/switches/leaf", {"uplinks": [bound]}, 409)
    site.api.delete("/v1/switches/leaf?force=true")
    assert site.api.get(path)["isolation"] == "host"

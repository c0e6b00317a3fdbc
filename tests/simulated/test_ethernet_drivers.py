"""The Ethernet drivers: against the real Open vSwitch, and against the lab's fronts for NVUE and eAPI."""

import json
from collections import namedtuple

import pytest
from nvueschema.models import v5_11, v5_16

from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import concerns_about
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import switch_from
from ansible_collections.dcsuite.metal.plugins.module_utils.keys import new_ssh_key, public_half
from ansible_collections.dcsuite.metal.plugins.module_utils.unsafe import as_text
from dcsuite_lab.ports import free_port
from dcsuite_lab.switches.eapi import EapiFront
from dcsuite_lab.switches.nvue import NvueFront
from dcsuite_lab.switches.open_vswitch import BRIDGE, OpenVswitch
from support.ansible import run_tasks
from support.switches import GATEWAY, NETWORKS, described, eapi_vlans, nvue_vlans, ovs_vlans, set_ports

Bench = namedtuple("Bench", "switch settings ports uplink vlans")
EVERYONE = "ff:ff:ff:ff:ff:ff"
MACS = ["52:54:00:00:00:01", "52:54:00:00:00:02"]


@pytest.fixture(params=["nvue", "eapi", "ovs"])
def bench(request, certificates):
    names = [f"Ethernet{number}/1" if request.param == "eapi" else f"swp{number}" for number in range(1, 8)]
    switch, vlans = {
        "nvue": (lambda: NvueFront(certificates.context, names), nvue_vlans),
        "eapi": (lambda: EapiFront(certificates.context, names), eapi_vlans),
        "ovs": (OpenVswitch, ovs_vlans),
    }[request.param]
    with switch() as opened:
        if request.param == "ovs":
            opened.add_dummy_ports(*names)
        settings = described(opened, certificates, uplinks=names[-1:])
        yield Bench(opened, settings, names[:-1], names[-1], lambda port: vlans(opened, port))


fronts = pytest.mark.parametrize("bench", ["nvue", "eapi"], indirect=True)
on_ovs = pytest.mark.parametrize("bench", ["ovs"], indirect=True)


def one_of_each_purpose(ports, segment):
    sender = {"mac": MACS[0], "address": "192.0.2.11/24"} if segment else {}
    purposes = ["provisioning", "both", "cluster", "rail", "spare"]
    return [
        {"name": name, "purpose": purpose} | ({"segment": segment} if segment else {}) | sender
        for name, purpose in zip(ports, purposes, strict=False)
    ]


def test_the_module_checks_binds_repeats_moves_and_parks(bench, tmp_path):
    def task(segment, **keywords):
        options = {"switch": bench.settings, "networks": NETWORKS, "ports": one_of_each_purpose(bench.ports, segment)}
        return {"dcsuite.metal.switch_ports": as_text(options), "diff": True} | keywords

    def found():
        return [bench.vlans(port) for port in bench.ports[:5]]

    untouched = [bench.vlans(port) for port in (*bench.ports, bench.uplink)]
    (checked,) = run_tasks(tmp_path, task(1000, check_mode=True))
    assert checked["changed"]
    assert [bench.vlans(port) for port in (*bench.ports, bench.uplink)] == untouched

    bound, again = run_tasks(tmp_path, task(1000), task(1000))
    assert (bound["changed"], again["changed"]) == (True, False)
    assert found() == [(20, set()), (20, {1000}), (None, {1000}), (1000, set()), (999, set())]
    assert again["ports"][bench.ports[2]]["segments"] == [1000]
    assert bound["diff"]["after"][bench.ports[2]] == "segment 1000"

    assert not set_ports(bench.settings, *one_of_each_purpose(bench.ports, 1001))
    assert found() == [(20, set()), (20, {1001}), (None, {1001}), (1001, set()), (999, set())]
    assert not set_ports(bench.settings, *one_of_each_purpose(bench.ports, None))
    assert found() == [(20, set()), (20, set()), (999, set()), (999, set()), (999, set())]
    assert [bench.vlans(port) for port in (bench.ports[5], bench.uplink)] == untouched[5:]


def test_an_uplink_is_refused_and_the_other_ports_are_set(bench):
    before = bench.vlans(bench.uplink)
    problems = set_ports(bench.settings, {"name": bench.uplink}, {"name": bench.ports[0], "segment": 1000})
    assert problems == {bench.uplink: "is left alone, since it is an uplink"}
    assert (bench.vlans(bench.uplink), bench.vlans(bench.ports[0])) == (before, (None, {1000}))


def make_bond(bench):
    members = bench.ports[:2]
    driver = bench.settings["driver"]
    if driver == "ovs":
        for member in members:
            bench.switch.vsctl("del-port", member)
        kinds = [word for member in members for word in ("--", "set", "Interface", member, "type=dummy")]
        bench.switch.vsctl("add-bond", BRIDGE, "bond1", *members, *kinds)
        return "bond1"
    running = bench.switch.state["running"]
    if driver == "nvue":
        running["interface"] |= {member: {"type": "swp"} for member in members}
        running["interface"]["bond1"] = {"type": "bond", "bond": {"member": {member: {} for member in members}}}
        return "bond1"
    running |= {f"interface {member}": ["channel-group 1 mode active"] for member in members}
    running["interface Port-Channel1"] = []
    return "Port-Channel1"


def test_a_bond_is_set_as_a_whole_and_only_if_all_its_ports_are_named(bench):
    bond = make_bond(bench)
    ports = [{"name": name, "purpose": "both", "segment": 1000, "mac": MACS[0]} for name in bench.ports[:2]]
    assert (
        f"in the bond {bond} with a port that is not registered" in set_ports(bench.settings, ports[0])[bench.ports[0]]
    )
    assert "it is an uplink" in set_ports(bench.settings | {"uplinks": [bond]}, *ports)[bench.ports[0]]
    assert not set_ports(bench.settings, *ports)
    assert bench.vlans(bond) == (20, {1000})


def test_a_closed_port_and_a_wrong_login_are_named_without_the_address(bench):
    with pytest.raises(MetalError, match=r"^the switch leaf cannot be reached$"):
        set_ports(bench.settings | {"address": f"127.0.0.1:{free_port()}"}, {"name": bench.ports[0]})
    with pytest.raises(MetalError, match=r"^the switch leaf refuses our login$"):
        set_ports(bench.settings | {"password": "guess", "private_key": new_ssh_key()}, {"name": bench.ports[0]})


@pytest.mark.parametrize(
    ("port", "message"),
    [
        ({"name": "swp1\nreload"}, "must be a port's name"),
        ({"name": "swp1", "segment": 5000}, "must be from 1 to 4094"),
        ({"name": "swp1", "segment": 20}, "the VLAN 20 is the site's own"),
        ({"name": "swp1", "mac": "any any"}, "must be a MAC address"),
    ],
)
@pytest.mark.parametrize("bench", ["nvue"], indirect=True)
def test_bad_input_changes_nothing(bench, port, message):
    with pytest.raises(MetalError, match=message):
        set_ports(bench.settings, {"name": "swp2", "segment": 1000}, port)
    assert bench.switch.changes == 0


@fronts
def test_tls_is_verified_by_a_ca_or_a_fingerprint(bench, certificates):
    port = {"name": bench.ports[0]}
    for trust in ({"ca_path": ""}, {"fingerprint": "0" * 64}):
        with pytest.raises(MetalError, match="has a certificate that is not trusted"):
            set_ports(bench.settings | trust, port)
    assert not set_ports(bench.settings | {"ca_path": "", "fingerprint": certificates.fingerprint}, port)


@fronts
def test_many_ports_take_one_change_with_a_vni_for_each_clusters_vlan(bench):
    settings = bench.settings | {"vni_offset": 10000}
    assert not set_ports(settings, *one_of_each_purpose(bench.ports, 1000), {"name": bench.ports[5], "segment": 1001})
    assert bench.switch.changes == 1
    running = bench.switch.state["running"]
    if bench.settings["driver"] == "nvue":
        vlans = running["bridge"]["domain"]["br_default"]["vlan"]
        assert vlans == {"1": {}, "20": {}, "999": {}, "1000": {"vni": {"11000": {}}}, "1001": {"vni": {"11001": {}}}}
        vlans["1001"] = {"vni": {"11000": {}}}
    else:
        assert sorted(running["interface Vxlan1"]) == ["vxlan vlan 1000 vni 11000", "vxlan vlan 1001 vni 11001"]
        running["interface Vxlan1"] = ["vxlan vlan 1001 vni 11000"]
    port = {"name": bench.ports[5], "segment": 1001}
    assert "another VNI" in set_ports(settings, port, check_mode=True)[bench.ports[5]]
    assert not set_ports(settings, port)


@fronts
def test_a_change_that_is_half_applied_fails_just_the_ports_that_lack_it(bench):
    bench.switch.stuck_ports = {bench.ports[1]}
    ports = [{"name": name, "segment": 1000} for name in bench.ports[:3]]
    assert set_ports(bench.settings, *ports) == {bench.ports[1]: "does not read back as wanted: its VLANs differ"}


@fronts
def test_a_change_outlasts_a_restart_and_one_that_would_not_is_made_again(bench):
    port = {"name": bench.ports[0], "segment": 1000}
    old = bench.switch.state["saved"]
    assert not set_ports(bench.settings, port)
    bench.switch.state["saved"] = old
    assert "not saved" in set_ports(bench.settings, port, check_mode=True)[bench.ports[0]]
    assert not set_ports(bench.settings, port)
    bench.switch.restart()
    assert bench.vlans(bench.ports[0]) == (None, {1000})


@fronts
def test_a_routed_port_is_refused(bench):
    running = bench.switch.state["running"]
    if bench.settings["driver"] == "nvue":
        running["vrf"] = {"default": {"router": {"bgp": {"neighbor": {bench.ports[0]: {"remote-as": "external"}}}}}}
    else:
        running[f"interface {bench.ports[0]}"] = ["no switchport"]
    assert "it is routed" in set_ports(bench.settings, {"name": bench.ports[0]})[bench.ports[0]]
    assert bench.switch.changes == 0


@pytest.mark.parametrize("bench", ["nvue"], indirect=True)
@pytest.mark.parametrize("model", [v5_11, v5_16])
def test_what_nvue_is_told_fits_its_published_model(bench, model):
    """The model drops a key that it does not know, so what it keeps must be all."""
    assert not set_ports(bench.settings | {"vni_offset": 10000}, *one_of_each_purpose(bench.ports, 1000))
    tree = bench.switch.state["running"]
    kept = model.NvueConfig.model_validate(tree).model_dump_json(by_alias=True, exclude_unset=True)
    assert json.loads(kept) == tree


@pytest.mark.parametrize("bench", ["nvue"], indirect=True)
def test_nvue_says_why_it_refuses_a_revision(bench):
    assert "swp99 is not a port of this platform" in set_ports(bench.settings, {"name": "swp99"})["swp99"]


@pytest.mark.parametrize("bench", ["eapi"], indirect=True)
def test_a_command_that_eos_refuses_leaves_no_change_and_no_session(bench):
    del bench.switch.state["running"]["interface Vxlan1"]
    problems = set_ports(bench.settings | {"vni_offset": 1}, {"name": bench.ports[0], "segment": 1000})
    assert "'interface Vxlan1' failed" in problems[bench.ports[0]]
    assert (bench.switch.changes, bench.switch.sessions, "vlan 1000" in bench.switch.state["running"]) == (0, {}, False)


@pytest.mark.parametrize("bench", ["eapi"], indirect=True)
def test_eos_gets_the_two_access_lists_in_its_own_words(bench):
    assert not set_ports(bench.settings, one_of_each_purpose(bench.ports, 1000)[1])
    running = bench.switch.state["running"]
    own, gateway, everyone = (f"{mac} 00:00:00:00:00:00" for mac in (MACS[0], GATEWAY, EVERYONE))
    assert running["interface Ethernet2/1"][-2:] == [
        f"{kind} access-group dcs_Ethernet2_1 in" for kind in ("mac", "ip")
    ]
    assert running["mac access-list dcs_Ethernet2_1"] == [
        "10 permit any any vlan 1000 0x000",
        "20 permit any 01:80:c2:00:00:02 00:00:00:00:00:00",
        f"30 permit {own} {gateway} ip",
        f"40 permit {own} {gateway} arp",
        f"50 permit {own} {everyone} arp",
        "60 deny any any",
    ]
    rules = [line.partition(" ")[2] for line in running["ip access-list dcs_Ethernet2_1"]]
    assert rules[:3] == ["permit vlan 1000 0x000 ip any any", "deny udp any any eq bootpc", "deny ip 192.0.2.0/29 any"]
    assert {"deny ip host 192.0.2.10 any", "deny ip any host 192.0.2.0", "deny ip any 192.0.2.2/31"} < set(rules)
    assert rules[-3:] == ["deny ip any 198.51.100.0/24", "deny ip any 224.0.0.0/4", "permit ip any any"]


@pytest.mark.parametrize("bench", ["nvue"], indirect=True)
def test_on_cumulus_no_rule_for_packets_lets_a_frame_past_those_for_frames(bench):
    assert not set_ports(bench.settings, one_of_each_purpose(bench.ports, 1000)[1])
    rules = bench.switch.state["running"]["acl"]["dcs_swp2_ipv4"]["rule"].values()
    assert [rule["match"].get("vlan") for rule in rules if "permit" in rule["action"]] == [1000]


def packet(destination_mac, destination, source="192.0.2.11", source_mac=MACS[0], protocol="tcp"):
    return f"dl_src={source_mac},dl_dst={destination_mac},{protocol},nw_src={source},nw_dst={destination}"


ATTEMPTS = {
    "the neighbour": packet(MACS[1], "192.0.2.12"),
    "the neighbour, as a router": packet(MACS[1], "203.0.113.1"),
    "the neighbour, through the gateway": packet(GATEWAY, "192.0.2.12"),
    "a BMC": packet(GATEWAY, "198.51.100.11"),
    "everyone": packet(EVERYONE, "203.0.113.1"),
    "a multicast group": packet("01:00:5e:00:00:01", "224.0.0.1"),
    "as a DHCP server": packet(EVERYONE, "255.255.255.255", protocol="udp,udp_src=67,udp_dst=68"),
    "from the neighbour's address": packet(GATEWAY, "192.0.2.1", source="192.0.2.12"),
    "from the neighbour's MAC": packet(GATEWAY, "192.0.2.1", source_mac=MACS[1]),
    "ARP as the gateway": f"dl_src={MACS[0]},dl_dst={EVERYONE},arp,arp_spa=192.0.2.1",
    "IPv6": f"dl_src={MACS[0]},dl_dst=33:33:00:00:00:01,ipv6",
    "the other's VLAN": "dl_vlan=1001," + packet(EVERYONE, "10.128.4.1"),
    "a priority tag": "dl_vlan=0," + packet(MACS[1], "192.0.2.12"),
    "the provisioning VLAN's tag": "dl_vlan=20," + packet(MACS[1], "192.0.2.12"),
}


@on_ovs
def test_the_real_switch_passes_only_what_a_node_needs(bench):
    own, neighbours, mates, theirs, parked, other_parked = bench.ports
    switch = bench.switch
    assert all(switch.receivers(own, frame) for frame in ATTEMPTS.values()), "without the driver, each gets through"
    ports = [
        {"name": own, "purpose": "both", "segment": 1000, "mac": MACS[0], "address": "192.0.2.11"},
        {"name": neighbours, "purpose": "provisioning", "segment": 1001, "mac": MACS[1]},
        {"name": mates, "segment": 1000},
        {"name": theirs, "segment": 1001},
        {"name": parked},
        {"name": other_parked},
    ]
    assert not set_ports(bench.settings, *ports)
    assert [name for name, frame in ATTEMPTS.items() if switch.receivers(own, frame)] == []
    needed = [
        packet(GATEWAY, "192.0.2.1"),
        packet(GATEWAY, "203.0.113.1"),
        f"dl_src={MACS[0]},dl_dst={EVERYONE},arp,arp_spa=192.0.2.11",
    ]
    assert all(bench.uplink in switch.receivers(own, frame) for frame in needed)
    asking = packet(EVERYONE, "255.255.255.255", "0.0.0.0", MACS[1], protocol="udp,udp_src=68,udp_dst=67")
    assert bench.uplink in switch.receivers(neighbours, asking)
    assert not switch.receivers(neighbours, asking.replace("udp_dst=67", "udp_dst=68"))
    assert switch.receivers(own, "dl_vlan=1000," + packet(EVERYONE, "10.128.0.2")) == {mates, bench.uplink}
    for tag in ("", "dl_vlan=20,", "dl_vlan=999,", "dl_vlan=1001,"):
        assert not switch.receivers(mates, tag + packet(EVERYONE, "10.128.4.1"))
        assert not switch.receivers(parked, tag + packet(EVERYONE, "10.128.4.1"))


@on_ovs
def test_flows_that_are_lost_or_overridden_are_noticed(bench):
    port = {"name": bench.ports[0], "purpose": "provisioning"}
    assert not set_ports(bench.settings, port)
    bench.switch.run("ovs-ofctl", "del-flows", BRIDGE)
    assert "its filter differs" in set_ports(bench.settings, port, check_mode=True)[bench.ports[0]]
    assert "fail_mode is not secure" in concerns_about(switch_from(bench.settings))[0]
    bench.switch.run("ovs-ofctl", "add-flow", BRIDGE, "priority=65535,actions=normal")
    with pytest.raises(MetalError, match="has a flow for all ports"):
        set_ports(bench.settings, port)


@on_ovs
def test_another_host_key_is_refused(bench):
    with pytest.raises(MetalError, match="shows another host key than the pinned one"):
        set_ports(bench.settings | {"host_key": public_half(new_ssh_key())}, {"name": bench.ports[0]})

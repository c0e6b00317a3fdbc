"""Switches for tests, and what they hold, read without the product's drivers."""

from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.converging import converge, port_from
from ansible_collections.dcsuite.metal.plugins.module_utils.isolation.switches import networks_from, switch_from

GATEWAY = "02:dc:00:00:00:fe"
NETWORKS = {
    "provisioning_vlan_id": 20,
    "parking_vlan_id": 999,
    "gateway_macs": [GATEWAY],
    "closed_networks": ["192.0.2.0/24", "198.51.100.0/24"],
    "open_addresses": ["192.0.2.1"],
}


def described(counterpart, certificates, **more):
    return counterpart.settings | {"name": "leaf", "ca_path": str(certificates.ca_path)} | more


def set_ports(settings, *ports, check_mode=False, other_ports=None, networks=NETWORKS):
    """Return each port's problem, for those that have one."""
    switch = switch_from(settings)
    wanted = [port_from(port, switch) for port in ports]
    others = None if other_ports is None else [port_from(port, switch) for port in other_ports]
    outcomes = converge(switch, networks_from(networks), wanted, check_mode, others)
    return {name: outcome.problem for name, outcome in outcomes.items() if outcome.problem}


def nvue_vlans(front, port):
    """Return a port's untagged VLAN and its tagged ones. One that nobody has set has every tag."""
    own = front.state["running"]["interface"][port]["bridge"]["domain"]["br_default"]
    if "access" in own:
        return own["access"], set()
    untagged = None if own.get("untagged") == "none" else own.get("untagged", 1)
    return untagged, set(map(int, own.get("vlan") or range(1, 4095))) - {untagged}


def eapi_vlans(front, port):
    lines = front.state["running"][f"interface {port}"]
    values = dict(line.rsplit(" ", 1) for line in lines)
    if values.get("switchport mode") != "trunk":
        return int(values.get("switchport access vlan", 1)), set()
    listed = values.get("switchport trunk allowed vlan")
    native = values.get("switchport trunk native vlan", "1")
    untagged = None if native == "tag" else int(native)
    return untagged, set(map(int, listed.split(",")) if listed else range(1, 4095)) - {untagged}


def ovs_vlans(switch, port):
    tag, trunks = (text.strip("[]") for text in switch.vsctl("get", "Port", port, "tag", "trunks").splitlines())
    is_access = switch.vsctl("get", "Port", port, "vlan_mode").strip() == "access"
    tagged = set() if is_access else set(map(int, trunks.split(",")) if trunks else range(1, 4095))
    return int(tag) if tag else None, tagged

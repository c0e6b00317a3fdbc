"""A rack's whole network on a real Open vSwitch, in a network namespace that has no way out. It needs root.

The namespace itself is the control plane's host and the router. It has one leg on the provisioning VLAN, and routes
between that, the BMC network and an outside network, as a site's gateway does.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ansible_collections.dcsuite.metal.plugins.module_utils.commands import run

from ..segment import HOST, enter_new_namespace, ip
from ..virtual_machine import VirtualMachine
from .open_vswitch import BRIDGE, OpenVswitch

PROVISIONING_VLAN_ID = 20
GATEWAY_MAC = "02:dc:00:00:00:fe"
BMC_ADDRESS = "10.78.0.11"
OUTSIDE_ADDRESS = "10.79.0.1"
UPLINK = "uplink"
_NAME = "leaf-1"
SETTINGS = {
    "network_mode": "vlan",
    "provisioning_vlan_id": PROVISIONING_VLAN_ID,
    "parking_vlan_id": 999,
    "gateway_macs": [GATEWAY_MAC],
    "closed_networks": ["10.77.0.0/24", "10.78.0.0/24"],
}


class TenantsNetwork(ExitStack):
    """Enter it before any other part of the lab."""

    def __enter__(self) -> Self:
        enter_new_namespace()
        self.switch = self.enter_context(OpenVswitch("netdev"))
        ip(
            f"link add name gateway address {GATEWAY_MAC} up type veth peer name {UPLINK}",
            f"link set {UPLINK} up",
            f"address add {HOST}/24 dev gateway",
            f"address add {BMC_ADDRESS}/32 dev lo",
            f"address add {OUTSIDE_ADDRESS}/32 dev lo",
        )
        run("ethtool", "-K", "gateway", "tx", "off")  # Open vSwitch in user space fills in no checksums
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        self.switch.vsctl("add-port", BRIDGE, UPLINK, "vlan_mode=access", f"tag={PROVISIONING_VLAN_ID}")
        naming = ["--id=@name", "create", "AutoAttach", f"system_name={_NAME}"]  # which LLDP then sends
        self.switch.vsctl("--", *naming, "--", "set", "Bridge", BRIDGE, "auto_attach=@name")
        return self

    def plug(self, vm: VirtualMachine) -> str:
        """Cable each NIC to a port of its own, and return the machine's address."""
        for nic in range(vm.spec.nic_count):
            tap = vm.taps[nic] = f"swp{vm.spec.number}s{nic}"
            ip(f"tuntap add dev {tap} mode tap", f"link set {tap} arp off up")
            Path("/proc/sys/net/ipv6/conf", tap, "disable_ipv6").write_text("1")
            self.switch.vsctl("add-port", BRIDGE, tap, "--", "set", "Interface", tap, "lldp:enable=true")
        self.undo_the_driver(vm)
        return f"10.77.0.{10 + vm.spec.number}/24"

    def undo_the_driver(self, vm: VirtualMachine) -> None:
        """Set the machine's ports as a site without a driver has them: every tag passes, and nothing is filtered."""
        for nic, tap in vm.taps.items():
            untagged = (
                ["vlan_mode=trunk", "tag=[]"] if nic else ["vlan_mode=native-untagged", f"tag={PROVISIONING_VLAN_ID}"]
            )
            self.switch.vsctl("set", "Port", tap, *untagged, "trunks=[]")
            self.switch.run("ovs-ofctl", "del-flows", BRIDGE, f"in_port={tap}")

    @property
    def registration(self) -> dict[str, Any]:
        return self.switch.settings | {"name": _NAME, "uplinks": [UPLINK]}

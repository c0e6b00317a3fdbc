"""The rails that a profile lists. Each is judged by itself, so no other port can stand in for a dead one."""

import json
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path
from typing import NamedTuple

from .. import rdma, sysfs
from ..commands import Shell, capture
from ..fabrics import ROCE, Rail
from ..waiting import attempts
from . import port_errors
from .verdicts import HARDWARE_FAULT, IMAGE_FAULT, NOT_MEASURED, Check

TOPIC = "rail"
# The role fabric writes both.
MEMBERS = "etc/dcsuite/rails.json"
ENVIRONMENT = "etc/dcsuite/environment.d/fabric.env"
MAX_PEERS = 3  # that are tried on one rail
_IS_UP = 0x1  # among a link's flags
_HEADER_BYTES = 28  # of IP and ICMP
_REMEDY = "reconcile the cluster"


class Fault(NamedTuple):
    verdict: str
    message: str


@dataclass
class RailCheck:
    interconnect: str
    rails: list[Rail]
    gbit_per_second: float = 0
    shell: Shell = capture
    root: Path = Path("/")

    def __post_init__(self) -> None:
        self._sys = self.root / "sys"
        self._ports: dict[Rail, rdma.Port | None] = {}

    def run(self, peers: list[str], after_load: bool, patience_seconds: float) -> Check:
        """Judge every rail. A link that was just brought up needs a while to train, hence the patience."""
        check = Check(self.shell, expected={"rails": len(self.rails)})
        if self.gbit_per_second:
            check.expected[f"{self.interconnect}_gbit_per_second"] = self.gbit_per_second
        for _ in attempts(patience_seconds):
            found = rdma.ports(self._sys)
            self._ports = {rail: rdma.port_of(rail, found) for rail in self.rails}
            faults = {rail: fault for rail in self.rails if (fault := self._fault_of(rail))}
            if not faults:
                break
        for rail, fault in faults.items():
            check.fail(fault.verdict, TOPIC, f"{rail.name} ({rail.guid or rail.pci_address}) {fault.message}")
        sound = {rail: port for rail, port in self._ports.items() if port and rail not in faults}
        check.measured["rails"] = len(sound)
        described = port_errors.describe(found)
        check.raw["/sys/class/infiniband"] = json.dumps(described, indent=1)
        reading = self.root / port_errors.READING.relative_to("/")
        port_errors.judge_rises(check, TOPIC, described, list(sound.values()), after_load, reading)
        if not faults:
            self._require_nccl_setting(check, list(sound.values()))
        for rail in sound:
            self._require_a_peer(check, rail, peers)
        return check

    def _link_of(self, rail: Rail) -> Path | None:
        port = self._ports[rail]
        links = sysfs.links_at(port.pci_address if port else rail.pci_address, self._sys)
        return links[0] if links else None

    def _fault_of(self, rail: Rail) -> Fault | None:
        port = self._ports[rail]
        if rail.pci_address and not (self._sys / "bus/pci/devices" / rail.pci_address).exists():
            return Fault(HARDWARE_FAULT, "is not on the PCI bus")
        if port and (fault := self._fault_of_kind(port)):
            return fault
        if self.interconnect == ROCE and (fault := self._fault_of_link(rail)):
            return fault
        if port is None and any(self._ports.values()):
            return Fault(HARDWARE_FAULT, "has no RDMA device, while another rail has")
        if port is None:
            return Fault(IMAGE_FAULT, "has no RDMA device; is the adapters' driver loaded?")
        return self._fault_of_port(rail, port)

    def _fault_of_kind(self, port: rdma.Port) -> Fault | None:
        layer = rdma.ETHERNET_LAYER if self.interconnect == ROCE else rdma.INFINIBAND_LAYER
        if port.read("link_layer") != layer:
            return Fault(
                NOT_MEASURED, f"is in {port.read('link_layer')} mode, and the profile says {self.interconnect}"
            )
        if port.is_for_management:
            return Fault(NOT_MEASURED, "manages the NVSwitches and is no rail; correct the profile")
        return None

    def _fault_of_link(self, rail: Rail) -> Fault | None:
        """A RoCE port is down whenever its link is, also if only software has left that down."""
        link = self._link_of(rail)
        if link is None:
            return None
        if not int(sysfs.read(link / "flags") or "0", 16) & _IS_UP:
            return Fault(IMAGE_FAULT, f"has its link {link.name} switched off; {_REMEDY}")
        if sysfs.read(link / "carrier") != "1":
            return Fault(HARDWARE_FAULT, f"has no carrier on {link.name}")
        return None

    def _fault_of_port(self, rail: Rail, port: rdma.Port) -> Fault | None:
        if port.awaits_subnet_manager:
            return Fault(NOT_MEASURED, f"waits for a subnet manager: {port} is {port.read('state')}")
        if not port.is_active:
            return Fault(HARDWARE_FAULT, f"is down: {port} is {port.read('state')}, {port.read('phys_state')}")
        if port.gbit_per_second < self.gbit_per_second:
            return Fault(HARDWARE_FAULT, f"runs at {port.gbit_per_second:g} Gb/s, not {self.gbit_per_second:g}")
        if self.interconnect == ROCE and not port.has_roce_v2_gid(IPv4Interface(rail.address).ip):
            return Fault(IMAGE_FAULT, f"has no RoCE v2 GID for {rail.address}; {_REMEDY}")
        if rail.address and self._link_of(rail) is None:
            return Fault(IMAGE_FAULT, f"has no link for {rail.address}; {_REMEDY}")
        return None

    def _require_nccl_setting(self, check: Check, ports: list[rdma.Port]) -> None:
        """With names that no device has, NCCL would fall back to TCP and say nothing."""
        setting = "NCCL_IB_HCA==" + ",".join(f"{port.device}:{port.number}" for port in ports)
        if setting not in sysfs.read(self.root / ENVIRONMENT).splitlines():
            check.fail(IMAGE_FAULT, TOPIC, f"jobs are not given {setting}; {_REMEDY}")

    def _addresses_of_peers(self, rail: Rail, peers: list[str]) -> list[IPv4Address]:
        """Return the peers' addresses on this rail. Those after ours come first, so that no node gets all pings."""
        members = json.loads(sysfs.read(self.root / MEMBERS) or "{}")
        own = IPv4Interface(rail.address).ip
        index = self.rails.index(rail)
        found = []
        for addresses in (members.get(name, []) for name in peers):
            if index < len(addresses) and addresses[index]:
                found.append(IPv4Interface(addresses[index]).ip)
        others = [address for address in found if address != own and address in IPv4Network(rail.network)]
        return sorted(others, key=lambda address: (address < own, address))

    def _require_a_peer(self, check: Check, rail: Rail, peers: list[str]) -> None:
        """Find swapped cables, wrong gateways and a small MTU. One node cannot tell whose fault that is."""
        link = self._link_of(rail)
        if not rail.address or link is None:
            return
        source = IPv4Interface(rail.address).ip
        mtu = int(sysfs.read(link / "mtu"))
        ping = ["ping", "-q", "-c", "1", "-w", "10", "-M", "do", "-s", str(mtu - _HEADER_BYTES), "-I", str(source)]
        targets = [str(address) for address in self._addresses_of_peers(rail, peers)[:MAX_PEERS]]
        if targets and all(check.run(*ping, target, timeout_seconds=30).status for target in targets):
            missed = ", ".join(targets)
            check.fail(IMAGE_FAULT, "ping", f"{rail.name} ({source}) does not reach {missed} with {mtu} bytes")

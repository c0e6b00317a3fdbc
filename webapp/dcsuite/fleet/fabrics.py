"""What must hold of fabrics across the site: machines fit their profile, and no rail address can be given twice."""

from collections.abc import Iterator
from ipaddress import IPv4Interface, IPv4Network
from itertools import product
from typing import Any

from ansible_collections.dcsuite.metal.plugins.module_utils import fabrics
from ansible_collections.dcsuite.metal.plugins.module_utils.errors import MetalError

from ..core import site
from ..core.errors import Invalid
from .lifecycle import DECOMMISSIONED
from .models import Machine, Node, Profile

Json = dict[str, Any]


def machine_faults(machine: Machine, fabric: Json) -> Iterator[tuple[str, str]]:
    return fabrics.machine_faults(fabric, machine.rail_guids, machine.rail_addresses, machine.rail_gateways)


def _unique_values(machine: Machine) -> Iterator[tuple[str, str]]:
    """Yield each field and value that no other rail may have."""
    for guid in machine.rail_guids:
        yield "rail_guids", guid
    for address in machine.rail_addresses:
        yield "rail_addresses", str(IPv4Interface(address).ip)


def machine_clashes(machines: list[Machine]) -> Iterator[tuple[Machine, str, str]]:
    """Yield each of these machines that repeats a GUID or a rail address, with the field and the reason."""
    if not any(machine.rail_guids or machine.rail_addresses for machine in machines):
        return
    ours = {machine.id for machine in machines}
    columns = (Machine.id, Machine.name, Machine.rail_guids, Machine.rail_addresses)
    in_the_fleet = Machine.select(*columns).where(Machine.state != DECOMMISSIONED)
    others = [other for other in in_the_fleet if other.id not in ours]
    holders = {value: other for other in others for _, value in _unique_values(other)}
    for machine in machines:
        for field, value in _unique_values(machine):
            if value in holders:
                yield machine, field, f"the machine {holders[value]} has {value} already"
            holders[value] = machine


def derived_networks(fabric: Json) -> list[IPv4Network]:
    """Return the networks in which a node's address follows from its cluster address."""
    return [] if fabrics.is_addressed_by_machine(fabric) else fabrics.networks(fabric)


def _network_faults(profile: Profile, fabric: Json) -> Iterator[str]:
    for network, pool in product(fabrics.networks(fabric), site.settings.subnet_pools):
        if network.overlaps(IPv4Network(pool)):
            yield f"{network} overlaps {pool}, where the clusters' subnets come from"
    for other in Profile.select().where(Profile.id != profile.id):
        by_machine = [fabrics.is_addressed_by_machine(fabric), fabrics.is_addressed_by_machine(other.fabric)]
        for ours, theirs in product(fabrics.networks(fabric), fabrics.networks(other.fabric)):
            is_shared_safely = all(by_machine) or (ours == theirs and not any(by_machine))
            if ours.overlaps(theirs) and not is_shared_safely:
                yield f"{ours} overlaps {theirs} of the profile {other.name}, and differs in size or addressing"


def _room_faults(profile: Profile, fabric: Json) -> Iterator[str]:
    """Clusters that run already got their subnets without regard to a network that is new."""
    attached = Node.select(Node.attachment).where(Node.attachment.is_null(False))
    subnets = {IPv4Network(node.attachment["cluster_subnet"]) for node in attached}
    shortest = min([site.settings.subnet_prefix_length, *(subnet.prefixlen for subnet in subnets)])
    for network in derived_networks(fabric):
        if network in derived_networks(profile.fabric):
            continue
        if network.prefixlen > shortest:
            yield f"{network} is smaller than a cluster's subnet, which is a /{shortest}"
        elif any(fabrics.would_collide(subnet, subnets - {subnet}, network) for subnet in subnets):
            yield f"{network} is too small to keep today's clusters apart; give it a shorter prefix"


def _fleet_faults(profile: Profile, fabric: Json) -> Iterator[str]:
    """A mistyped PCI address would make every node fail its check, so what onboarding saw is consulted."""
    for machine in Machine.select().where(Machine.profile == profile.id, Machine.state != DECOMMISSIONED):
        for field, fault in machine_faults(machine, fabric):
            yield f"fabric: does not fit the machine {machine} ({field}: {fault})"
        adapters = (machine.hardware or {}).get("host", {}).get("network_adapters")
        if adapters:
            for address in fabrics.missing_adapters(fabric, adapters, bool(machine.rail_guids)):
                if address not in fabrics.pci_addresses(profile.fabric):
                    yield f"fabric: the machine {machine} has no network adapter at {address}"


def checked_fabric(profile: Profile, changes: Json) -> Json:
    """Return the fabric that the profile has after these changes, or refuse them."""
    wanted = {"interconnect": profile.interconnect, "fabric": profile.fabric} | changes
    try:
        fabric = fabrics.checked(wanted)
    except MetalError as error:
        raise Invalid.of([str(error)]) from None
    if fabric != profile.fabric:
        faults = [
            f"fabric.rails: {fault}" for fault in (*_network_faults(profile, fabric), *_room_faults(profile, fabric))
        ]
        faults += _fleet_faults(profile, fabric)
        if faults:
            raise Invalid.of(faults)
    return fabric

"""Chooses a cluster's subnet and VLAN, and its members' names and addresses. It changes nothing."""

from collections.abc import Collection, Iterator
from ipaddress import IPv4Network
from itertools import count

from ansible_collections.dcsuite.metal.plugins.module_utils.fabrics import would_collide

from ...core.errors import DcsError
from ...core.settings import Settings


def free_hostnames(group_name: str, taken: Collection[str]) -> Iterator[str]:
    for number in count(1):
        if f"{group_name}-{number}" not in taken:
            yield f"{group_name}-{number}"


def free_addresses(subnet: str, taken: Collection[str]) -> Iterator[str]:
    yield from (str(address) for address in IPv4Network(subnet).hosts() if str(address) not in taken)
    raise DcsError(f"insufficient capacity: the cluster's subnet {subnet} has no address left")


def choose_subnet(
    settings: Settings, subnets_in_use: Collection[str], rail_networks: Collection[IPv4Network] = ()
) -> IPv4Network:
    """Return the first that is free, and gives the cluster a part of its own in each of the rails' networks."""
    for network in rail_networks:
        if network.prefixlen > settings.subnet_prefix_length:
            raise DcsError(f"the rail network {network} is smaller than a subnet of subnet_prefix_length")
    taken = [IPv4Network(subnet) for subnet in subnets_in_use]
    for pool in settings.subnet_pools:
        for subnet in IPv4Network(pool).subnets(new_prefix=settings.subnet_prefix_length):
            is_free = not any(subnet.overlaps(other) for other in taken)
            if is_free and not any(would_collide(subnet, taken, network) for network in rail_networks):
                return subnet
    if rail_networks:
        names = ", ".join(map(str, sorted(rail_networks)))
        raise DcsError(f"insufficient capacity: no subnet of subnet_pools is free and has room on the rails ({names})")
    raise DcsError("insufficient capacity: every subnet of subnet_pools is in use")


def choose_vlan_id(settings: Settings, vlan_ids_in_use: Collection[int | None]) -> int | None:
    if settings.network_mode == "flat":
        return None
    for vlan_id in range(settings.first_vlan_id, settings.last_vlan_id + 1):
        if vlan_id not in vlan_ids_in_use:
            return vlan_id
    raise DcsError("insufficient capacity: every VLAN id of the configured range is in use")

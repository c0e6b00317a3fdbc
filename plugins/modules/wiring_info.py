#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: wiring_info
short_description: Find the switch port of each NIC by LLDP, and the InfiniBand ports' GUIDs
description:
  - Links that are down are brought up while it listens, without an address. It sends nothing.
author: [DC Suite maintainers]
options:
  timeout_seconds:
    description: How long to wait for a switch that is silent. Most speak every 30 seconds.
    type: int
    default: 45
"""

EXAMPLES = r"""
- name: Read the wiring
  dcsuite.metal.wiring_info:
  register: cabled
"""

RETURN = r"""
wiring:
  description: Each port with a cable, by its MAC address or GUID. It has its kind (ethernet or infiniband), pci_address
    and guids, and the neighbour that it heard, if any, with chassis_id, system_name and port.
  returned: success
  type: dict
"""

from typing import Any

from ..module_utils import lldp, rdma, sysfs
from ..module_utils.fabrics import ETHERNET, INFINIBAND
from ..module_utils.node_module import run_module
from ..module_utils.waiting import attempts

_ETHERNET_TYPE = "1"
_TRAINING_SECONDS = 30  # for an InfiniBand link; a port without a cable looks the same for ever


def act(given: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    """A BMC's own link to its host is on the USB, and leads to no switch."""
    on_pci = [link for address in sysfs.network_adapters() for link in sysfs.links_at(address)]
    links = [link for link in on_pci if sysfs.read(link / "type") == _ETHERNET_TYPE]
    wiring: dict[str, Any] = {}
    for link, neighbour in lldp.listen(links, given["timeout_seconds"]).items():
        mac = sysfs.permanent_mac(link)
        address = sysfs.pci_address_of(link)
        guids = {rdma.guid_of_mac(mac)}.union(*(port.guids for port in rdma.ports() if port.pci_address == address))
        wiring[mac] = {"kind": ETHERNET, "pci_address": address, "guids": sorted(guids), "neighbour": neighbour}
    for _ in attempts(min(given["timeout_seconds"], _TRAINING_SECONDS)):
        if all(port.has_link for port in rdma.infiniband_ports()):
            break
    for port in filter(lambda port: port.has_link, rdma.infiniband_ports()):
        wiring[port.guid] = {
            "kind": INFINIBAND,
            "pci_address": port.pci_address,
            "guids": sorted(port.guids),
            "neighbour": None,
        }
    return {"wiring": wiring}


def main() -> None:
    run_module({"timeout_seconds": {"type": "int", "default": 45}}, act)


if __name__ == "__main__":
    main()

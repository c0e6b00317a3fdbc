#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: switch_ports
short_description: Put ports of one switch or subnet manager into their segments, or park them
description:
  - It changes the switch once for all ports that differ, reads them back, and fails unless each is as wanted.
  - It never changes an uplink, a routed port, or a bond of which only some ports are named.
author: [DC Suite maintainers]
options:
  switch:
    description: Its C(name), its C(driver) and how to log in, with the keys of M(dcsuite.metal.switch), and C(ca_path).
    type: dict
    required: true
  networks:
    description: For Ethernet, the site's C(provisioning_vlan_id), C(parking_vlan_id), C(gateway_macs) and
      C(closed_networks), and perhaps C(open_addresses).
    type: dict
  ports:
    description: The ports, each as it is to be.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The port as the switch calls it. For InfiniBand it is the GUID, in quotes.
        type: str
        required: true
      purpose:
        description: What it carries. V(both) is the provisioning and the cluster network. By default it is V(cluster),
          or for InfiniBand V(rail).
        type: str
        choices: [provisioning, cluster, both, rail, spare]
      segment:
        description: Its cluster's VLAN id or P_Key. Without one it is parked.
        type: int
      mac:
        description: On the provisioning network, the only MAC address that may send on it.
        type: str
      address:
        description: Likewise its static IPv4 address. Without one, the port lets DHCP through.
        type: str
notes:
  - Runs on the controller, whatever the task's host is, and supports check and diff mode.
"""

EXAMPLES = r"""
- name: Put one port into a cluster's VLAN, and park another
  dcsuite.metal.switch_ports:
    switch:
      name: leaf-1
      driver: nvue
      address: leaf-1.example.com
      username: dcs
      password: "{{ switch_password }}"
      uplinks: [swp49, swp50]
    networks:
      provisioning_vlan_id: 20
      parking_vlan_id: 999
      gateway_macs: ["00:00:5e:00:01:14"]
      closed_networks: [192.0.2.0/24, 198.51.100.0/24]
    ports:
      - {name: swp1, segment: 1000}
      - {name: swp2}
"""

RETURN = r"""
ports:
  description: Each port as it was read back, by its name, with its segments and how it differs from what is wanted.
  returned: once the switch has been read
  type: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: switch
short_description: Register a switch or a subnet manager with the control plane
description:
  - The control plane then isolates clusters through it. Options that are not given stay as they are.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Its name. An Ethernet switch should have the host name that it sends by LLDP.
    type: str
    required: true
  state:
    description: Whether it should be registered.
    type: str
    choices: [present, absent]
    default: present
  driver:
    description: How it is spoken to. Required to register it, and fixed from then on.
    type: str
    choices: [nvue, eapi, ovs, opensm, ufm]
  address:
    description: Its host, or host:port. Required to register it.
    type: str
  username:
    description: The account. Leave it out for UFM with a token.
    type: str
  password:
    description: For HTTPS, the password or UFM's token. It cannot be read back.
    type: str
  private_key:
    description: For SSH, the key that logs in. It cannot be read back.
    type: str
  update_secrets:
    description: When the password and the key are sent.
    type: str
    choices: [on_create, always]
    default: on_create
  fingerprint:
    description: For HTTPS, the SHA-256 of its certificate. It takes the place of a CA.
    type: str
  host_key:
    description: For SSH, its public host key.
    type: str
  uplinks:
    description: Ports and bonds that are never changed.
    type: list
    elements: str
  lldp_ids:
    description: Other system names and chassis ids that it sends by LLDP.
    type: list
    elements: str
  bridge:
    description: Open vSwitch needs it. For NVUE it is V(br_default) if not given.
    type: str
  vni_offset:
    description: With EVPN, a cluster's VNI is its VLAN id plus this.
    type: int
  partitions_file:
    description: OpenSM's file of partitions, if that is not C(/etc/opensm/partitions.conf).
    type: str
  config_file:
    description: OpenSM's settings, if they are not in C(/etc/opensm/opensm.conf). They are only read.
    type: str
  pid_file:
    description: Holds OpenSM's process id. Without it, every process called opensm is told to read its file.
    type: str
  full_members:
    description: For OpenSM, the port GUIDs that every tenant may reach, such as those of storage servers.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Register a leaf switch
  dcsuite.metal.switch:
    name: leaf-1
    driver: nvue
    address: leaf-1.example.com
    username: dcs
    password: "{{ switch_password }}"
    uplinks: [swp49, swp50]
"""

RETURN = r"""
switch:
  description: The switch as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

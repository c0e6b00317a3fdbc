#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: storage_backend
short_description: Register a storage server or a Ceph cluster, or remove it
description:
  - It is used once it has answered the control plane. One that holds a volume is not removed.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Its name.
    type: str
    required: true
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
  driver:
    description: Required for a new one, and fixed.
    type: str
    choices: [server, ceph]
  is_default:
    description: Whether new volumes go to it. The first one is the default, unless this says otherwise.
    type: bool
  overcommit_percent:
    description: How much of its size it may promise; 100 at first.
    type: int
  address:
    description: A server's SSH, as host or host:port.
    type: str
  node_address:
    description: A server as nodes reach it, if that differs.
    type: str
  host_key:
    description: A server's public host key.
    type: str
  private_key:
    description: The key that logs in to a server.
    type: str
  monitors:
    description: The addresses of Ceph's monitors.
    type: list
    elements: str
  username:
    description: The Ceph user.
    type: str
  key:
    description: Its key.
    type: str
  filesystem:
    description: The CephFS for file volumes.
    type: str
  pool:
    description: The RBD pool for block volumes.
    type: str
  update_secrets:
    description: Keys cannot be read back, so V(always) sends them at every run.
    type: str
    choices: [on_create, always]
    default: on_create
"""

EXAMPLES = r"""
- name: Register a Ceph cluster
  dcsuite.metal.storage_backend:
    name: ceph
    driver: ceph
    monitors: [192.0.2.11, 192.0.2.12, 192.0.2.13]
    username: dcsuite
    key: "{{ ceph_key }}"
    filesystem: cephfs
    pool: rbd
"""

RETURN = r"""
storage_backend:
  description: The storage backend as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

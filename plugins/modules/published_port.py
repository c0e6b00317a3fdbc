#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: published_port
short_description: Give a web server on a cluster an HTTPS address, or take that away
description:
  - An option that is left out stays as it is. A template's port can be changed and removed too.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  cluster:
    description: Its name or id.
    type: str
    required: true
  tenant:
    description: By name, by id, or as C(ORGANIZATION/NAME). It is needed if you have several.
    type: str
  name:
    description: The start of its host name.
    type: str
    required: true
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
  port:
    description: On which the server speaks plain HTTP. A new one needs it.
    type: int
  node:
    description:
      - The host name of the server's node. At first the head node.
      - A port follows a node's replacement, which has another host name.
    type: str
  interface:
    description: Where the server listens. At first V(loopback), which also reaches one that listens on all addresses.
    type: str
    choices: [loopback, cluster]
  access:
    description: At first V(users), who may use the cluster and must sign in. V(networks) adds O(allowed_networks).
    type: str
    choices: [users, networks, public]
  allowed_networks:
    description: With O(access=networks), those from which nobody has to sign in.
    type: list
    elements: str
  is_enabled:
    description: A disabled port keeps its definition, and lets nobody in.
    type: bool
  rewrite_host:
    description: Ask the server as localhost, for one that refuses other host names.
    type: bool
"""

EXAMPLES = r"""
- name: Let the office see TensorBoard without signing in
  dcsuite.metal.published_port:
    cluster: training
    name: tensorboard
    port: 6006
    access: networks
    allowed_networks: [192.0.2.0/24]
"""

RETURN = r"""
published_port:
  description: The port as the API shows it, with its C(url). Null if there is none.
  returned: always, once it could be read
  type: dict
"""

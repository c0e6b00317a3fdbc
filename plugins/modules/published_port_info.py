#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: published_port_info
short_description: List a cluster's published ports
description:
  - Those of its templates are among them.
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
    description: Only the one of this name.
    type: str
"""

EXAMPLES = r"""
- name: Find the addresses of a cluster's ports
  dcsuite.metal.published_port_info:
    cluster: training
  register: found
"""

RETURN = r"""
published_ports:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: console_log_info
short_description: Read the recordings of a machine's serial console
description:
  - Operators name a machine. A tenant names a cluster too, and gets the recordings since the node was handed over.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  machine:
    description: Its name or id. With O(cluster), its host name will do too.
    type: str
    required: true
  cluster:
    description: The name or id of the cluster that has it.
    type: str
  tenant:
    description: The cluster's, by name, by id, or as C(ORGANIZATION/NAME). It is needed if you have several.
    type: str
"""

EXAMPLES = r"""
- name: Read what a machine printed while it booted
  dcsuite.metal.console_log_info:
    machine: gpu-01
  register: found
"""

RETURN = r"""
recordings:
  description: The newest first, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

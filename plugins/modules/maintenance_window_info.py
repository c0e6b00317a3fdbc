#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: maintenance_window_info
short_description: List maintenance windows
description:
  - An operator gets all of them. A tenant gets those that name its nodes, with only those nodes.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
  cluster_id:
    description: Only those that concern this cluster.
    type: str
  ended:
    description: Also those that have ended or were cancelled.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: List all maintenance windows
  dcsuite.metal.maintenance_window_info:
    ended: true
  register: found
"""

RETURN = r"""
maintenance_windows:
  description: Those that match, the latest start first, each with the status of its machines.
  returned: success
  type: list
  elements: dict
"""

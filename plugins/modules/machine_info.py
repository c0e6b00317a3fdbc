#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_info
short_description: List machines
description:
  - Lists machines with their hardware, health and last erase.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only the one with this name or id.
    type: str
  machines:
    description: Only those with these names or ids, or in ranges such as C(gpu-[001-040]). Each must exist.
    type: list
    elements: str
  labels:
    description: Only those with each of these labels, as C(KEY=VALUE), or as C(KEY) for any value.
    type: list
    elements: str
  profile:
    description: Only those of this profile.
    type: str
  rack:
    description: Only those in this rack.
    type: str
  state:
    description: Only those in this state, such as V(ERROR).
    type: str
"""

EXAMPLES = r"""
- name: List the machines of a rack
  dcsuite.metal.machine_info:
    rack: A1
  register: found
"""

RETURN = r"""
machines:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: switch_info
short_description: List switches and subnet managers
description:
  - Lists those that are registered with the control plane.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only the one of this name.
    type: str
"""

EXAMPLES = r"""
- name: List the switches
  dcsuite.metal.switch_info:
  register: found
"""

RETURN = r"""
switches:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

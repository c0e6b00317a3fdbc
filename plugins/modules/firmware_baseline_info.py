#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: firmware_baseline_info
short_description: List firmware baselines, and the nodes that differ from theirs
description:
  - Lists the versions of firmware baselines, oldest first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  profile:
    description: Only those of this profile.
    type: str
  version:
    description: Only this version.
    type: str
  state:
    description: Only those in this state, such as V(STABLE).
    type: str
  compliance:
    description: Also return how each node compares with its firmware baseline.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find a profile's firmware baselines, and the nodes that differ
  dcsuite.metal.firmware_baseline_info:
    profile: gpu-l40s
    compliance: true
  register: found
"""

RETURN = r"""
firmware_baselines:
  description: Those that match, as the API lists them.
  returned: success
  type: list
  elements: dict
compliance:
  description: Each node with a firmware baseline, with its C(status) and its C(differences).
  returned: if O(compliance) is true
  type: list
  elements: dict
"""

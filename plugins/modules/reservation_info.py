#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: reservation_info
short_description: List reservations
description:
  - Lists those of your tenants, by their start, each with its use so far.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
  profile:
    description: Only those of this profile.
    type: str
  ended:
    description: Also those that have ended or were cancelled.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: List the reservations of a profile
  dcsuite.metal.reservation_info:
    profile: gpu-l40s
  register: found
"""

RETURN = r"""
reservations:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

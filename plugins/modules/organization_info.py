#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: organization_info
short_description: List organizations
description:
  - Lists the organizations that you can see.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
  with_archived:
    description: Also the archived ones.
    type: bool
"""

EXAMPLES = r"""
- name: Read an organization's quota
  dcsuite.metal.organization_info:
    name: example
  register: found
"""

RETURN = r"""
organizations:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

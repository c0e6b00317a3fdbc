#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: tenant_info
short_description: List tenants
description:
  - Lists your tenants, each with its C(quota) and C(usage).
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
  organization:
    description: Only those of the organization of this name.
    type: str
  with_archived:
    description: Also the archived ones.
    type: bool
"""

EXAMPLES = r"""
- name: List an organization's tenants
  dcsuite.metal.tenant_info:
    organization: example
  register: found
"""

RETURN = r"""
tenants:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

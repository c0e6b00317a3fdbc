#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: organization_rate_info
short_description: List organizations' own prices
description:
  - The newest comes first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  organization:
    description: Only those of the organization with this name.
    type: str
"""

EXAMPLES = r"""
- name: List an organization's own prices
  dcsuite.metal.organization_rate_info:
    organization: example
  register: prices
"""

RETURN = r"""
organization_rates:
  description: The rates as the API shows them.
  returned: success
  type: list
  elements: dict
"""

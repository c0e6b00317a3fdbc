#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: volume_info
short_description: List volumes
description:
  - Lists those of your tenants that are not deleted.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
"""

EXAMPLES = r"""
- name: List the volumes
  dcsuite.metal.volume_info:
  register: found
"""

RETURN = r"""
volumes:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: storage_backend_info
short_description: List storage backends
description:
  - Each says how full it is.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
"""

EXAMPLES = r"""
- name: List the storage backends
  dcsuite.metal.storage_backend_info:
  register: found
"""

RETURN = r"""
storage_backends:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

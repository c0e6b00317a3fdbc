#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: support_bundle_info
short_description: Gather what a vendor needs to know of a machine
description:
  - Returns a machine's serials, versions, event log and the evidence of its faults, without secrets and tenants' data.
  - The control plane asks the machine's BMC for it, which can take a minute.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  machine:
    description: Its name or id.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Gather a support bundle
  dcsuite.metal.support_bundle_info:
    machine: gpu-01
  register: found
"""

RETURN = r"""
support_bundle:
  description: The bundle, as the API shows it.
  returned: success
  type: dict
"""

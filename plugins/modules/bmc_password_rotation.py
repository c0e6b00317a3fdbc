#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_password_rotation
short_description: Have the control plane change the passwords of BMCs
description:
  - Each password is changed on the BMC itself and stored, so every run is a change. Take a new backup afterwards.
  - Other machines behind the same BMC get the new password too. A machine that is being worked on is refused.
author: [DC Suite maintainers]
extends_documentation_fragment:
  [dcsuite.metal.api, dcsuite.metal.api.waiting, dcsuite.metal.selection, dcsuite.metal.selection.skipping]
options:
  password:
    description: For all these BMCs. Without it, each gets a generated one of its own.
    type: str
"""

EXAMPLES = r"""
- name: Give each BMC a new password of its own
  dcsuite.metal.bmc_password_rotation:
    profile: gpu-l40s
"""

RETURN = r"""
machines:
  description: Each machine with its C(outcome) and C(detail).
  returned: always
  type: list
  elements: dict
clusters:
  description: The clusters that have any of these machines.
  returned: always
  type: list
  elements: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_bios
short_description: Set BIOS attributes
description:
  - Makes those attributes pending that differ, also over somebody else's pending change. They apply at the next start.
  - Unknown attributes and wrong values are named, and then nothing is changed.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.bmc]
options:
  attributes:
    description:
      - The wanted values, under the vendor's names. The subset V(bios) of M(dcsuite.metal.bmc_info) lists them.
      - Passwords are refused, since they do not read back.
    type: dict
    required: true
  reboot:
    description:
      - Restart the host if an attribute differs, and wait until all read back. If it is off, start it and leave it on.
      - Without it, the task warns and returns RV(reboot_required).
    type: bool
    default: false
  graceful:
    description: Ask the operating system to restart, and never cut the power.
    type: bool
    default: false
  timeout_seconds:
    description: How long to wait for the attributes after the restart.
    type: int
    default: 1800
"""

EXAMPLES = r"""
- name: Turn hyper-threading off on a Dell
  dcsuite.metal.bmc_bios:
    address: bmc-01.example.com
    username: admin
    password: "{{ bmc_password }}"
    attributes:
      LogicalProc: Disabled
    reboot: true
"""

RETURN = r"""
reboot_required:
  description: Whether attributes are only pending, and apply at the host's next start.
  returned: success
  type: bool
"""

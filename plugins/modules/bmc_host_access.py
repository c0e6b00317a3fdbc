#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_host_access
short_description: Close or open a host's ways into its own BMC
description:
  - Root on a host can reach the BMC through KCS and through the host interface. This sets each switch that the vendor
    offers for them, and reads it back.
  - A way that has no switch, or that the firmware needs, is only reported. A switch that fails fails the task.
  - For a machine that a control plane has, use M(dcsuite.metal.machine_host_access), so that the change is no drift.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.bmc]
options:
  state:
    description: What the ways are to be.
    type: str
    required: true
    choices: [closed, open]
  lockdown:
    description:
      - Whether the system lockdown of Dell and Supermicro is on afterwards. By default it stays as it is.
      - While it is on, the BMC also refuses changes to boot, BIOS, firmware and passwords, so the machine cannot be
        imaged or erased.
    type: bool
"""

EXAMPLES = r"""
- name: Keep tenants out of the BMC
  dcsuite.metal.bmc_host_access:
    address: bmc-01.example.com
    username: admin
    password: "{{ bmc_password }}"
    state: closed
"""

RETURN = r"""
ways:
  description: Each way with C(name), C(state), C(changed), C(failed), and C(why) if it is not as wanted. A state is
    V(open), V(closed), V(opens_at_next_boot) or V(closes_at_next_boot).
  returned: always
  type: list
  elements: dict
"""

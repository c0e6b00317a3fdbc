#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_host_access
short_description: Have the control plane close or open hosts' ways into their BMCs
description:
  - Does what M(dcsuite.metal.bmc_host_access) does, for many machines, and records it so that it is no drift.
  - It never sets a vendor's lockdown, which would block imaging and erasing.
  - Only the BMCs can tell whether anything changes. So check mode, and a task that does not wait, report a change.
author: [DC Suite maintainers]
extends_documentation_fragment:
  [dcsuite.metal.api, dcsuite.metal.api.waiting, dcsuite.metal.selection, dcsuite.metal.selection.skipping]
options:
  state:
    description: What the ways are to be.
    type: str
    required: true
    choices: [closed, open]
"""

EXAMPLES = r"""
- name: Let a vendor's tool reach the BMC from the host
  dcsuite.metal.machine_host_access:
    machines: [gpu-01]
    state: open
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
ways:
  description: By machine, each way as M(dcsuite.metal.bmc_host_access) returns it.
  returned: when it has waited
  type: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_command
short_description: Onboard, sanitize, quarantine, power or decommission many machines
description:
  - Does what the commands of the same names do. Check mode is their dry run, and names the clusters affected.
  - Quarantine and maintenance change nothing the second time. The others are done at each run, so choose their
    machines by O(machine_state) in a playbook that is run again. If no machine matches, nothing changes.
author: [DC Suite maintainers]
extends_documentation_fragment:
  - dcsuite.metal.api
  - dcsuite.metal.api.waiting
  - dcsuite.metal.selection
  - dcsuite.metal.selection.skipping
options:
  command:
    description: What to do.
    type: str
    required: true
    choices:
      [onboard, sanitize, retest, accept_drift, decommission, quarantine, start_maintenance, end_maintenance,
       start, stop, reboot]
  erase_disks:
    description:
      - Must be true for V(onboard), V(sanitize), V(retest) and V(accept_drift).
      - For V(decommission) it must be given, as false only for dead machines, whose disks then keep their data.
    type: bool
  reason:
    description: Why, for V(quarantine).
    type: str
  graceful:
    description: For the power, ask the systems, and never cut it.
    type: bool
    default: false
  interrupt_flash:
    description: A stop that is not graceful does not wait while firmware is written. This can ruin the component.
    type: bool
"""

EXAMPLES = r"""
- name: Take the idle nodes of a profile out of the pool
  dcsuite.metal.machine_command:
    command: quarantine
    profile: gpu-l40s
    machine_state: AVAILABLE
    reason: a leak above the rack

- name: Erase them, and let them return
  dcsuite.metal.machine_command:
    command: sanitize
    machine_state: QUARANTINE
    erase_disks: true
"""

RETURN = r"""
machines:
  description: Each machine with its C(outcome) and C(detail).
  returned: always
  type: list
  elements: dict
clusters:
  description: The clusters that have any of the machines that are changed.
  returned: always
  type: list
  elements: dict
"""

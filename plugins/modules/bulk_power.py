#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bulk_power
short_description: Power many hosts on or off, or restart them, in one task
description:
  - Does what M(dcsuite.metal.bmc_power) does, to 256 hosts at once and without a process for each.
  - Takes each host's connection options from its variables C(bmc_address), C(bmc_username) and so on, and its rack
    from C(machine_rack).
  - A host that fails holds up no other, and does not fail the task.
author: [DC Suite maintainers]
options:
  hosts:
    description: Names in the inventory.
    type: list
    elements: str
    required: true
  state:
    description: What to reach.
    type: str
    required: true
    choices: [powered_on, powered_off, rebooted]
  graceful:
    description: Ask the operating systems to shut down, and never cut the power.
    type: bool
    default: false
  interrupt_flash:
    description: Do not wait while a BMC is writing firmware. This can ruin the component, and is for emergencies.
    type: bool
    default: false
  timeout_seconds:
    description: How long to wait for each host's state.
    type: int
    default: 300
  rack_interval_seconds:
    description: The least time between two power-ons in one rack.
    type: float
    default: 2
  rack_state_dir:
    description: Where on the controller the racks' turns are kept.
    type: path
    default: ~/.ansible/dcsuite-racks
"""

EXAMPLES = r"""
- name: Power all hosts of the play on
  dcsuite.metal.bulk_power:
    hosts: "{{ ansible_play_hosts }}"
    state: powered_on
  run_once: true
  register: power
  failed_when: power.problems is truthy
"""

RETURN = r"""
switched:
  description: The hosts whose power changed.
  returned: success
  type: list
problems:
  description: By name, why a host did not reach the state.
  returned: success
  type: dict
"""

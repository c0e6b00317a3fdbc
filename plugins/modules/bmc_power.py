#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_power
short_description: Power a host on or off, or restart it
description:
  - Waits until the BMC reports the state. A reset whose reply was lost is never sent again.
  - While a Redfish BMC is writing firmware, it changes nothing. It waits for O(timeout_seconds), and then fails.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.bmc]
options:
  state:
    description: What to reach. V(rebooted) powers on a host that is off.
    type: str
    required: true
    choices: [powered_on, powered_off, rebooted]
  graceful:
    description: Ask the operating system to shut down, and never cut the power.
    type: bool
    default: false
  interrupt_flash:
    description: Do not wait while the BMC is writing firmware. This can ruin the component, and is for emergencies.
    type: bool
    default: false
  timeout_seconds:
    description: How long to wait for the state.
    type: int
    default: 300
  rack:
    description: Power-ons that name the same rack take turns, also across playbook runs.
    type: str
  rack_interval_seconds:
    description: The least time between two of them.
    type: float
    default: 2
  rack_state_dir:
    description: Where on the controller the turns are kept.
    type: path
    default: ~/.ansible/dcsuite-racks
"""

EXAMPLES = r"""
- name: Power on
  dcsuite.metal.bmc_power:
    address: bmc-01.example.com
    username: admin
    password: "{{ bmc_password }}"
    state: powered_on
"""

RETURN = r"""
power_state:
  description: V(On) or V(Off).
  returned: success
  type: str
last_reset_time:
  description: When the host was last started or reset before this task, in the BMC's words. Null if it does not say.
  returned: success
  type: str
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_info
short_description: Read what a BMC knows about its host
description:
  - Reads identity, power, health and hardware. What the BMC does not tell is null, never 0.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.bmc]
options:
  subsets:
    description:
      - Further parts to read, each returned under its name. They can take a minute on a real BMC.
      - V(components) is the firmware that runs, under the ids that M(dcsuite.metal.bmc_firmware) takes.
        V(firmware) also has backup images.
      - V(bios) has the C(current) attributes and the C(pending) changes, without passwords.
    type: list
    elements: str
    choices: [disks, firmware, components, bios, gpus, sensors, event_log, security]
    default: []
"""

EXAMPLES = r"""
- name: Read the hardware
  dcsuite.metal.bmc_info:
    address: bmc-01.example.com
    username: admin
    password: "{{ bmc_password }}"
    subsets: [firmware]
  register: bmc
"""

RETURN = r"""
machine:
  description: >-
    The fields system_uri, manufacturer, model, serial, uuid, power_state, health, cpu_sockets, memory_gib,
    gpu_count, gpu_model and macs, and the subsets. If the host or one of its parts is critical, health_cause says why.
  returned: success
  type: dict
risks:
  description: With the subset V(security), the ways in which the host can reach its BMC.
  returned: success
  type: list
"""

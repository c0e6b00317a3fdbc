#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_history_info
short_description: List what has happened to a machine
description:
  - Lists a machine's states, holds, faults, erases, swapped parts, BMC events and notes, the newest first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  machine:
    description: Its name or id.
    type: str
    required: true
  kind:
    description: Only the entries of this kind.
    type: str
    choices: [state, hold, fault, erase, part, firmware, bmc, health, bmc_log, maintenance, note]
  ticket:
    description: Only the entries with this ticket.
    type: str
"""

EXAMPLES = r"""
- name: Read a machine's history
  dcsuite.metal.machine_history_info:
    machine: gpu-01
  register: found
"""

RETURN = r"""
history:
  description: The entries that match, each with time, kind, text, actor and ticket.
  returned: success
  type: list
  elements: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_note
short_description: Add a note to the history of machines
description:
  - Gives each chosen machine the note, unless it has that text with that ticket already. A note is never removed.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.selection]
options:
  text:
    description: The note. Whoever may see machines can read it.
    type: str
    required: true
  ticket:
    description: Its number at the vendor, or in your own system.
    type: str
"""

EXAMPLES = r"""
- name: Note the vendor's ticket
  dcsuite.metal.machine_note:
    machines: [gpu-01]
    text: The vendor sends a new GPU tray.
    ticket: RMA-4711
"""

RETURN = r"""
machines:
  description: Each chosen machine, with its outcome and any detail.
  returned: always
  type: list
  elements: dict
clusters:
  description: The clusters that have any of the machines that were changed.
  returned: always
  type: list
  elements: dict
"""

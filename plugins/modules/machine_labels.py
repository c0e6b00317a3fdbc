#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_labels
short_description: Add labels to many machines, or remove some
description:
  - Each machine keeps its other labels. M(dcsuite.metal.machine) sets all the labels of one machine.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.selection, dcsuite.metal.selection.skipping]
options:
  add:
    description: Keys with their values, which may be empty.
    type: dict
  remove:
    description: Keys.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Say who sold three machines
  dcsuite.metal.machine_labels:
    machines: ["gpu-[01-03]"]
    add: {supplier: acme, order: 4711}
    remove: [on-loan]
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

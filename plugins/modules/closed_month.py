#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: closed_month
short_description: Make a month's costs final
description:
  - It cannot be undone. Rates up to the month's end can then be neither added nor removed.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  month:
    description: Such as V(2026-11), in UTC. It must have ended.
    type: str
    required: true
  allow_unpriced:
    description: Also if hours lack a rate or an exchange rate.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Close a month that has been invoiced
  dcsuite.metal.closed_month:
    month: "2025-11"
"""

RETURN = r"""
closed_month:
  description: The month as the API shows it. Null if it is not closed.
  returned: always, once it could be read
  type: dict
"""

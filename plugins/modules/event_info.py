#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: event_info
short_description: List events
description:
  - Lists the events that you can see, the oldest first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  kind:
    description: Only those of this kind, or of a group such as V(machine.*).
    type: str
  severity:
    description: Only those of this severity.
    type: str
    choices: [info, warning, error]
  tenant:
    description: Only this tenant's. By name, by id, or as C(ORGANIZATION/NAME).
    type: str
  machine:
    description: Only those about the machine of this name.
    type: str
  start:
    description: Only those from this date or time on.
    type: str
  after:
    description: An event's number. The list then starts behind it, and else it ends with the newest.
    type: int
  limit:
    description: The most that are returned.
    type: int
    default: 100
"""

EXAMPLES = r"""
- name: See what has happened lately
  dcsuite.metal.event_info:
    limit: 20
  register: found
"""

RETURN = r"""
events:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: reservation
short_description: Promise nodes to a tenant for a time
description:
  - Makes, changes or cancels a reservation. One that cannot be kept is refused, and the message says what could be had.
  - Once its end has passed, the same task changes nothing.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: It is unique among the tenant's reservations that have not ended.
    type: str
    required: true
  tenant:
    description: By name, by id, or as C(ORGANIZATION/NAME). It is needed if there are several.
    type: str
  state:
    description: V(absent) cancels it. A cluster that does not fit without it is warned, and then deleted.
    type: str
    choices: [present, absent]
    default: present
  profile:
    description: Required for a new one, and fixed.
    type: str
  node_count:
    description: Required for a new one.
    type: int
  starts_at:
    description: A date, or a time in ISO 8601; UTC by default. Without it, or if it has passed, a new one starts now.
    type: str
  ends_at:
    description: Likewise, and required for a new one. The clusters that end with the reservation follow a change.
    type: str
"""

EXAMPLES = r"""
- name: Promise a node for a month
  dcsuite.metal.reservation:
    name: march
    tenant: research
    profile: gpu-l40s
    node_count: 1
    starts_at: "2037-03-01"
    ends_at: "2037-04-01"
"""

RETURN = r"""
reservation:
  description: The reservation as the API shows it. Null if there is none, or it has ended.
  returned: always, once it could be read
  type: dict
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: storage_rate
short_description: Price volumes and snapshots from some time on
description:
  - A rate holds until the next one starts. To change one, remove it first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  starts_at:
    description: A date, or a time in ISO 8601; UTC by default.
    type: str
    required: true
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
  currency:
    description: Such as V(USD).
    type: str
  gib_hour_price:
    description: For each hour of a GiB.
    type: str
"""

EXAMPLES = r"""
- name: Price storage
  dcsuite.metal.storage_rate:
    starts_at: "2027-01-01"
    currency: USD
    gib_hour_price: "0.0001"
"""

RETURN = r"""
storage_rate:
  description: The storage rate as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

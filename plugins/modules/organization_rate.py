#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: organization_rate
short_description: Price a profile or storage for one organization
description:
  - It takes the place of everyone's rate until its end, or until the organization's next one starts.
  - Only its end can be changed. Removing it changes the reports for its time.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  organization:
    description: The organization's name.
    type: str
    required: true
  profile:
    description: The profile's name. Without it, storage is priced.
    type: str
  starts_at:
    description: A date, or a time in ISO 8601; UTC by default.
    type: str
    required: true
  ends_at:
    description: From then on, everyone's rate holds again.
    type: str
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
  currency:
    description: Such as V(USD).
    type: str
  node_hour_price:
    description: For each hour of a node.
    type: str
  gpu_hour_price:
    description: For each hour of a GPU.
    type: str
  gib_hour_price:
    description: For each hour of a GiB of storage.
    type: str
"""

EXAMPLES = r"""
- name: Give an organization its own price for a year
  dcsuite.metal.organization_rate:
    organization: example
    profile: gpu-l40s
    starts_at: "2027-01-01"
    ends_at: "2028-01-01"
    currency: USD
    gpu_hour_price: "1.10"
"""

RETURN = r"""
organization_rate:
  description: The rate as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

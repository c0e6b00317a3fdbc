#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: organization
short_description: Add an organization, and set its quota and currency
description:
  - An organization holds costs and history, so it cannot be removed. It can be archived.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Its name.
    type: str
    required: true
  state:
    description:
      - Without it, the state stays as it is.
      - The people of a V(suspended) one can only look and give back. Only one that holds nothing can be V(archived).
    type: str
    choices: [active, suspended, archived]
  reason:
    description: Why it is suspended or archived. Its people are told it.
    type: str
  quota:
    description: What its tenants may have together. A limit that is left out is lifted, so V({}) lifts all.
    type: dict
    suboptions:
      nodes:
        description: The most nodes.
        type: int
      gpus:
        description: The most GPUs.
        type: int
      clusters:
        description: The most clusters.
        type: int
      storage_gib:
        description: The most GiB of volumes and snapshots.
        type: int
  billing_currency:
    description: The currency of its cost reports, such as V(EUR).
    type: str
"""

EXAMPLES = r"""
- name: Add an organization
  dcsuite.metal.organization:
    name: example
    quota: {gpus: 256}
    billing_currency: EUR
"""

RETURN = r"""
organization:
  description: The organization as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

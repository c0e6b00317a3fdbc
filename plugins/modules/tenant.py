#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: tenant
short_description: Add a tenant, and set its quota
description:
  - A tenant holds costs and history, so it cannot be removed. It can be archived.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Its name.
    type: str
    required: true
  organization:
    description: Its organization's name or id.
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
    description: What it may have. A limit that is left out is lifted, so V({}) lifts all.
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
"""

EXAMPLES = r"""
- name: Add a tenant
  dcsuite.metal.tenant:
    name: vision
    organization: example
    quota: {nodes: 8, clusters: 2}
"""

RETURN = r"""
tenant:
  description: The tenant as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

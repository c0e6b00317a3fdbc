#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: volume
short_description: Create, grow, recover or delete a volume
description:
  - A volume never shrinks, and its kind is fixed. One of a deleted cluster is recovered.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  name:
    description: Its name, or the id of one that exists.
    type: str
    required: true
  tenant:
    description: By name, by id, or as C(ORGANIZATION/NAME). It is needed if you have several.
    type: str
  state:
    description: V(absent) erases it with its snapshots, unless it is attached.
    type: str
    choices: [present, absent]
    default: present
  size_gib:
    description: Required for a new one, unless it is restored.
    type: int
  kind:
    description: V(file) if not given.
    type: str
    choices: [file, block]
  restored_from:
    description: A new one starts with this snapshot's contents, given as C(VOLUME/SNAPSHOT).
    type: str
"""

EXAMPLES = r"""
- name: Keep data sets
  dcsuite.metal.volume:
    name: datasets
    tenant: research
    size_gib: 200
"""

RETURN = r"""
volume:
  description: The volume as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""

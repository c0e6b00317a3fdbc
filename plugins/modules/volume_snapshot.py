#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: volume_snapshot
short_description: Take or delete a snapshot of a volume
description:
  - One of this name that exists is left as it is.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  volume:
    description: Its name or id.
    type: str
    required: true
  name:
    description: The snapshot's name.
    type: str
    required: true
  tenant:
    description: By name, by id, or as C(ORGANIZATION/NAME). It is needed if you have several.
    type: str
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Keep today's data sets
  dcsuite.metal.volume_snapshot:
    volume: datasets
    name: before-cleaning
"""

RETURN = r"""
volume_snapshot:
  description: The volume snapshot as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: volume_attachment
short_description: Attach a volume to a running cluster, or detach it
description:
  - To attach it in another way or place, detach it first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  volume:
    description: Its name or id.
    type: str
    required: true
  cluster:
    description: Its name or id.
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
  path:
    description: Where it is mounted. A file volume needs one, and a block volume without one is only a device.
    type: str
  node:
    description: The host name of the one node that gets a block volume.
    type: str
  read_only:
    description: Whether the backend refuses the cluster's writes.
    type: bool
  force:
    description: Detach it even if nodes use it or do not answer. What they have not yet written is lost.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Let a cluster read the data sets
  dcsuite.metal.volume_attachment:
    volume: datasets
    cluster: training
    path: /data
    read_only: true
"""

RETURN = r"""
volume_attachment:
  description: The volume attachment as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""

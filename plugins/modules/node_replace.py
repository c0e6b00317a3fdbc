#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_replace
short_description: Replace faulty nodes of tenants' clusters
description:
  - Swaps a spare in for each chosen node, whose own disks are then erased. It needs no permission on the clusters.
  - A node that has no fault is refused, and so is a head node that holds its cluster's only copy of its data.
  - A cluster has one node replaced at a time. A node that is in no tenant's cluster is left as it is.
author: [DC Suite maintainers]
extends_documentation_fragment:
  - dcsuite.metal.api
  - dcsuite.metal.api.waiting
  - dcsuite.metal.selection
  - dcsuite.metal.selection.skipping
options:
  drain_timeout_seconds:
    description: How long jobs on the nodes may run on. The control plane's default is 900.
    type: int
"""

EXAMPLES = r"""
- name: Replace a faulty node
  dcsuite.metal.node_replace:
    machines: [gpu-02]
    drain_timeout_seconds: 60
"""

RETURN = r"""
machines:
  description: Each chosen machine, with its outcome and any detail.
  returned: always
  type: list
  elements: dict
clusters:
  description: The clusters that have any of the machines that were changed.
  returned: always
  type: list
  elements: dict
"""

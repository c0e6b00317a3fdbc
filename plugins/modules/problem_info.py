#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: problem_info
short_description: List all that is broken
description:
  - Lists what is broken in the pool or in a cluster, as far as the token's owner may see it, the oldest first.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  kind:
    description: Only those of this kind, such as V(node_quarantined).
    type: str
  subject_name:
    description: Only those of the machine, the cluster or the other thing that has this name.
    type: str
"""

EXAMPLES = r"""
- name: List the problems
  dcsuite.metal.problem_info:
  register: found
"""

RETURN = r"""
problems:
  description: Those that match, each with kind, subject_name, what, since, tenant_name, advice and command.
  returned: success
  type: list
  elements: dict
"""

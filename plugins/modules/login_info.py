#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: login_info
short_description: List the people who have an account on a cluster
description:
  - They follow from the grants. A cluster without logins has none.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  cluster:
    description: Its name or id.
    type: str
    required: true
  tenant:
    description: By name, by id, or as C(ORGANIZATION/NAME). It is needed if you have several.
    type: str
"""

EXAMPLES = r"""
- name: List who may log in
  dcsuite.metal.login_info:
    cluster: teaching
  register: found
"""

RETURN = r"""
logins:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

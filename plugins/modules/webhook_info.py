#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: webhook_info
short_description: List webhooks
description:
  - Lists the webhooks that you can see, with how their deliveries fare.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Only those of this name.
    type: str
"""

EXAMPLES = r"""
- name: See whether the on-call service is being told
  dcsuite.metal.webhook_info:
    name: on-call
  register: found
"""

RETURN = r"""
webhooks:
  description: Those that match, as the API shows them.
  returned: success
  type: list
  elements: dict
"""

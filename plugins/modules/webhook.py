#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: webhook
short_description: Have events sent to a URL, to chat or by mail
description:
  - It gets the events of its scope that you may see, from when it is added.
  - Its name and its scope tell it from others. Give one of O(tenant), O(organization) and O(installation).
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api]
options:
  name:
    description: Its name.
    type: str
    required: true
  tenant:
    description: By name, by id, or as C(ORGANIZATION/NAME).
    type: str
  organization:
    description: For all of its tenants.
    type: str
  installation:
    description: For the hardware, and all else that you may see.
    type: bool
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
  receiver_url:
    description: Required for a new one. With http or https it gets signed requests, and any other URL is Apprise's.
    type: str
  secret:
    description:
      - Signs the requests. It is C(whsec_) and the base64 of 24 to 64 random bytes.
      - Without it one is made, which this module does not return, since results are logged.
    type: str
  kinds:
    description: Kinds of events, or groups such as V(machine.*). With none, it gets all.
    type: list
    elements: str
  is_enabled:
    description: While it is false, its events wait.
    type: bool
  update_secrets:
    description: O(receiver_url) and O(secret) cannot be read back, so V(always) sends them at every run.
    type: str
    choices: [on_create, always]
    default: on_create
"""

EXAMPLES = r"""
- name: Tell the on-call service of faults
  dcsuite.metal.webhook:
    name: on-call
    installation: true
    receiver_url: https://on-call.example.com/hooks/dcsuite
    kinds: [machine.faulty, machine.quarantined, equipment.*]
"""

RETURN = r"""
webhook:
  description: The webhook as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

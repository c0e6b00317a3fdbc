#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: stack
short_description: Apply a template to a cluster, or remove it
description:
  - Applies the template if the cluster does not have it, if it failed there, or if an input or its nodes differ.
  - Outputs can hold secrets, so they are returned only to a task that has C(no_log).
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  cluster:
    description: The cluster's name or id.
    type: str
    required: true
  tenant:
    description: The cluster's tenant. By name, by id, or as C(ORGANIZATION/NAME).
    type: str
  name:
    description: The template.
    type: str
    required: true
  state:
    description: Whether the cluster should have it.
    type: str
    choices: [present, absent]
    default: present
  inputs:
    description: The template's inputs. One that is left out stays as it was, and null brings its default back.
    type: dict
  nodes:
    description:
      - The host names of the only nodes that get it, or an empty list for all. Left out, they stay.
      - A template follows a node's replacement, which has another host name.
    type: list
    elements: str
  update_secrets:
    description:
      - Secret inputs cannot be read back. With V(on_change) they are sent whenever the template is applied for another
        reason. V(always) applies it with them at every run.
    type: str
    choices: [on_change, always]
    default: on_change
  force:
    description: With O(state=absent), forget the template even if its own removal fails.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Put JupyterLab on a cluster
  dcsuite.metal.stack:
    cluster: training
    name: jupyterlab
    inputs: {packages: [numpy, pandas]}
"""

RETURN = r"""
stack:
  description: The stack as the API shows it. Its C(outputs) are null without C(no_log).
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""

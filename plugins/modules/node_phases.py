#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: node_phases
short_description: Take a cluster's node through steps that only log in to it
description:
  - The roles that configure a node are made of it. It reads their variables, and renders once what nodes share.
  - With C(run_once) it works on all hosts of the play in one process, and otherwise on the task's own host.
author: [DC Suite maintainers]
options:
  phases:
    description: The names of the steps, in order. The collection's roles show them.
    type: list
    elements: str
    required: true
  only_if:
    description: The name of a variable. Hosts for which it is false are left out, also with C(run_once).
    type: str
  unless:
    description: Likewise, for hosts where it is true.
    type: str
"""

EXAMPLES = r"""
- name: Run the script in cluster_init_script
  dcsuite.metal.node_phases:
    phases: [run_init_script]
"""

RETURN = r"""
problem:
  description: Why the work failed, or nothing. A task that has set stats for its one host succeeds even so.
  returned: always
  type: str
problems:
  description: Why each host failed, by its name.
  returned: with run_once
  type: dict
findings:
  description: What was found out about each host, by its name.
  returned: with run_once
  type: dict
"""

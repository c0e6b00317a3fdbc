#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_phases
short_description: Take a machine through steps that use its BMC and the service image
description:
  - The playbooks and the roles C(service_boot), C(imaging) and C(sanitize) are made of it. It reads their variables.
  - With C(run_once) it works on all hosts of the play in one process, and otherwise on the task's own host.
author: [DC Suite maintainers]
options:
  phases:
    description: The names of the steps, in order. The collection's playbooks show them.
    type: list
    elements: str
    required: true
  on_failure:
    description: Steps to take after one has failed.
    type: list
    elements: str
    default: []
  at_once:
    description: With C(run_once), how many hosts are worked on at once. By default as many as there are forks.
    type: int
"""

EXAMPLES = r"""
- name: Power the machine off, using the inventory's bmc_ variables
  dcsuite.metal.machine_phases:
    phases: [ask_to_shut_down, power_off]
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
switched:
  description: The hosts whose power the step C(set_wanted_power) has changed.
  returned: always
  type: list
service_host_keys:
  description: For each host, the public key of the service image that it has booted.
  returned: always
  type: dict
"""

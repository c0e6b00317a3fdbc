#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: hosts_values
short_description: Read one variable as each host of the play sees it
description:
  - Unlike C(hostvars) it knows the play's own variables, and unlike C(set_fact) it needs no process for each host.
  - Use it with C(run_once).
author: [DC Suite maintainers]
options:
  variable:
    description: Its name.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Learn each host's name
  dcsuite.metal.hosts_values:
    variable: inventory_hostname
  run_once: true
  register: names
"""

RETURN = r"""
by_host:
  description: The values.
  returned: success
  type: dict
"""

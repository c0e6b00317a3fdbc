#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: cluster_check
short_description: Check all hosts of the play, alone and together
description:
  - The work of the role C(burn_in), whose variables it reads. It needs C(run_once).
author: [DC Suite maintainers]
"""

EXAMPLES = r"""
- name: Check the cluster, in a copy of the role
  dcsuite.metal.cluster_check:
  run_once: true
  register: checked
"""

RETURN = r"""
problems:
  description: Why each host failed, by its name.
  returned: with run_once
  type: dict
findings:
  description: What was found out about each host, by its name.
  returned: with run_once
  type: dict
"""

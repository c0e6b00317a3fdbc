#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: slurm_setup
short_description: Set Slurm up on all hosts of the play
description:
  - The work of the role C(slurm), whose variables and templates it reads. It needs C(run_once).
author: [DC Suite maintainers]
"""

EXAMPLES = r"""
- name: Set Slurm up, in a copy of the role
  dcsuite.metal.slurm_setup:
  run_once: true
  register: slurm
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

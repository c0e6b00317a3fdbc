#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: isolate
short_description: Set the switch ports of all hosts of the play, and read them back
description:
  - The work of the role C(isolation), whose variables it reads. It needs C(run_once).
author: [DC Suite maintainers]
"""

EXAMPLES = r"""
- name: Set the ports, in a copy of the role
  dcsuite.metal.isolate:
  run_once: true
  register: isolated
"""

RETURN = r"""
problems:
  description: Why each host failed, by its name.
  returned: with run_once
  type: dict
findings:
  description: For each host by its name, its C(ports) as they were wanted and as they were read.
  returned: with run_once
  type: dict
"""

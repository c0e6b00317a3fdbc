#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: maintenance_window
short_description: Plan, move, extend, cancel or end a maintenance window
description:
  - From the moment that a window is planned, its machines go to nobody new, and the tenants who have some are told.
  - Options that are left out stay as they are. Once it has started, its start, its action and its machines are fixed.
  - One that has ended is left alone if O(starts_at) is its start. Otherwise a new one takes the name.
  - A window changes the state of its machines, so a task with O(machine_state) cannot be repeated.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.selection]
options:
  name:
    description: Tenants do not see it.
    type: str
    required: true
  state:
    description:
      - V(ready) is V(present), and then waits until each machine may be powered off.
      - V(absent) cancels one that has not started, and ends one that has, which powers its machines on.
    type: str
    choices: [present, ready, absent]
    default: present
  message:
    description: For the tenants whose nodes it names.
    type: str
  starts_at:
    description: A time in ISO 8601, in UTC unless it has an offset. Without it, a new window starts now.
    type: str
  ends_at:
    description: Likewise. A new window needs this or O(duration_seconds).
    type: str
  duration_seconds:
    description: Instead of O(ends_at), counted from the start.
    type: int
  action:
    description: What happens at the start to a node that is in a cluster. V(drain) if not given.
    type: str
    choices: [drain, swap]
  running_jobs:
    description: What happens to jobs that still run when the time to drain is up. V(requeue) if not given.
    type: str
    choices: [requeue, wait]
  drain_timeout_seconds:
    description: That time, counted from the start. V(0) if not given.
    type: int
  update_firmware:
    description: Bring the drained nodes to their profile's firmware baseline.
    type: bool
  break_reservations:
    description: Go ahead even if a reservation then lacks nodes.
    type: bool
    default: false
  timeout_seconds:
    description: How long O(state=ready) waits.
    type: int
    default: 3600
"""

EXAMPLES = r"""
- name: Take a machine out for two hours
  dcsuite.metal.maintenance_window:
    name: fans-of-gpu-03
    machines: [gpu-03]
    duration_seconds: 7200
    message: We replace its fans.

- name: Give it back
  dcsuite.metal.maintenance_window:
    name: fans-of-gpu-03
    state: absent
"""

RETURN = r"""
maintenance_window:
  description: The window as the API shows it, with the status of each machine. Null if there is none.
  returned: always, once it could be read
  type: dict
"""

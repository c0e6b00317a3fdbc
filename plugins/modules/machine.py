#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine
short_description: Register, correct, onboard or decommission a machine
description:
  - Registering changes nothing on the machine. A new one needs O(bmc_address), O(bmc_username), O(bmc_password) and
    O(mac).
  - While a machine is in service, only its BMC login, its place, its labels, its boot settings and
    O(maintenance) can change.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting, dcsuite.metal.machine]
options:
  state:
    description:
      - V(registered) also holds for a machine that is onboarded. V(onboarded) tries again with one in C(ERROR).
        V(decommissioned) is final, and changes no other field.
    type: str
    choices: [registered, onboarded, decommissioned]
    default: registered
  erase_disks:
    description:
      - Must be true to onboard. To decommission a machine that was onboarded it must be given, as true, or as false
        for a dead one, whose disks then keep their data.
    type: bool
  update_password:
    description:
      - V(on_create) sends the password at registration, with a new O(bmc_username), and before onboarding is tried
        again. V(always) sends it, and reports a change, at every run.
    type: str
    choices: [on_create, always]
    default: on_create
"""

EXAMPLES = r"""
- name: Register a machine and take it into the pool
  dcsuite.metal.machine:
    name: gpu-09
    profile: gpu-l40s
    bmc_address: "{{ bmc_address }}"
    bmc_username: admin
    bmc_password: "{{ bmc_password }}"
    mac: 3c:ec:ef:12:34:09
    rack: A1
    labels: {row: a, vendor: dell}
    state: onboarded
    erase_disks: true

- name: Erase it and take it out of the fleet
  dcsuite.metal.machine:
    name: gpu-09
    state: decommissioned
    erase_disks: true
"""

RETURN = r"""
machine:
  description: The machine as the API shows it. Null if there is none.
  returned: always, once it could be read
  type: dict
operation_ids:
  description: The operations that were started, or found under way.
  returned: always, once it could be read
  type: list
  elements: str
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_account
short_description: Change a BMC's password, or manage its accounts
description:
  - Sets the password of the account that logs in, or makes, changes or removes another account.
  - A password counts as set when a login with it works. To find out whether it is set already, the module tries it
    once, also in check mode, which costs that account one refused login if it is not.
  - It works on a new BMC that allows nothing until its password is changed. Over IPMI only passwords are changed.
  - For a machine that a control plane has, use M(dcsuite.metal.bmc_password_rotation), which also stores the password.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.bmc]
options:
  account:
    description: The account to manage. By default it is O(username), of which only the password can be changed.
    type: str
  new_password:
    description:
      - The password that the account is to have. One beyond the BMC's limits of length is refused before it is sent.
      - If the account that logs in has it already, O(password) is not used, so the task can run again as it is.
    type: str
  update_password:
    description: With V(on_create), an account that exists keeps its password. A disabled one cannot be asked for its
      password, so V(always) sets it each time.
    type: str
    choices: [always, on_create]
    default: always
  role:
    description: The BMC's name for the role, such as V(Administrator) or V(ReadOnly). A new account needs it.
    type: str
  enabled:
    description: Whether the account may log in. A new one may.
    type: bool
  state:
    description: Whether the account exists.
    type: str
    choices: [present, absent]
    default: present
  timeout_seconds:
    description: How long to wait for each answer, and for a BMC that is busy.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Replace the factory's password
  dcsuite.metal.bmc_account:
    address: bmc-01.example.com
    username: admin
    password: "{{ factory_password }}"
    new_password: "{{ bmc_password }}"

- name: Give the monitoring an account
  dcsuite.metal.bmc_account:
    address: bmc-01.example.com
    username: admin
    password: "{{ bmc_password }}"
    account: monitoring
    new_password: "{{ monitoring_password }}"
    role: ReadOnly
"""

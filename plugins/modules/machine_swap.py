#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: machine_swap
short_description: Record a machine's new board or disk, then erase it and burn it in
description:
  - Use it once the part is in. A machine in which more has changed than was said is refused before anything is erased.
  - A machine whose history has a swap with this O(ticket) is left as it is.
  - The options from O(bmc_password) on are for a new board. What is not given is read from its BMC, or stays.
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.api, dcsuite.metal.api.waiting]
options:
  name:
    description: The machine's name or id.
    type: str
    required: true
  part:
    description: What was replaced.
    type: str
    required: true
    choices: [board, disk]
  ticket:
    description: The swap's number at the vendor, or in your own system.
    type: str
    required: true
  erase_disks:
    description: Must be true, since every local disk is erased.
    type: bool
    required: true
  old_disks:
    description: The serials of the disks that were taken out. A disk swap is by default of any one.
    type: list
    elements: str
  bmc_password:
    description: The new BMC's password. It is never shown.
    type: str
  bmc_username:
    description: Its account.
    type: str
  bmc_address:
    description: Its address.
    type: str
  bmc_fingerprint:
    description: SHA-256 of its certificate.
    type: str
  bmc_pin_on_first_contact:
    description: Instead of a fingerprint, trust the certificate that it shows.
    type: bool
  serial:
    description: The serial that the new board must report.
    type: str
  mac:
    description: The new provisioning NIC, if the BMC does not tell.
    type: str
  cluster_mac:
    description: Likewise, the second NIC.
    type: str
  rail_guids:
    description: The GUID of each rail. By default they are read from the host.
    type: list
    elements: str
  ssh_host:
    description: Where SSH reaches it now, if DHCP gives it another address.
    type: str
"""

EXAMPLES = r"""
- name: Take a machine back after a disk was replaced
  dcsuite.metal.machine_swap:
    name: gpu-03
    part: disk
    ticket: RMA-20417
    erase_disks: true
  register: swap
"""

RETURN = r"""
changes:
  description: What the BMC shows to be new, and the disks that are said to have left, each with C(old) and C(new).
  returned: changed
  type: list
  elements: dict
operation:
  description: The operation. Its C(result) has what was C(swapped), and in C(not_erased) the disks that left with data.
  returned: when it has been waited for
  type: dict
operation_ids:
  description: The operation that was started.
  returned: always
  type: list
  elements: str
"""

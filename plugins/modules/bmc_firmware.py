#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: bmc_firmware
short_description: Bring a component's firmware to a version
description:
  - Sends the file by Redfish's multipart push or SimpleUpdate, and waits until the version reads back.
  - The file's checksum is checked first. The file is sent once. After a crash, a lost reply or a timeout, running the
    task again follows the update that was begun.
  - A BMC is restarted if its own update needs that. The host is restarted only with O(reboot).
author: [DC Suite maintainers]
extends_documentation_fragment: [dcsuite.metal.bmc]
options:
  component:
    description:
      - V(bios), V(bmc), or an id, a name or a pattern such as V(HGX_FW_GPU_*). All that match must reach the version.
      - The subset V(components) of M(dcsuite.metal.bmc_info) lists them.
    type: str
    required: true
  version:
    description: The version exactly as the BMC shows it once the file runs. Put it in quotes.
    type: raw
    required: true
  sha256:
    description: The file's SHA-256.
    type: str
    required: true
  path:
    description: The file, on the controller. Give this or O(url).
    type: path
  url:
    description: Where the controller can fetch the file, by HTTP or HTTPS. For SimpleUpdate the BMC must reach it too.
    type: str
  method:
    description: V(auto) pushes the file where the BMC offers that, and else uses SimpleUpdate, which needs O(url).
    type: str
    choices: [auto, multipart, simple_update]
    default: auto
  targets:
    description: The URIs to send as C(Targets), instead of those that the vendor is known to want.
    type: list
    elements: str
    default: []
  parameters:
    description: Further parameters of the request. Each replaces one of the same name.
    type: dict
    default: {}
  reboot:
    description:
      - Restart the host if the new firmware needs that. One that is off is started, and stays on.
      - Without it, such an update stays staged, and the task warns and returns RV(reboot_required).
    type: bool
    default: false
  graceful:
    description: Ask the operating system to restart, and never cut the power.
    type: bool
    default: false
  send_again:
    description: Send the file although an earlier run may have. It still waits for a flash that is under way.
    type: bool
    default: false
  timeout_seconds:
    description: How long to wait for the version.
    type: int
    default: 7200
  state_dir:
    description: Where on the controller an open update is noted. It should outlast the run.
    type: path
    default: ~/.ansible/dcsuite-firmware
"""

EXAMPLES = r"""
- name: Update the BIOS
  dcsuite.metal.bmc_firmware:
    address: bmc-01.example.com
    username: admin
    password: "{{ bmc_password }}"
    component: bios
    version: "1.13.2"
    path: /srv/firmware/BIOS_1.13.2.EXE
    sha256: "{{ bios_sha256 }}"
    reboot: true
"""

RETURN = r"""
versions:
  description: The version that each matching component shows, by its id.
  returned: success
  type: dict
reboot_required:
  description: Whether the update is only staged, and runs from the host's next start.
  returned: success, outside check mode
  type: bool
"""
